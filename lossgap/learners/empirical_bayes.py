"""Ridge fits in which each component has a penalty of its own, set by MacKay's update.

So the components of noise vanish, and no inner cross-validation is needed.
"""

import numpy as np

from lossgap.learners.likelihoods import Likelihood, descend
from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.least_squares import gram, inverse_cholesky

FEWEST_STEPS, MOST_STEPS = 3, 7  # of Newton's method
VANISHED, SETTLED = 0.01, 0.05  # degrees of freedom, and the share by which all of those still move
SHRUNK, MOST_GROWTH = 0.3, 8
CROWDING = 4


class EmpiricalBayes:
    """Newton's method for the coefficients, in turns with MacKay's updates of the penalties."""

    def __init__(self, likelihood: Likelihood, matrix: Floats, widths: list[int]) -> None:
        self._likelihood, self._matrix, self._weight = likelihood, matrix, likelihood.weight
        self._owner = np.repeat(np.arange(len(widths)), widths)
        # The more components there are for the rows, the more of them look useful by chance.
        self._caution = 1 + np.log1p(CROWDING * len(widths) / likelihood.size)
        self._least = 1e-8 * len(matrix) if likelihood.is_quadratic else 0.02
        self._freedom = 0.0

    def fit(self, start: Floats | None = None) -> Floats:
        """The coefficients, in shape (total width, n_scores)."""
        likelihood, matrix, weight = self._likelihood, self._matrix, self._weight
        coefficients = np.zeros((matrix.shape[1], len(likelihood.start())))
        coefficients[0] = likelihood.start()
        coefficients = coefficients if start is None else start
        penalties, products = np.empty_like(coefficients), []
        for step in range(MOST_STEPS):
            scores, freedom = matrix @ coefficients, self._freedom
            residuals, curvature = likelihood.derivatives(scores)
            if not step:
                penalties[:] = curvature.mean(axis=0) * len(self._owner) / 4
                penalties[0] = 1e-9
            if not (step and likelihood.is_quadratic):
                kept = np.flatnonzero(np.isfinite(penalties).any(axis=1))
                part = matrix if len(kept) == len(penalties) else matrix[:, kept]
                products = [gram(part, weight * each) for each in curvature.T]
            targets = part.T @ (weight[:, None] * (curvature * scores + residuals))
            noise = self._noise(residuals, curvature, step)
            proposal, used = np.zeros_like(coefficients), penalties.copy()
            for k, product in enumerate(products):
                system = (product, targets[:, k], self._owner[kept], noise)
                _, halfway = self._solve(*system, penalties[kept, k])
                proposal[kept, k], penalties[kept, k] = self._solve(*system, halfway)
                used[kept, k] = halfway
            coefficients, gain = self._step(coefficients, proposal, used)
            is_settled = abs(self._freedom - freedom) < SETTLED * freedom and gain < 1
            if is_settled and step + 1 >= FEWEST_STEPS:
                break
        return coefficients

    def _noise(self, residuals: Floats, curvature: Floats, step: int) -> float:
        """The variance that the penalties are relative to."""
        noise = self._caution * self._likelihood.sample.variance_inflation(residuals[:, 0])
        if self._likelihood.has_known_variance:
            return float(noise)
        # Before the first step the residuals are the outcome, which would prune too much.
        variance = float(self._weight @ residuals[:, 0] ** 2 / (self._weight @ curvature[:, 0]))
        variance = variance if step else 0.1 * min(variance, 1)
        return float(noise * variance / max(1 - self._freedom / len(residuals), 0.1))

    def _solve(
        self, product: Floats, target: Floats, owner: Ints, noise: float, penalty: Floats
    ) -> tuple[Floats, Floats]:
        """One score's coefficients, and its next penalties. One of infinity drops its component."""
        active = (penalty < np.inf).nonzero()[0]
        owners, ridge = owner[active], penalty[active]
        root = inverse_cholesky(product.take(active, 0).take(active, 1), ridge)
        slopes, solution = (root @ target[active]) @ root, np.zeros(len(target))
        solution[active], shares = slopes, 1 - ridge * np.einsum("rc,rc->c", root, root)
        freedom, squares, sizes = (
            np.bincount(owners, each, owner[-1] + 1) + 1e-100
            for each in (shares, shares * shares, ridge * slopes * slopes)
        )
        growth = noise * freedom / sizes
        if self._likelihood.is_quadratic:  # or the curvature may yet change
            growth = _leap(growth, squares / freedom)
        growth[freedom < VANISHED] = np.inf
        updated = np.maximum(penalty * growth[owner], self._least)
        self._freedom, updated[0] = float(freedom.sum()), 1e-9
        return solution, updated

    def _step(self, start: Floats, proposal: Floats, penalties: Floats) -> tuple[Floats, float]:
        """The next coefficients, and what they gained if another step could gain more."""
        if self._likelihood.is_quadratic:
            return proposal, 0
        is_kept = np.isfinite(penalties)

        def objective(candidate: Floats) -> float:
            ridge = float(penalties[is_kept] @ candidate[is_kept] ** 2)
            return self._likelihood.loss(self._matrix @ candidate) + ridge / 2

        return descend(objective, start * is_kept, proposal)


def _leap(ratio: Floats, share: Floats) -> Floats:
    """The factor on each penalty, from MacKay's, and the share that the component still keeps.

    Where that is small, MacKay's update crawls, so it goes to where that would end (Tipping and
    Faul 2003). Any earlier, two columns that stand in for each other could both be dropped.
    """
    room = 1 - ratio * (1 - share)
    final = np.where(room > 0, ratio * share / np.maximum(room, 1e-100), np.inf)
    bounded = np.where(final < np.inf, np.minimum(final, MOST_GROWTH * ratio), np.inf)
    return np.where((share < SHRUNK) & (ratio > 1), bounded, ratio)
