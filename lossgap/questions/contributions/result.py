"""The records of contributions: what a result says of them, and one row's reasons."""

from typing import Literal

from pydantic import ConfigDict, Field

from lossgap.answer import Answer, DataWarning
from lossgap.questions.importance.result import ImportanceAnswers
from lossgap.tables.options import ColumnType

ScaleName = Literal["target", "log", "log_odds", "probability", "risk", "raw"]
"""The target's units, their logarithm, log odds, a probability, the risk of an event, or a fitted
model's output under some other link."""
Cell = float | str | None


class DriverContribution(Answer):
    feature: str
    columns: list[str]
    mean_absolute: float
    """The mean size of its contributions."""


class Explanation(Answer):
    """What the contributions of a job's rows are."""

    method: Literal["exact", "sampled"]
    """Sampled ones add up too, but their split has some error unless the model is additive."""
    scale: ScaleName
    n_rows: int
    background_rows: int
    drivers: list[DriverContribution]
    """The largest first."""


class ProfilePoint(Answer):
    value: Cell
    """A level, or the mean of some neighbouring numbers or dates. Null stands for a gap."""
    mean: float
    spread: float
    """The standard deviation of these rows' contributions."""
    rows: int
    apart: bool
    """It lies off a number's curve: a gap, or a code for one. These come last."""


class Profile(Answer):
    """A driver's contributions against its values, in groups of rows that show no single one."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    feature: str
    column: str
    """Of a family, the member that its contributions follow most closely."""
    type: ColumnType
    class_: str | None = Field(None, alias="class")
    scale: ScaleName
    points: list[ProfilePoint]


class ContributionAnswers(ImportanceAnswers):
    """A result as far as contributions go. Those of single rows are in the job's files."""

    explanation: Explanation | None = None
    """Null unless the spec has `explain`."""
    profiles: list[Profile] | None = None
    """Of the leading drivers."""


class Reason(Answer):
    feature: str
    value: Cell | dict[str, Cell]
    """For a family or group, that of each of its columns."""
    contribution: float


class Reasons(Answer):
    """Why one row has its score. The base, the reasons and `others` add up to it, or to the
    prediction if the job's `explain.scale` is that.
    """

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    row: int
    """Counted from 0, in the table or among the new rows."""
    id: str | None
    class_: str | None = Field(None, alias="class")
    base: float
    score: float
    prediction: float
    scale: ScaleName
    """Of the base and the contributions."""
    reasons: list[Reason]
    """The largest first, whichever their sign."""
    others: float
    """The sum of the other drivers' contributions."""


class NewReasons(Answer):
    items: list[Reasons]
    warnings: list[DataWarning]
