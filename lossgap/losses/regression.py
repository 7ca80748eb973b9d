"""Losses for a numeric outcome."""

import numpy as np

from lossgap.arrays import Floats
from lossgap.sample import Sample


def squared_error(rows: Sample, predictions: Floats) -> Floats:
    return (predictions[..., 0] - rows.y) ** 2


def absolute_error(rows: Sample, predictions: Floats) -> Floats:
    return np.abs(predictions[..., 0] - rows.y)


def median(rows: Sample) -> Floats:
    return np.quantile(rows.y, [0.5], weights=rows.weight, method="inverted_cdf")
