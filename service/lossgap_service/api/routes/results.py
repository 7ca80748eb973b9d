"""A finished job's result in other forms."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.responses import HTMLResponse

from lossgap.answer import Comparison
from lossgap.api import Result
from lossgap.questions.display.rendering import PAGE_POLICY
from lossgap.questions.gaps.tidy import gaps_csv
from lossgap.questions.importance.comparisons import Pair, compare_pair
from lossgap.questions.importance.result import Rows, require_importances
from lossgap.questions.importance.tidy import tidy_csv
from lossgap.report.page import report_html
from lossgap_service.api.context import Owner, Service
from lossgap_service.api.notices import NoResultError
from lossgap_service.api.problems import problems
from lossgap_worker.store import Job

router = APIRouter(
    prefix="/v1/jobs/{id}", tags=["results"], responses=problems(401, 404, 409, 422, 503)
)

NOTHING_ACTIVE = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}
OWN_SCRIPT = {"Content-Security-Policy": PAGE_POLICY}


class CsvResponse(Response):
    media_type = "text/csv"


class SvgResponse(Response):
    media_type = "image/svg+xml"


def succeeded_job(id: str, service: Service, owner: Owner) -> tuple[Job, Result]:
    job = service.store.jobs.get(owner, id)
    if job.result is None:
        raise NoResultError(job)
    return job, job.result


Succeeded = Annotated[tuple[Job, Result], Depends(succeeded_job)]


@router.get("/result.csv", response_class=CsvResponse)
def get_table(succeeded: Succeeded, rows: Rows = "importances") -> Response:
    """One row for each block and feature, or with `rows=drivers` for each driver."""
    return CsvResponse(tidy_csv(succeeded[1], rows))


@router.get("/plot.svg", response_class=SvgResponse)
def get_plot(succeeded: Succeeded) -> Response:
    """The estimates with their intervals, and the methods side by side."""
    return SvgResponse(succeeded[1].plot().svg, headers=NOTHING_ACTIVE)


@router.get("/effects.svg", response_class=SvgResponse)
def get_effects(succeeded: Succeeded) -> Response:
    """The effect curves of the leading columns, with their bands."""
    return SvgResponse(succeeded[1].plot_effects().svg, headers=NOTHING_ACTIVE)


@router.get("/interactions.svg", response_class=SvgResponse)
def get_interactions(succeeded: Succeeded) -> Response:
    """For each pair of columns that matters, the effect of one at some values of the other."""
    return SvgResponse(succeeded[1].plot_interactions().svg, headers=NOTHING_ACTIVE)


@router.get("/gaps.csv", response_class=CsvResponse)
def get_gaps(succeeded: Succeeded) -> Response:
    """A row for each gap, for each of its parts, and for what is unexplained."""
    return CsvResponse(gaps_csv(succeeded[1]))


@router.get("/gaps.svg", response_class=SvgResponse)
def get_waterfall(succeeded: Succeeded) -> Response:
    """A waterfall from one mean to the other, for each of the leading gaps."""
    return SvgResponse(succeeded[1].plot_gaps().svg, headers=NOTHING_ACTIVE)


@router.get("/profiles.svg", response_class=SvgResponse)
def get_profiles(succeeded: Succeeded) -> Response:
    """The leading drivers' contributions against their values."""
    return SvgResponse(succeeded[1].plot_profiles().svg, headers=NOTHING_ACTIVE)


@router.get("/report", response_class=HTMLResponse)
def get_report(succeeded: Succeeded) -> Response:
    """One self-contained page to send to a colleague."""
    job, result = succeeded
    return HTMLResponse(report_html(result, job.spec, job_url="."), headers=OWN_SCRIPT)


@router.get("/compare")
def compare_features(
    succeeded: Succeeded, service: Service, owner: Owner, pair: Annotated[Pair, Query()]
) -> Comparison:
    """The importance of a minus that of b, with an interval and a two-sided p-value."""
    require_importances(succeeded[1])
    return compare_pair(service.store.jobs.comparers(owner, succeeded[0].id), pair)
