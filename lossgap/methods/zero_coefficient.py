"""The same linear model, with the columns' coefficients set to zero (Lu and Ishwaran 2018)."""

from collections.abc import Iterator

from lossgap.folds.fold import Fold
from lossgap.methods.base import Method
from lossgap.numerics.arrays import Columns, Floats


def restrict(fold: Fold, columns: Columns) -> Iterator[Floats]:
    yield fold.model.predict_without(fold.test.x, columns)[None]


METHOD = Method(
    restrict,
    "How much worse does the linear model predict with this feature's coefficients at zero?",
    size="setting its coefficients to zero raises the error by {size}",
    learner="linear",
)
