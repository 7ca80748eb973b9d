"""The subtraction of crossfit.py for the caller's fitted model, kept draw by draw.

Nothing is fitted, so only the rows vary. Each has a say twice: as the receiver of other rows'
values, and as the donor of its own. Both are added to the total of the row's group.
"""

from typing import Any

import numpy as np

from lossgap.engine.crossfit import ROUNDING
from lossgap.folds.fitted import Draws, FittedFold
from lossgap.losses import Loss
from lossgap.methods.base import Method
from lossgap.numerics.arrays import Columns, Floats, Ints


class FittedScorer:
    """Loss gaps on one fold's rows, as weighted totals by group."""

    def __init__(self, fold: FittedFold, loss: Loss[Any], groups: Ints) -> None:
        """`groups` holds the group of each cluster."""
        self.fold, self._loss, self._groups = fold, loss, groups
        self._n_groups, self._own = int(groups.max()) + 1, groups[fold.test.cluster]
        self._present, self._places = np.unique(self._own, return_inverse=True)
        self._weight = fold.sample.weight[fold.is_test]
        constant = loss.constant(fold.sample.outcome, fold.sample.weight)
        self._baseline = self._losses(np.tile(constant, (1, len(fold.test), 1)))[0]
        self._full = self._losses(fold.predictions())[0]

    def losses(self) -> Floats:
        """The totals of the model's loss, of the baseline's, and of one: shape (3, n_groups)."""
        by_row = (self._full, self._baseline, np.ones(len(self._own)))
        return np.vstack([self._total(self._own, values) for values in by_row])

    def loss_gaps(self, method: Method, removed: Columns) -> Floats:
        """Shape (1 + n_own_groups, n_groups): the receivers' totals, and below them the donors',
        with a row for each group that they gave to.
        """
        of_mean = method.averages == "predictions"
        if method.uses_sampler:
            batches = self.fold.conditional_draws(removed, are_distinct=of_mean)
        else:
            batches = self.fold.marginal_draws(removed)
        totals, n_draws = np.zeros((1 + len(self._present), self._n_groups)), 0
        for draws in batches:
            restricted = self._loss_of_mean(draws) if of_mean else self._losses(draws.predictions)
            totals += self._shared_out(restricted - self._full, draws.donors)
            n_draws += len(restricted)
        return totals / n_draws

    def _shared_out(self, gaps: Floats, donors: Ints) -> Floats:
        """A receiver has the sum of its gaps, and a donor how far its draws stand out among those.

        The donors' parts add up to nothing, so they change the error and not the estimate.
        """
        if np.abs(gaps).max() <= ROUNDING * self._baseline.mean():
            return np.zeros(1)
        count = len(gaps)
        if count == 1:
            standing_out = gaps - np.average(gaps[0], weights=self._weight)
        else:
            standing_out = (gaps - gaps.mean(axis=0)) * (count / (count - 1))
        pairs = self._places * self._n_groups + self._groups[donors]
        as_donor = self._total(pairs, standing_out, len(self._present))
        return np.vstack([self._total(self._own, gaps.sum(axis=0)), as_donor])

    def _loss_of_mean(self, draws: Draws) -> Floats:
        """The jackknife's pseudo-value of each draw, for the loss of their mean prediction.

        Their mean lacks the error that a mean of few draws adds, wholly so for a squared loss.
        """
        count = len(draws.predictions)
        weight = np.ones((count, 1, 1)) if draws.weight is None else draws.weight[..., None]
        weighted = weight * draws.predictions
        total, mass = weighted.sum(axis=0, keepdims=True), weight.sum(axis=0, keepdims=True)
        without_one = self._losses((total - weighted) / (mass - weight))
        return count * self._losses(total / mass) - (count - 1) * without_one

    def _losses(self, predictions: Floats) -> Floats:
        test, by_row = self.fold.test, self._loss.influence or self._loss.score
        return by_row(test.outcome, test.weight, predictions)

    def _total(self, cells: Ints, values: Floats, n_rows: int = 1) -> Floats:
        totals = np.bincount(
            cells.ravel(), (self._weight * values).ravel(), n_rows * self._n_groups
        )
        return np.asarray(totals, dtype=float).reshape(n_rows, -1)
