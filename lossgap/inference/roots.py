"""Half-sampling on the scale of square roots, with a moderated variance.

An importance is near the square of an effect, so its root is near normal, and its variance grows in
proportion to its size. Ten pairs of halves estimate that variance roughly. The error over rows is
steadier, and in a smooth model is a known part of it, so the two are pooled.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from lossgap.numerics.arrays import Floats, Ints

PRIOR_PAIRS = 10  # how many pairs of halves the error over rows counts for
OFFSET = 0.2  # standard errors added under the root, since noise varies too
ANGLES = np.linspace(0, 2 * np.pi, 720, endpoint=False)


@dataclass(frozen=True)
class Roots:
    """Some importances, and how they vary. Arrays have shape (n_features,) unless noted."""

    estimate: Floats
    deviations: Floats
    """Shape (n_pairs, n_features). Their cross-product is the halves' part of the covariance."""
    prior: Floats
    """The rest of each variance."""
    freedom: float

    @classmethod
    def of(cls, values: Floats, expected: Floats, share: float, n_clusters: int) -> "Roots":
        """`values` holds the estimates, and below them those of pairs of disjoint subsamples.
        `expected` is the variance that the error over rows suggests.
        """
        differences = values[1::2] - values[2::2]
        pairs = len(differences) + PRIOR_PAIRS
        deviations = differences * np.sqrt(share / 2 / pairs)
        return cls(
            values[0], deviations, expected * PRIOR_PAIRS / pairs, min(pairs, n_clusters - 1)
        )

    @cached_property
    def std_error(self) -> Floats:
        return np.asarray(np.sqrt(np.sum(self.deviations**2, axis=0) + self.prior))

    def limits(self, level: float) -> tuple[Floats, Floats]:
        """The root's limits, squared. Below zero, where no square lies, they go on straight."""
        margin = self._quantile(level) * self.std_error * self._slopes
        base, zero = 0.5 / self._slopes, np.sqrt(OFFSET * self.std_error)
        low = np.maximum(base - margin, zero)
        lower = low**2 + 2 * zero * (base - margin - low)
        lower = np.where(margin > 0, lower - base**2, 0)
        return self.estimate + lower, self.estimate + margin * (2 * base + margin)

    def p_values(self, first: int, others: list[int] | Ints) -> Floats:
        """Two-sided p-values, against the first feature being as important as each other one."""
        deviations, prior = self._root_deviations, self.prior * self._slopes**2
        variance = np.sum((deviations[:, [first]] - deviations[:, others]) ** 2, axis=0)
        variance += prior[first] + prior[others]
        lead = np.abs(_root(self.estimate[[first]]) - _root(self.estimate[others]))
        ratio = np.divide(lead, np.sqrt(variance), out=np.zeros_like(lead), where=variance > 0)
        return np.asarray(2 * special.stdtr(self.freedom, -ratio), dtype=float)

    def difference(self, first: int, second: int, level: float) -> tuple[float, float, float]:
        """The standard error of one importance minus another, and its limits.

        They are its extremes on the roots' confidence ellipse, so they agree with the p-value.
        """
        pair = [first, second]
        covariance = self.deviations[:, pair].T @ self.deviations[:, pair] + np.diag(
            self.prior[pair]
        )
        values, axes = np.linalg.eigh(covariance * np.outer(self._slopes[pair], self._slopes[pair]))
        circle = self._quantile(level) * np.array([np.cos(ANGLES), np.sin(ANGLES)])
        roots = _root(self.estimate[pair, None]) + axes * np.sqrt(np.maximum(values, 0)) @ circle
        differences = np.subtract(*(roots * np.abs(roots)))
        error = np.sqrt(max(np.trace(covariance) - 2 * covariance[0, 1], 0))
        return float(error), float(differences.min()), float(differences.max())

    @cached_property
    def _slopes(self) -> Floats:
        """The derivative of the root at each estimate."""
        offset = np.maximum(self.estimate, 0) + OFFSET * self.std_error
        return np.asarray(0.5 / np.sqrt(np.maximum(offset, 1e-300)))

    @cached_property
    def _root_deviations(self) -> Floats:
        return self.deviations * self._slopes

    def _quantile(self, level: float) -> float:
        return float(special.stdtrit(self.freedom, (1 + level) / 2))


def _root(values: Floats) -> Floats:
    return np.asarray(np.sign(values) * np.sqrt(np.abs(values)))
