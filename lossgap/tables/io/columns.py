"""Decide each column's type, and convert its cells.

A column that could be read in two ways is not guessed at. It keeps an error, which refuses
any job that would use it.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from lossgap.answer import DataWarning
from lossgap.errors import InputError, listing, quote
from lossgap.numerics.arrays import Flags, Floats
from lossgap.tables.io.categories import categorical_column, with_one_spelling
from lossgap.tables.io.dates import in_days, looks_like_dates, parse_dates
from lossgap.tables.io.grid import Grid, ambiguous, unreadable
from lossgap.tables.io.notes import note_on_levels, note_on_numbers
from lossgap.tables.io.numbers import currencies
from lossgap.tables.io.table import Column, find_name
from lossgap.tables.io.text import TextColumn
from lossgap.tables.options import ColumnType, ReadOptions

FAR, LARGEST = 1e60, 1e120  # a value so far beyond its column, or so large, stands for infinity
NANOSECONDS_AN_HOUR = 3.6e12


@dataclass(frozen=True)
class Conventions:
    """The file's ways of writing values, as its unambiguous columns prove them."""

    decimal: str | None
    missing: frozenset[str]
    day_first: bool | None
    commas_separate: bool
    """It has commas between cells and points in numbers, so 1,2 in a cell is likely a list."""


class Typed(NamedTuple):
    columns: list[Column]
    found: ReadOptions
    """The guesses that went into them."""
    notes: list[DataWarning]
    """How cells were changed, each for one column."""


def type_columns(grid: Grid, options: ReadOptions) -> Typed:
    declared = {find_name(name, grid.names, "read.types"): t for name, t in options.types.items()}
    ids = [at for at, cells in enumerate(grid.cells) if _are_long_ids(cells)]
    types: dict[int, ColumnType] = dict.fromkeys(ids, "categorical")
    types |= declared
    texts = {
        at: TextColumn.of(grid.names[at], cells_as_text(cells), options.missing, grid.locate)
        for at, cells in enumerate(grid.cells)
        if _needs_reading(cells, types.get(at))
    }
    for at, text in texts.items():
        is_category = grid.cells[at].dtype in (pl.Categorical, pl.Enum)
        types.setdefault(at, "categorical" if is_category else _guess_type(text))
    conventions = _conventions(grid, [(types[at], text) for at, text in texts.items()], options)
    columns = [
        _from_text(texts[at], types[at], conventions, options)
        if at in texts
        else _from_typed(grid, at, options)
        for at in range(len(grid.cells))
    ]
    columns = [replace(c, error=grid.errors.get(c.name, c.error)) for c in columns]
    found = {"decimal": conventions.decimal, "day_first": conventions.day_first}
    changes: list[DataWarning] = []
    for at in (at for at in texts if not columns[at].error):
        if types[at] == "numeric":
            changes += note_on_numbers(texts[at])
        elif types[at] == "categorical" and at not in declared:
            columns[at], respelt = with_one_spelling(columns[at])
            changes += note_on_levels(columns[at].name, respelt)
    return Typed(columns, ReadOptions.model_validate(found), changes)


def _are_long_ids(cells: pl.Series) -> bool:
    """Whether the cells are whole numbers, many of which differ in digits that a float lacks."""
    if cells.dtype not in (pl.Int64, pl.UInt64, pl.Int128, pl.UInt128):
        return False
    floats = cells.cast(pl.Float64)
    return bool((floats.abs() > 2**53).any() and floats.n_unique() < 0.99 * cells.n_unique())


def _is_date(cells: pl.Series) -> bool:
    return cells.dtype in (pl.Date, pl.Datetime)


def _is_quantity(cells: pl.Series) -> bool:
    return cells.dtype.is_numeric() or cells.dtype in (pl.Duration, pl.Time)


def _is_nested(cells: pl.Series) -> bool:
    return cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object)


def _needs_reading(cells: pl.Series, wanted: ColumnType | None) -> bool:
    if _is_date(cells):
        return wanted == "categorical"
    return not _is_nested(cells) and (not _is_quantity(cells) or wanted not in (None, "numeric"))


def cells_as_text(cells: pl.Series) -> pl.Series:
    # Beyond some 260,000 years, a date has no spelling.
    if cells.dtype == pl.Duration or (_is_date(cells) and (np.abs(in_days(cells)) > 9e7).any()):
        cells = pl.Series(in_days(cells))
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells


def _from_typed(grid: Grid, at: int, options: ReadOptions) -> Column:
    name, cells = grid.names[at], grid.cells[at]
    if _is_nested(cells):
        error = unreadable(
            f"Column {quote(name)} holds nested values or bytes, but each cell must be one number, "
            "text, date or boolean. Flatten it, or exclude it."
        )
        return Column(name, "categorical", np.full(len(cells), np.nan), error=error)
    if _is_date(cells):
        return Column(name, "date", in_days(cells))
    if cells.dtype == pl.Duration:
        return Column(name, "numeric", in_days(cells))
    if cells.dtype == pl.Time:
        cells = cells.to_physical() / NANOSECONDS_AN_HOUR
    return _numeric(name, cells.cast(pl.Float64).to_numpy(), options, grid.locate, cells.dtype)


def _numeric(
    name: str,
    values: Floats,
    options: ReadOptions,
    locate: Callable[[int], str],
    stored: pl.DataType | None = None,
) -> Column:
    if options.missing:  # by value, so that -999 also covers -999.0
        codes = pl.Series(options.missing).cast(pl.Float64, strict=False).drop_nulls()
        codes = codes.cast(stored).cast(pl.Float64) if stored and stored.is_float() else codes
        values = np.where(np.isin(values, codes.to_numpy()), np.nan, values)
    column = Column(name, "numeric", values)
    sizes = np.abs(values)
    huge = sizes > FAR
    if huge.any():  # in a huge unit all values are, and their squares must stay finite
        huge &= (sizes > LARGEST) | (
            sizes / FAR > np.quantile(sizes[sizes > 0], 0.1, method="lower")
        )
    if not huge.any():
        return column
    error = ambiguous(
        f"Column {quote(column.name)} has an infinite or huge value in "
        f"{locate(int(huge.argmax()))}. Mend it, list its spelling in read.missing, or exclude "
        "the column."
    )
    return replace(column, error=error)


def _guess_type(text: TextColumn) -> ColumnType:
    present = text.present.drop_nulls()
    if present.is_empty():
        # Such as None and NA: two spellings are levels rather than nothing at all.
        return "categorical" if len(text.distinct.filter(text.distinct != "")) > 1 else "numeric"
    if text.bare.str.contains(r"^0\d+$").any():
        return "categorical"
    if _is_mostly(text, text.is_number):
        return "numeric"
    if looks_like_dates(present) and _is_mostly(text, ~np.isnan(np.fmax(*_both_dates(text)))):
        return "date"
    return "categorical"


def _is_mostly(text: TextColumn, fits: Flags) -> bool:
    """Whether the cells that do not fit are strays, rather than levels among numeric codes."""
    strays = ~fits & ~text.absent
    count, total = text.counts[strays].sum(), text.counts[~text.absent].sum()
    few_cells = count <= 0.05 * total or (count <= 2 and count <= 0.25 * total)
    few_words = (strays.sum() <= 10 and fits.sum() > 20) or (strays.sum() == 1 and fits.sum() > 7)
    return bool(few_cells or few_words)


def _both_dates(text: TextColumn) -> tuple[Floats, Floats]:
    day_first, month_first = (parse_dates(text.present, way).to_numpy() for way in (True, False))
    return day_first, month_first


def _conventions(
    grid: Grid, texts: list[tuple[ColumnType, TextColumn]], options: ReadOptions
) -> Conventions:
    numeric = [text for kind, text in texts if kind == "numeric"]
    marks = {mark for text in numeric for mark in text.decimal_marks}
    if any(cells.dtype.is_float() for cells in grid.cells):
        marks.add(".")
    orders = {order for kind, text in texts if kind == "date" for order in _proven_orders(text)}
    missing = {cell for text in numeric for cell in text.distinct.filter(pl.Series(text.absent))}
    commas_separate = grid.found.delimiter == "," and "." in marks
    if not marks and grid.found.delimiter != ";" and not any(map(_has_commas, numeric)):
        marks = {"."}
    return Conventions(
        decimal=options.decimal or (marks.pop() if len(marks) == 1 else None),
        missing=frozenset(missing),
        day_first=orders.pop() if len(orders) == 1 else None,
        commas_separate=commas_separate,
    )


def _has_commas(text: TextColumn) -> bool:
    return bool(text.present.str.contains(",", literal=True).any())


def _proven_orders(text: TextColumn) -> set[bool]:
    day_first, month_first = (~np.isnan(days) for days in _both_dates(text))
    proofs = {True: day_first & ~month_first, False: month_first & ~day_first}
    return {order for order, proof in proofs.items() if proof.any()}


def _from_text(
    text: TextColumn, kind: ColumnType, conventions: Conventions, options: ReadOptions
) -> Column:
    if kind == "categorical":
        return categorical_column(text, conventions.missing)
    try:
        if kind == "date":
            return Column(text.name, kind, _dates(text, conventions, options.day_first)[text.codes])
        values = _numbers(text, conventions, options.decimal)[text.codes]
        column = _numeric(text.name, values, options, text.locate)
        as_text = categorical_column(text, conventions.missing) if text.is_decorated else None
        return replace(column, gap_words=text.words_for(text.absent), as_text=as_text)
    except InputError as error:
        return replace(categorical_column(text, conventions.missing), error=error)


def _numbers(text: TextColumn, conventions: Conventions, decimal: str | None) -> Floats:
    _refuse_strays(text, ~text.is_number, "numbers")
    if len(signs := currencies(text.present)) > 1:
        raise ambiguous(
            f"Column {quote(text.name)} mixes the units {listing(signs)}. Convert them to one, "
            "or make it categorical in read.types."
        )
    decimal = decimal or (
        "." if conventions.commas_separate else max(text.decimal_marks, default=conventions.decimal)
    )
    differ = (text.numbers(".") != text.numbers(",")) & text.is_number
    if decimal is None and differ.any():
        raise ambiguous(
            f"Column {quote(text.name)} has {text.example(differ)}, where the mark could start "
            "decimals or separate thousands. Set read.decimal to '.' or ','."
        )
    values = text.numbers(decimal or ".")
    _refuse_strays(text, np.isnan(values), f"numbers with the decimal mark {decimal!r}")
    return values


def _dates(text: TextColumn, conventions: Conventions, day_first: bool | None) -> Floats:
    by_day, by_month = _both_dates(text)
    _refuse_strays(text, np.isnan(by_day) & np.isnan(by_month), "dates")
    if day_first is None:
        day_first = max(_proven_orders(text), default=conventions.day_first)
    differ = (by_day != by_month) & ~text.absent
    if day_first is None and differ.any():
        raise ambiguous(
            f"Column {quote(text.name)} has {text.example(differ)}, where the day or the month "
            "could come first. Set read.day_first to true or false."
        )
    values = by_day if day_first else by_month
    _refuse_strays(
        text, np.isnan(values), f"dates with the {'day' if day_first else 'month'} first"
    )
    return values


def _refuse_strays(text: TextColumn, unread: Flags, kind: str) -> None:
    strays = unread & ~text.absent
    if strays.any():
        labels = " If that row holds labels, set read.skip_rows." * bool(strays[text.codes[0]])
        raise ambiguous(
            f"Column {quote(text.name)} holds {kind}, but also {text.example(strays)}. Mend that "
            f"cell, list it in read.missing, or make the column categorical in read.types.{labels}"
        )
