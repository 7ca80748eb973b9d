"""All the rows of a study's table, a range at a time."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from lossgap.errors import InputError
from lossgap.models.fitted.base import FittedModel
from lossgap.numerics.arrays import Floats
from lossgap.tables.io import Column, Table
from lossgap.tables.io.coding import Coding
from lossgap.tables.io.continuing import continued
from lossgap.tables.io.source import Source
from lossgap.tables.io.table import Names
from lossgap.tables.options import ReadOptions


@dataclass(frozen=True)
class HeldRows:
    """Of a table that the study's own columns hold whole."""

    n_rows: int

    def columns(self, rows: slice, like: Sequence[Column]) -> list[Column]:
        return [column.take(rows) for column in like]

    def inputs(self, rows: slice, codings: Sequence[Coding]) -> tuple[list[Coding], list[Floats]]:
        return list(codings), [each.column.values[rows] for each in codings]


@dataclass(frozen=True)
class WholeTable:
    """Of one of which the study holds a sample."""

    source: Source
    sample: Table
    """As it was before a model had its columns typed otherwise."""
    options: ReadOptions
    """How the sample was read, with what it has shown."""
    model: FittedModel | None

    @property
    def n_rows(self) -> int:
        return self.source.n_rows

    def columns(self, rows: slice, like: Sequence[Column]) -> list[Column]:
        """The same columns as these of the sample, whose values mean what theirs do."""
        own = slice(self.sample.n_rows, None)
        return [column.take(own) for column in self._below(rows, like)]

    def inputs(self, rows: slice, codings: Sequence[Coding]) -> tuple[list[Coding], list[Floats]]:
        """The model's columns: their codings with any levels that are new, and their values."""
        like = [self.sample.column(each.column.name, "data") for each in codings]
        columns = self._below(rows, like)
        # Together with the sample's rows, since a model may refuse a column by its levels.
        columns = self.model.adapt(columns) if self.model else columns
        own = slice(self.sample.n_rows, None)
        found = [it.with_levels_of(c.take(own)) for it, c in zip(codings, columns, strict=True)]
        return [it.complete() if self.model else it for it, _ in found], [it for _, it in found]

    def _below(self, rows: slice, like: Sequence[Column]) -> list[Column]:
        """A baseline may spell a name otherwise, or lack the column."""
        names, present = Names(self.source.names), {}
        for at, column in enumerate(like):
            with suppress(InputError):
                present[at] = replace(column, name=self.source.names[names.find(column.name, "")])
        read = self.source.read(rows, list(present.values()), self.options) if present else []
        found = dict(zip(present, read, strict=True))
        gaps = Column("", "numeric", np.full(rows.stop - rows.start, np.nan))
        return [continued(column, found.get(at, gaps)) for at, column in enumerate(like)]
