"""The papers' formula. For a set s of columns, on a fold's test rows:

    loss gap(s) = loss(restricted predictor) - loss(full predictor)

This is equation (C) in the discussion of Williamson's paper. Breiman-Cutler importance, its (B),
and Williamson's, its (D), differ only in the restricted predictor, which a method supplies.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from lossgap.engine.folds.fold import Draws, Fold
from lossgap.engine.folds.view import FoldView
from lossgap.numerics.arrays import Columns, Floats, Ints
from lossgap.questions.importance.methods import Method


def loss_gaps(fold: Fold, method: Method, removed: Columns) -> dict[int, Floats]:
    """By view, the gap's mean over the draws, as `_gap_totals`. Empty if it must be zero."""
    if not (method.refits or fold.model.uses(removed)):
        return {}
    restrict = method.restrict_fitted or method.restrict if fold.is_fitted else method.restrict
    averages_predictions = fold.is_fitted and method.averages == "predictions"
    totals: dict[int, Any] = defaultdict(float)
    n_draws = 0
    for draws in restrict(fold, removed):
        for at, view in fold.views.items():
            if draws.moved is not None:
                totals[at] += _gap_of_moved(fold, view, draws.moved, draws.predictions)
                continue
            if averages_predictions:
                restricted = _loss_of_mean_prediction(view, draws)
            else:
                restricted = view.losses(draws.predictions)
            totals[at] += _gap_totals(restricted - view.full, fold, view, draws)
        n_draws += len(draws.predictions)
    correction = 1 if fold.is_fitted else method.correction(fold)
    return {at: correction * total / n_draws for at, total in totals.items()}


def _gap_totals(gaps: Floats, fold: Fold, view: FoldView, draws: Draws) -> Floats:
    """From gaps of shape (n_draws, n_units), their weighted sums by random group: (k, n_groups).

    For a learner k is 1. With the caller's model only the rows vary, and each contributes as
    recipient and as donor. So the donors' totals follow, in one row for each group that they gave
    to: how far their draws stand out among the recipient's. Those add up to zero, and so change the
    standard error but not the estimate.
    """
    as_recipients = view.totals(gaps.sum(axis=0))[None]
    if not fold.is_fitted:
        return as_recipients
    weight, count = view.units.weight, len(gaps)
    if count == 1:
        standing_out = gaps - np.average(gaps[0], weights=weight)
    else:
        standing_out = (gaps - gaps.mean(axis=0)) * (count / (count - 1))
    donors = fold.donors_groups(draws)[:, view.rows]
    present = np.bincount(view.units.group) > 0
    pairs = (np.cumsum(present) - 1)[view.units.group] * view.n_groups + donors
    size = int(present.sum()) * view.n_groups
    as_donors = np.bincount(pairs.ravel(), (weight * standing_out).ravel(), size)
    return np.vstack([as_recipients, as_donors.reshape(-1, view.n_groups)])


def _gap_of_moved(fold: Fold, view: FoldView, rows: Ints, predictions: Floats) -> Floats:
    """The same for one draw that has moved only these rows."""
    weight = view.units.weight[rows]
    gaps = view.loss.score(fold.test.outcome.take(rows), weight, predictions)[0] - view.full[rows]
    return np.bincount(view.units.group[rows], weight * gaps, view.n_groups)[None].astype(float)


def _loss_of_mean_prediction(view: FoldView, draws: Draws) -> Floats:
    """For each of K draws, the pseudo-value K loss(mean of all) - (K - 1) loss(mean of the rest).

    Their mean lacks the error that a mean of few draws adds (the jackknife: Quenouille 1956),
    wholly so for a squared loss.
    """
    count = len(draws.predictions)
    weight = np.ones((count, 1, 1)) if draws.weight is None else draws.weight[..., None]
    weighted = weight * draws.predictions
    total, mass = weighted.sum(axis=0, keepdims=True), weight.sum(axis=0, keepdims=True)
    without_one = view.losses((total - weighted) / (mass - weight))
    return count * view.losses(total / mass) - (count - 1) * without_one
