"""A table that may be too large to hold, and that gives its rows a part at a time."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from lossgap.numerics.arrays import Floats, Ints
from lossgap.tables.io.table import Column, Table
from lossgap.tables.options import ReadOptions

ROWS_IN_SCAN = 2**20


class Source(ABC):
    """Columns are asked for by their exact names."""

    names: Sequence[str]
    n_rows: int
    last_sample: tuple[str, Table] | None = None
    """With its name, which tells how it was drawn."""
    find_sample: Callable[[str], Table | None] | None = None
    """By name, a sample that another process has drawn and stored."""

    @abstractmethod
    def take(self, rows: Ints | None = None) -> Table:
        """These rows, which ascend, as a table of their own. By default it has all rows."""

    @abstractmethod
    def read(self, rows: slice, like: Sequence[Column], options: ReadOptions) -> list[Column]:
        """A range of rows of these columns of a sample, which was read so. Levels may be others."""

    @abstractmethod
    def scan(self, names: Sequence[str]) -> Iterator[list[Floats]]:
        """These columns from top to bottom, a block at a time, with NaN for a gap.

        Numbers are themselves, and false and true are 0 and 1. Other text is some number that
        only equal cells share.
        """

    @abstractmethod
    def holds_labels(self, name: str) -> bool:
        """Whether the column's cells are text."""


class TypedSource(Source):
    """One whose columns have been typed as a whole."""

    @abstractmethod
    def column(self, name: str, rows: slice | Ints) -> Column:
        """With the levels of all rows."""

    @abstractmethod
    def table_of(self, columns: Sequence[Column]) -> Table: ...

    def take(self, rows: Ints | None = None) -> Table:
        if rows is None:
            return self.table_of([self.column(name, slice(None)) for name in self.names])
        return self.table_of([with_own_levels(self.column(name, rows)) for name in self.names])

    def read(self, rows: slice, like: Sequence[Column], options: ReadOptions) -> list[Column]:
        return [with_own_levels(self.column(each.name, rows)) for each in like]

    def scan(self, names: Sequence[str]) -> Iterator[list[Floats]]:
        for start in range(0, self.n_rows, ROWS_IN_SCAN):
            yield [self.column(name, slice(start, start + ROWS_IN_SCAN)).values for name in names]

    def holds_labels(self, name: str) -> bool:
        return self.column(name, slice(0, 1)).type == "categorical"


class HeldTable(TypedSource):
    """A table that is in memory."""

    def __init__(self, table: Table) -> None:
        self.table, self.n_rows = table, table.n_rows
        self.names = [column.name for column in table.columns]

    def column(self, name: str, rows: slice | Ints) -> Column:
        return self.table.column(name, "data").take(rows)

    def table_of(self, columns: Sequence[Column]) -> Table:
        return replace(self.table, columns=tuple(columns))


def with_own_levels(column: Column) -> Column:
    """With the levels that it would have if its rows were all: theirs, in order of appearance."""
    column = replace(column, as_text=column.as_text and with_own_levels(column.as_text))
    if column.is_flag or not column.levels:
        return column
    is_known = ~np.isnan(column.values)
    present, first, codes = np.unique(
        column.values[is_known], return_index=True, return_inverse=True
    )
    order, values = np.argsort(first), np.full(len(is_known), np.nan)
    values[is_known] = np.argsort(order)[codes]
    levels = tuple(column.levels[at] for at in present[order].astype(np.int64).tolist())
    return replace(column, values=values, levels=levels)
