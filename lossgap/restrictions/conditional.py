"""The same model, with the columns drawn given the other columns."""

from collections.abc import Iterator

from lossgap.arrays import Floats
from lossgap.fold import Fold
from lossgap.restrictions import permutation
from lossgap.sample import Columns
from lossgap.samplers import match


def restrict(fold: Fold, columns: Columns) -> Iterator[Floats]:
    if not fold.train.others(columns):
        yield from permutation.restrict(fold, columns)
        return
    seed = fold.seed.at("conditional", *columns)
    matches = match(fold.pool, columns, fold.recipe.samplers[columns], seed)
    for count in fold.batches():
        yield fold.predict_with(columns, matches.draw(count))
