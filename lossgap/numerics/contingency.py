"""Pearson's chi-squared statistic of one coded column with very many others."""

import numpy as np
from numba import types

from lossgap.numerics.arrays import Bytes, Floats
from lossgap.numerics.compiling import compiled

_CODES, _FLOATS = types.uint8[:, ::1], types.float64[:, ::1]


@compiled(types.float64[::1](_CODES, _FLOATS, types.int64))
def chi_squared(codes: Bytes, rarities: Floats, column: int) -> Floats:
    """n (Σ count² / (row total * column total) - 1), for each column's table with this one.

    `codes` has the shape (n_columns, n_rows), and `rarities` is one over each code's count, in
    shape (n_columns, n_codes). A row that joins k others in a cell adds 2k + 1 to its square.
    """
    own, n_codes = codes[column], rarities.shape[1]
    own_rarities = rarities[column][own]
    counts = np.zeros((own.max() + 1, n_codes), np.int16)
    found = np.empty(len(codes))
    for other in range(len(codes)):
        counts[:], total = 0, 0.0
        for row, code in enumerate(codes[other]):
            total += (2 * counts[own[row], code] + 1) * own_rarities[row] * rarities[other, code]
            counts[own[row], code] += 1
        found[other] = len(own) * (total - 1)
    return found
