"""The interval of the caller's fitted model, from leaving out each random group of rows in turn."""

import numpy as np

from lossgap.inference.intervals.base import ConfidenceLimits
from lossgap.numerics.arrays import Floats

COVERS = (
    "Covers the importance that this very model has in the population that the rows come from, "
    "judging by each row's influence as the receiver and as the donor of values."
)


def limits(estimate: Floats, without_group: Floats, level: float) -> ConfidenceLimits:
    """The jackknife. `without_group` has shape (n_groups, n_features)."""
    freedom = len(without_group) - 1
    std_error = np.sqrt(freedom * np.var(without_group - estimate, axis=0))
    return ConfidenceLimits.around(estimate, std_error, freedom, level)
