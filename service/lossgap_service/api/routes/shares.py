"""Links that open one report without a key."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from lossgap.errors import InputError
from lossgap.questions.display.rendering import PAGE_POLICY
from lossgap.report.page import report_html
from lossgap.validation import Strict
from lossgap_service.api.context import Owner, Service
from lossgap_service.api.links import root_of
from lossgap_service.api.notices import SHARED_ROUTE, NoResultError
from lossgap_service.api.problems import problems
from lossgap_service.api.routes.results import succeeded_job
from lossgap_worker.store import Share

router = APIRouter(tags=["sharing"], responses=problems(401, 404, 422, 503))

DAY = 86_400
# The address is the secret, and a copy in a cache would outlive its revocation.
PRIVATE = {
    "Content-Security-Policy": PAGE_POLICY,
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex",
}


class Sharing(Strict):
    expires_in: int = Field(30 * DAY, ge=1, le=366 * DAY)
    """For how many seconds the link opens the report."""


@router.post("/v1/jobs/{id}/share", status_code=201, responses=problems(409))
def share_report(
    id: str, request: Request, service: Service, owner: Owner, query: Annotated[Sharing, Query()]
) -> Share:
    """A new link to the report, without its single rows. Anyone who has the link can open it."""
    if int(request.headers.get("content-length", 0)) > len("null"):
        raise InputError("unknown_field", "Send no body. Give the time as ?expires_in=SECONDS.")
    job = service.store.jobs.get(owner, id, with_result=False)
    if job.status != "succeeded":
        raise NoResultError(job)
    now = datetime.now(UTC)
    end = now.replace(microsecond=now.microsecond // 1000 * 1000)  # as the store keeps it
    end += timedelta(seconds=query.expires_in)
    end = min(end, job.expires_at or end)
    path = f"{root_of(request)}/shared/{service.store.shares.add(owner, id, end)}"
    return Share(url=str(request.url.replace(path=path, query="")), expires_at=end)


@router.delete("/v1/jobs/{id}/share", status_code=204)
def revoke_shares(id: str, service: Service, owner: Owner) -> None:
    """End every link to this job's report."""
    service.store.shares.revoke(owner, id)


@router.get(SHARED_ROUTE, include_in_schema=False)
def get_shared_report(token: str, service: Service) -> Response:
    owner, id = service.store.shares.find(token)
    job, result = succeeded_job(id, service, owner)
    return HTMLResponse(report_html(result, job.spec, single_rows=False), headers=PRIVATE)
