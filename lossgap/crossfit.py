"""The subtraction: loss of the restricted predictor minus loss of the full one."""

from collections.abc import Iterator, Sequence
from typing import TypedDict

import numpy as np

from lossgap.arrays import Floats
from lossgap.fold import Fold
from lossgap.methods import Method
from lossgap.model import Constant, Model
from lossgap.sample import Columns

# The rows and columns of a feature's moments.
GAP, NULL, BASELINE, WEIGHT = range(4)
ROUNDING = 1e-11  # of the baseline's loss
MOST_TOTALS = 50


class FoldScore(TypedDict):
    """Mean losses on one fold, as plain JSON."""

    mass: float
    full: float
    baseline: float
    """The loss of the training rows' best constant."""
    overall: float
    """The loss of the best constant of all rows."""
    null: float
    gaps: list[float]
    units: int
    """The clusters, or the blocks of a loss that is no mean, that the means run over."""
    moments: list[list[list[float]]]
    """For each feature, the cross-products of those units' totals. Only the full table has any.
    A method that blends keeps the totals themselves, of a few groups of units, to be mixed later.
    """


class Judge:
    """Scores restrictions of one fold's model."""

    def __init__(self, fold: Fold, overall_constant: Floats) -> None:
        self.fold = fold
        self._losses = fold.recipe.loss.scorer(fold.test, fold.blocks)
        self._full = self._losses_of(fold.model)
        self._baseline = self._losses_of(fold.constant)
        self._overall = self._losses_of(Constant(overall_constant))
        defined = ~np.isnan(self._baseline)
        self._defined = slice(None) if defined.all() else defined  # a slice copies nothing
        if fold.recipe.loss.is_mean:
            self._shares, self._units = fold.shares, fold.test.units
        else:
            self._shares = np.full(defined.sum(), 1 / max(defined.sum(), 1))
            self._units = np.arange(len(self._shares))

    def score(self, method: Method, sets: Sequence[Columns], is_rerun: bool) -> FoldScore | None:
        """None if the loss is undefined on this fold."""
        fold, baseline = self.fold, self._baseline[self._defined]
        if not len(baseline):
            return None
        null = self._gaps(method.restrict(fold, ())) if method.distils else 0 * baseline
        full = float(self._shares @ self._full[self._defined])
        score = FoldScore(
            mass=fold.mass,
            full=full if is_rerun or fold.model_loss is None else fold.model_loss(),
            baseline=float(self._shares @ baseline),
            overall=float(self._shares @ self._overall[self._defined]),
            null=float(self._shares @ null),
            gaps=[],
            units=int(self._units.max()) + 1,
            moments=[],
        )
        rounding = ROUNDING * score["baseline"]
        for columns in sets:
            gaps = self._gaps(method.restrict(fold, columns))
            gap = float(self._shares @ gaps)
            # Rounding error has a tiny spread too, and so would pass for significant.
            if abs(gap - score["null"]) <= rounding and np.abs(gaps - null).max() <= rounding:
                gaps, gap = null, score["null"]
            score["gaps"].append(gap)
            if not is_rerun:
                score["moments"].append(self._moments(method, [gaps, null, baseline, 1.0]).tolist())
        return score

    def _gaps(self, batches: Iterator[Floats]) -> Floats:
        """Averages losses over the draws. Averaged predictions would hide the harm done."""
        total, draws = np.zeros_like(self._full), 0
        for predictions in batches:
            total += self._losses(predictions).sum(axis=0)
            draws += len(predictions)
        total /= draws
        total -= self._full
        return total[self._defined]

    def _losses_of(self, model: Model) -> Floats:
        losses: Floats = self._losses(model.predict(self.fold.test.x)[None])[0]
        return losses

    def _moments(self, method: Method, quantities: list[Floats | float]) -> Floats:
        weights = self.fold.mass * self._shares
        units = self._units % MOST_TOTALS if method.blend else self._units
        totals = np.array([np.bincount(units, weights * each) for each in quantities], float)
        return totals if method.blend else totals @ totals.T
