"""How the importances of two jobs differ."""

from typing import Annotated, NamedTuple

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import HTMLResponse

from lossgap.questions.importance.drift import compare_results
from lossgap.questions.importance.drift_page import drift_html, drift_plot
from lossgap.questions.importance.result import Drift
from lossgap.report.trends import job_name
from lossgap.validation import Strict
from lossgap_service.api.context import Owner, Service
from lossgap_service.api.problems import problems
from lossgap_service.api.routes.results import (
    NOTHING_ACTIVE,
    OWN_SCRIPT,
    SvgResponse,
    succeeded_job,
)
from lossgap_worker.store import Job

router = APIRouter(
    prefix="/v1/comparisons", tags=["comparisons"], responses=problems(401, 404, 409, 422, 503)
)


class TwoJobs(Strict):
    a: str
    """A job's id. For a change over time, the later job's."""
    b: str
    method: str | None = None
    """By default the first that both have."""
    cause: str | None = None
    """Under competing risks; by default the first."""


class Compared(NamedTuple):
    drift: Drift
    names: tuple[str, str]


def _compared(service: Service, owner: Owner, query: Annotated[TwoJobs, Query()]) -> Compared:
    (job_a, a), (job_b, b) = (succeeded_job(job, service, owner) for job in (query.a, query.b))
    return Compared(compare_results(a, b, query.method, query.cause), (_name(job_a), _name(job_b)))


def _name(job: Job) -> str:
    """With its id, since two jobs may have the same metadata."""
    return f"{job_name(job.metadata, job.created_at)} ({job.id})"


Found = Annotated[Compared, Depends(_compared)]


@router.get("")
def compare_jobs(found: Found) -> Drift:
    """Each feature's scaled importance in a minus that in b, with a two-sided test."""
    return found.drift


@router.get("/plot.svg", response_class=SvgResponse)
def get_comparison_plot(found: Found) -> Response:
    """The two jobs side by side."""
    return SvgResponse(drift_plot(*found).svg, headers=NOTHING_ACTIVE)


@router.get("/report", response_class=HTMLResponse)
def get_comparison_report(found: Found) -> Response:
    """One self-contained page that says what has changed."""
    return HTMLResponse(drift_html(*found), headers=OWN_SCRIPT)
