"""A request for a job, from its body to its record."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from lossgap.errors import InputError
from lossgap.spec import Spec
from lossgap.validation import parse
from lossgap_service.api.context import Context
from lossgap_service.intake import steps
from lossgap_service.intake.budget import Reservation
from lossgap_service.intake.forms import is_multipart, read_form
from lossgap_service.intake.json_text import check_size_and_unicode
from lossgap_worker.store import Idempotency, Job, UnavailableError


@dataclass(frozen=True)
class Submission:
    """A table and a spec that have arrived, and are still to be checked against each other."""

    service: Context
    owner: str
    spec: Spec
    data: bytes
    dataset: str | None
    """Where the data is stored already."""

    async def dry_run(self) -> steps.DryRun:
        planned = await self._plan(warn=True)
        gauges = await run_in_threadpool(self.service.store.workers.gauges)
        forecast = planned.forecast
        at_once = max(min(gauges.worker_slots, forecast.tasks), 1)
        return steps.DryRun(
            spec=planned.spec,
            warnings=planned.warnings,
            fits=forecast.fits,
            estimated_seconds=round(forecast.seconds / at_once + 0.05, 1),
        )

    async def accept(self, idempotency_key: str) -> Job:
        once, earlier = Idempotency(), None
        if idempotency_key:
            once, earlier = await run_in_threadpool(self._find_earlier, idempotency_key)
        return earlier or await run_in_threadpool(self._store, await self._plan(warn=False), once)

    async def _plan(self, warn: bool) -> steps.Planned:
        return await self.service.reader.run(partial(steps.plan, self.spec, warn), self.data)

    def _find_earlier(self, key: str) -> tuple[Idempotency, Job | None]:
        content = hashlib.sha256(self.data)
        # Without defaults, so that a field added by a later release changes no fingerprint.
        spec = self.spec.model_dump(mode="json", exclude_defaults=True)
        content.update(json.dumps(spec, sort_keys=True).encode())
        once = Idempotency(hashlib.sha256(key.encode()).hexdigest(), content.hexdigest())
        return once, self.service.store.jobs.find_earlier(self.owner, once)

    def _store(self, planned: steps.Planned, once: Idempotency) -> Job:
        store, owner = self.service.store, self.owner
        store.datasets.check_room(0 if self.dataset else len(self.data))
        dataset = self.dataset or store.datasets.add(
            owner, self.data, self.spec.read, planned.description
        )
        try:
            return store.jobs.accept(owner, dataset, planned.spec, planned.forecast, once)
        finally:
            with suppress(UnavailableError):  # then it expires instead
                store.datasets.discard_if_unused(dataset)


async def receive_submission(
    request: Request, service: Context, owner: str, reservation: Reservation
) -> Submission:
    fields, data = await _fields_and_data(reservation.metered(request), service)
    dataset = fields.pop("dataset", None)
    check_size_and_unicode(fields)
    spec = parse(Spec, fields)
    if spec.webhook is not None:
        service.store.webhooks.check(spec.webhook)
    if data is not None and dataset is not None:
        raise InputError("conflicting_fields", "Send either data or dataset, not both.")
    if data is not None:
        return Submission(service, owner, spec, data, None)
    if not isinstance(dataset, str):
        raise InputError("missing_field", "Send the table in 'data', or its id in 'dataset'.")
    datasets = service.store.datasets
    read = spec.read.over(await run_in_threadpool(datasets.read_options, owner, dataset))
    reservation.take(await run_in_threadpool(datasets.size, dataset))
    data = await run_in_threadpool(datasets.content, dataset)
    return Submission(service, owner, spec.model_copy(update={"read": read}), data, dataset)


async def _fields_and_data(
    request: Request, service: Context
) -> tuple[dict[str, Any], bytes | None]:
    if is_multipart(request):
        return await read_form(request, service.settings)
    return await service.reader.run(partial(steps.split_body, False), await request.body())
