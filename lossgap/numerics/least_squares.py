"""Weighted least squares, by the Cholesky factor of the cross-product X'WX.

Designs have the shape (n_rows, n_columns) and may lack full rank. Targets have the shape
(n_rows, n_targets), and weights (n_rows,). For a fit at many ridge penalties, see ridge.py.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import blas, lapack

from lossgap.numerics.arrays import Floats, Singles

# As a share of a cross-product's mean diagonal: well above rounding error, so that dependent
# columns have a Cholesky factor, and too small to change any other fit.
LEAST_RIDGE = 1e-11


def side_by_side(blocks: Sequence[Floats | Singles]) -> Floats:
    """As `np.hstack`, but stored column by column, so that narrow blocks are quick to copy."""
    shape = (len(blocks[0]), sum(block.shape[1] for block in blocks))
    return np.concatenate(blocks, axis=1, out=np.empty(shape, order="F"))


def gram(design: Floats, weight: Floats) -> Floats:
    """The cross-product X'WX: shape (n_columns, n_columns)."""
    if weight[0] == weight[-1] and weight.min() == weight.max():
        return np.asarray(weight[0] * (design.T @ design))
    rooted = design * np.sqrt(weight)[:, None]
    return rooted.T @ rooted


def row_squares(matrix: Floats | Singles) -> Floats:
    return np.asarray(np.einsum("rk,rk->r", matrix, matrix), dtype=float)


def inverse_root(product: Floats, penalty: Floats | float = 0.0) -> Floats:
    """The upper triangle R with RR' = (X'WX + diag(penalty))⁻¹, where X may lack full rank.

    The slopes are RR'X'Wy, and the sum of squares that they explain is |R'X'Wy|².
    """
    if not len(product):
        return product
    ridged = product.copy()
    least = LEAST_RIDGE * product.trace() / len(product) + 1e-300
    ridged.flat[:: len(product) + 1] += penalty + least
    return inverse_cholesky(ridged)


def inverse_cholesky(product: Floats) -> Floats:
    """`inverse_root` for a product that is positive definite already, which it overwrites."""
    root, failed = lapack.dpotrf(product.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("A cross-product is not positive definite.")
    return np.asarray(lapack.dtrtri(root, lower=True, overwrite_c=True)[0].T)


def rough_inverse_root(product: Floats, penalty: Floats) -> Floats:
    """`inverse_root` in single precision and half the time, where a ridge covers that rounding."""
    ridged = product.astype(np.float32)
    ridged.flat[:: len(product) + 1] += penalty
    root, failed = lapack.spotrf(ridged.T, lower=True, overwrite_a=True)
    if failed:
        return inverse_root(product, penalty)
    identity = np.eye(len(root), dtype=np.float32, order="F")
    return np.asarray(blas.strsm(1, root, identity, lower=True, overwrite_b=True).T, dtype=float)


class Projector:
    """One design, decomposed once for any number of targets."""

    def __init__(self, design: Floats, weight: Floats, product: Floats | None = None) -> None:
        """`product` is the design's cross-product, if that is known."""
        self.design, self.weight = design, weight
        self._root = inverse_root(gram(design, weight) if product is None else product)

    def slopes(self, targets: Floats) -> Floats:
        """(X'WX)⁻¹X'Wy: shape (n_columns, n_targets)."""
        return self._root @ (self._root.T @ (self.design.T @ (self.weight[:, None] * targets)))

    def residuals(self, targets: Floats) -> Floats:
        return targets - self.design @ self.slopes(targets)

    def basis(self) -> Floats:
        """Orthonormal columns that span the design, once its rows are scaled by their weights."""
        rooted = np.multiply(self.design, np.sqrt(self.weight)[:, None], order="F")
        return np.asarray(
            blas.dtrmm(1, self._root.T, rooted, side=1, lower=1, trans_a=1, overwrite_b=1)
        )


def slopes(design: Floats, targets: Floats, weight: Floats) -> Floats:
    return Projector(design, weight).slopes(targets)


def residuals(design: Floats, targets: Floats, weight: Floats) -> Floats:
    return Projector(design, weight).residuals(targets)


def orthonormal(columns: Floats, weight: Floats, least: float = 1e-9) -> Floats:
    """Uncorrelated columns with a mean square of one, which span the same space.

    Directions with less than `least` of the largest mean square are dropped. Columns that are
    orthonormal already stay as they are.
    """
    if columns.shape[1] > len(columns):
        return _leading_scores(columns, weight, least)
    product = gram(columns, weight / weight.sum())
    if np.abs(product - np.eye(len(product))).max(initial=0) <= 1e-6:
        return columns
    # Among equal eigenvalues, rounding would decide the axes. This lets earlier columns lead.
    tilt = np.linspace(1, 0.99, len(product))
    values, vectors = np.linalg.eigh(tilt * product * tilt[:, None])
    kept = np.flatnonzero(values > least * values[-1])[::-1]
    return np.asarray(columns @ (tilt[:, None] * vectors[:, kept] / np.sqrt(values[kept])))


def _leading_scores(columns: Floats, weight: Floats, least: float) -> Floats:
    """The same for more columns than rows, from the rows' inner products."""
    products, root = columns @ columns.T, np.sqrt(weight / weight.sum())[:, None]
    values, vectors = np.linalg.eigh(root * products * root.T)
    kept = np.flatnonzero(values > least * values[-1])[::-1]
    return np.asarray(products @ (root * vectors[:, kept] / values[kept]))
