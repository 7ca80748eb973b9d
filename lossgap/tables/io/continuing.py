"""More rows of a table, read as its sample was. Their types are known, so nothing is guessed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import polars as pl

from lossgap.errors import quote
from lossgap.numerics.arrays import Floats
from lossgap.tables.io.categories import FLAGS, truths_of
from lossgap.tables.io.coding import as_category, by_level
from lossgap.tables.io.columns import cells_as_text, type_columns
from lossgap.tables.io.grid import Grid, ambiguous
from lossgap.tables.io.spellings import commonest_spellings
from lossgap.tables.io.table import Column, loosely, refuse_unusable
from lossgap.tables.io.text import ALWAYS_MISSING, SPREADSHEET_ERRORS, TextColumn
from lossgap.tables.options import ReadOptions

NEVER_LEVELS = ["", *ALWAYS_MISSING, *SPREADSHEET_ERRORS]
TRUTHS = {word: float(at) for pair in FLAGS for at, words in enumerate(pair) for word in words}


def typed_as(
    like: Column, cells: pl.Series, options: ReadOptions, locate: Callable[[int], str]
) -> Column:
    """The cells in the type of a sample's column."""
    cells = cells.alias("")
    if like.type == "categorical":
        text = TextColumn.of(like.name, cells_as_text(cells), options.missing, locate)
        is_declared = loosely(like.name) in map(loosely, options.types)
        is_exact = is_declared or like.is_flag or like.is_row_names
        return _as_written(like, text) if is_exact else _spelt_as(like, _as_written(like, text))
    # Numbers in several units are all brought to the commonest, which may be another in these rows.
    # One of the sample's cells goes first, to tell by how much.
    written, known = like.as_text, np.flatnonzero(np.abs(like.values) > 0)[:1]
    first = [written.label(written.values[at]) for at in known] if written else []
    if first:
        cells = pl.concat([pl.Series(first), cells.cast(pl.String)])
    grid = Grid([like.name], [cells], locate=lambda row: locate(row - len(first)))
    typed = type_columns(grid, options.model_copy(update={"types": {like.name: like.type}}))
    refuse_unusable(typed.columns)
    (column,) = typed.columns
    if first:
        column = replace(column, values=column.values * (like.values[known] / column.values[0]))
    return column.take(slice(len(first), None))


def _as_written(like: Column, text: TextColumn) -> Column:
    absent = text.among({"", *like.gap_words, *(text.missing or ())})
    if text.missing is None:
        absent = absent | text.distinct.str.to_lowercase().is_in(NEVER_LEVELS).to_numpy()
    positions = np.where(absent, np.nan, np.cumsum(~absent) - 1.0)
    levels = tuple(text.distinct.filter(pl.Series(~absent)).to_list())
    return Column(like.name, "categorical", positions[text.codes], levels)


def _spelt_as(like: Column, written: Column) -> Column:
    """With the sample's level for each other spelling of it."""
    levels, known = tuple(dict.fromkeys(like.levels + written.levels)), len(like.levels)
    counts = np.bincount(like.values[~np.isnan(like.values)].astype(int), minlength=len(levels))
    chosen = commonest_spellings(levels, counts)
    respelt = {levels[at]: levels[to] for at, to in enumerate(chosen) if to < known <= at}
    if not respelt:
        return written
    merged: dict[str, int] = {}
    places = [merged.setdefault(respelt.get(it, it), len(merged)) for it in written.levels]
    values = by_level(written, places, np.nan).astype(float)
    return replace(written, values=values, levels=tuple(merged), as_text=written)


def continued(column: Column, more: Column) -> Column:
    """A sample's column with more rows below its own. New levels come after the sample's."""
    if column.type != "categorical":
        if more.levels:
            raise ambiguous(f"Column {quote(more.name)} has the text {quote(more.levels[0])}.")
        written = column.as_text and continued(column.as_text, more)
        return replace(column, values=np.append(column.values, more.values), as_text=written)
    merged = {it: more.label(at) for it, at in _spellings(more).items()} if more.levels else {}
    is_respelt, more = bool(column.as_text or merged), as_category(more)
    places, spellings = {level: at for at, level in enumerate(column.levels)}, _spellings(column)

    def place(level: str) -> float:
        if level not in spellings and level not in places:
            level = merged.get(level, level)
        if (known := spellings.get(level, places.get(level))) is not None:
            return float(known)
        if column.is_flag:  # which has no room for a third level
            truths = truths_of([*column.levels, level])
            return truths[-1] if truths else np.nan
        return places.setdefault(level, len(places))

    values = by_level(more, list(map(place, more.levels)), np.nan).astype(float)
    written = as_category(column) if is_respelt else None
    return replace(
        column,
        values=np.append(column.values, values),
        levels=tuple(places),
        as_text=written and continued(written, more),
    )


def _spellings(column: Column) -> dict[str, float]:
    """The column's value for each way in which its cells were written, if reading changed any."""
    if not (written := column.as_text):
        return {}
    codes, rows = np.unique(written.values, return_index=True)
    return {
        written.label(code): column.values[row]
        for code, row in zip(codes, rows, strict=True)
        if not np.isnan(code)
    }


def keys_of(cells: pl.Series, options: ReadOptions) -> Floats:
    """The numbers that `Source.scan` gives, at a small part of the cost of typing the cells."""
    cells, missing = cells.alias(""), options.missing
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        return np.zeros(len(cells))
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum):
        numbers = (cells.to_physical() if cells.dtype.is_temporal() else cells).cast(pl.Float64)
        if cells.dtype.is_integer() and (is_long := numbers.abs() > 2**53).any():
            numbers = _hashed(cells).zip_with(is_long.fill_null(False), numbers)
        codes = pl.Series(missing or [], dtype=pl.String).cast(pl.Float64, strict=False)
        return numbers.set(numbers.is_in(codes.to_list()), None).to_numpy()
    text = cells.cast(pl.String).fill_null("").str.strip_chars()
    words = text.str.to_lowercase()
    numbers = text.cast(pl.Float64, strict=False)
    is_gap = words.is_in(NEVER_LEVELS) if missing is None else text.is_in(["", *missing])
    truths = words.replace_strict(TRUTHS, default=None, return_dtype=pl.Float64)
    return (
        pl.select(pl.coalesce(numbers, truths, _hashed(text)))
        .to_series()
        .set(is_gap, None)
        .to_numpy()
    )


def _hashed(cells: pl.Series) -> pl.Series:
    return cells.hash().cast(pl.Float64)
