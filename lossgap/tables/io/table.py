"""The typed table."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lossgap.answer import DataWarning
from lossgap.errors import InputError, listing, quote, suggestion
from lossgap.numerics.arrays import Floats, Ints
from lossgap.tables.options import ColumnType, ReadOptions

LONGEST_LABEL = 500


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
    """It labels the rows, so jobs leave it out unless the spec names it."""
    is_index: bool = False
    """These row names were the index of a pandas frame, and none of its columns."""
    error: InputError | None = None
    """Why the column cannot be read safely. It only matters if the column is used."""
    gap_words: tuple[str, ...] = ()
    """How its gaps were spelt, unless the user listed the spellings."""
    as_text: "Column | None" = None
    """Its cells as they were written, as categories, if reading changed them: numbers with a unit
    or a mark, clock times, and levels in several spellings."""

    @property
    def missing(self) -> int:
        return int(np.isnan(self.values).sum())

    def take(self, rows: slice | Ints) -> "Column":
        as_text = self.as_text and self.as_text.take(rows)
        return replace(self, values=self.values[rows], as_text=as_text)

    def label(self, value: float) -> str:
        if self.type == "date" and not self.levels:
            moment = np.datetime64(round(value * 86_400), "s")
            return str(moment).removesuffix("T00:00:00")
        return self.levels[int(value)] if self.levels else f"{value:.15g}"

    def shown(self, value: float) -> float | str | None:
        """As a result has it: a number, a label, or None for a gap."""
        if np.isnan(value):
            return None
        if self.type == "numeric":
            return float(value)
        label = self.label(value)  # which may be a whole document, that no result should repeat
        return label if len(label) <= LONGEST_LABEL else label[: LONGEST_LABEL - 1] + "…"

    def spellings(self, value: float) -> set[str]:
        """The value's label, and the other ways in which the table writes it."""
        written = self.as_text or self
        return {self.label(value), *map(written.label, set(written.values[self.values == value]))}


class Drawn(NamedTuple):
    """The rows that were drawn from a large table."""

    rows: Ints
    """Their numbers in it, ascending."""
    weight: Floats
    """In proportion to one over each row's chance, with a mean of one."""
    n_usable: int
    """The rows that they were drawn from."""
    dropped: dict[str, int]
    """The others, by the column in which they have a gap."""


@dataclass(frozen=True)
class Table:
    """Typed columns of equal length, and the digest of their source."""

    columns: tuple[Column, ...]
    sha256: str
    read: ReadOptions
    """How it was read: the options given, and the guesses."""
    warnings: tuple[DataWarning, ...] = ()
    """What was assumed in reading it."""
    drawn: Drawn | None = None
    """If it is a sample. Its columns hold just those rows, or else still all."""

    @property
    def n_rows(self) -> int:
        return len(self.columns[0].values)

    @property
    def is_part(self) -> bool:
        """Whether it holds only the rows that were drawn."""
        return self.drawn is not None and len(self.drawn.rows) == self.n_rows

    @property
    def row_numbers(self) -> Ints:
        """Where its rows stand in the user's table."""
        return self.drawn.rows if self.drawn and self.is_part else np.arange(self.n_rows)

    @property
    def sampling_weight(self) -> Floats:
        """Shape (n_rows,). It is 0 for a row that was not drawn."""
        if self.drawn is None or self.is_part:
            return self.drawn.weight if self.drawn else np.ones(self.n_rows)
        return np.bincount(self.drawn.rows, self.drawn.weight, self.n_rows).astype(float)

    def column(self, name: str, field: str) -> Column:
        return self.columns[self._names.find(name, field)]

    @cached_property
    def _names(self) -> "Names":
        return Names([column.name for column in self.columns])


def refuse_unusable(columns: Iterable[Column]) -> None:
    for column in columns:
        if column.error is not None:
            raise InputError(column.error.code, column.error.detail)


class Names:
    """Names in which to find positions. Case and spaces are ignored where that leaves one."""

    def __init__(self, names: Sequence[str]) -> None:
        self._exact = {name: at for at, name in reversed(list(enumerate(names)))}
        self._names = names

    @cached_property
    def _alike(self) -> dict[str, list[str]]:
        alike = defaultdict(list)
        for name in self._names:
            alike[loosely(name)].append(name)
        return alike

    def find(self, wanted: str, field: str) -> int:
        alike = [wanted] if wanted in self._exact else self._alike.get(loosely(wanted), [])
        if len(alike) == 1:
            return self._exact[alike[0]]
        if alike:
            raise InputError(
                "unknown_column", f"{field}: {quote(wanted)} could be any of {listing(alike)}."
            )
        raise InputError(
            "unknown_column",
            f"{field}: there is no column {quote(wanted)}. {suggestion(wanted, self._names)}",
        )


def find_name(wanted: str, names: Sequence[str], field: str) -> int:
    return Names(names).find(wanted, field)


def loosely(name: str) -> str:
    return "".join(unicodedata.normalize("NFKC", name).casefold().split())
