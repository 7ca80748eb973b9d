"""The same model, with the columns shuffled among the test rows."""

from collections.abc import Iterator

from lossgap.arrays import Floats
from lossgap.fold import Fold
from lossgap.sample import Columns


def restrict(fold: Fold, columns: Columns) -> Iterator[Floats]:
    values = fold.test.x[:, columns]
    for donors in fold.shuffles():
        yield fold.predict_with(columns, values.take(donors, axis=0))
