"""Store a fitted model once, for many jobs."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from lossgap.errors import InputError
from lossgap.validation import Strict, parse
from lossgap_service.api.context import Context, Owner, Service
from lossgap_service.api.openapi import MODEL_BODY
from lossgap_service.api.paging import Paging
from lossgap_service.api.problems import problems
from lossgap_service.api.routes.datasets import Keeping
from lossgap_service.intake import steps
from lossgap_service.intake.budget import Reservation
from lossgap_service.intake.forms import is_multipart, read_form
from lossgap_service.intake.reader import Load
from lossgap_worker.store import File, ModelPage, StoredModel

router = APIRouter(prefix="/v1/models", tags=["models"], responses=problems(401, 422, 503))


@router.post(
    "",
    status_code=201,
    responses=problems(400, 408, 413, 429, 507),
    openapi_extra={"requestBody": MODEL_BODY},
)
async def store_model(
    request: Request,
    response: Response,
    service: Service,
    owner: Owner,
    query: Annotated[Keeping, Query()],
) -> StoredModel:
    """Store the file in the form field `model`, or the raw body, and tell what it is."""
    models = service.store.models
    with service.budget.reserve() as reservation:
        data = await _file(request, service, reservation)
        step = partial(steps.describe_model, data)
        description = await service.reader.run(step, Load(owner, model=data))
        model = await run_in_threadpool(models.add, owner, data, description)
    response.headers["Location"] = f"{request.scope.get('root_path', '')}/v1/models/{model}"
    return await run_in_threadpool(models.keep, owner, model, query.keep)


@router.get("")
def list_models(service: Service, owner: Owner, query: Annotated[Paging, Query()]) -> ModelPage:
    """Your models, newest first, those that came with a job among them."""
    items, following = service.store.models.page(owner, query.limit, query.cursor)
    return ModelPage(items=items, next=following)


@router.get("/{id}", responses=problems(404))
def get_model(id: str, service: Service, owner: Owner) -> StoredModel:
    """The model's description."""
    return service.store.models.get(owner, id)


@router.delete("/{id}", status_code=204, responses=problems(404, 409))
def delete_model(id: str, service: Service, owner: Owner) -> None:
    """Erase the model, unless an unfinished job uses it. Finished jobs keep their results."""
    service.store.models.delete(owner, id)


async def _file(request: Request, service: Context, reservation: Reservation) -> File:
    fields, _, model, _ = (
        await read_form(request, reservation, service.settings)
        if is_multipart(request)
        else ({}, None, await reservation.body(request), None)
    )
    if not (model and model.size):
        raise InputError("missing_field", "Send the file as the body, or with -F model=@FILE.")
    parse(Strict, fields)
    return model
