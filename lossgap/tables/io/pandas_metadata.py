"""What pandas notes about a frame in a Parquet or Arrow file: its index and its categories.

The format is described in pandas' developer guide, under "Storing pandas DataFrame objects in
Apache Parquet format".
"""

import json
from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from lossgap.tables.io.frames import as_categories, with_index
from lossgap.tables.io.grid import Grid

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, OverflowError)


def as_pandas_wrote_it(grid: Grid, metadata: str | bytes | None) -> Grid:
    if not metadata:
        return grid
    try:
        about = json.loads(metadata)
        return _with_index(_with_categories(grid, about["columns"]), about["index_columns"])
    except MALFORMED:
        return grid  # the cells are whole without it


def unwritten_index(metadata: str | bytes | None, n_rows: int) -> dict[str, range]:
    """By name, an index that is a range, of which the file has only the ends."""
    with suppress(*MALFORMED):
        return _ranges(json.loads(metadata or "")["index_columns"], n_rows)
    return {}


def _with_categories(grid: Grid, columns: list[dict[str, Any]]) -> Grid:
    """Categories that are numbers come out of the file as plain numbers."""
    names = {each.get("field_name") for each in columns if each["pandas_type"] == "categorical"}
    cells = [
        as_categories(cells) if name in names and cells.dtype.is_numeric() else cells
        for name, cells in zip(grid.names, grid.cells, strict=True)
    ]
    return replace(grid, cells=cells)


def _with_index(grid: Grid, levels: list[str | dict[str, Any]]) -> Grid:
    """A level is the name of a column, or else a range that was not written out."""
    grid = replace(grid, index=grid.index | {level for level in levels if isinstance(level, str)})
    for name, own in _ranges(levels, len(grid.cells[0])).items():
        grid = with_index(grid, name, pl.int_range(own.start, own.stop, own.step, eager=True))
    return grid


def _ranges(levels: list[str | dict[str, Any]], n_rows: int) -> dict[str, range]:
    named = {
        str(level["name"]): range(level["start"], level["stop"], level["step"])
        for level in levels
        if isinstance(level, dict) and level["name"] is not None
    }
    # Other programs keep the note as they cut rows.
    return {name: own for name, own in named.items() if len(own) == n_rows}
