"""A request for a job, from its body to its record."""

import asyncio
import hashlib
import json
import re
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from lossgap.errors import InputError
from lossgap.models.fitted.base import FittedModel
from lossgap.models.fitted.endpoints import connect
from lossgap.models.options import Endpoint
from lossgap.spec import Spec
from lossgap.tables.options import ReadOptions
from lossgap.validation import parse
from lossgap_service.api.context import Context
from lossgap_service.intake import steps
from lossgap_service.intake.budget import Reservation
from lossgap_service.intake.forms import FILE_OR_ID, Body, is_multipart, read_form
from lossgap_service.intake.json_text import check_size_and_unicode
from lossgap_service.intake.reader import Load
from lossgap_worker.store import Description, File, Idempotency, Job, RefusedError, TableFile


@dataclass(frozen=True)
class Submission:
    """A table and a spec that have arrived, and are still to be checked against each other."""

    service: Context
    owner: str
    reservation: Reservation
    spec: Spec
    table: TableFile
    dataset: str | None
    """Where the table is stored already."""
    model: File | None
    """The model's file. If it is stored already, the spec has its id."""
    baseline: steps.BaselineFile | None
    """The spec's own, or that of its series."""

    async def dry_run(self) -> steps.DryRun:
        planned = await self._plan(True, steps.Forms())
        gauges = await run_in_threadpool(self.service.store.workers.gauges)
        forecast = planned.forecast
        return steps.DryRun(
            spec=planned.spec,
            warnings=planned.warnings,
            fits=forecast.fits,
            estimated_seconds=round(forecast.seconds_on(max(gauges.worker_slots, 1)) + 0.05, 1),
            rows_sent=forecast.predictions if isinstance(self.spec.model, Endpoint) else None,
        )

    async def accept(self, idempotency_key: str) -> Job:
        once, earlier = Idempotency(), None
        if idempotency_key:
            once, earlier = await run_in_threadpool(self._find_earlier, idempotency_key)
        if earlier:
            return earlier
        form = None if self.table.is_form else form_file(self.service, self.reservation)
        # A worker is quick to draw the sample of a small file itself.
        count = 0 if self._load.is_small else 2 if self.baseline else 1
        samples = (form_file(self.service, self.reservation) for _ in range(count))
        forms = steps.Forms(form, list(filter(None, samples)))
        return await run_in_threadpool(self._store, await self._plan(False, forms), forms, once)

    @property
    def _load(self) -> Load:
        size, other = len(self.spec.model_dump_json()), self.baseline and self.baseline.table
        return Load(self.owner, self.table, self.model, size, other)

    async def _plan(self, is_dry: bool, forms: steps.Forms) -> steps.Planned:
        model: File | FittedModel | None = self.model
        if isinstance(self.spec.model, Endpoint):
            # In threads of their own, since the server may be slow to answer.
            asking = partial(connect, self.spec.model, self.service.settings)
            model = await asyncio.to_thread(asking)
        step = partial(steps.plan, self.spec, self.table, model, self.baseline, forms, is_dry)
        return await self.service.reader.run(step, self._load)

    def _find_earlier(self, key: str) -> tuple[Idempotency, Job | None]:
        # Without defaults, so that a field added by a later release changes no fingerprint.
        spec = self.spec.model_dump(mode="json", exclude_defaults=True)
        spec |= {} if self.model is None else {"model": self.model.sha256().hexdigest()}
        if self.baseline and self.baseline.dataset is None:
            spec["baseline"] = self.baseline.table.file.sha256().hexdigest()
        try:
            return self._find_by(key, spec)
        except RefusedError:
            # Up to format 4 this was the default, so those fingerprints leave it out.
            if spec.pop("methods", None) == ["conditional"]:
                once, earlier = self._find_by(key, spec)
                if earlier and earlier.spec.methods == ["conditional"]:
                    return once, earlier
            raise

    def _find_by(self, key: str, spec: dict[str, Any]) -> tuple[Idempotency, Job | None]:
        store, file = self.service.store, self.table.file
        content = (store.contents.file(str(self.dataset)) if self.table.is_form else file).sha256()
        content.update(json.dumps(spec, sort_keys=True).encode())
        # Before format 4, a key's quotes were stored as part of it.
        for spelt in dict.fromkeys((key, _unquoted(key))):
            once = Idempotency(hashlib.sha256(spelt.encode()).hexdigest(), content.hexdigest())
            if earlier := store.jobs.find_earlier(self.owner, once):
                break
        return once, earlier

    def _store(self, planned: steps.Planned, forms: steps.Forms, once: Idempotency) -> Job:
        store, owner, spec = self.service.store, self.owner, planned.spec
        store.datasets.check_room(0)
        with ExitStack() as unless_used:

            def stored(
                dataset: str | None, table: TableFile, about: Description | None, read: ReadOptions
            ) -> tuple[str, ReadOptions]:
                if dataset is None:
                    assert about
                    dataset = store.datasets.add(owner, table.file, about, read)
                unless_used.callback(store.datasets.discard_if_unused, dataset)
                return dataset, read

            tables = [stored(self.dataset, self.table, planned.description, self.spec.read)]
            if forms.table:
                store.contents.put_form(*tables[0], forms.table)
            if self.model is not None and planned.model and spec.model is None:
                model = store.models.add(owner, self.model, planned.model)
                unless_used.callback(store.models.discard_if_unused, model)
                spec = spec.model_copy(update={"model": model})
            if other := self.baseline:
                tables.append(stored(other.dataset, other.table, planned.baseline, other.read))
                spec = spec.model_copy(update={"baseline": tables[1][0]})
            for table, file, name in zip(tables, forms.samples, planned.samples, strict=False):
                store.contents.put_form(*table, file, name)
            return store.jobs.accept(owner, tables[0][0], spec, planned.forecast, once)


def _unquoted(key: str) -> str:
    """The header's draft standard wants a quoted string, and most clients send a bare one."""
    quoted = re.fullmatch(r'"((?:[^"\\]|\\["\\])+)"', key)
    return re.sub(r"\\(.)", r"\1", quoted[1]) if quoted else key


def form_file(service: Context, reservation: Reservation) -> File | None:
    """Room for a table's columnar form. In Redis, where memory is dear, none is kept."""
    return reservation.hold(File()) if service.settings.storage_url else None


async def receive_submission(
    request: Request, service: Context, owner: str, reservation: Reservation
) -> Submission:
    if is_multipart(request):
        body = await read_form(request, reservation, service.settings)
    else:
        body = await split_json(await reservation.body(request), service, owner)
    fields, data, model, baseline = body
    dataset, store = fields.pop("dataset", None), service.store
    check_size_and_unicode(fields)
    spec = parse(Spec, fields | {name: None for name in FILE_OR_ID if getattr(body, name)})
    if spec.webhook is not None:
        store.webhooks.check(spec.webhook, owner)
    if data is not None and dataset is not None:
        raise InputError("conflicting_fields", "Send either data or dataset, not both.")
    if data is None and not isinstance(dataset, str):
        raise InputError("missing_field", "Send the table in 'data', or its id in 'dataset'.")
    if isinstance(spec.model, str):
        _check_is_id(spec.model)
        await run_in_threadpool(store.models.get, owner, spec.model)
        reservation.take(await run_in_threadpool(store.contents.size, spec.model))
        model = reservation.hold(await run_in_threadpool(store.contents.file, spec.model))
    if data is None:
        read = spec.read.over(await run_in_threadpool(store.datasets.read_options, owner, dataset))
        spec = spec.model_copy(update={"read": read})
    table = (
        TableFile(data) if data else await stored_table(service, reservation, dataset, spec.read)
    )
    if baseline:
        other: steps.BaselineFile | None = steps.BaselineFile(TableFile(baseline), spec.read)
    else:
        other = await _stored_baseline(service, owner, reservation, spec, dataset)
    return Submission(service, owner, reservation, spec, table, dataset, model, other)


async def _stored_baseline(
    service: Context, owner: str, reservation: Reservation, spec: Spec, dataset: str | None
) -> steps.BaselineFile | None:
    """The one that the spec names, or else its series' table, unless that is the job's own."""
    store, baseline = service.store, spec.baseline
    if baseline is None and spec.series:
        baseline = await run_in_threadpool(store.series.table_of, owner, spec.series)
        baseline = None if baseline == dataset else baseline
    if baseline is None:
        return None
    if not baseline.startswith("ds_"):
        raise InputError(
            "invalid_value",
            "baseline: this is neither a file nor a dataset's id. With curl, write "
            "-F baseline=@FILE.",
        )
    read = (await run_in_threadpool(store.datasets.read_options, owner, baseline)).over(spec.read)
    return steps.BaselineFile(
        await stored_table(service, reservation, baseline, read), read, baseline
    )


async def stored_table(
    service: Context, reservation: Reservation, dataset: str, read: ReadOptions
) -> TableFile:
    reservation.take(await run_in_threadpool(service.store.contents.size, dataset))
    table = await run_in_threadpool(service.store.contents.table, dataset, read)
    reservation.hold(table.file)
    return table


async def split_json(body: File, service: Context, owner: str, may_be_table: bool = False) -> Body:
    data = File()
    step = partial(steps.split_body, may_be_table, body, data)
    fields = await service.reader.run(step, Load(owner, TableFile(body)))
    return Body({}, body) if fields is None else Body(fields, data if data.size else None)


def _check_is_id(model: str) -> None:
    if "." in model or "/" in model:
        raise InputError(
            "invalid_value",
            "model: this is text, not a file or an id. With curl, write -F model=@FILE; for an "
            'endpoint, send {"url": ..., "protocol": ...}.',
        )
