"""From reruns to intervals and p-values."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from lossgap.arrays import Floats
from lossgap.intervals import INTERVALS, Replicates, Spread
from lossgap.result import Estimate
from lossgap.spec import IntervalSpec


@dataclass(frozen=True)
class Inference:
    """One value for each feature; NaN where there is none."""

    estimate: Floats
    std_error: Floats
    lower: Floats
    upper: Floats
    p_value: Floats
    two_sided_p_value: Floats

    def estimate_at(self, at: int) -> Estimate:
        return Estimate(**{name: number(getattr(self, name)[at]) for name in Estimate.model_fields})


class Sampling(BaseModel):
    """How the reruns were drawn, and from what."""

    interval: IntervalSpec
    n_rows: int
    n_units: int

    def infer(self, values: Floats, error_over_rows: Floats, are_skewed: bool = False) -> Inference:
        """`values` holds the estimates, and below them the reruns."""
        estimate, spreads = values[0], self._spreads(values, error_over_rows, are_skewed)
        if not spreads:
            return Inference(estimate, *np.full((5, len(estimate)), np.nan))
        beyond = np.max([spread.p_values(np.abs(estimate)) for spread in spreads], axis=0)
        return Inference(
            estimate,
            std_error=np.max([spread.std_error for spread in spreads], axis=0),
            lower=np.min([spread.lower for spread in spreads], axis=0),
            upper=np.max([spread.upper for spread in spreads], axis=0),
            p_value=np.max([spread.p_values(estimate) for spread in spreads], axis=0),
            two_sided_p_value=np.minimum(2 * beyond, 1),
        )

    def _spreads(self, values: Floats, error_over_rows: Floats, are_skewed: bool) -> list[Spread]:
        """Subsamples can be blind to a rare value that the full folds split on, so no interval
        is narrower than the normal one from the error over rows.
        """
        asked, interval = self.interval, INTERVALS[self.interval.method]
        over_rows = Spread.around(values[0], error_over_rows, math.inf, asked.level)
        if not (interval.design and interval.spread and asked.subsample_size):
            return [] if asked.method == "none" else [over_rows]
        reruns = _complete(values[1:], interval.design.together)
        if len(reruns) < 2:
            return []
        share = asked.subsample_size / self.n_rows
        replicates = Replicates(values[0], reruns, share, self.n_units, are_skewed)
        return [over_rows, interval.spread(replicates, asked.level)]


def _complete(reruns: Floats, together: int) -> Floats:
    """Without the reruns that failed, and those that were drawn together with them."""
    failed = np.isnan(reruns).any(axis=1).reshape(-1, together).any(axis=1)
    return reruns[~np.repeat(failed, together)]


def number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
