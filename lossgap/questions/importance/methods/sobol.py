"""Sobol-CPI (Reyero Lobo et al. 2025): the mean prediction over conditional draws.

That is what a model fitted without the columns would predict, so it estimates LOCO with no refit.
"""

from collections.abc import Iterator

import numpy as np

from lossgap.engine.folds.fold import Draws, Fold
from lossgap.numerics.arrays import Columns
from lossgap.questions.importance.methods import shapley
from lossgap.questions.importance.methods.base import Method


def restrict(fold: Fold, columns: Columns) -> Iterator[Draws]:
    total, weights = np.zeros(1), np.zeros(1)
    for draws in fold.distinct_draws(columns, _n_draws(fold)):
        weight = np.ones((len(draws.predictions), 1, 1))
        if not fold.pool.donors.has_equal_weights:
            weight = np.asarray(draws.weight)[..., None]
        total = total + (weight * draws.predictions).sum(axis=0)
        weights = weights + weight.sum(axis=0)
    yield Draws((total / weights)[None])


def restrict_fitted(fold: Fold, columns: Columns) -> Iterator[Draws]:
    if len(columns) == fold.test.n_columns:
        return shapley.restrict_fitted(fold, columns)
    return fold.distinct_draws(columns, fold.pool.n_near(max(fold.settings.draws, 2)))


def _n_draws(fold: Fold) -> int:
    return fold.pool.n_near(fold.settings.draws)


def _correction(fold: Fold) -> float:
    """K / (K + 1), as the error of a mean of K draws adds 1 / K to a squared loss's gap."""
    donors = fold.pool.donors
    effective = 1 + (_n_draws(fold) - 1) * donors.weighted_size / len(donors)
    return float(effective / (effective + 1))


METHOD = Method(
    restrict,
    "How much worse does the model predict when what this feature adds is averaged out?",
    size="doing without it raises the error by {size}",
    uses_sampler=True,
    correction=_correction,
    averages="predictions",
    restrict_fitted=restrict_fitted,
)
