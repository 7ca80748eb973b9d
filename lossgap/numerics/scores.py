"""Statistics as normal scores, by which those with different degrees of freedom compare."""

import numpy as np

from lossgap.numerics.arrays import Floats, Ints


def wilson_hilferty(chi_squared: Floats, df: Ints) -> Floats:
    """By their (1931) cube root, which stays finite far out in the tail."""
    return np.asarray((np.cbrt(chi_squared / df) - 1 + 2 / (9 * df)) * np.sqrt(4.5 * df))
