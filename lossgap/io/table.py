"""The typed table."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from lossgap.errors import InputError, listing, quote, suggestion
from lossgap.numerics.arrays import Floats
from lossgap.result import DataWarning
from lossgap.spec import ColumnType, ReadOptions


@dataclass(frozen=True)
class Column:
    """One typed column, with its values as numbers."""

    name: str
    type: ColumnType
    values: Floats
    """Shape (n_rows,): numbers, days since 1970 or positions in `levels`; NaN where missing."""
    levels: tuple[str, ...] = ()
    is_flag: bool = False
    """The levels spell false and true, in this order."""
    is_row_names: bool = False
    error: InputError | None = None
    """Why the column cannot be read safely. It only matters if the column is used."""
    gap_words: tuple[str, ...] = ()
    """How its gaps were spelt, unless the user listed the spellings."""
    as_text: "Column | None" = None
    """Its cells as categories, if its numbers were read from text with a unit or a clock time."""

    @property
    def missing(self) -> int:
        return int(np.isnan(self.values).sum())

    def label(self, value: float) -> str:
        if self.type == "date" and not self.levels:
            moment = np.datetime64(round(value * 86_400), "s")
            return str(moment).removesuffix("T00:00:00")
        return self.levels[int(value)] if self.levels else f"{value:.15g}"


@dataclass(frozen=True)
class Table:
    """Typed columns of equal length, and the digest of their source."""

    columns: tuple[Column, ...]
    sha256: str
    read: ReadOptions
    """How it was read: the options given, and the guesses."""
    warnings: tuple[DataWarning, ...] = ()
    """What was assumed in reading it."""

    @property
    def n_rows(self) -> int:
        return len(self.columns[0].values)

    def column(self, name: str, field: str) -> Column:
        return self.columns[find_name(name, [column.name for column in self.columns], field)]


def refuse_unusable(columns: Iterable[Column]) -> None:
    for column in columns:
        if column.error is not None:
            raise InputError(column.error.code, column.error.detail)


def find_name(wanted: str, names: Sequence[str], field: str) -> int:
    """The position of a name; case and spaces are ignored where that leaves one candidate."""
    if wanted in names:
        return names.index(wanted)
    alike = [name for name in names if loosely(name) == loosely(wanted)]
    if len(alike) == 1:
        return names.index(alike[0])
    if alike:
        raise InputError(
            "unknown_column", f"{field}: {quote(wanted)} could be any of {listing(alike)}."
        )
    raise InputError(
        "unknown_column",
        f"{field}: there is no column {quote(wanted)}. {suggestion(wanted, names)}",
    )


def loosely(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())
