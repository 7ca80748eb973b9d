"""Jobs, datasets, models and errors as callers see them."""

import errno
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Literal, NamedTuple

from pydantic import JsonValue

from lossgap.answer import Answer, DataWarning
from lossgap.api import Result
from lossgap.spec import Spec
from lossgap.tables.options import ColumnType, ReadOptions

Status = Literal["queued", "running", "succeeded", "failed", "canceled"]


class Problem(Answer):
    """An error, after RFC 9457."""

    type: str = "about:blank"
    title: str
    status: int
    code: str
    """Stable, for programs to act on."""
    detail: str
    """The cause, and what to do."""

    @classmethod
    def of(cls, status: int, code: str, detail: str) -> "Problem":
        # A detail may quote input that is no valid Unicode.
        detail = detail.encode(errors="backslashreplace").decode()
        return cls(title=HTTPStatus(status).phrase, status=status, code=code, detail=detail)


class RefusedError(Exception):
    """A request that cannot be met, with the reply to give."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(detail)
        self.problem = Problem.of(status, code, detail)


class UnavailableError(Exception):
    """Redis or the storage cannot be used for now. The text says why, and holds no data."""


class DiskFullError(UnavailableError):
    """There is no room for a write. Reads and deletions go on."""


def unusable(place: str, error: OSError) -> UnavailableError:
    kind = DiskFullError if error.errno in (errno.ENOSPC, errno.EDQUOT) else UnavailableError
    return kind(f"{place} cannot be used: {error.strerror}.")


class UnconfirmedError(UnavailableError):
    """Redis took a write, but a failover would lose it."""

    def __init__(self) -> None:
        super().__init__(
            "A replica of Redis has not confirmed the write, as during a failover. "
            "Try again shortly."
        )


class MissingFileError(UnavailableError):
    """The storage answers, but lacks a file that is on record."""

    def __init__(self) -> None:
        super().__init__(
            "A stored file is not at LOSSGAP_STORAGE_URL. Give the API and all workers the same "
            "storage, or send the file again."
        )


class Attempt(NamedTuple):
    """One run of a task, which is numbered across the job. The token tells it from other runs."""

    job: str
    task: int
    token: str


class Progress(Answer):
    done: int
    total: int
    """Tasks. Until the last stage begins, the total is a forecast."""
    eta_seconds: float | None
    """The time left: the forecast, corrected by the tasks so far. Null while the job is queued."""


class Job(Answer):
    id: str
    status: Status
    dataset: str
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    expires_at: datetime | None
    """Null until the job ends, and unless the operator has set a time of retention."""
    progress: Progress
    spec: Spec
    """With every default filled in. Posting it with the dataset gives the same result."""
    metadata: dict[str, JsonValue]
    links: dict[str, str] = {}
    """The paths of its pages and files, such as `report`. `page` is its place on the front page."""
    shared_until: datetime | None = None
    """When the last of its share links expires; null if none is live."""
    error: Problem | None
    result: Result | None

    @property
    def has_ended(self) -> bool:
        return self.status not in ("queued", "running")


class JobPage(Answer):
    items: list[Job]
    """Newest first, with null for their results."""
    next: str | None
    """The `cursor` of the next page."""


class Share(Answer):
    url: str
    """It opens the report without a key. It is not stored, so it is shown only this once."""
    expires_at: datetime


class ColumnSummary(Answer):
    name: str
    type: ColumnType
    missing: int


class Description(Answer):
    n_rows: int
    columns: list[ColumnSummary]
    read: ReadOptions
    """How the file was read: the options given, and the guesses."""
    warnings: list[DataWarning]


class Preview(Description):
    rows: list[list[str | None]]
    """The first rows as they were read, with null for a gap."""


class Dataset(Description):
    id: str
    expires_at: datetime | None
    """Null if no end is set. It stays longer while a job uses it."""


class DatasetPage(Answer):
    items: list[Dataset]
    """Newest first."""
    next: str | None
    """The `cursor` of the next page."""


class ModelDescription(Answer):
    format: str
    """`lightgbm`, `xgboost` or `onnx`."""
    task: Literal["regression", "classification"]
    columns: list[str] | None
    """Null if it names none. It then takes the table's columns in their order."""
    n_columns: int | None
    classes: list[bool | int | float | str] | None
    """Where the file stores no labels, their positions in sorted order."""


class StoredModel(ModelDescription):
    id: str
    expires_at: datetime | None
    """Null if no end is set. It stays longer while a job uses it."""


class ModelPage(Answer):
    items: list[StoredModel]
    """Newest first."""
    next: str | None
    """The `cursor` of the next page."""


def moment(milliseconds: str | None) -> datetime | None:
    return datetime.fromtimestamp(int(milliseconds) / 1000, UTC) if milliseconds else None
