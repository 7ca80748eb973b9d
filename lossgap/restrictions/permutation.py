"""The same model, with the columns shuffled among the test rows."""

from collections.abc import Iterator

from lossgap.arrays import Floats
from lossgap.fold import Fold
from lossgap.sample import Columns
from lossgap.shuffling import shuffles


def restrict(fold: Fold, columns: Columns) -> Iterator[Floats]:
    rng = fold.seed.at("permutation", *columns).rng()
    values = fold.test.x[:, columns]
    for count in fold.batches():
        yield fold.predict_with(columns, values[shuffles(fold.test, count, rng, fold.blocks)])
