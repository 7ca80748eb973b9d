"""Weighted least squares on designs of shape (n_rows, n_columns), which may lack full rank."""

import numpy as np
from scipy import linalg

from lossgap.numerics.arrays import Floats

RIDGE = 1e-11  # of the cross-product's mean diagonal


def gram(design: Floats, weight: Floats) -> Floats:
    rooted = design * np.sqrt(weight)[:, None]
    return rooted.T @ rooted


def inverse_root(design: Floats, weight: Floats) -> Floats:
    """A matrix that turns the design's columns into orthonormal ones, under the weights."""
    product = gram(design, weight)
    product[np.diag_indices_from(product)] += RIDGE * np.trace(product) / len(product) + 1e-300
    root = np.linalg.cholesky(product)
    return np.asarray(linalg.solve_triangular(root, np.eye(len(root)), lower=True).T)


def slopes(design: Floats, targets: Floats, weight: Floats) -> Floats:
    """The coefficients for targets of shape (n_rows, n_targets): (n_columns, n_targets)."""
    root = inverse_root(design, weight)
    return root @ (root.T @ (design.T @ (weight[:, None] * targets)))


def residuals(design: Floats, targets: Floats, weight: Floats) -> Floats:
    return targets - design @ slopes(design, targets, weight)


def orthonormal(columns: Floats, weight: Floats, least: float = 1e-9) -> Floats:
    """Uncorrelated columns with a mean square of one, which span the same space.

    Directions with less than `least` of the largest mean square are dropped. Columns that are
    already so stay as they are.
    """
    product = gram(columns, weight / weight.sum())
    if np.allclose(product, np.eye(len(product)), rtol=0, atol=1e-6):
        return columns
    # Among equal eigenvalues, rounding would decide the axes. This lets earlier columns lead.
    tilt = np.linspace(1, 0.99, len(product))
    values, vectors = np.linalg.eigh(tilt * product * tilt[:, None])
    kept = np.flatnonzero(values > least * values[-1])[::-1]
    return np.asarray(columns @ (tilt[:, None] * vectors[:, kept] / np.sqrt(values[kept])))
