"""The fields of a spec that say how to read a table, and which column plays which part."""

from numbers import Real
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StrictBool, field_validator

from lossgap.validation import Names, Strict, as_list

PredictionTask = Literal["regression", "classification", "survival", "competing_risks"]
ColumnType = Literal["numeric", "categorical", "date"]
EventValue = StrictBool | int | float | str
FEWEST_DRAWN = 20


def _as_rows(given: object) -> object:
    """One message for a wrong value, where each member of the union would have its own."""
    rows = int(given) if isinstance(given, str) and given.strip().isdecimal() else given
    if rows in ("auto", "all") or (
        isinstance(rows, Real) and float(rows) >= FEWEST_DRAWN and not rows % 1
    ):
        return rows
    raise ValueError(f"it must be auto, all or a whole number of {FEWEST_DRAWN} or more")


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
    header: bool | None = None
    """False if there are no names. The columns are then column_1, column_2 and so on."""
    skip_rows: int | None = Field(None, ge=0, le=100_000)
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


class TableOptions(Strict):
    """The outcome, and the columns with another role than that of a feature."""

    target: str | None = None
    """The outcome column; for survival, the time. A fitted model's rows are explained without."""
    event: str | None = None
    """The status column of a survival task."""
    event_values: (
        Annotated[list[EventValue], BeforeValidator(as_list), Field(min_length=1)] | None
    ) = None
    """The statuses that are events; several mean competing risks. A 0/1 or true/false column
    needs none."""
    positive: EventValue | None = None
    """Of two classes, the one that directions, curves, contrasts and sentences speak of. By default
    the later in sorted order."""
    task: Literal["auto", "regression", "classification", "survival", "competing_risks"] = "auto"
    """Auto means classification for text, booleans or two distinct values."""
    exclude: Names = []
    """Columns kept out of the model."""
    include: Names = []
    """Columns kept in although they look like identifiers, or are the cluster."""
    cluster: str | None = None
    """The column of clusters, such as patients. A cluster's rows stay together."""
    time_order: str | None = None
    """The column that orders rows in time. Neighbouring rows stay together."""
    time_folds: Literal["forward", "blocks"] = "forward"
    """With `time_order`: `forward` scores models on later rows only. `blocks` deals runs of rows
    into ordinary folds, and keeps the time as a feature."""
    dependence: Literal["auto", "none"] = "auto"
    """Without `cluster` or `time_order`, `auto` finds repeated rows, an id that repeats or memory
    along time, and allows for it. With `none`, rows are independent."""
    detected: Annotated[
        list[Literal["cluster", "time_order", "task"]], BeforeValidator(as_list)
    ] = []
    """In an echoed spec, the fields that were found in the data. Each gets a note."""
    weight: str | None = None
    """The column of row weights."""
    offset: str | None = None
    """A column that is added to the score on the link's scale, such as the log of an exposure."""
    holdout: str | None = None
    """A true/false column. Models are fitted on the false rows, and scored on the true ones."""
    between: str | None = None
    """A column whose levels are each compared with its commonest, for `gaps`. It is no feature of a
    learner, and need not be an input of a model."""
    max_rows: Annotated[
        Literal["auto", "all"] | Annotated[int, Field(ge=FEWEST_DRAWN)], BeforeValidator(_as_rows)
    ] = "auto"
    """How many rows are used: `all`, a number, or with `auto` a random sample of a table of over
    100,000 that is large enough for `relevance`. Contributions and gaps take every row."""
    read: ReadOptions = ReadOptions()
    """How to read the file."""
