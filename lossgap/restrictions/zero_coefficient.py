"""The same linear model, with the columns' coefficients set to zero (Lu and Ishwaran 2018)."""

from collections.abc import Iterator

from lossgap.arrays import Floats
from lossgap.fold import Fold
from lossgap.sample import Columns


def restrict(fold: Fold, columns: Columns) -> Iterator[Floats]:
    yield fold.model.predict_without(fold.test.x, columns)[None]
