"""The one subtraction. For a set s of columns, on a fold's test rows:

    loss gap(s) = loss(restricted predictor) - loss(full predictor)

This is equation (C) in the discussion of Williamson's paper. Breiman-Cutler importance, its (B),
and Williamson's, its (D), differ only in the restricted predictor, which a method supplies.
"""

from collections.abc import Sequence

import numpy as np

from lossgap.folds.fold import Fold
from lossgap.inference.estimates import ClusterTotals
from lossgap.learners.model import Constant, Model
from lossgap.methods.base import Method, Term
from lossgap.numerics.arrays import Columns, Floats, Ints
from lossgap.numerics.records import Array, Record

ROUNDING = 1e-11  # of the baseline's loss
MOST_TOTALS = 50  # groups of clusters, which bounds the size of `FoldScore.totals`


class FoldScore(Record):
    """Mean losses on one fold's test rows, and the loss gaps of some sets of columns."""

    mass: float
    """The fold's weight among the others."""
    n_clusters: int
    """The clusters that the means run over, or the blocks of a loss that is no mean."""
    full_loss: float
    baseline_loss: float
    """The loss of the training rows' best constant."""
    overall_loss: float
    """The loss of the best constant of all rows."""
    null_gap: float
    """The gap when nothing is removed."""
    gaps: list[float]
    weights: list[list[tuple[int, float]]]
    """For each gap, its `Term.weights`."""
    moments: list[Array] = []
    """For each gap on the whole table, its `Moments`."""
    totals: list[ClusterTotals] = []
    """Instead, if the contrast mixes gaps: totals whose moments can be taken after the mixing."""


class FoldScorer:
    """Loss gaps of one fitted model on its test rows."""

    def __init__(self, fold: Fold, overall_constant: Floats) -> None:
        self.fold = fold
        self._loss = fold.settings.loss.scorer(fold.test.outcome, fold.test.weight, fold.blocks)
        baseline = self._loss_of(fold.constant)
        defined = ~np.isnan(baseline)
        self.is_defined = bool(defined.any())
        self._defined = slice(None) if defined.all() else defined  # a slice copies nothing
        self._baseline = baseline[self._defined]
        self._full = self._loss_of(fold.model)[self._defined]
        self._overall = self._loss_of(Constant(overall_constant))[self._defined]
        if fold.settings.loss.is_mean:
            self._shares, self._clusters = fold.shares, fold.test.cluster_codes
        else:
            self._shares = np.full(defined.sum(), 1 / max(defined.sum(), 1))
            self._clusters = np.arange(len(self._shares))

    def loss_gaps(self, method: Method, removed: Columns) -> Floats:
        """The restricted loss minus the full loss, for each test row or else each block.

        Where a restriction makes several draws, their losses are averaged.
        """
        restricted, draws = np.zeros_like(self._full), 0
        for predictions in method.restrict(self.fold, removed):
            restricted += self._loss(predictions).sum(axis=0)[self._defined]
            draws += len(predictions)
        return method.correction(self.fold) * (restricted / draws - self._full)

    def score(self, method: Method, terms: Sequence[Term], is_subsample: bool) -> FoldScore:
        """The mean gaps of the terms. On the whole table, also what their errors need."""
        fold, mean = self.fold, self._mean
        null = self.loss_gaps(method, ()) if method.distils else np.zeros_like(self._full)
        score = FoldScore(
            mass=fold.mass,
            n_clusters=int(self._clusters.max()) + 1,
            full_loss=fold.model_loss()
            if fold.model_loss and not is_subsample
            else mean(self._full),
            baseline_loss=mean(self._baseline),
            overall_loss=mean(self._overall),
            null_gap=mean(null),
            gaps=[],
            weights=[term.weights for term in terms],
        )
        for term in terms:
            gaps = self.loss_gaps(method, term.removed)
            # Rounding error has a tiny spread too, and so would pass for significant.
            if np.abs(gaps - null).max() <= ROUNDING * score.baseline_loss:
                gaps = null
            score.gaps.append(mean(gaps))
            if not is_subsample and method.contrast.is_identity:
                score.moments.append(self._totals(gaps, null, self._clusters).moments()[0])
            elif not is_subsample:
                score.totals.append(self._totals(gaps, null, self._clusters % MOST_TOTALS))
        return score

    def _mean(self, losses: Floats) -> float:
        return float(self._shares @ losses)

    def _loss_of(self, model: Model) -> Floats:
        losses: Floats = self._loss(model.predict(self.fold.test.x)[None])[0]
        return losses

    def _totals(self, gaps: Floats, null: Floats, clusters: Ints) -> ClusterTotals:
        weight = self.fold.mass * self._shares
        return ClusterTotals(
            gap=np.bincount(clusters, weight * gaps)[None],
            null_gap=np.bincount(clusters, weight * null),
            baseline_loss=np.bincount(clusters, weight * self._baseline),
            weight=np.bincount(clusters, weight),
        )
