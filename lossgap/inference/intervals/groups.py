"""The interval of the caller's fitted model, from leaving out each random group of rows in turn."""

import numpy as np

from lossgap.inference.estimates import ratio
from lossgap.inference.intervals.base import ConfidenceLimits
from lossgap.numerics.arrays import Floats

COVERS = (
    "Covers the importance that this very model has in the population that the rows come from, "
    "judging by each row's influence as the receiver and as the donor of values."
)


def limits(estimate: Floats, without_group: Floats, level: float) -> ConfidenceLimits:
    """The jackknife. `without_group` has shape (n_groups, n_features).

    Where a few groups make up most of the variance, Satterthwaite's degrees of freedom are fewer.
    """
    count, deviations = len(without_group), without_group - estimate
    squares = (deviations - deviations.mean(axis=0)) ** 2
    shares = np.nan_to_num(ratio(squares, squares.sum(axis=0)))
    freedom = 2 / np.maximum(np.sum(shares**2, axis=0) - 1 / count, 2 / (count - 1))
    std_error = np.sqrt((count - 1) * squares.mean(axis=0))
    return ConfidenceLimits.around(estimate, std_error, freedom, level)
