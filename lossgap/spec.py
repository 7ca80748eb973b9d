"""What is asked. Names of methods, learners, losses and intervals are checked by their tables."""

import json
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, JsonValue, StrictBool, field_validator

from lossgap.validation import Strict, parse

PredictionTask = Literal["regression", "classification", "survival", "competing_risks"]
Test = Literal["residual", "interval", "none"]
ColumnType = Literal["numeric", "categorical", "date"]


def _as_list(given: Any) -> Any:
    return [given] if isinstance(given, str | int | float) else given


def _or_just(field: str, model: type) -> BeforeValidator:
    """Lets a string stand for an object with that one field."""
    return BeforeValidator(
        lambda given: {field: given} if isinstance(given, str) else given,
        json_schema_input_type=str | model,
    )


EventValue = StrictBool | int | float | str
Names = Annotated[list[str], BeforeValidator(_as_list)]


class ReadOptions(Strict):
    """How to read the file. Whatever is null is detected."""

    delimiter: str | None = Field(None, pattern=r"^[\t !#-~]$")
    """One character between cells; a space stands for any run of spaces."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. The other one may separate thousands."""
    encoding: str | None = None
    """Such as `utf-8`, `utf-16` or `cp1252`."""
    header_row: int | None = Field(None, ge=1)
    """The line that holds the column names, counted from 1; without names, the first of data."""
    # The first release's client refuses fields that it does not know, so these two are left out
    # unless they are set.
    header: bool | None = Field(None, exclude_if=lambda given: given is None)
    """False if there are no names. The columns are then column_1, column_2 and so on."""
    skip_rows: int | None = Field(None, ge=0, le=100_000, exclude_if=lambda given: given is None)
    """How many rows under the header, such as labels or units, are no data."""
    footer_rows: int | None = Field(None, ge=0)
    """How many rows at the end, such as totals, are no data."""
    sheet: str | None = None
    """A workbook's sheet, by name."""
    missing: Names | None = None
    """Every spelling of a missing value, besides the empty cell."""
    day_first: bool | None = None
    """Whether 01/02/2024 is in February."""
    types: dict[str, ColumnType] = {}
    """The type of each column named here."""

    @field_validator("header_row", "footer_rows")
    @classmethod
    def _is_within_reach(cls, rows: int | None) -> int | None:
        if rows is not None and rows > 2**31:
            raise ValueError("no table has so many rows")
        return rows

    def over(self, other: "ReadOptions") -> "ReadOptions":
        """These options, with the other's wherever these are silent."""
        given = self.model_dump(exclude_none=True)
        return other.model_copy(update=given | {"types": other.types | self.types})


class LearnerSpec(Strict):
    """A learner and its parameters. Its name alone will do."""

    name: str = "auto"
    params: dict[str, JsonValue] = {}


class IntervalSpec(Strict):
    """How intervals are made. The method's name alone will do."""

    method: str = "half_sampling"
    level: float = Field(0.95, gt=0, lt=1)
    subsamples: int | None = Field(None, ge=2, le=10_000)
    """How often the whole estimator is run again, each time on a subsample."""
    subsample_size: int | None = Field(None, ge=4)
    """The rows in each of those runs."""


class SelectSpec(Strict):
    """Which set of columns to look for."""

    tolerance: float = Field(0.01, ge=0, le=1)
    """How far its skill may lie below that of all columns."""
    keep: Names = []
    """Columns that it must have."""
    costs: dict[str, Annotated[float, Field(ge=0, le=1e15)]] = {}
    """The set is to be cheap rather than small. A column that is not named here costs 1."""


class Endpoint(Strict):
    """A model behind a URL, on a host that the operator has listed."""

    url: str = Field(max_length=2000)
    protocol: Literal["open_inference", "mlflow"]


class Spec(Strict):
    """Everything that decides a result, besides the table."""

    target: str
    """The outcome column; for survival, the time."""
    event: str | None = None
    """The status column of a survival task."""
    event_values: (
        Annotated[list[EventValue], BeforeValidator(_as_list), Field(min_length=1)] | None
    ) = None
    """The statuses that are events; several mean competing risks. A 0/1 or true/false column
    needs none."""
    task: Literal["auto", "regression", "classification", "survival", "competing_risks"] = "auto"
    """Auto means classification for text, booleans or two distinct values."""
    methods: Names = Field(["conditional"], min_length=1)
    """Ways to take columns away from the model; /v1/capabilities lists them."""
    learner: Annotated[LearnerSpec, _or_just("name", LearnerSpec)] = LearnerSpec()
    model: str | Endpoint | None = None
    """A fitted model to score in place of a learner: a stored model's id, or an endpoint."""
    prediction: str | None = None
    """The column of that model's own predictions, which ours must match. For two classes, the
    probability of the later one in sorted order."""
    holdout: str | None = None
    """A true/false column. Models are fitted on the false rows, and scored on the true ones."""
    loss: str | None = None
    """By default `squared_error`, `log_loss` or `concordance`."""
    losses: Names = []
    """More losses, scored on the same fits."""
    quantile: float = Field(0.5, gt=0, lt=1)
    """The quantile that the loss `pinball` is about."""
    by: str | None = None
    """A column whose levels are each scored apart, on the same fits. It stays a feature, and the
    target gives results for each class."""
    effects: int | None = Field(None, ge=0, le=1000)
    """How many leading columns get an effect curve: 10 by default, or 0 if the interval is none."""
    select: bool | SelectSpec = False
    """Also find a few columns that predict nearly as well as all."""
    exclude: Names = []
    """Columns kept out of the model."""
    include: Names = []
    """Columns kept in although they look like identifiers."""
    features: Names | None = None
    """Columns to score one by one: by default all, or none if there are groups."""
    groups: dict[str, Names] = {}
    """Columns to score jointly, under a name of your choice."""
    ungrouped: bool = False
    """With `groups`, also score every column that is in no group."""
    families: bool | None = None
    """Whether columns that stand in for each other are also scored together. By default they are,
    unless the interval is `none`."""
    cluster: str | None = None
    """The column of clusters, such as patients. A cluster's rows stay together."""
    time_order: str | None = None
    """The column that orders rows in time. Models are then scored on later rows only."""
    weight: str | None = None
    """The column of row weights."""
    resampling: Literal["k_fold", "bootstrap"] = "k_fold"
    """`bootstrap` scores the rows that a bootstrap sample left out, `folds` times."""
    folds: int = Field(5, ge=2, le=1000)
    repeats: int = Field(1, ge=1, le=100)
    draws: int = Field(10, ge=1, le=10_000)
    """Replacement values drawn for each row."""
    sampler: Literal["auto", "linear", "flexible"] = "auto"
    """How the conditional methods draw a column given the others."""
    interval: Annotated[IntervalSpec, _or_just("method", IntervalSpec)] = IntervalSpec()
    test: Literal["auto", "residual", "interval", "none"] = "auto"
    """What p-values come from. Auto is `residual` for the methods that ask what a column adds to
    the others, `interval` for the rest, and `none` if the interval is."""
    relevance: float = Field(0.002, ge=0, lt=1)
    """A scaled importance below this is negligible."""
    adjust: Literal["holm", "fdr", "none"] = "holm"
    """The correction of p-values for the number of features."""
    seed: int = Field(0, ge=0, lt=2**63)
    read: ReadOptions = ReadOptions()
    metadata: dict[str, JsonValue] = {}
    """Returned as given."""
    webhook: str | None = Field(None, max_length=2000)
    """A URL that is called when the job ends. The operator must have listed its host."""

    @field_validator("model", mode="before")
    @classmethod
    def _is_id_or_endpoint(cls, given: Any) -> Any:
        # The union's own complaint about a bad endpoint would be that it is no string.
        return parse(Endpoint, given) if isinstance(given, dict) else given

    @field_validator("select", mode="before")
    @classmethod
    def _is_flag_or_options(cls, given: Any) -> Any:
        return parse(SelectSpec, given) if isinstance(given, dict) else given

    @field_validator("metadata")
    @classmethod
    def _is_plain_json(cls, metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
        json.dumps(metadata, allow_nan=False, ensure_ascii=False).encode()
        return metadata
