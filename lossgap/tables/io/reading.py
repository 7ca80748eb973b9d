"""The reading pipeline, from any source to a typed table."""

import hashlib
import math
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from lossgap.answer import DataWarning
from lossgap.errors import quote
from lossgap.numerics.arrays import Floats
from lossgap.tables.io.columns import Typed, type_columns
from lossgap.tables.io.formats import grid_from_bytes, with_own_names
from lossgap.tables.io.frames import grid_from_object
from lossgap.tables.io.grid import Grid, ambiguous, unreadable
from lossgap.tables.io.limits import SizeLimits
from lossgap.tables.io.table import Column, Table
from lossgap.tables.options import ReadOptions

ROW_NAMES_HEADER = re.compile(r"(?i)|unnamed: \d(\.\d)*|row\.?names|\.\.\.1")
STORED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
MOST_CODES = 20  # an unnamed column of up to so many whole numbers may be a category
TOTAL_LABELS = r"(?i)^\s*((grand )?totals?|sum|summe|gesamt|average|mean):?\s*$"


def read_table(
    source: object, options: ReadOptions | None = None, limits: SizeLimits | None = None
) -> Table:
    """Read a path, a file's bytes, a pandas or polars frame, or a mapping of columns."""
    options, limits = options or ReadOptions(), limits or SizeLimits()
    if isinstance(source, str | os.PathLike):
        source = Path(source).read_bytes()
    if isinstance(source, bytes):
        grid = grid_from_bytes(source, options, limits)
    else:
        grid = with_own_names(grid_from_object(source, limits), options)
    grid = _without_footer(_without_empty_columns(grid), options.footer_rows)
    if not grid.cells or grid.cells[0].is_empty():
        raise unreadable("The table has no rows of data.")
    limits.check_shape(len(grid.cells[0]), len(grid.cells))

    typed = _typed(grid, options)
    if options.footer_rows is None and _ends_in_totals(grid, typed.columns):
        grid = _without_totals(grid)
        typed = _typed(grid, options)
    if isinstance(source, bytes):
        return _table(grid, typed, options, hashlib.sha256(source).hexdigest())
    return _table(grid, typed, options, _digest(typed.columns))


def table_from_grid(grid: Grid, options: ReadOptions, digest: str) -> Table:
    """Of cells that are all data."""
    return _table(grid, _typed(grid, options), options, digest)


def _table(grid: Grid, typed: Typed, options: ReadOptions, digest: str) -> Table:
    read = options.over(typed.found.over(grid.found))
    return Table(tuple(typed.columns), digest, read, (*grid.warnings, *typed.notes))


def _typed(grid: Grid, options: ReadOptions) -> Typed:
    # Polars would take a name such as ^a$ for a pattern.
    cells = [cells.alias("") for cells in grid.cells]
    typed = type_columns(replace(grid, names=complete_names(grid.names), cells=cells), options)
    return typed._replace(columns=_with_row_names(grid, typed.columns))


def _without_empty_columns(grid: Grid) -> Grid:
    kept = [
        index
        for index, (name, cells) in enumerate(zip(grid.names, grid.cells, strict=True))
        if name.strip() or _is_filled(cells)
    ]
    return replace(grid, names=[grid.names[i] for i in kept], cells=[grid.cells[i] for i in kept])


def _is_filled(cells: pl.Series) -> bool:
    return bool(
        (cells.str.strip_chars() != "" if cells.dtype == pl.String else cells.is_not_null()).any()
    )


def _without_footer(grid: Grid, rows: int | None) -> Grid:
    if not rows:
        return grid
    return replace(grid, cells=[cells.head(max(len(cells) - rows, 0)) for cells in grid.cells])


def complete_names(given: Sequence[str]) -> list[str]:
    names = [name.strip() or f"column_{index + 1}" for index, name in enumerate(given)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        places = " and ".join(str(index + 1) for index, other in enumerate(names) if other == name)
        raise ambiguous(
            f"Columns {places} are all named {quote(name)}. Rename them, or set "
            "read.header_row if the names are on another line, or read.header to false if none."
        )
    return names


def _with_row_names(grid: Grid, columns: Sequence[Column]) -> list[Column]:
    """Mark pandas' index, and the leading columns in which R and pandas write row names."""
    marked, is_leading = [], True
    for name, column in zip(grid.names, columns, strict=True):
        is_leading = is_leading and bool(ROW_NAMES_HEADER.fullmatch(name.strip()))
        if name in grid.index or STORED_INDEX.fullmatch(name):
            column = replace(column, is_row_names=True, is_index=name in grid.index)
        elif is_leading and _labels_rows(column):
            column = replace(column, is_row_names=True)
        marked.append(column)
    return marked


def _labels_rows(column: Column) -> bool:
    """Whether all values differ, or they count the rows of several frames that were stacked."""
    distinct = np.unique(column.values)
    counts_rows = column.type == "numeric" and np.array_equal(distinct, np.arange(len(distinct)))
    is_unique = not column.missing and len(distinct) == len(column.values)
    return is_unique or (counts_rows and len(distinct) > MOST_CODES)


def _ends_in_totals(grid: Grid, columns: Sequence[Column]) -> bool:
    """A row of totals would pass for a huge outlier. It is certain if it has both the label and a
    sum, and is refused if it has only one of them.
    """
    last = len(columns[0].values) - 1
    if last < 3:
        return False
    labelled = any(
        cells.dtype == pl.String
        and cells.tail(1).str.contains(TOTAL_LABELS).any()
        and (cells == cells[last]).sum() == 1
        for cells in grid.cells
    )
    numeric = [column.values for column in columns if column.type == "numeric"]
    sums = sum(_ends_in_its_sum(values) for values in numeric)
    if labelled and sums:
        return True
    if labelled or sums >= max(2, len(numeric) / 2):
        raise ambiguous(
            f"The last row ({grid.locate(last)}) looks like a row of totals. Set "
            "read.footer_rows to 1 to skip it, or to 0 if it is data."
        )
    return False


def _without_totals(grid: Grid) -> Grid:
    note = DataWarning(
        code="rows_skipped",
        message=f"Skipped the last row ({grid.locate(len(grid.cells[0]) - 1)}), which holds the "
        "totals of the others. Set read.footer_rows to 1 to confirm that, or to 0 to keep it.",
        handled=True,
    )
    found = ReadOptions(footer_rows=1).over(grid.found)
    return replace(_without_footer(grid, 1), found=found, warnings=(*grid.warnings, note))


def _ends_in_its_sum(values: Floats) -> bool:
    above = values[:-1]
    with np.errstate(all="ignore"):
        is_sum = math.isclose(values[-1], above[~np.isnan(above)].sum(), rel_tol=1e-9)
    return bool(is_sum and (above > 0).sum() > 2)


def _digest(columns: Sequence[Column]) -> str:
    digest = hashlib.sha256()
    for column in columns:
        digest.update(repr((column.name, column.type, column.levels)).encode())
        digest.update(column.values.tobytes())
    return digest.hexdigest()
