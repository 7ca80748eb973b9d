"""Store a table once, for many jobs."""

import re
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from lossgap.errors import InputError
from lossgap.spec import ReadOptions
from lossgap.validation import Strict, parse
from lossgap_service.api.context import Context, Owner, Service
from lossgap_service.api.openapi import DATASET_BODY
from lossgap_service.api.paging import Paging
from lossgap_service.api.problems import problems
from lossgap_service.intake import steps
from lossgap_service.intake.forms import is_multipart, read_form
from lossgap_service.intake.json_text import check_size_and_unicode, parse_json
from lossgap_worker.store import Dataset, DatasetPage

router = APIRouter(prefix="/v1/datasets", tags=["datasets"], responses=problems(401, 422, 503))


class RawUpload(Strict):
    read: str | None = None
    """How to read a raw body, as JSON."""


class Upload(Strict):
    read: ReadOptions = ReadOptions()


@router.post(
    "",
    status_code=201,
    responses=problems(400, 413, 429),
    openapi_extra={"requestBody": DATASET_BODY},
)
async def store_dataset(
    request: Request,
    response: Response,
    service: Service,
    owner: Owner,
    query: Annotated[RawUpload, Query()],
) -> Dataset:
    """Store the file in the form field `data`, or the raw body, and tell how it was read."""
    with service.budget.reserve() as reservation:
        stored = await _store(reservation.metered(request), service, owner, query)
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


@router.delete("/{id}", status_code=204, responses=problems(404, 409))
def delete_dataset(id: str, service: Service, owner: Owner) -> None:
    """Erase the table, unless an unfinished job uses it. Finished jobs keep their results."""
    service.store.datasets.delete(owner, id)


async def _store(request: Request, service: Context, owner: str, query: RawUpload) -> Dataset:
    fields, data = await _fields_and_data(request, service)
    if query.read:
        fields.setdefault("read", parse_json(query.read, "read", service.settings))
    check_size_and_unicode(fields)
    read = parse(Upload, fields).read
    if data is None:
        raise InputError("missing_field", "Send the table in the form field 'data'.")
    description = await service.reader.run(partial(steps.describe, read), data)
    datasets = service.store.datasets
    dataset = await run_in_threadpool(datasets.add, owner, data, description, read)
    return await run_in_threadpool(datasets.keep, owner, dataset)


async def _fields_and_data(
    request: Request, service: Context
) -> tuple[dict[str, Any], bytes | None]:
    if is_multipart(request):
        fields, data, model = await read_form(request, service.settings)
        if model is not None:
            raise InputError("unknown_field", "Send a model to /v1/models, or with its job.")
        return fields, data
    body = await request.body()
    if re.match(rb'\s*\{\s*"(data|read)"', body):
        return await service.reader.run(partial(steps.split_body, True), body)
    return {}, body
