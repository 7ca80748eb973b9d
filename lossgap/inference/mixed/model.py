"""A linear mixed model of a working response, with one prior variance for each random block."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas

from lossgap.inference.mixed.design import Design
from lossgap.models.learners.likelihoods import Likelihood, Normal
from lossgap.numerics.arrays import Floats, Singles
from lossgap.numerics.least_squares import (
    LEAST_RIDGE,
    inverse_root,
    rough_inverse_root,
    row_squares,
)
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
    gives, apart from `tested`, are multiplied by the response's `root`, as the design is.
    """

    def __init__(
        self,
        response: WorkingResponse,
        design: Design,
        tested: Floats | None = None,
        least_of_last: float = 0,
    ) -> None:
        """`least_of_last` is added to the last block's variance, in units of the noise's."""
        self.response, self._design = response, design
        self._values = design.off_lines(response.values)
        self.variances, self.noise, self.evidence = self._fit_variances(tested)
        self.variances[-1:] += least_of_last * self.noise / np.mean(response.root**2)
        self.penalty = self.noise / self.variances[design.owner]
        """For each feature of the blocks."""

    def residuals(self, targets: Floats) -> Floats:
        """V⁻¹ times the targets less their lines, where V is the covariance of blocks and noise
        over that of noise. Shape (n_rows, n_targets).
        """
        left = self._design.off_lines(targets)
        return left - self._design.fitted(self._root @ (self._root.T @ self._design.sums(left)))

    @cached_property
    def df(self) -> float:
        """Its effective number of coefficients, counting any lines that depend on others."""
        determined = np.sum(1 - self.penalty * row_squares(self._root))
        return float(self._design.lines.shape[1] + determined)

    @cached_property
    def evidence_without_tested(self) -> float:
        """`evidence`, with any bend that the tested directions could be standing in for."""
        explained = np.sum((self._root.T @ self._design.sums(self._values)) ** 2)
        complexity = _complexity(self._root, self.penalty)
        return float(explained / self.noise - self._values.shape[1] * complexity)

    @cached_property
    def basis(self) -> tuple[Floats, Singles]:
        """The two parts of B, where BB' is the hat matrix. Each has n_rows rows."""
        features = self._design.features
        if features.size:
            features = blas.strmm(1, self._root.T, features, side=1, lower=1, trans_a=1)
        return self._design.lines, features

    @cached_property
    def leverage(self) -> Floats:
        n_rows = len(self._values)
        if n_rows > ROWS_FOR_EVEN_LEVERAGE * self.df and self.response.likelihood.sample.is_plain:
            return np.full(n_rows, self.df / n_rows)
        return row_squares(self.basis[0]) + row_squares(self.basis[1])

    @cached_property
    def _root(self) -> Floats:
        return inverse_root(self._design.product, self.penalty)

    def _fit_variances(self, tested: Floats | None) -> Variances:
        """By MacKay's (1992) update, towards restricted maximum likelihood: a block's variance is
        the sum of its squared coefficients, over the number of them that the data determine.
        """
        design, likelihood, left = self._design, self.response.likelihood, self._values
        (n_rows, n_outputs), owner, product = left.shape, design.owner, design.product
        n_fixed = design.lines.shape[1]
        if tested is not None:
            weighted = self.response.root * tested
            fixed, n_fixed = design.off_lines(weighted), n_fixed + tested.shape[1]
            fixed = fixed @ inverse_root(fixed.T @ fixed, LEAST_RIDGE * np.sum(weighted**2))
            across = design.sums(fixed)
            left, product = left - fixed @ (fixed.T @ left), product - across @ across.T
        sums, squares = design.sums(left), max(float(np.sum(left**2)), 1e-20)
        spare = max(n_rows - n_fixed, 1)
        # Weights and dependent rows let the blocks fit more of the noise by chance.
        inflation = likelihood.sample.variance_inflation(left[:, 0])
        noise = 1.0 if likelihood.has_known_variance else squares / spare / n_outputs
        n_blocks = design.n_blocks
        on_scores = min(noise / np.mean(self.response.root**2), 1 if noise == 1 else np.inf)
        variances = np.full(n_blocks, FIRST_SHARE * on_scores / max(n_blocks, 1))
        least, evidence = 1e-9 * variances, 0.0
        for step in range(ROUNDS if n_blocks else 0):
            penalty = inflation * noise / variances[owner]
            root = rough_inverse_root(product, penalty)
            coefficients = root @ (root.T @ sums)
            determined = np.bincount(owner, 1 - penalty * row_squares(root))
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
