"""A model's history: list, read and end series, and move their baselines."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse

from lossgap.errors import InputError
from lossgap.report.history import Series
from lossgap.report.trends import trends_html
from lossgap.validation import Strict, parse
from lossgap_service.api.context import Owner, Service
from lossgap_service.api.paging import Paging
from lossgap_service.api.problems import problems
from lossgap_service.api.routes.results import OWN_SCRIPT
from lossgap_service.intake.json_text import parse_json
from lossgap_worker.store import SeriesPage

router = APIRouter(prefix="/v1/series", tags=["series"], responses=problems(401, 422, 503))
LONGEST_BODY = 1000  # bytes


class Move(Strict):
    baseline: str
    """A job's id."""


@router.get("")
def list_series(service: Service, owner: Owner, query: Annotated[Paging, Query()]) -> SeriesPage:
    """Your series, newest first, without their jobs."""
    return service.store.series.page(owner, query.limit, query.cursor)


@router.get("/{name}", responses=problems(404))
def get_series(name: str, service: Service, owner: Owner) -> Series:
    """Its jobs, oldest first, each with its skill, shares, gaps and alerts."""
    return service.store.series.get(owner, name)


@router.get("/{name}/report", response_class=HTMLResponse, responses=problems(404))
def get_trends(name: str, service: Service, owner: Owner) -> Response:
    """A page of trends."""
    return HTMLResponse(trends_html(service.store.series.get(owner, name)), headers=OWN_SCRIPT)


@router.put(
    "/{name}",
    responses=problems(400, 404, 408, 413, 429),
    openapi_extra={
        "requestBody": {
            "required": True,
            "content": {"application/json": {"schema": Move.model_json_schema()}},
        }
    },
)
async def move_baseline(name: str, request: Request, service: Service, owner: Owner) -> Series:
    """Compare the jobs to come with this job's table. Earlier jobs keep their gaps."""
    with service.budget.reserve() as reservation:
        body = await reservation.body(request)
        if body.size > LONGEST_BODY:
            raise InputError("too_large", 'The body is to be only {"baseline": JOB}.')
        move = parse(Move, parse_json(body.read(), "The body", service.settings))
    return await run_in_threadpool(service.store.series.move, owner, name, move.baseline)


@router.delete("/{name}", status_code=204, responses=problems(404))
def delete_series(name: str, service: Service, owner: Owner) -> None:
    """End the series, and let go of its baseline's table. Its jobs stay."""
    service.store.series.delete(owner, name)
