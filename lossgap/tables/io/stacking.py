"""Two tables as one, so that a column has the same type and levels in both."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from lossgap.errors import InputError, quote
from lossgap.numerics.arrays import Floats
from lossgap.tables.io.categories import with_one_spelling
from lossgap.tables.io.coding import as_category, by_level, canonical
from lossgap.tables.io.table import Column, Drawn, Table

T = TypeVar("T")


def stacked(table: Table, baseline: Table) -> Table:
    """The table's columns, with the baseline's rows below its own.

    A column that the baseline lacks, or has with another type, keeps an error, which refuses any
    job that would use it.
    """
    columns = []
    for column in table.columns:
        if other := counterpart(baseline, column.name):
            columns.append(_stacked(column, other))
        else:
            error = _differ(f"it lacks the column {quote(column.name)}. Add it, or exclude it.")
            empty = Column(column.name, "numeric", np.full(baseline.n_rows, np.nan))
            columns.append(replace(_stacked(column, empty), error=column.error or error))
    drawn, n_rows = None, table.n_rows + baseline.n_rows
    if table.is_part or baseline.is_part:
        weight = np.append(table.sampling_weight, baseline.sampling_weight)
        drawn = Drawn(np.arange(n_rows), weight, n_rows, {})
    return replace(table, columns=tuple(columns), drawn=drawn)


def read_baseline(read: Callable[[], T]) -> T:
    """Read it so that an error tells which of the two tables it is about."""
    try:
        return read()
    except InputError as error:
        raise InputError(error.code, f"baseline: {error.detail}") from None
    except OSError as error:
        raise InputError(
            "unreadable_data", f"baseline: cannot read {quote(error.filename)}: {error.strerror}."
        ) from None


def counterpart(table: Table, name: str) -> Column | None:
    try:
        return table.column(name, "baseline")
    except InputError:
        return None


def typed_like(table: Table, both: Table) -> Table:
    """The table with the types and levels that it shows together with its baseline.

    A model then takes a column that has been emptied or renamed as it would in production.
    """
    pairs = zip(table.columns, both.columns, strict=True)
    columns = (own if joint.error else joint.take(slice(table.n_rows)) for own, joint in pairs)
    return replace(table, columns=tuple(columns))


def _stacked(own: Column, other: Column) -> Column:
    error = own.error or (other.error and InputError(other.error.code, f"baseline: {other.error}"))
    own, other = _typed_like(own, other), _typed_like(other, own)
    if own.type != other.type:
        error = error or _differ(
            f"{quote(own.name)} holds {_kind(other)} there, but {_kind(own)} in the table. Write "
            "it alike in both, set its type in read.types, or exclude it."
        )
        return replace(_as_levels(as_category(own), as_category(other)), error=error)
    if own.type == "categorical" and not (own.is_flag and other.is_flag):
        both = with_one_spelling(_as_levels(own, other))[0]
    else:
        both = replace(own, values=np.append(own.values, other.values), as_text=None)
    if own.as_text or other.as_text or (own.is_flag and own.levels != other.levels):
        # A fitted model gets each cell as it was written.
        both = replace(both, as_text=_as_levels(as_category(own), as_category(other)))
    gap_words = tuple(dict.fromkeys(own.gap_words + other.gap_words))
    return replace(both, error=error, gap_words=gap_words)


def _typed_like(column: Column, other: Column) -> Column:
    """The column in the other's type, if its own cells are too few in kind to show that type.

    It may be empty, hold only one of yes and no, or hold only those levels that are numbers.
    """
    if column.missing == len(column.values):
        return replace(other, name=column.name, values=column.values, as_text=None, error=None)
    if not other.levels or column.type == "date" or (column.levels and not other.is_flag):
        return column
    own = as_category(column)
    names = (0.0, 1.0) if other.is_flag and not column.levels else map(canonical, other.levels)
    spelling = dict(zip(names, other.levels, strict=True))
    levels = tuple(spelling.get(canonical(level), level) for level in own.levels)
    if other.is_flag and set(levels) <= set(other.levels):
        values = _recoded(replace(own, levels=levels), other.levels)
        return replace(column, type=other.type, values=values, levels=other.levels, is_flag=True)
    is_known = not (column.levels or set(levels).isdisjoint(other.levels))
    return replace(own, levels=levels) if is_known else column


def _as_levels(own: Column, other: Column) -> Column:
    levels = tuple(dict.fromkeys(other.levels + own.levels))
    values = np.append(_recoded(own, levels), _recoded(other, levels))
    return replace(own, values=values, levels=levels, is_flag=False, as_text=None)


def _recoded(column: Column, levels: tuple[str, ...]) -> Floats:
    place = {level: at for at, level in enumerate(levels)}
    return by_level(column, [place[level] for level in column.levels], np.nan).astype(float)


def _kind(column: Column) -> str:
    if column.levels:
        return f"text such as {quote(column.levels[0])}"
    return "dates" if column.type == "date" else "numbers"


def _differ(reason: str) -> InputError:
    return InputError("columns_differ", f"baseline: {reason}")
