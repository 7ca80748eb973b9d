"""Store a table once, for many jobs."""

import re
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field

from lossgap.errors import InputError
from lossgap.tables.options import ReadOptions
from lossgap.validation import Strict, parse
from lossgap_service.api.context import Context, Owner, Service
from lossgap_service.api.openapi import DATASET_BODY
from lossgap_service.api.paging import Paging
from lossgap_service.api.problems import problems
from lossgap_service.api.submission import form_file, split_json, stored_table
from lossgap_service.intake import steps
from lossgap_service.intake.budget import Reservation
from lossgap_service.intake.forms import Body, is_multipart, read_form
from lossgap_service.intake.json_text import check_size_and_unicode, parse_json
from lossgap_service.intake.objects import fetch_object
from lossgap_service.intake.reader import Load
from lossgap_worker.store import Dataset, DatasetPage, Preview, TableFile

router = APIRouter(prefix="/v1/datasets", tags=["datasets"], responses=problems(401, 422, 503))


class Keeping(Strict):
    keep: bool = True
    """If false, it is treated as if it had come with a job: it is erased with its last job, or
    after the time for such tables if no job uses it."""


class RawUpload(Keeping):
    read: str | None = None
    """How to read a raw body, as JSON."""


class Rereading(Strict):
    read: str = "{}"
    """As JSON, where to read it otherwise than when it was stored."""


class Upload(Strict):
    read: ReadOptions = ReadOptions()
    url: str | None = Field(None, max_length=2000)


@router.post(
    "",
    status_code=201,
    responses=problems(400, 408, 413, 429, 507),
    openapi_extra={"requestBody": DATASET_BODY},
)
async def store_dataset(
    request: Request,
    response: Response,
    service: Service,
    owner: Owner,
    query: Annotated[RawUpload, Query()],
) -> Dataset:
    """Store the file in the form field `data`, the raw body or `url`, and tell how it was read."""
    with service.budget.reserve() as reservation:
        stored = await _store(request, service, owner, query, reservation)
    response.headers["Location"] = f"{request.scope.get('root_path', '')}/v1/datasets/{stored.id}"
    return stored


@router.get("")
def list_datasets(service: Service, owner: Owner, query: Annotated[Paging, Query()]) -> DatasetPage:
    """Your tables, newest first, those that came with a job among them."""
    items, following = service.store.datasets.page(owner, query.limit, query.cursor)
    return DatasetPage(items=items, next=following)


@router.get("/{id}", responses=problems(404))
def get_dataset(id: str, service: Service, owner: Owner) -> Dataset:
    """The table's description."""
    return service.store.datasets.get(owner, id)


@router.get("/{id}/preview", responses=problems(404, 413, 429))
async def preview_dataset(
    id: str, service: Service, owner: Owner, query: Annotated[Rereading, Query()]
) -> Preview:
    """The table's description and first rows, as a job would read them."""
    own = await run_in_threadpool(service.store.datasets.read_options, owner, id)
    given = parse_json(query.read, "read", service.settings)
    check_size_and_unicode({"read": given})
    read = parse(ReadOptions, given, "read").over(own)
    with service.budget.reserve() as reservation:
        table = await stored_table(service, reservation, id, read)
        return await service.reader.run(partial(steps.preview, read, table), Load(owner, table))


@router.delete("/{id}", status_code=204, responses=problems(404, 409))
def delete_dataset(id: str, service: Service, owner: Owner) -> None:
    """Erase the table, unless an unfinished job uses it. Finished jobs keep their results."""
    service.store.datasets.delete(owner, id)


async def _store(
    request: Request, service: Context, owner: str, query: RawUpload, reservation: Reservation
) -> Dataset:
    fields, data, model, baseline = await _body(request, service, owner, reservation)
    if model is not None:
        raise InputError("unknown_field", "Send a model to /v1/models, or with its job.")
    if baseline is not None:
        raise InputError("unknown_field", "Send the table in 'data', not in 'baseline'.")
    if query.read:
        fields.setdefault("read", parse_json(query.read, "read", service.settings))
    check_size_and_unicode(fields)
    upload = parse(Upload, fields)
    if upload.url is not None and data is not None:
        raise InputError("conflicting_fields", "Send either data or url, not both.")
    if upload.url is not None:
        data = await fetch_object(upload.url, reservation, service.settings)
    if data is None:
        raise InputError("missing_field", "Send the table in the form field 'data'.")
    table, form, store = TableFile(data), form_file(service, reservation), service.store
    step = partial(steps.describe, upload.read, table, form, query.keep)
    description = await service.reader.run(step, Load(owner, table))
    dataset = await run_in_threadpool(store.datasets.add, owner, data, description, upload.read)
    if form:
        await run_in_threadpool(store.contents.put_form, dataset, upload.read, form)
    return await run_in_threadpool(store.datasets.keep, owner, dataset, query.keep)


async def _body(request: Request, service: Context, owner: str, reservation: Reservation) -> Body:
    if is_multipart(request):
        return await read_form(request, reservation, service.settings)
    body = await reservation.body(request)
    if re.match(rb'\s*\{\s*"(data|read|url)"', body.read(4096)):
        return await split_json(body, service, owner, may_be_table=True)
    return Body({}, body)
