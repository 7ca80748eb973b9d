"""Running sums of fold scores, from which a method's estimates come."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from lossgap.engine.crossfit import ROUNDING, FoldScore
from lossgap.inference.estimates import LossMeans, Moments, ratio


class Accumulator:
    """Sums over folds, weighted by their mass. Arrays have the shapes of those in `LossMeans`."""

    def __init__(self, n_replicates: int, n_features: int) -> None:
        self.gap, self.scaled_by_fold = np.zeros((2, n_replicates, n_features))
        self.mass, self.null_gap, self.full_loss, self.baseline_loss = np.zeros(
            (4, n_replicates, 1)
        )
        self.moments = np.zeros((n_features, len(Moments._fields)))
        self.n_clusters = 0

    def add(self, replicate: int, pieces: Sequence[FoldScore]) -> None:
        """Add one fold, whose sets of removed columns may have been scored in several pieces."""
        fold, contrast = pieces[0], self._contrast(pieces)
        gap = contrast @ np.concatenate([piece.gaps for piece in pieces])
        is_null = np.abs(gap - fold.null_gap) <= ROUNDING * fold.baseline_loss
        gap[is_null] = fold.null_gap
        self.mass[replicate] += fold.mass
        self.gap[replicate] += fold.mass * gap
        self.scaled_by_fold[replicate] += fold.mass * gap / (fold.overall_loss or np.nan)
        self.null_gap[replicate] += fold.mass * fold.null_gap
        self.full_loss[replicate] += fold.mass * fold.full_loss
        self.baseline_loss[replicate] += fold.mass * fold.baseline_loss
        self.n_clusters += fold.n_clusters * (replicate == 0)
        if fold.moments:
            self.moments += [moments for piece in pieces for moments in piece.moments]
        elif fold.totals:
            totals = contrast @ np.vstack([each.gap for piece in pieces for each in piece.totals])
            totals[is_null] = fold.totals[0].null_gap
            self.moments += fold.totals[0].model_copy(update={"gap": totals}).moments()

    def estimates(self, clusters_in_table: int) -> LossMeans:
        # Scoring a row again in another repeat does not make it a new row.
        reuse = max(self.n_clusters / clusters_in_table, 1)
        unbiased = self.n_clusters / max(self.n_clusters - 1, 1)
        return LossMeans(
            gap=ratio(self.gap, self.mass),
            scaled_by_fold=ratio(self.scaled_by_fold, self.mass),
            null_gap=ratio(self.null_gap, self.mass),
            full_loss=ratio(self.full_loss, self.mass),
            baseline_loss=ratio(self.baseline_loss, self.mass),
            moments=ratio(self.moments * reuse * unbiased, self.mass[0] ** 2),
        )

    def _contrast(self, pieces: Sequence[FoldScore]) -> "sparse.csr_array[np.float64]":
        """The weight of each set's gap in each importance: shape (n_features, n_sets)."""
        terms = [weights for piece in pieces for weights in piece.weights]
        entries = [(weight, row, at) for at, term in enumerate(terms) for row, weight in term]
        weights, rows, sets = zip(*entries, strict=True)
        return sparse.csr_array((weights, (rows, sets)), (self.gap.shape[1], len(terms)))
