"""From replicates to intervals and p-values."""

import math
from dataclasses import dataclass

import numpy as np

from lossgap.arrays import Floats
from lossgap.intervals import INTERVALS, Replicates, Spread
from lossgap.study import Study


@dataclass(frozen=True)
class Inference:
    """One value for each feature; NaN where there is none."""

    estimate: Floats
    std_error: Floats
    lower: Floats
    upper: Floats
    p_value: Floats


def infer(study: Study, values: Floats, error_over_rows: Floats) -> Inference:
    """`values` holds the estimates, and below them the reruns.

    Subsamples can be blind to a rare value that the full folds split on, so the interval is
    never narrower than the normal one from the error over rows.
    """
    estimate, asked = values[0], study.spec.interval
    interval = INTERVALS[asked.method]
    spreads = [Spread.around(estimate, error_over_rows, math.inf, asked.level)]
    if interval.design and interval.spread and asked.subsample_size:
        reruns = _complete(values[1:], interval.design.together)
        share = asked.subsample_size / len(study.sample)
        replicates = Replicates(estimate, reruns, share, study.sample.n_units)
        spreads = [*spreads, interval.spread(replicates, asked.level)] if len(reruns) > 1 else []
    if asked.method == "none" or not spreads:
        return Inference(estimate, *np.full((4, len(estimate)), np.nan))
    return Inference(
        estimate,
        std_error=np.max([spread.std_error for spread in spreads], axis=0),
        lower=np.min([spread.lower for spread in spreads], axis=0),
        upper=np.max([spread.upper for spread in spreads], axis=0),
        p_value=np.max([spread.p_values(estimate) for spread in spreads], axis=0),
    )


def _complete(reruns: Floats, together: int) -> Floats:
    """Without the reruns that failed, and those that were drawn together with them."""
    drawn = reruns.reshape(-1, together, reruns.shape[1])
    return drawn[~np.isnan(drawn).any(axis=(1, 2))].reshape(-1, reruns.shape[1])
