"""Losses for a numeric outcome."""

import numpy as np

from lossgap.data.outcomes import Numeric
from lossgap.numerics.arrays import Floats


def squared_error(outcome: Numeric, weight: Floats, predictions: Floats) -> Floats:
    return (predictions[..., 0] - outcome.y) ** 2


def absolute_error(outcome: Numeric, weight: Floats, predictions: Floats) -> Floats:
    return np.abs(predictions[..., 0] - outcome.y)


def median(outcome: Numeric, weight: Floats) -> Floats:
    return np.quantile(outcome.y, [0.5], weights=weight, method="inverted_cdf")
