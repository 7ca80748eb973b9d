"""The way back from a sample's numbers to the values that the user knows."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.gaps import filled, gap_of
from lossgap.tables.io.table import Column

MICROSECONDS_A_DAY = 86_400e6
TRUTHS = {"false": 0.0, "true": 1.0}


@dataclass(frozen=True)
class Coding:
    """How one column of a sample stands for a column of the table."""

    column: Column
    by_code: Floats | None = None
    """For categories, the table's value of each of the sample's codes."""
    unit: float = 1
    """For numbers, what one of the sample's is in the table."""
    gaps: tuple[float, ...] = ()
    """For numbers with codes for gaps, the table's value of each kind of gap."""

    def decode(self, numbers: Floats) -> Column:
        """The table's column, with the rows that these numbers stand for."""
        values = (
            numbers * self.unit if self.by_code is None else self.by_code[numbers.astype(np.int64)]
        )
        if self.gaps:
            values = np.where(np.isnan(numbers), filled(numbers, self.gaps), values)
        return replace(self.column, values=values, as_text=None)

    def encode(self, values: Floats) -> Floats:
        """The reverse. All levels that have no code get the next free one."""
        if self.by_code is not None:
            codes = np.full(len(self.column.levels) + 1, float(len(self.by_code)))
            codes[_places(self.by_code)] = np.arange(len(self.by_code))
            return codes[_places(values)]
        numbers = np.where(np.isnan(values), np.nan, values / self.unit)
        for kind, code in enumerate(self.gaps):
            numbers[values == code] = gap_of(kind)
        return numbers

    def complete(self) -> "Coding":
        """With a code for each of the column's levels, and for a gap."""
        if self.by_code is None:
            return self
        lacking = np.setdiff1d(np.arange(-1, len(self.column.levels)), _places(self.by_code))
        return replace(
            self, by_code=np.append(self.by_code, np.where(lacking < 0, np.nan, lacking))
        )

    def with_levels_of(self, other: Column) -> tuple["Coding", Floats]:
        """With the levels of the same column in another table, and that one's values among them."""
        if self.by_code is None:
            return self, other.values
        other = as_category(other) if not other.levels else other
        places = {
            it: at for at, it in enumerate(dict.fromkeys((*self.column.levels, *other.levels)))
        }
        values = by_level(other, [places[it] for it in other.levels], np.nan).astype(float)
        return replace(self, column=replace(self.column, levels=tuple(places))), values


def _places(values: Floats) -> Ints:
    """Of a category's values among its levels. A gap has the last."""
    return np.nan_to_num(values, nan=-1).astype(np.int64)


def mark_gaps(values: Floats, codes: Sequence[float]) -> tuple[float, ...]:
    """Turn each code into a gap of its own kind, in place, and return the value of each kind.

    Kinds go by first appearance, so that the size of a code cannot change a result.
    """
    # A file's own NaN may have any bits, which would pass for a kind.
    values[is_gap := np.isnan(values)] = np.nan
    rows = [found for code in codes if len(found := np.flatnonzero(values == code))]
    by_kind = [np.nan] * (2 if is_gap.any() else 1)
    for own in sorted(rows, key=lambda own: own[0]):
        by_kind.append(float(values[own[0]]))
        values[own] = gap_of(len(by_kind) - 1)
    return tuple(by_kind) if rows else ()


def restore_codes(codings: Sequence[Coding], x: Floats) -> Floats:
    """Rows in the table's own units, of shape (..., n_columns), with their codes put back."""
    coded = [at for at, coding in enumerate(codings) if coding.gaps]
    x = x.copy() if coded else x
    for at in coded:
        x[..., at] = filled(x[..., at], codings[at].gaps)
    return x


def levels_of(codings: Sequence[Coding]) -> list[tuple[str, ...]]:
    """A model that was bound to other levels must be bound anew."""
    return [each.column.levels for each in codings]


def decode_rows(codings: Sequence[Coding], x: Floats) -> list[Column]:
    return [coding.decode(numbers) for coding, numbers in zip(codings, x.T, strict=True)]


def as_category(column: Column) -> Column:
    """The column with each of its values as a level, whatever it was taken for."""
    if column.as_text:
        return column.as_text
    if column.levels:
        return replace(column, is_flag=False, error=None)
    distinct, codes = np.unique(column.values, return_inverse=True)
    levels = tuple(map(column.label, distinct[~np.isnan(distinct)]))
    values = np.where(np.isnan(column.values), np.nan, codes)
    return replace(column, type="categorical", values=values, levels=levels)


def as_numbers(column: Column) -> Floats | None:
    """Numbers, also where they were read as the levels of a category. Words and dates have none."""
    if column.is_flag or not column.levels:
        return None if column.type == "date" else column.values
    numbers = [canonical(level) for level in column.levels]
    if any(isinstance(number, str) for number in numbers):
        return None
    return np.asarray(by_level(column, numbers, np.nan), dtype=float)


def as_plain_values(column: Column) -> NDArray[Any]:
    """The values in the types that a data frame read from the file would have."""
    if column.type == "date":
        return np.round(column.values * MICROSECONDS_A_DAY).astype("datetime64[us]")
    if column.is_flag and column.levels[1].lower() == "true":
        return by_level(column, [False, True], None).astype(object if column.missing else bool)
    is_text = column.is_flag or any(re.match(r"0\d", level) for level in column.levels)
    if is_text or (numbers := as_numbers(column)) is None:
        return by_level(column, column.levels, None)
    is_whole = (numbers == np.clip(numbers.round(), -(2**53), 2**53)).all()
    return numbers.astype(np.int64) if is_whole else numbers


def by_level(column: Column, values: Sequence[object], missing: object) -> NDArray[Any]:
    """For each row of a category, the value that goes with its level."""
    choices = np.array([*values, missing], dtype=object)
    return choices[_places(column.values)]


def canonical(label: object) -> str | float:
    """A label in the form in which 1, 1.0 and true are equal, and spaces around it are not seen."""
    text = unicodedata.normalize("NFC", str(label)).replace("\u00a0", " ").strip()
    try:
        number = float(TRUTHS.get(text.lower(), text))
    except ValueError:
        return text
    return number if np.isfinite(number) else text
