"""A refit with the columns replaced in the training rows, judged on the original test rows."""

from collections.abc import Iterator

import numpy as np

from lossgap.arrays import Floats
from lossgap.fold import Fold
from lossgap.sample import Columns
from lossgap.samplers import match
from lossgap.shuffling import shuffles


def after_shuffling(fold: Fold, columns: Columns) -> Iterator[Floats]:
    rng = fold.seed.at("permute_relearn", *columns).rng()
    donors = shuffles(fold.train, 1, rng)[0]
    yield _relearn(fold, columns, fold.train.x[:, columns][donors])


def after_drawing(fold: Fold, columns: Columns) -> Iterator[Floats]:
    if not fold.train.others(columns):
        yield from after_shuffling(fold, columns)
        return
    values = np.empty((len(fold.train), len(columns)))
    for half, (rows, pool) in enumerate(fold.training_pools):
        seed = fold.seed.at("conditional_relearn", half, *columns)
        values[rows] = match(pool, columns, fold.recipe.samplers[columns], seed).draw(1)[0]
    yield _relearn(fold, columns, values)


def _relearn(fold: Fold, columns: Columns, values: Floats) -> Floats:
    return fold.refit(fold.train.with_values(columns, values)).predict(fold.test.x)[None]
