"""A linear mixed model of a working response, with one prior variance for each random block."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lossgap.models.learners.likelihoods import Likelihood, Normal
from lossgap.numerics.arrays import Floats
from lossgap.numerics.least_squares import inverse_root, side_by_side
from lossgap.tables.sample import Sample

ROUNDS, FIRST_SHARE = 3, 0.4
"""Of MacKay's update, and of the variance that the blocks start with. Stopping early keeps a block
that few rows cannot rule out."""
ROWS_FOR_EVEN_LEVERAGE = 20  # for each coefficient; beyond that, no row's matters


class WorkingResponse(NamedTuple):
    """A likelihood near some scores, as least squares (McCullagh and Nelder 1989).

    With c each row's curvature and r its residual, it is the score plus r / c, with weight c.
    """

    likelihood: Likelihood
    scores: Floats
    root: Floats
    """Shape (n_rows, 1): the root of each row's weight times its curvature."""
    values: Floats
    """Shape (n_rows, n_outputs), multiplied by `root`. The outputs have uncorrelated noise."""
    residuals: Floats
    """The part of `values` that the scores do not give."""

    @classmethod
    def at(cls, likelihood: Likelihood, scores: Floats) -> "WorkingResponse":
        residuals, curvature = likelihood.derivatives(scores)
        curvature = np.maximum(curvature.mean(axis=1, keepdims=True), 1e-9)
        # Several classes have correlated residuals, which sum to zero.
        variances, axes = np.linalg.eigh(likelihood.covariance(scores))
        kept = variances > 1e-9 * variances[-1]
        spread, axes = np.sqrt(variances[kept] / variances[kept].mean()), axes[:, kept]
        on_scores = axes / spread if likelihood.is_quadratic else axes * spread
        root = np.sqrt(likelihood.weight[:, None] * curvature)
        left = root * (residuals @ (axes / spread)) / curvature
        return cls(likelihood, scores, root, root * (scores @ on_scores) + left, left)

    @classmethod
    def of_column(cls, sample: Sample, values: Floats) -> "WorkingResponse":
        """For least squares on some values other than the outcome's."""
        root = np.sqrt(sample.weight)[:, None]
        weighted = root * values[:, None]
        return cls(Normal(sample), np.zeros_like(weighted), root, weighted, weighted)


class Variances(NamedTuple):
    of_blocks: Floats
    """Each block's prior variance."""
    of_noise: float
    evidence: float
    """That the outcome is more than straight: twice the log of the likelihood with the blocks, over
    that without them. The tested directions are in both."""


class MixedModel:
    """The model without the tested directions, though its variances are fitted with them in.

    Or else the blocks would take up the very effect that is tested. All arrays that it takes or
    gives, apart from the designs that it is made from, are multiplied by the response's `root`.
    """

    def __init__(
        self,
        response: WorkingResponse,
        lines: Floats,
        tested: Floats,
        blocks: Sequence[Floats],
        least_of_last: float = 0,
    ) -> None:
        """`least_of_last` is added to the last block's variance, in units of the noise's."""
        self.response, self._n_lines = response, lines.shape[1]
        self._owner = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
        both = side_by_side([tested, lines, *blocks])
        both *= response.root
        product, sums, start = both.T @ both, both.T @ response.values, tested.shape[1]
        self._design = both[:, start:]
        fitted = self._fit_variances(both, product, sums, start + self._n_lines)
        self.variances, self.noise, self.evidence = fitted
        self.variances[-1:] += least_of_last * self.noise / np.mean(response.root**2)
        self.penalty = np.append(np.zeros(self._n_lines), self.noise / self.variances[self._owner])
        self._root = inverse_root(product[start:, start:], self.penalty)
        self.df = len(self.penalty) - float(self.penalty @ np.sum(self._root**2, axis=1))
        """Its effective number of coefficients, counting any lines that depend on others."""

    def residuals(self, targets: Floats) -> Floats:
        """V⁻¹ times the targets less their lines, where V is the covariance of blocks and noise
        over that of noise. Shape (n_rows, n_targets).
        """
        return targets - self._design @ (self._root @ (self._root.T @ (self._design.T @ targets)))

    @cached_property
    def evidence_without_tested(self) -> float:
        """`evidence`, with any bend that the tested directions could be standing in for."""
        values, own = self.response.values, slice(self._n_lines, None)
        # The root is triangular, so its later columns hold what the blocks add to the lines.
        explained = np.sum((self._root[:, own].T @ (self._design.T @ values)) ** 2)
        complexity = _complexity(self._root[own, own], self.penalty[own])
        return float(explained / self.noise - values.shape[1] * complexity)

    @cached_property
    def basis(self) -> Floats:
        """B, where BB' is the hat matrix: shape (n_rows, n_coefficients)."""
        return self._design @ self._root

    @cached_property
    def leverage(self) -> Floats:
        n_rows = len(self._design)
        if n_rows > ROWS_FOR_EVEN_LEVERAGE * self.df and self.response.likelihood.sample.is_plain:
            return np.full(n_rows, self.df / n_rows)
        return np.asarray(np.einsum("rk,rk->r", self.basis, self.basis))

    def _fit_variances(
        self, design: Floats, product: Floats, sums: Floats, n_fixed: int
    ) -> Variances:
        """By MacKay's (1992) update, towards restricted maximum likelihood: a block's variance is
        the sum of its squared coefficients, over the number of them that the data determine.
        """
        likelihood, values = self.response.likelihood, self.response.values
        (n_rows, n_outputs), owner = values.shape, self._owner
        root = inverse_root(product[:n_fixed, :n_fixed])
        across, fitted = root.T @ product[:n_fixed, n_fixed:], root.T @ sums[:n_fixed]
        left = values - design[:, :n_fixed] @ (root @ fitted)
        product = product[n_fixed:, n_fixed:] - across.T @ across
        sums, squares = sums[n_fixed:] - across.T @ fitted, max(float(np.sum(left**2)), 1e-20)
        spare = max(n_rows - n_fixed, 1)
        # Weights and dependent rows let the blocks fit more of the noise by chance.
        inflation = likelihood.sample.variance_inflation(left[:, 0])
        noise = 1.0 if likelihood.has_known_variance else squares / spare / n_outputs
        n_blocks = int(owner.max(initial=-1)) + 1
        on_scores = min(noise / np.mean(self.response.root**2), 1 if noise == 1 else np.inf)
        variances = np.full(n_blocks, FIRST_SHARE * on_scores / max(n_blocks, 1))
        least, evidence = 1e-9 * variances, 0.0
        for step in range(ROUNDS if n_blocks else 0):
            penalty = inflation * noise / variances[owner]
            root = inverse_root(product, penalty)
            coefficients = root @ (root.T @ sums)
            determined = np.bincount(owner, 1 - penalty * np.sum(root**2, axis=1))
            sizes = np.sum(coefficients**2, axis=1)
            explained = float(np.sum(coefficients * sums))
            evidence = explained / (inflation * noise) - n_outputs * _complexity(root, penalty)
            updated = np.bincount(owner, sizes) / n_outputs / np.maximum(determined, 1e-9)
            # The update is slow on the way to zero, so there it takes two steps at once.
            variances = np.maximum(
                updated * np.minimum(updated / variances, 1) ** (step > 0), least
            )
            if not likelihood.has_known_variance:
                unexplained = squares - explained - penalty @ sizes
                noise = max(unexplained, 1e-6 * squares) / n_outputs
                noise /= max(spare - determined.sum(), 1)
        return Variances(variances, inflation * noise, evidence)


def _complexity(root: Floats, penalty: Floats) -> float:
    """What the blocks cost in twice the log of the likelihood, from their `inverse_root`."""
    return -float(np.sum(np.log(penalty * np.diag(root) ** 2)))
