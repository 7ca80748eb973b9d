"""What is answered: the records of a result."""

from pydantic import BaseModel, ConfigDict

from lossgap.spec import LearnerSpec, PredictionTask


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
    """The importances under one method, for one cause."""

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


class ResultData(Answer):
    """The fields of a result. `lossgap.Result` adds its views and comparisons."""

    task: PredictionTask
    loss: str
    n_rows: int
    interval: IntervalSummary
    methods: list[MethodResult]
    warnings: list[DataWarning]
    provenance: Provenance
