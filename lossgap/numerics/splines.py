"""Evaluate piecewise cubics: compiled, as every draw of a number passes through here."""

import numpy as np
from numba import types

from lossgap.numerics.arrays import Floats
from lossgap.numerics.compiling import compiled

Scaling = tuple[float, float, float, float]
"""The mean and the scale that standardise a value, and the limits that it is first kept within."""

_FLOATS, _SCALING = types.float64[::1], types.UniTuple(types.float64, 4)


def cubics(pieces: Floats, breaks: Floats, scaling: Scaling, values: Floats) -> Floats:
    """Shape (..., width), and zero for NaN. The outer pieces go on beyond their breaks.

    `pieces` has the shape (4, n_pieces, width), with the highest power first.
    """
    found = _cubics(pieces, breaks, scaling, values.flatten())
    return found.reshape(*values.shape, pieces.shape[2])


@compiled(types.float64[:, ::1](types.float64[:, :, ::1], _FLOATS, _SCALING, _FLOATS))
def _cubics(pieces: Floats, breaks: Floats, scaling: Scaling, values: Floats) -> Floats:
    """Each loop does one thing to all values, so that the processor takes several at a time."""
    mean, scale, low, high = scaling
    scores, piece = np.empty(len(values)), np.zeros(len(values), np.uint64)
    for row in range(len(values)):
        scores[row] = (min(max(values[row], low), high) - mean) / scale
    for inner in breaks[1:-1]:  # so few that counting beats a search
        for row in range(len(values)):
            piece[row] += scores[row] >= inner
    found = np.empty((len(values), pieces.shape[2]))
    for k in range(pieces.shape[2]):
        for row in range(len(values)):
            at = piece[row]
            past = scores[row] - breaks[at]
            bend = (pieces[0, at, k] * past + pieces[1, at, k]) * past
            cubic = (bend + pieces[2, at, k]) * past + pieces[3, at, k]
            found[row, k] = 0 if np.isnan(values[row]) else cubic
    return found
