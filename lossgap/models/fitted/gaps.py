"""A model that takes one value, such as 0 or -999, for a gap."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lossgap.models.learners.model import Model, Replacer
from lossgap.models.learners.terms import Terms
from lossgap.numerics.arrays import Flags, Floats
from lossgap.tables.io import Column
from lossgap.tables.io.coding import Coding, canonical


@dataclass(frozen=True)
class WithGaps(Model):
    """Turns the value into NaN on its way to the model. Samples and curves keep the value."""

    model: Model
    missing: Floats
    """Shape (n_columns,): the value that is a gap in each column, or NaN if none is."""

    def predict(self, x: Floats) -> Floats:
        return self.model.predict(_blanked(x, self.missing))

    def terms(self) -> Terms | None:
        own = self.model.terms()
        return own and own.after(lambda x: _blanked(x, self.missing))

    def replacer(self, x: Floats) -> Replacer:
        predict_with = self.model.replacer(_blanked(x, self.missing))
        return lambda columns, draws: predict_with(
            columns, _blanked(draws, self.missing[list(columns)])
        )


def _blanked(values: Floats, missing: Floats) -> Floats:
    return np.where(values == missing, np.nan, values)


def holds(column: Column, values: Floats, number: float) -> Flags:
    """Which of a column's values stand for a number: itself, or a level that spells it."""
    if column.is_flag or not column.levels:
        return np.asarray((values == number) & (column.type != "date"))
    return np.isin(values, [at for at, it in enumerate(column.levels) if canonical(it) == number])


def with_gaps(coding: Coding, number: float) -> Coding:
    """The coding of the same column, with gaps in place of a number."""

    def blanked(values: Floats) -> Floats:
        return np.where(holds(coding.column, values, number), np.nan, values)

    column = replace(coding.column, values=blanked(coding.column.values))
    by_code = None if coding.by_code is None else blanked(coding.by_code)
    return replace(coding, column=column, by_code=by_code)


def missing_by_column(codings: Sequence[Coding], number: float) -> Floats:
    """For `WithGaps`. A category's gaps are in its coding, and a date is no number."""
    return np.array(
        [number if it.by_code is None and it.column.type != "date" else np.nan for it in codings]
    )
