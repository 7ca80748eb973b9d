"""Look values up in sorted arrays: compiled, as every draw passes through here."""

import numpy as np
from numba import types
from numpy import uint64 as u
from scipy.spatial import KDTree

from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.compiling import compiled

SLACK = 1.0  # in several dimensions, a neighbour may be twice as far as the true one
_FLOATS = types.float64[::1]


def search_sorted(ordered: Floats, values: Floats) -> Ints:
    """How many of `ordered` lie below each value; none for NaN."""
    return _search(ordered, values.flatten()).reshape(values.shape)


@compiled(types.int64[::1](_FLOATS, _FLOATS))
def _search(ordered: Floats, values: Floats) -> Ints:
    """All searches halve their range in step, so that no branch has to be predicted."""
    below, size = np.zeros(len(values), np.int64), len(ordered)
    while size:
        half = (size + 1) // 2
        for at in range(len(values)):
            below[at] += half * (ordered[u(below[at] + half - 1)] < values[at])
        size -= half
    return below


def nearest(known: Floats, wanted: Floats, count: int) -> Ints:
    """Each wanted point's nearest known points, closest first: shape (n_wanted, count)."""
    if known.shape[1] > 1:
        tree = KDTree(known, 32, compact_nodes=False, balanced_tree=False)  # quick to build
        return np.asarray(tree.query(wanted, range(1, count + 1), eps=SLACK)[1])
    order = np.argsort(known[:, 0])
    return order[_nearest_on_a_line(known[order, 0], wanted.flatten(), count)]


@compiled(types.int64[:, ::1](_FLOATS, _FLOATS, types.int64))
def _nearest_on_a_line(ordered: Floats, wanted: Floats, count: int) -> Ints:
    fenced = np.concatenate((np.full(1, -np.inf), ordered, np.full(1, np.inf)))
    found = np.empty((len(wanted), count), np.int64)
    left = _search(ordered, wanted)
    for taken in range(count):
        for at, value in enumerate(wanted):
            right = left[at] + taken + 1
            goes_left = value - fenced[u(left[at])] < fenced[u(right)] - value
            found[at, taken] = right - 1 - goes_left * (taken + 1)
            left[at] -= goes_left
    return found
