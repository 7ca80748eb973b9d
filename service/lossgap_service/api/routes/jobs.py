"""Submit, watch, list, cancel and delete jobs."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import BeforeValidator, Field, model_validator

from lossgap.validation import Strict
from lossgap_service.api.context import Owner, Service
from lossgap_service.api.links import with_links
from lossgap_service.api.openapi import JOB_BODY
from lossgap_service.api.paging import Paging
from lossgap_service.api.problems import problems
from lossgap_service.api.submission import receive_submission
from lossgap_service.intake.steps import DryRun
from lossgap_worker.store import Job, JobFilter, JobPage, Status

router = APIRouter(prefix="/v1/jobs", tags=["jobs"], responses=problems(401, 422, 503))
METADATA = "metadata."


class Waiting(Strict):
    wait: float = Field(0, ge=0, le=300)
    """Hold the reply until the job ends, for at most this many seconds."""


class Submitting(Waiting):
    dry_run: bool = False
    """Queue nothing, and tell what the job would do."""


def _moment(text: str) -> datetime:
    """Pydantic's own rule would read 2025 or 20250601 as seconds since 1970."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError("write it as 2025-06-01 or 2025-06-01T12:00Z, and a + as %2B") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, BeforeValidator(_moment)]


class Listing(Paging):
    status: Status | None = None
    target: str | None = Field(None, min_length=1)
    created_after: Moment | None = None
    """A date or a time in ISO 8601, such as 2025-06-01 or 2025-06-01T12:00Z; UTC by default."""
    created_before: Moment | None = None

    @model_validator(mode="wrap")
    @classmethod
    def _leave_metadata_to_the_route(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        return validate(
            {name: each for name, each in given.items() if not name.startswith(METADATA)}
        )


ANSWERS: dict[int | str, dict[str, Any]] = {
    200: {"model": Job | DryRun, "description": "The job ended within `wait`, or was a dry run."},
    202: {
        "model": Job,
        "description": "The job is stored, and will end.",
        "headers": {"Location": {"schema": {"type": "string"}}},
    },
}


@router.post(
    "",
    status_code=202,
    response_model=None,
    responses=ANSWERS | problems(400, 404, 408, 413, 429, 507),
    openapi_extra={"requestBody": JOB_BODY},
)
async def submit_job(
    request: Request,
    service: Service,
    owner: Owner,
    query: Annotated[Submitting, Query()],
    idempotency_key: Annotated[str, Header(max_length=255)] = "",
) -> Response:
    """Check a table and a spec, store them, and queue the work."""
    with service.budget.reserve() as reservation:
        submission = await receive_submission(request, service, owner, reservation)
        if query.dry_run:
            return _json(await submission.dry_run(), 200)
        job = await submission.accept(idempotency_key)
    if query.wait:
        job = await service.waiter.wait(request, owner, job.id, query.wait, job)
    job = with_links(job, request)
    response = _json(job, 200 if query.wait and job.has_ended else 202)
    response.headers["Location"] = job.links["self"]
    return response


@router.get("")
def list_jobs(
    request: Request, service: Service, owner: Owner, query: Annotated[Listing, Query()]
) -> JobPage:
    """Your jobs, newest first, without their results. `metadata.KEY=VALUE` keeps only some."""
    metadata = [
        (name.removeprefix(METADATA), value)
        for name, value in request.query_params.multi_items()
        if name.startswith(METADATA)
    ]
    after, before = query.created_after, query.created_before
    wanted = JobFilter(query.status, query.target, after, before, metadata)
    page = service.store.jobs.page(owner, wanted, query.limit, query.cursor)
    return JobPage(items=[with_links(job, request) for job in page.items], next=page.next)


@router.get("/{id}", responses=problems(404))
async def get_job(
    id: str, request: Request, service: Service, owner: Owner, query: Annotated[Waiting, Query()]
) -> Job:
    """The job in any state."""
    return with_links(await service.waiter.wait(request, owner, id, query.wait), request)


@router.post("/{id}/cancel", responses=problems(404))
def cancel_job(id: str, request: Request, service: Service, owner: Owner) -> Job:
    """Stop the work. A job that has ended stays as it is."""
    return with_links(service.store.jobs.cancel(owner, id), request)


@router.delete("/{id}", status_code=204, responses=problems(404))
def delete_job(id: str, service: Service, owner: Owner) -> None:
    """Cancel the job, and erase it, its result, and a table or model that nothing else uses."""
    service.store.jobs.delete(owner, id)
    service.explainers.forget(id)


def _json(body: Job | DryRun, status: int) -> Response:
    return Response(body.model_dump_json(), status, media_type="application/json")
