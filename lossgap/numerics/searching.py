"""Look values up in sorted arrays: compiled, as every draw passes through here."""

import numpy as np
from numba import types
from numpy import uint64 as u
from scipy.spatial import KDTree

from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.compiling import compiled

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
        return np.asarray(KDTree(known).query(wanted, range(1, count + 1))[1])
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


def cell_mates(points: Floats, count: int) -> Ints:
    """For each point, `count` others that share its small cell: shape (n_points, count).

    Cells come from splitting along the widest axis again and again, so no search is needed.
    """
    size = len(points)
    n_cells = max(size // (count + 1), 1)
    starts = np.arange(n_cells + 1) * size // n_cells
    cell = np.repeat(np.arange(n_cells), starts[1:] - starts[:-1])
    place, order, span = np.arange(size), np.arange(size), 2 * np.ptp(points) + 1
    depth = (n_cells - 1).bit_length()
    for level in range(depth, 0, -1)[: 1 if points.shape[1] == 1 else None]:
        placed, firsts, part = points[order], starts[: -1 : 2**level], cell >> level
        sums, squares = (np.add.reduceat(each, firsts) for each in (placed, placed * placed))
        widest = (squares - sums * sums / np.bincount(part)[:, None]).argmax(axis=1)
        order = order[np.argsort(span * part + placed[place, widest[part]])]
    first, end = starts[cell, None], starts[cell + 1, None]
    following = place[:, None] + np.arange(1, count + 1)
    mates = np.empty((size, count), dtype=np.int64)
    mates[order] = order[following - (following >= end) * (end - first)]
    return mates
