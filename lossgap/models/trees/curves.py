"""What the leaves of a survival forest predict."""

import numpy as np
from numba import types

from lossgap.models.trees.forest import Forest
from lossgap.numerics.arrays import Bytes, Floats, Ints, Nodes
from lossgap.numerics.compiling import compiled
from lossgap.tables.outcomes import TimeToEvent


def leaf_curves(forest: Forest, times: TimeToEvent, weight: Floats) -> Floats:
    """Each leaf's risk and incidences, from rows in order of time: shape (n_nodes, n_outputs).

    The risk is the cumulative hazard summed over the event times. Under competing risks it is
    the incidence, integrated over time.
    """
    if times.n_causes > 1:
        last = times.y[times.has_ended].max()
        worth = (last - times.y) / (last or 1)
    else:
        events = np.unique(times.y[times.is_event])
        worth = 1 - np.searchsorted(events, times.y) / max(len(events), 1)
    horizon = 1 + np.searchsorted(times.horizons, times.y)
    rows = np.column_stack([times.y, times.is_event, times.has_ended, weight, worth])
    values = np.zeros((len(forest.leaf_weights), 2 + len(times.horizons)))
    by_tree, is_competing = (forest.leaves, forest.bags), times.n_causes > 1
    _add_steps(*by_tree, rows, horizon, forest.leaf_weights, is_competing, values)
    return np.column_stack([values[:, 0], np.cumsum(values[:, 1:-1], axis=1)])


_MATRIX = types.float64[:, ::1]
_BY_TREE = (types.int32[:, ::1], types.uint8[:, ::1])


@compiled(
    types.void(*_BY_TREE, _MATRIX, types.int64[::1], types.float64[::1], types.boolean, _MATRIX)
)
def _add_steps(
    leaves: Nodes,
    bags: Bytes,
    rows: Floats,
    horizon: Ints,
    leaf_weights: Floats,
    by_incidence: bool,
    values: Floats,
) -> None:
    """Run Aalen-Johansen in all leaves at once. A leaf's state moves on when its time does."""
    time = np.full(len(values), -1.0)
    remaining, at_risk = leaf_weights.copy(), leaf_weights.copy()
    surviving, ended = np.ones(len(values)), np.zeros(len(values))
    for tree in range(len(leaves)):
        for row in np.flatnonzero(bags[tree]):
            leaf, weight = leaves[tree, row], rows[row, 3] * bags[tree, row]
            if rows[row, 0] > time[leaf]:
                surviving[leaf] *= 1 - ended[leaf] / at_risk[leaf]
                time[leaf], at_risk[leaf], ended[leaf] = rows[row, 0], remaining[leaf], 0.0
            remaining[leaf] -= weight
            ended[leaf] += weight * rows[row, 2]
            hazard = weight * rows[row, 1] / at_risk[leaf]
            incidence = surviving[leaf] * hazard
            values[leaf, 0] += rows[row, 4] * (incidence if by_incidence else hazard)
            values[leaf, horizon[row]] += incidence
