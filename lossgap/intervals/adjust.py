"""P-values corrected for the number of features."""

import numpy as np

from lossgap.arrays import Floats


def adjust(p_values: Floats, method: str) -> Floats:
    order = np.argsort(p_values)
    ordered, count = p_values[order], len(p_values)
    if method == "holm":
        ordered = np.maximum.accumulate(ordered * (count - np.arange(count)))
    elif method == "fdr":  # Benjamini and Hochberg
        ordered = np.minimum.accumulate((ordered * count / np.arange(1, count + 1))[::-1])[::-1]
    adjusted = np.empty(count)
    adjusted[order] = np.minimum(ordered, 1)
    return adjusted
