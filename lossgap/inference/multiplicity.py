"""Corrections of p-values for multiple testing."""

import numpy as np

from lossgap.numerics.arrays import Floats


def adjust(p_values: Floats, method: str) -> Floats:
    """Holm's or Benjamini and Hochberg's adjusted p-values. A job has all its p-values or none."""
    if method == "none" or np.isnan(p_values).any():
        return p_values
    if method == "fdr":
        from scipy.stats import false_discovery_control

        return np.asarray(false_discovery_control(p_values))
    return holm(p_values, len(p_values))


def holm(p_values: Floats, n_tests: int) -> Floats:
    """Tests beyond those given count as having a p-value of 1."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * (n_tests - np.arange(len(order))))
    return np.minimum(stepped, 1)[np.argsort(order)]
