"""The contributions of a finished job's rows, and of new ones."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from pydantic import Field

from lossgap.errors import InputError
from lossgap.questions.contributions.files import RowFiles
from lossgap.questions.contributions.options import MOST_REASONS
from lossgap.questions.contributions.picture import reasons_plot
from lossgap.questions.contributions.result import NewReasons, Reasons
from lossgap.validation import Strict, parse
from lossgap_service.api.context import Owner, Service
from lossgap_service.api.explaining import file_reader, streamed
from lossgap_service.api.notices import NoResultError
from lossgap_service.api.problems import problems
from lossgap_service.api.routes.results import NOTHING_ACTIVE, SvgResponse
from lossgap_service.intake.json_text import parse_json
from lossgap_worker.settings import MB
from lossgap_worker.store import Job, RefusedError

router = APIRouter(
    prefix="/v1/jobs/{id}", tags=["rows"], responses=problems(401, 404, 409, 422, 503)
)

MOST_NEW_ROWS, MOST_NEW_BYTES = 1000, 8 * MB


class CsvStream(StreamingResponse):
    media_type = "text/csv"


class ParquetStream(StreamingResponse):
    media_type = "application/vnd.apache.parquet"


class Choice(Strict):
    top: int | None = Field(None, ge=1, le=MOST_REASONS)
    """How many reasons to give, if not the job's `explain.top`."""
    class_: str | None = Field(None, alias="class")
    """Of more than two classes, the one to explain. By default it is the likeliest."""


class NewRowsRequest(Choice):
    rows: list[dict[str, Any]] = Field(min_length=1)
    """Up to 1,000, each with all the model's columns, and with null for a gap."""


def explained_job(id: str, service: Service, owner: Owner) -> Job:
    job = service.store.jobs.get(owner, id, with_result=False)
    if not job.spec.explain:
        raise RefusedError(404, "not_explained", "The job explains no rows. Run it with explain.")
    if job.status != "succeeded":
        raise NoResultError(job)
    return job


Explained = Annotated[Job, Depends(explained_job)]


def row_files(job: Explained, service: Service) -> RowFiles:
    return RowFiles(file_reader(service.store, job))


Files = Annotated[RowFiles, Depends(row_files)]
Top = Annotated[int | None, Query(ge=1, le=MOST_REASONS)]
Width = Annotated[int, Query(ge=320, le=2000, description="In pixels.")]
Class = Annotated[str | None, Query(alias="class")]


def by_number(
    files: Files,
    row: Annotated[int, Path(description="From 0.")],
    top: Top = None,
    label: Class = None,
) -> Reasons:
    return files.reasons(row, None, label, top)


def by_id(
    files: Files,
    name: Annotated[str, Query(alias="id", description="In the column `explain.id`.")],
    top: Top = None,
    label: Class = None,
) -> Reasons:
    return files.reasons(None, name, label, top)


@router.get("/contributions.csv", response_class=CsvStream, status_code=200)
def get_contributions(files: Files) -> Response:
    """A line for each row of the table, in its order, and beyond two classes for each class."""
    return CsvStream(streamed(files.write_csv))


@router.get("/contributions.parquet", response_class=ParquetStream, status_code=200)
def get_contributions_parquet(files: Files) -> Response:
    """The same, with names and ids exactly as they are."""
    return ParquetStream(streamed(files.write_parquet))


@router.get("/rows/{row}.svg", response_class=SvgResponse)
def get_row_plot(
    job: Explained, found: Annotated[Reasons, Depends(by_number)], width: Width = 760
) -> Response:
    """One row's reasons as a waterfall."""
    return SvgResponse(reasons_plot(found, job.spec.target, width).svg, headers=NOTHING_ACTIVE)


@router.get("/rows/{row}")
def get_row(found: Annotated[Reasons, Depends(by_number)]) -> Reasons:
    """One row's largest contributions, with its values."""
    return found


@router.get("/rows.svg", response_class=SvgResponse)
def find_row_plot(
    job: Explained, found: Annotated[Reasons, Depends(by_id)], width: Width = 760
) -> Response:
    """The waterfall of the row with this id."""
    return get_row_plot(job, found, width)


@router.get("/rows")
def find_row(found: Annotated[Reasons, Depends(by_id)]) -> Reasons:
    """The reasons of the row with this id."""
    return found


BODY: dict[str, Any] = {
    "required": True,
    "content": {"application/json": {"schema": NewRowsRequest.model_json_schema()}},
}


@router.post(
    "/explain", responses=problems(400, 408, 413, 429), openapi_extra={"requestBody": BODY}
)
async def explain_rows(
    request: Request, job: Explained, service: Service, owner: Owner
) -> NewReasons:
    """The reasons of new rows, against the job's model and background. Nothing is stored."""
    with service.budget.reserve() as reservation:
        body = await reservation.body(request)
        if body.size > MOST_NEW_BYTES:
            raise InputError("too_large", "The body is larger than 8 MiB. Send fewer rows at once.")

        def read() -> NewRowsRequest:
            return parse(
                NewRowsRequest, parse_json(body.read(), "The body", service.settings.limits)
            )

        asked = await run_in_threadpool(read)
        if (count := len(asked.rows)) > MOST_NEW_ROWS:
            raise InputError(
                "limit_exceeded", f"rows: {count} are more than {MOST_NEW_ROWS}. Run a job on them."
            )
        return await service.explainers.ask(
            owner, job, lambda kept: kept.explain(asked.rows, asked.class_, asked.top)
        )
