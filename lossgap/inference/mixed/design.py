"""The design of a mixed model: fixed lines, and random blocks with those lines taken out."""

from collections.abc import Sequence
from copy import copy
from functools import cached_property

import numpy as np
from scipy.linalg import blas

from lossgap.numerics.arrays import Floats, Singles
from lossgap.numerics.least_squares import Projector

ROUNDING = 1e-4
"""A ridge on the blocks, as a share of each feature's squares. It covers the rounding error of
single precision, which halves the time. The lines, which have no penalty, keep double precision."""


class Design:
    """It does not read the outcome. Its rows are multiplied by the roots of their weights."""

    def __init__(self, lines: Projector) -> None:
        self._root = np.sqrt(lines.weight, dtype=np.float32)[:, None]
        self.lines = lines.basis()
        """Orthonormal: shape (n_rows, n_lines). A line that depends on others is zero."""
        self.features = np.empty((len(self.lines), 0), np.float32)
        """Those of all blocks: shape (n_rows, n_features)."""
        self.owner = np.empty(0, np.int64)
        """Each feature's block."""
        self.product = np.empty((0, 0))
        """The features' cross-product."""

    @classmethod
    def of(cls, lines: Floats, root: Floats, blocks: Sequence[Singles | Floats]) -> "Design":
        """`root` has the shape (n_rows, 1)."""
        return cls(Projector(lines, root[:, 0] ** 2)).with_blocks(blocks)

    @property
    def n_blocks(self) -> int:
        return int(self.owner.max(initial=-1)) + 1

    def with_blocks(self, blocks: Sequence[Singles | Floats]) -> "Design":
        """A larger design, for which only the further cross-products are computed."""
        if not blocks:
            return self
        start, widths = len(self.owner), [block.shape[1] for block in blocks]
        features = np.empty((len(self.lines), start + sum(widths)), np.float32, order="F")
        np.concatenate([self.features, *blocks], axis=1, out=features)
        new = features[:, start:]
        new *= self._root
        lines = self._short_lines
        blas.sgemm(-1, lines, lines.T @ new, 1, new, overwrite_c=True)  # takes the lines out
        own, across = (new.T @ new).astype(float), self.features.T @ new
        own.flat[:: len(own) + 1] *= 1 + ROUNDING
        larger = copy(self)
        larger.features = features
        larger.owner = np.append(self.owner, self.n_blocks + np.repeat(range(len(blocks)), widths))
        larger.product = np.block([[self.product, across], [across.T, own]])
        return larger

    def off_lines(self, targets: Floats) -> Floats:
        """What the lines leave of targets of shape (n_rows, n_targets)."""
        return targets - self.lines @ (self.lines.T @ targets)

    def sums(self, targets: Floats) -> Floats:
        """The features' inner products with the targets: shape (n_features, n_targets)."""
        return (self.features.T @ targets.astype(np.float32)).astype(float)

    def fitted(self, coefficients: Floats) -> Singles:
        return self.features @ coefficients.astype(np.float32)

    @cached_property
    def _short_lines(self) -> Singles:
        return self.lines.astype(np.float32)
