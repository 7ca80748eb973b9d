"""Intervals from subsamples drawn without replacement (Ishwaran and Lu 2019)."""

import math

import numpy as np

from lossgap.arrays import Floats, Ints
from lossgap.intervals.base import Design, Replicates, Spread
from lossgap.sample import Sample
from lossgap.seeds import Seed
from lossgap.splits import divide


def by_variance(replicates: Replicates, level: float) -> Spread:
    return _normal(replicates, _deviations(replicates).var(axis=0, ddof=1), level)


def by_jackknife(replicates: Replicates, level: float) -> Spread:
    return _normal(replicates, np.mean(_deviations(replicates) ** 2, axis=0), level)


def by_quantiles(replicates: Replicates, level: float) -> Spread:
    low, high = np.quantile(_deviations(replicates), [(1 - level) / 2, (1 + level) / 2], axis=0)
    normal = by_variance(replicates, level)
    estimate = replicates.estimate
    return Spread(normal.std_error, normal.freedom, estimate - high, estimate - low)


def _deviations(replicates: Replicates) -> Floats:
    """Scaled by m / (n - m) rather than m / n, since a subsample overlaps the table."""
    factor = replicates.share / (1 - replicates.share)
    return math.sqrt(factor) * (replicates.reruns - replicates.estimate)


def _normal(replicates: Replicates, variance: Floats, level: float) -> Spread:
    return Spread.around(replicates.estimate, np.sqrt(variance), math.inf, level)


def _size(sample: Sample) -> int:
    return round(math.sqrt(min(len(sample), 1000) * len(sample)) / math.e)


def _rows(sample: Sample, share: float, seed: Seed, index: int) -> Ints:
    return divide(sample, share, seed.at("subsample", index))[0]


DESIGN = Design(count=100, size=_size, rows=_rows)
