"""What is answered: the records of a result."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from lossgap.spec import ColumnType, LearnerSpec, PredictionTask, Test

Verdict = Literal["matters", "shared", "negligible", "unclear"]
Direction = Literal["increasing", "decreasing", "mixed"]
Rows = Literal["importances", "drivers"]


class Answer(BaseModel):
    """A part of a reply. Every field is always there, and no number is NaN."""

    model_config = ConfigDict(
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        json_schema_serialization_defaults_required=True,
    )


class DataWarning(Answer):
    """Something about the data that could lead to a wrong conclusion."""

    code: str
    message: str
    columns: list[str] = []


class Estimate(Answer):
    estimate: float | None
    std_error: float | None = None
    lower: float | None = None
    upper: float | None = None


class Comparison(Estimate):
    """One feature's importance minus another's."""

    p_value: float | None
    """Two-sided."""


class Adjusted(Answer):
    """Scaled figures corrected for the number of columns in a group."""

    degrees_of_freedom: float | None = None
    log_ratio: float | None = None
    k_scaled: float | None = None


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
    """Which way predictions go as a number rises; for two classes, the later one's probability."""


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

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, given: Any) -> Any:
        if isinstance(given, dict) and "drivers" not in given:
            return {"test": "interval", "drivers": given.get("importances")} | given
        return given


class EffectPoint(Answer):
    value: float | str | None
    """A number, a date or a level. Null stands for a gap."""
    effect: float
    lower: float | None
    upper: float | None
    rows: int
    """The rows that have this value, or lie nearest to it."""


class Effect(Answer):
    """One column's accumulated local effects: how predictions change along it, centred on zero.

    They are in the target's units, in probability, or for censored times in the model's risk score.
    """

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    feature: str
    class_: str | None = Field(None, alias="class")
    """The class, or the cause, that it is about."""
    type: ColumnType
    family: str | None
    """If the column has one, the model may have put any part of their joint effect on it."""
    points: list[EffectPoint]


class SelectionStep(Answer):
    feature: str
    skill: float
    """Of the search, with as many columns as the path has by now, or at their cost."""
    lower: float | None
    upper: float | None


class Selection(Answer):
    """A few columns that predict nearly as well as all. Skills are on rows kept from the search."""

    columns: list[str]
    skill: float
    full_skill: float
    cost: float | None
    """Null without `costs`."""
    path: list[SelectionStep]


class IntervalSummary(Answer):
    method: str
    level: float
    covers: str


class Provenance(Answer):
    data_sha256: str
    versions: dict[str, str]
    model_sha256: str | None = None
    """Of the caller's model, if that was a file."""


class ResultData(Answer):
    """The fields of a result. `lossgap.Result` adds its views and comparisons."""

    task: PredictionTask
    loss: str
    n_rows: int
    interval: IntervalSummary
    methods: list[MethodResult]
    warnings: list[DataWarning]
    provenance: Provenance
    target: str | None = None
    effective_rows: float | None = None
    """How many independent rows of equal weight they are worth. Null if they are just that."""
    effects: list[Effect] | None = None
    selection: Selection | None = None

    @property
    def main_blocks(self) -> list[MethodResult]:
        """The blocks of the job's own loss, on all rows."""
        return [b for b in self.methods if b.segment is None and b.loss in (None, self.loss)]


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
