"""Average one method's fold scores within each replicate."""

from collections.abc import Sequence
from typing import TypedDict

import numpy as np

from lossgap.arrays import Floats
from lossgap.crossfit import FoldScore
from lossgap.methods import Terms
from lossgap.study import Study
from lossgap.study.settings import undefined_loss


class Record(TypedDict):
    method: str
    cause: int
    replicate: int
    fit: int
    first: int
    """The position of the first feature set that the score covers."""
    score: FoldScore
    terms: list[Terms]
    """If the method blends: for each removed set in the score, its weights in the features."""


class Tally:
    """Arrays of replicates by features, NaN where the loss was undefined on every fold."""

    def __init__(self, study: Study, records: Sequence[Record]) -> None:
        replicates, sets = 1 + (study.spec.interval.subsamples or 0), len(study.sets)
        sums = np.zeros((6, replicates, sets))
        self._moments = np.zeros((sets, 4, 4))
        self._units = 0
        for record in records:
            score, first = record["score"], record["first"]
            gaps = np.array(score["gaps"])
            own_scale = gaps / score["overall"] if score["overall"] else np.nan
            parts = (1.0, gaps, own_scale, score["null"], score["full"], score["baseline"])
            for total, part in zip(sums[:, record["replicate"]], parts, strict=True):
                total[first : first + len(gaps)] += score["mass"] * part
            if record["replicate"] == 0:
                self._moments[first : first + len(gaps)] += score["moments"]
                self._units += score["units"] * (first == 0)

        self._mass = sums[0, 0, 0]
        if not self._mass:
            raise undefined_loss(study.spec)
        means = ratio(sums[1:], sums[0])
        self.gap, self.scaled_by_fold, self.null, self.full, self.baseline = means
        # Scoring a row again in another repeat does not make it a new row.
        self._reuse = max(self._units / study.sample.n_units, 1.0)

    def error_over_rows(self, weights: dict[int, Floats | float]) -> Floats:
        """The standard error of the mean of a weighted sum of the quantities in the moments.
        The weights must centre that sum.
        """
        contrast = np.zeros(self._moments.shape[:2])
        for quantity, weight in weights.items():
            contrast[:, quantity] = weight
        squares = np.maximum(np.einsum("fi,fij,fj->f", contrast, self._moments, contrast), 0)
        variance = squares * self._reuse * self._units / max(self._units - 1, 1)
        errors: Floats = np.sqrt(variance) / self._mass
        return errors


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    quotients = np.full(np.broadcast(numerator, denominator).shape, np.nan)
    np.divide(numerator, denominator, out=quotients, where=denominator != 0)
    return quotients
