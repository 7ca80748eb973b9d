"""Ranks, for measures of dependence that outliers and skew cannot sway."""

import numpy as np

from lossgap.arrays import Floats


def ranks(values: Floats) -> Floats:
    """With mean 0 and variance 1. Ties share a rank, and missing values take the middle one."""
    present = ~np.isnan(values)
    _, position, counts = np.unique(values[present], return_inverse=True, return_counts=True)
    centred = np.zeros(len(values))
    centred[present] = (np.cumsum(counts) - counts / 2)[position] - present.sum() / 2
    return centred / (centred.std() or 1)
