"""Weighted least squares on designs of shape (n_rows, n_columns), which may lack full rank."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from lossgap.numerics.arrays import Floats

RIDGE = 1e-11  # of the cross-product's mean diagonal


def side_by_side(blocks: Sequence[Floats]) -> Floats:
    """As `np.hstack`, but stored column by column, so that narrow blocks are quick to copy."""
    shape = (len(blocks[0]), sum(block.shape[1] for block in blocks))
    return np.concatenate(blocks, axis=1, out=np.empty(shape, order="F"))


def gram(design: Floats, weight: Floats) -> Floats:
    if weight[0] == weight[-1] and weight.min() == weight.max():
        return np.asarray(weight[0] * (design.T @ design))
    rooted = design * np.sqrt(weight)[:, None]
    return rooted.T @ rooted


def inverse_root(design: Floats, weight: Floats) -> Floats:
    """A matrix that turns the design's columns into orthonormal ones, under the weights."""
    return inverse_cholesky(with_least_ridge(gram(design, weight)))


def with_least_ridge(product: Floats) -> Floats:
    """A copy with just enough on its diagonal to make a cross-product positive definite."""
    ridged = product.copy()
    ridged.flat[:: len(product) + 1] += RIDGE * product.trace() / len(product) + 1e-300
    return ridged


def inverse_cholesky(product: Floats) -> Floats:
    """The upper triangle R with RR' = inverse(product). It overwrites the product."""
    root, failed = lapack.dpotrf(product.T, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("A cross-product is not positive definite.")
    return np.asarray(lapack.dtrtri(root, lower=True, overwrite_c=True)[0].T)


class Projector:
    """One design, decomposed once for any number of targets of shape (n_rows, n_targets)."""

    def __init__(self, design: Floats, weight: Floats) -> None:
        self._design, self._weight, self._root = design, weight, inverse_root(design, weight)

    def slopes(self, targets: Floats) -> Floats:
        """Shape (n_columns, n_targets)."""
        return self._root @ (self._root.T @ (self._design.T @ (self._weight[:, None] * targets)))

    def residuals(self, targets: Floats) -> Floats:
        return targets - self._design @ self.slopes(targets)

    def basis(self) -> Floats:
        """Orthonormal columns that span the design, once its rows are scaled by their weights."""
        return np.asarray(np.sqrt(self._weight)[:, None] * (self._design @ self._root))


def slopes(design: Floats, targets: Floats, weight: Floats) -> Floats:
    return Projector(design, weight).slopes(targets)


def residuals(design: Floats, targets: Floats, weight: Floats) -> Floats:
    return Projector(design, weight).residuals(targets)


def orthonormal(columns: Floats, weight: Floats, least: float = 1e-9) -> Floats:
    """Uncorrelated columns with a mean square of one, which span the same space.

    Directions with less than `least` of the largest mean square are dropped. Columns that are
    already so stay as they are.
    """
    product = gram(columns, weight / weight.sum())
    if np.abs(product - np.eye(len(product))).max(initial=0) <= 1e-6:
        return columns
    # Among equal eigenvalues, rounding would decide the axes. This lets earlier columns lead.
    tilt = np.linspace(1, 0.99, len(product))
    values, vectors = np.linalg.eigh(tilt * product * tilt[:, None])
    kept = np.flatnonzero(values > least * values[-1])[::-1]
    return np.asarray(columns @ (tilt[:, None] * vectors[:, kept] / np.sqrt(values[kept])))
