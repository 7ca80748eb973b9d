"""Williamson's second regression: the full model's fitted values on the other columns."""

from collections.abc import Iterator

import numpy as np

from lossgap.arrays import Floats
from lossgap.fold import Fold
from lossgap.sample import Columns


def restrict(fold: Fold, columns: Columns) -> Iterator[Floats]:
    train, x = fold.train.without(columns), fold.test.without(columns).x
    if not train.n_columns:
        yield fold.constant.predict(x)[None]
        return
    regressor = fold.recipe.learner.regressor()
    fitted = fold.fitted[:, 1:] if train.n_classes == 2 else fold.fitted
    outputs = [regressor.fit(train.with_outcome(y), fold.seed).predict(x) for y in fitted.T]
    predictions = np.hstack(outputs)
    yield (_as_probabilities(predictions, fitted) if train.n_classes else predictions)[None]


def _as_probabilities(predictions: Floats, fitted: Floats) -> Floats:
    """A regression can overshoot 0 and 1; it may be no surer than the full model ever was."""
    shares = np.clip(predictions, fitted.min(axis=0), fitted.max(axis=0))
    if shares.shape[1] == 1:
        return np.hstack([1 - shares, shares])
    shares = np.maximum(shares, 1e-15)
    normalised: Floats = shares / shares.sum(axis=1, keepdims=True)
    return normalised
