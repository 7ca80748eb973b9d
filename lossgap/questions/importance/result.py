"""The records of importances, and of their change between two jobs."""

import math
from typing import Literal

from pydantic import ConfigDict, Field

from lossgap.answer import Answer, Comparison, Estimate
from lossgap.errors import InputError
from lossgap.models.options import LearnerSpec
from lossgap.questions.importance.options import Test
from lossgap.questions.result import JobFacts

Verdict = Literal["matters", "shared", "negligible", "unclear"]
Direction = Literal["increasing", "decreasing", "mixed"]
Rows = Literal["importances", "drivers"]


class Adjusted(Answer):
    """Scaled figures corrected for the number of columns in a group."""

    degrees_of_freedom: float | None = None
    log_ratio: float | None = None
    k_scaled: float | None = None


class ValueContrast(Answer):
    """How the outcome differs between two values of a column, with the other columns held fixed."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    feature: str
    from_: float | str | None = Field(validation_alias="from", serialization_alias="from")
    to: float | str | None
    """A number, a date or a level. Null stands for a gap."""
    estimate: float
    lower: float
    upper: float
    scale: Literal["difference", "odds_ratio", "rate_ratio", "hazard_ratio"]

    @property
    def null_value(self) -> float:
        return 0 if self.scale == "difference" else 1

    @property
    def clarity(self) -> float:
        """Its distance from no difference, in widths of its interval."""
        figures = (self.estimate, self.lower, self.upper)
        estimate, lower, upper = map(math.log, figures) if self.null_value else figures
        return abs(estimate) / (upper - lower) if upper > lower else math.inf


class Rest(Answer):
    """The scaled importance of all the columns in no driver that matters, removed together."""

    columns: list[str]
    estimate: float
    lower: float
    upper: float
    p_value: float


class Importance(Answer):
    """One feature's importance, with its uncertainty."""

    feature: str
    """The name of the column, group or family."""
    columns: list[str]
    rank: int
    rank_lower: int | None
    rank_upper: int | None
    """With `rank_lower`, a confidence set for the rank, at the interval's level."""
    estimate: float
    """How much the loss rises when the method takes these columns away, in the loss's units."""
    std_error: float | None
    lower: float | None
    upper: float | None
    null_value: float
    """The importance that the p-value tests against."""
    p_value: float | None
    """From the block's `test`: against adding nothing, or an importance up to `null_value`."""
    p_adjusted: float | None
    scaled: Estimate
    """As a share of the loss of the best constant prediction."""
    adjusted: Adjusted
    verdict: Verdict | None = None
    """`shared` means that its family matters. Null unless the job has an interval and a test."""
    family: str | None = None
    """The name of the driver that it is a member of."""
    alone: float | None = None
    """The held-out skill of an additive model of these columns and no others."""
    population_lower: float | None = None
    """A lower confidence bound on the R², or Brier skill, that the best possible model would lose
    without these columns."""
    direction: Direction | None = None
    """Which way predictions go as a number rises; for two classes, the positive one's chance."""
    label: str | None = None
    """A short name for people. For a family, its leading member and how many more."""
    masked_by: list[str] | None = None
    """For an `unclear` or `shared` row: the columns that hide it."""
    rows_needed: int | None = None
    """For an `unclear` row: about how many rows would settle it as mattering or negligible."""
    contrasts: list[ValueContrast] | None = None
    """For a family or group, those of its columns."""
    share: Estimate | None = None
    """For a driver: its part of the model's skill. The drivers' shares add up to that."""


class ModelSummary(Answer):
    learner: LearnerSpec
    loss: float
    baseline_loss: float
    """The loss of the best constant prediction."""
    skill: float | None
    """1 - loss / baseline_loss."""


class MethodResult(Answer):
    """The importances under one method, for one cause, loss and segment."""

    method: str
    cause: str | None = None
    question: str
    """What these numbers answer."""
    model: ModelSummary
    importances: list[Importance]
    """Sorted by rank."""
    test: Test
    """What the p-values come from."""
    drivers: list[Importance]
    """The list to read first: `importances`, with one row for each family in place of its members,
    ranked anew."""
    loss: str | None = None
    segment: str | None = None
    """The level of the spec's `by` that these rows have. Null for all rows."""
    n_rows: int | None = None
    """Of the segment, or else of the table."""
    rest: Rest | None = None
    """Only for the job's own loss on all rows, and only if any column is left."""


class ImportanceAnswers(JobFacts):
    """A result as far as importance goes."""

    methods: list[MethodResult]

    @property
    def main_blocks(self) -> list[MethodResult]:
        """The blocks of the job's own loss, on all rows."""
        return [b for b in self.methods if b.segment is None and b.loss in (None, self.loss)]

    @property
    def leading_blocks(self) -> list[MethodResult]:
        """Of those, the first method's, which the answer is told from: one for each cause."""
        return [block for block in self.main_blocks if block.method == self.methods[0].method]


def require_importances(result: ImportanceAnswers) -> None:
    if not result.methods:
        raise InputError("no_importances", "This job had no target, so it has no importances.")


class Change(Comparison):
    """One feature's scaled importance in job a, minus that in job b."""

    feature: str
    p_adjusted: float | None
    """By Holm's correction for the number of features."""
    a: Estimate
    b: Estimate


class Drift(Answer):
    """How the importances of two jobs differ."""

    method: str
    cause: str | None
    loss: str
    level: float
    items: list[Change]
    """The features and families that both have, the clearest change first."""
    only_a: list[str]
    only_b: list[str]
