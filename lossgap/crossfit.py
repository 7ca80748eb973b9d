"""The subtraction: loss of the restricted predictor minus loss of the full one."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import TypedDict

import numpy as np

from lossgap.arrays import Floats
from lossgap.fold import Fold
from lossgap.methods import Method
from lossgap.model import Constant, Model
from lossgap.sample import Columns

# The rows and columns of a feature's moments.
GAP, NULL, BASELINE, WEIGHT = range(4)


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
    """For each feature, the cross-products of those units' totals. Only the full table has any."""


class Judge:
    """Scores restrictions of one fold's model."""

    def __init__(self, fold: Fold, overall_constant: Floats) -> None:
        self.fold = fold
        self._losses = fold.recipe.loss.scorer(fold.test, fold.blocks)
        self._full = self._losses_of(fold.model)
        self._baseline = self._losses_of(fold.constant)
        self._overall = self._losses_of(Constant(overall_constant))
        self._defined = ~np.isnan(self._baseline)
        if fold.recipe.loss.is_mean:
            self._shares, self._units = fold.shares, fold.test.units
        else:
            self._shares = np.full(self._defined.sum(), 1 / max(self._defined.sum(), 1))
            self._units = np.arange(len(self._shares))

    def score(self, method: Method, sets: Sequence[Columns], moments: bool) -> FoldScore | None:
        """None if the loss is undefined on this fold."""
        if not self._defined.any():
            return None
        fold, baseline = self.fold, self._baseline[self._defined]
        null = self._gaps(method.restrict(fold, ())) if method.distils else 0 * baseline
        full = float(self._shares @ self._full[self._defined])
        score = FoldScore(
            mass=fold.mass,
            full=full if fold.model_loss is None else fold.model_loss,
            baseline=float(self._shares @ baseline),
            overall=float(self._shares @ self._overall[self._defined]),
            null=float(self._shares @ null),
            gaps=[],
            units=int(self._units.max()) + 1,
            moments=[],
        )
        for found in self._importances(method, sets):
            # Rounding error has a tiny spread too, and so would pass for significant.
            gaps = found if np.abs(found - null).max() > 1e-11 * score["baseline"] else null
            score["gaps"].append(float(self._shares @ gaps))
            if moments:
                score["moments"].append(self._moments([gaps, null, baseline, 1.0]).tolist())
        return score

    def _importances(self, method: Method, sets: Sequence[Columns]) -> Iterator[Floats]:
        def without(columns: Columns) -> Floats:
            return self._gaps(method.restrict(self.fold, columns))

        if method.blend is None:
            yield from map(without, sets)
            return
        shared = cache(without)
        for columns in sets:
            terms = method.blend(self.fold, columns).items()
            yield np.sum([weight * shared(removed) for removed, weight in terms], axis=0)

    def _gaps(self, batches: Iterator[Floats]) -> Floats:
        """Averages losses over the draws. Averaged predictions would hide the harm done."""
        total, draws = np.zeros_like(self._full), 0
        for predictions in batches:
            total += (self._losses(predictions) - self._full).sum(axis=0)
            draws += len(predictions)
        return (total / draws)[self._defined]

    def _losses_of(self, model: Model) -> Floats:
        losses: Floats = self._losses(model.predict(self.fold.test.x)[None])[0]
        return losses

    def _moments(self, quantities: list[Floats | float]) -> Floats:
        weights = self.fold.mass * self._shares
        totals = np.array([np.bincount(self._units, weights * each) for each in quantities])
        return totals @ totals.T
