"""A request for a job, from its body to its record."""

import hashlib
import json
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from lossgap.errors import InputError
from lossgap.fitted.base import FittedModel
from lossgap.fitted.endpoints import connect
from lossgap.spec import Endpoint, Spec
from lossgap.validation import parse
from lossgap_service.api.context import Context
from lossgap_service.intake import steps
from lossgap_service.intake.budget import Reservation
from lossgap_service.intake.forms import Body, is_multipart, read_form
from lossgap_service.intake.json_text import check_size_and_unicode
from lossgap_worker.store import Idempotency, Job, UnavailableError, Uploads


@dataclass(frozen=True)
class Submission:
    """A table and a spec that have arrived, and are still to be checked against each other."""

    service: Context
    owner: str
    spec: Spec
    data: bytes
    dataset: str | None
    """Where the data is stored already."""
    model: bytes | None
    """The model's file. If it is stored already, the spec has its id."""

    async def dry_run(self) -> steps.DryRun:
        planned = await self._plan(is_dry=True)
        gauges = await run_in_threadpool(self.service.store.workers.gauges)
        forecast = planned.forecast
        at_once = max(min(gauges.worker_slots, forecast.tasks), 1)
        return steps.DryRun(
            spec=planned.spec,
            warnings=planned.warnings,
            fits=forecast.fits,
            estimated_seconds=round(forecast.seconds / at_once + 0.05, 1),
            rows_sent=forecast.predictions if isinstance(self.spec.model, Endpoint) else None,
        )

    async def accept(self, idempotency_key: str) -> Job:
        once, earlier = Idempotency(), None
        if idempotency_key:
            once, earlier = await run_in_threadpool(self._find_earlier, idempotency_key)
        return earlier or await run_in_threadpool(self._store, await self._plan(is_dry=False), once)

    async def _plan(self, is_dry: bool) -> steps.Planned:
        model: bytes | FittedModel | None = self.model
        if isinstance(self.spec.model, Endpoint):
            # Not among the reader's few threads, since the server may be slow to answer.
            model = await run_in_threadpool(connect, self.spec.model, self.service.settings)
        step = partial(steps.plan, self.spec, model, is_dry)
        return await self.service.reader.run(step, self.data, self.model)

    def _find_earlier(self, key: str) -> tuple[Idempotency, Job | None]:
        content = hashlib.sha256(self.data)
        # Without defaults, so that a field added by a later release changes no fingerprint.
        spec = self.spec.model_dump(mode="json", exclude_defaults=True)
        spec |= {} if self.model is None else {"model": hashlib.sha256(self.model).hexdigest()}
        content.update(json.dumps(spec, sort_keys=True).encode())
        once = Idempotency(hashlib.sha256(key.encode()).hexdigest(), content.hexdigest())
        return once, self.service.store.jobs.find_earlier(self.owner, once)

    def _store(self, planned: steps.Planned, once: Idempotency) -> Job:
        store, owner, spec = self.service.store, self.owner, planned.spec
        store.datasets.check_room(0)
        with ExitStack() as unless_used:
            dataset = self.dataset or store.datasets.add(
                owner, self.data, planned.description, self.spec.read
            )
            unless_used.callback(_discard, store.datasets, dataset)
            if self.model is not None and planned.model and spec.model is None:
                model = store.models.add(owner, self.model, planned.model)
                unless_used.callback(_discard, store.models, model)
                spec = spec.model_copy(update={"model": model})
            return store.jobs.accept(owner, dataset, spec, planned.forecast, once)


def _discard(uploads: Uploads[Any], upload: str) -> None:
    with suppress(UnavailableError):  # then it expires instead
        uploads.discard_if_unused(upload)


async def receive_submission(
    request: Request, service: Context, owner: str, reservation: Reservation
) -> Submission:
    fields, data, model = await _body(reservation.metered(request), service)
    dataset, store = fields.pop("dataset", None), service.store
    check_size_and_unicode(fields)
    spec = parse(Spec, fields | ({} if model is None else {"model": None}))
    if spec.webhook is not None:
        store.webhooks.check(spec.webhook)
    if data is not None and dataset is not None:
        raise InputError("conflicting_fields", "Send either data or dataset, not both.")
    if data is None and not isinstance(dataset, str):
        raise InputError("missing_field", "Send the table in 'data', or its id in 'dataset'.")
    if isinstance(spec.model, str):
        _check_is_id(spec.model)
        await run_in_threadpool(store.models.get, owner, spec.model)
        model = await _content(store.models, spec.model, reservation)
    if data is None:
        read = spec.read.over(await run_in_threadpool(store.datasets.read_options, owner, dataset))
        spec = spec.model_copy(update={"read": read})
        data = await _content(store.datasets, dataset, reservation)
    return Submission(service, owner, spec, data, dataset, model)


def _check_is_id(model: str) -> None:
    if "." in model or "/" in model:
        raise InputError(
            "invalid_value",
            "model: this is text, not a file or an id. With curl, write -F model=@FILE; for an "
            'endpoint, send {"url": ..., "protocol": ...}.',
        )


async def _content(uploads: Uploads[Any], upload: str, reservation: Reservation) -> bytes:
    reservation.take(await run_in_threadpool(uploads.size, upload))
    return await run_in_threadpool(uploads.content, upload)


async def _body(request: Request, service: Context) -> Body:
    if is_multipart(request):
        return await read_form(request, service.settings)
    return Body(*await service.reader.run(partial(steps.split_body, False), await request.body()))
