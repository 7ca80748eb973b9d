"""The mean losses of one method: the one object that passes from fitting to inference."""

from typing import NamedTuple

import numpy as np

from lossgap.numerics.arrays import Floats
from lossgap.numerics.records import Array, Record


class ClusterTotals(Record):
    """Weighted sums over each cluster's test rows, each of shape (n_clusters,) unless noted."""

    gap: Array
    """Shape (n_sets, n_clusters)."""
    null_gap: Array
    baseline_loss: Array
    weight: Array

    def moments(self) -> Floats:
        """The fields of `Moments`, in shape (n_sets, n_fields)."""
        gap, excess = self.gap, self.gap - self.null_gap
        weight, baseline = (
            np.broadcast_to(v, gap.shape) for v in (self.weight, self.baseline_loss)
        )
        moments = Moments(
            gap_gap=np.vecdot(gap, gap),
            gap_weight=np.vecdot(gap, weight),
            gap_baseline=np.vecdot(gap, baseline),
            excess_excess=np.vecdot(excess, excess),
            excess_weight=np.vecdot(excess, weight),
            weight_weight=np.vecdot(weight, weight),
            baseline_baseline=np.vecdot(baseline, baseline),
        )
        return np.column_stack(moments)


class Moments(NamedTuple):
    """Sums over clusters of products of their totals. The excess is the gap less the null gap."""

    gap_gap: Floats
    gap_weight: Floats
    gap_baseline: Floats
    excess_excess: Floats
    excess_weight: Floats
    weight_weight: Floats
    baseline_baseline: Floats


class LossMeans(Record):
    """Mean losses and gaps over the folds of each replicate; NaN where the loss is undefined.

    Arrays have shape (n_replicates, n_features), or (n_replicates, 1) if features share them.
    Replicate 0 is the whole table, and the others are its subsamples.
    """

    gap: Array
    scaled_by_fold: Array
    """The mean over folds of the gap, divided by the overall constant's loss on that fold."""
    null_gap: Array
    full_loss: Array
    baseline_loss: Array
    moments: Array
    """Shape (n_features, n_fields): the whole table's `Moments`, scaled to give variances."""

    @classmethod
    def of_groups(cls, gap: Floats, full_loss: float, baseline_loss: Floats) -> "LossMeans":
        """For a fitted model, whose replicates each leave out one group of the rows."""
        return cls(
            gap=gap,
            scaled_by_fold=ratio(gap, baseline_loss),
            null_gap=np.zeros_like(baseline_loss),
            full_loss=np.full_like(baseline_loss, full_loss),
            baseline_loss=baseline_loss,
            moments=np.zeros((gap.shape[1], len(Moments._fields))),
        )

    def whole(self) -> "LossMeans":
        """Without the replicates."""
        return LossMeans(**{name: own[:1] for name, own in self} | {"moments": self.moments})

    def joined(self, later: "LossMeans") -> "LossMeans":
        """With more replicates below its own."""
        stacked = {name: np.vstack([own, getattr(later, name)]) for name, own in self}
        return LossMeans(**stacked | {"moments": self.moments})

    @property
    def excess(self) -> Floats:
        return self.gap - self.null_gap

    @property
    def scaled(self) -> Floats:
        return ratio(self.gap, self.baseline_loss)

    def gap_error(self) -> Floats:
        """The standard error over rows, which leaves out how the fitted models vary."""
        sums = Moments(*self.moments.T)
        return _ratio_error(self.gap[0], sums.gap_gap, sums.gap_weight, sums.weight_weight)

    def excess_error(self) -> Floats:
        sums, excess = Moments(*self.moments.T), self.excess[0]
        return _ratio_error(excess, sums.excess_excess, sums.excess_weight, sums.weight_weight)

    def scaled_error(self) -> Floats:
        sums, scaled = Moments(*self.moments.T), self.scaled[0]
        error = _ratio_error(scaled, sums.gap_gap, sums.gap_baseline, sums.baseline_baseline)
        return ratio(error, self.baseline_loss[0])


def _ratio_error(
    value: Floats, top_top: Floats, top_bottom: Floats, bottom_bottom: Floats
) -> Floats:
    """The root of the sum of (top - value * bottom) squared, as the delta method needs it."""
    return np.sqrt(np.maximum(top_top - 2 * value * top_bottom + value**2 * bottom_bottom, 0))


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """The quotients, with NaN where the denominator is zero."""
    quotients = np.full(np.broadcast(numerator, denominator).shape, np.nan)
    np.divide(numerator, denominator, out=quotients, where=denominator != 0)
    return quotients
