"""Frames for the caller's own code, of the kind and with the types that the caller passed."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl

from lossgap.numerics.arrays import Floats, Ints
from lossgap.tables.io.coding import as_plain_values
from lossgap.tables.io.frames import is_pandas, text_of
from lossgap.tables.io.table import Column


@dataclass(frozen=True)
class Cells:
    """A column's own cells: one for each value that it was read as."""

    key: object
    values: Floats
    """In ascending order, with NaN last."""
    cells: Any

    def take(self, values: Floats) -> Any:
        return _take(self.cells, np.searchsorted(self.values, values))


class FrameBuilder:
    """Builds rows from the cells of the caller's frame, so every type stays exactly as it was.

    That is possible because every draw is a value of some row.
    """

    def __init__(self, source: object, columns: Sequence[Column]) -> None:
        self._columns = []
        for column, (key, cells) in zip(columns, _series(source, columns), strict=True):
            values, rows, _ = _distinct(column.values)
            self._columns.append(Cells(key, values, _take(cells, rows)))

    def build(self, columns: Sequence[Column], places: Sequence[int] | None = None) -> Any:
        """A frame of all columns, or of those at these places."""
        own = self._columns if places is None else [self._columns[at] for at in places]
        series = {each.key: each.take(c.values) for each, c in zip(own, columns, strict=True)}
        if isinstance(own[0].cells, pl.Series):
            return pl.DataFrame(series)
        return import_module("pandas").DataFrame(series, copy=False)


def stacked_frames(frame: Any, baseline: Any) -> Any:
    """The first's columns with the rows of both, in the types that they share; None unless both are
    frames of one kind.
    """
    if isinstance(frame, pl.DataFrame) and isinstance(baseline, pl.DataFrame):
        try:
            return pl.concat([frame, baseline], how="diagonal_relaxed")
        except pl.exceptions.PolarsError:  # some column's types have nothing in common
            return None
    if not (is_pandas(frame, "DataFrame") and is_pandas(baseline, "DataFrame")):
        return None
    both = import_module("pandas").concat([frame, baseline], ignore_index=True)
    # Categories whose levels differ come out as plain objects, and so do those that were emptied.
    for side in (frame, baseline):
        for name, cells in side.select_dtypes("category").items():
            known = cells.cat.categories
            levels = known.append(both[name].astype("category").cat.categories).unique()
            both[name] = both[name].astype("category").cat.set_categories(levels, cells.cat.ordered)
    return both


def without_merged_cells(source: object, columns: Sequence[Column]) -> list[Column]:
    """The columns, as plain categories where reading merged cells that a model could tell apart.

    "NA" beside a real gap is such a case, and so is a column that could not be typed.
    """
    kept = []
    for column, (_, cells) in zip(columns, _series(source, columns), strict=True):
        _, rows, codes = _distinct(column.values)
        is_doubtful = column.error and column.error.code == "ambiguous_data" and column.levels
        is_exact = not is_doubtful and _take(cells, rows[codes]).equals(cells)
        kept.append(column if is_exact else _by_cell(column, cells))
    return kept


def _by_cell(column: Column, cells: Any) -> Column:
    levels, codes = np.unique([repr(cell) for cell in cells.to_list()], return_inverse=True)
    return Column(column.name, "categorical", codes.astype(float), tuple(levels.tolist()))


def _series(source: Any, columns: Sequence[Column]) -> list[tuple[object, Any]]:
    """Each column's key and cells in the caller's frame, or else as a frame would hold them."""
    given: dict[str, tuple[object, Any]] = {}
    if isinstance(source, pl.DataFrame):
        given = {cells.name.strip(): (cells.name, cells) for cells in source}
    elif is_pandas(source, "DataFrame"):
        given = {text_of(k).strip(): (k, v.reset_index(drop=True)) for k, v in source.items()}
    is_polars = isinstance(source, pl.DataFrame) or not find_spec("pandas")
    return [given.get(each.name) or (each.name, _plain(each, is_polars)) for each in columns]


def _plain(column: Column, is_polars: bool) -> Any:
    values = as_plain_values(column.as_text or column)
    if is_polars:
        return pl.Series(values.tolist() if values.dtype == object else values, nan_to_null=True)
    return import_module("pandas").Series(values)


def _take(cells: Any, rows: Ints) -> Any:
    if isinstance(cells, pl.Series):
        return cells.gather(rows)
    return cells.take(rows).reset_index(drop=True)


def _distinct(values: Floats) -> tuple[Floats, Ints, Ints]:
    """The distinct values, the first row of each, and each row's position among them."""
    return np.unique(values, return_index=True, return_inverse=True)
