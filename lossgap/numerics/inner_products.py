"""Inner products of very many columns with a few vectors. Their time is that of reading the
columns, so those are kept in 16 bits a cell.
"""

from typing import NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from lossgap.numerics.arrays import Floats, Ints, Singles
from lossgap.numerics.compiling import compiled
from lossgap.numerics.least_squares import row_squares

FEW_VECTORS = 8  # for more, a product of matrices is quicker though it must widen the cells
LARGEST = np.iinfo(np.int16).max


class RoundedColumns(NamedTuple):
    """A matrix as whole multiples of a step for each column."""

    multiples: NDArray[np.int16]
    steps: Floats

    @classmethod
    def of(cls, matrix: Floats) -> "RoundedColumns":
        steps = np.maximum(matrix.max(axis=0), -matrix.min(axis=0)).clip(1e-300) / LARGEST
        multiples = np.empty(matrix.shape, np.int16)
        return cls(np.rint(matrix / steps, out=multiples, casting="unsafe"), steps)

    def take(self, rows: Ints, scales: Floats) -> "RoundedColumns":
        """Some rows, with each column divided by its scale."""
        return RoundedColumns(self.multiples.take(rows, axis=0), self.steps / scales)

    def squared_products(self, vectors: Floats) -> Floats:
        """For each column, the sum of its squared inner products with those of `vectors`."""
        singles = np.ascontiguousarray(vectors.T, dtype=np.float32)
        if len(singles) > FEW_VECTORS:
            products = singles @ self.multiples.astype(np.float32)
            return self.steps**2 * row_squares(products.T)
        return self.steps**2 * sum(_products(self.multiples, each) ** 2 for each in singles)


@compiled(types.float32[::1](types.int16[:, ::1], types.float32[::1]))
def _products(matrix: NDArray[np.int16], vector: Singles) -> Singles:
    sums, single = np.zeros(matrix.shape[1], np.float32), np.float32
    for row in range(0, len(matrix) - 3, 4):  # four at a time, so that the sums are read less often
        a, b, c, d = matrix[row], matrix[row + 1], matrix[row + 2], matrix[row + 3]
        u, v, w, x = vector[row], vector[row + 1], vector[row + 2], vector[row + 3]
        for at in range(len(sums)):
            sums[at] += (
                single(a[at]) * u + single(b[at]) * v + single(c[at]) * w + single(d[at]) * x
            )
    for row in range(len(matrix) - len(matrix) % 4, len(matrix)):
        for at in range(len(sums)):
            sums[at] += single(matrix[row, at]) * vector[row]
    return sums
