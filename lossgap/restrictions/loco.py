"""A refit without the columns."""

from collections.abc import Iterator

from lossgap.arrays import Floats
from lossgap.fold import Fold
from lossgap.sample import Columns


def restrict(fold: Fold, columns: Columns) -> Iterator[Floats]:
    model = fold.refit(fold.train.without(columns))
    yield model.predict(fold.test.without(columns).x)[None]
