"""What is answered."""

from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict

from lossgap.spec import LearnerSpec, Task

if TYPE_CHECKING:
    import polars as pl

    from lossgap.views.plot import Plot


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
    feature: str
    """The column's or the group's name."""
    columns: list[str]
    rank: int
    rank_lower: int | None
    rank_upper: int | None
    """With `rank_lower`, a confidence set for the rank, at the interval's level."""
    estimate: float
    """How much the loss rises without these columns, in the loss's units."""
    std_error: float | None
    lower: float | None
    upper: float | None
    null_value: float
    """The importance that the p-value tests against."""
    p_value: float | None
    """One-sided, against an importance of at most `null_value`."""
    p_adjusted: float | None
    scaled: Estimate
    """As a share of the loss of the best constant prediction."""
    adjusted: Adjusted


class ModelSummary(Answer):
    learner: LearnerSpec
    loss: float
    baseline_loss: float
    """The loss of the best constant prediction."""
    skill: float | None
    """1 - loss / baseline_loss."""


class MethodResult(Answer):
    method: str
    cause: str | None = None
    question: str
    """What these numbers answer."""
    model: ModelSummary
    importances: list[Importance]
    """Sorted by rank."""


class IntervalSummary(Answer):
    method: str
    level: float
    covers: str


class Provenance(Answer):
    data_sha256: str
    versions: dict[str, str]


class Result(Answer):
    task: Task
    loss: str
    n_rows: int
    interval: IntervalSummary
    methods: list[MethodResult]
    warnings: list[DataWarning]
    provenance: Provenance

    # The views import this module, and are loaded only for those who ask for one.

    def to_frame(self) -> "pl.DataFrame":
        """A polars frame with one row for each method, cause and feature."""
        from lossgap.views.tidy import tidy_frame

        return tidy_frame(self)

    def plot(self) -> "Plot":
        """A forest plot, with the text in `.svg` and a method `.save(path)`."""
        from lossgap.views.plot import forest_plot

        return forest_plot(self)

    def _repr_html_(self) -> str:
        from lossgap.views.report import notebook_html

        return notebook_html(self)
