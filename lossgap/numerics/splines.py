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
    return _cubics(pieces, breaks, scaling, values.flatten()).reshape(
        *values.shape, pieces.shape[2]
    )


@compiled(types.float64[:, ::1](types.float64[:, :, ::1], _FLOATS, _SCALING, _FLOATS))
def _cubics(pieces: Floats, breaks: Floats, scaling: Scaling, values: Floats) -> Floats:
    mean, scale, low, high = scaling
    found = np.zeros((len(values), pieces.shape[2]))
    for row, value in enumerate(values):
        if np.isnan(value):
            continue
        score, at = (min(max(value, low), high) - mean) / scale, 0
        for inner in range(1, pieces.shape[1]):  # so few that counting beats a search
            at += int(score >= breaks[inner])
        past = score - breaks[at]
        for k in range(pieces.shape[2]):
            bend = (pieces[0, at, k] * past + pieces[1, at, k]) * past
            found[row, k] = (bend + pieces[2, at, k]) * past + pieces[3, at, k]
    return found
