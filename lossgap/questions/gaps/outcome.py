"""The split of an outcome's gap, after Kitagawa (1955), Oaxaca (1973) and Blinder (1973).

With A a set and B the one that it is compared with, m the model, r = y - m its residual and t the
terms of the columns,

    explained = mean_A(m) - mean_B(m) + g' (mean_A(t) - mean_B(t)),

where g is the regression of r on t in B. The last term equals B's residuals weighted by linear odds
of belonging to A (Kline 2011). It takes out the model's own errors, and puts the uncertainty of the
fit into the intervals. If the truth is linear, the whole is the classical split.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lossgap.numerics.arrays import Flags, Floats, Ints
from lossgap.questions.gaps.means import estimates, replicates, two_sided
from lossgap.questions.gaps.sets import Sets
from lossgap.questions.gaps.terms import Term, design

MOST_TERMS, ROWS_PER_TERM = 80, 10
MOST_LOCATED, FEWEST_TO_LOCATE = 3, 15
RIDGE = 0.01  # of each variance. Among terms that all but determine each other, the model decides
FARTHEST = 6
"""The most squared Mahalanobis distance D² between two sets that still overlap. Weights that turn B
into A leave it 1 / (1 + D²) of its rows."""


class Located(NamedTuple):
    term: Term
    is_higher: bool
    p_adjusted: float


class Moments:
    """The means and covariances of some terms in one set, as jackknife replicates."""

    def __init__(
        self, terms: Sequence[Term], sets: Sets, which: int, group: Ints, means: Floats
    ) -> None:
        """`means` are those of every row. For covariances a large set's sample is enough."""
        sample, rows = sets.sample, sets.rows(which, need_outcome=True)
        products = np.zeros((group.max() + 1, len(terms) + 1, len(terms) + 1))
        for at, own in enumerate(products):
            kept = rows[group[rows] == at]
            matrix = design(terms, sample.x[kept]) * np.sqrt(sample.weight[kept])
            own[:] = matrix @ matrix.T
        products = replicates(products)
        products /= np.maximum(products[:, :1, :1], 1e-300)
        self.size = float(sample.weight[rows].sum() ** 2 / np.sum(sample.weight[rows] ** 2))
        self.means, centre = means, products[:, 0, 1:]
        self.covariance = products[:, 1:, 1:] - centre[:, :, None] * centre[:, None]

    def with_residual(self, means: Floats) -> Floats:
        """Each term's covariance with r, from the means of r and of its products with the terms."""
        return np.asarray(means[:, 1:] - means[:, :1] * self.means)


class OutcomeSplit:
    """One set against `versus`."""

    def __init__(
        self, sets: Sets, which: int, group: Ints, means: Sequence[Floats], places: Ints
    ) -> None:
        """`means` has both sets' means of all the terms, and `places` tells the terms to use."""
        self.terms, self._n_terms = [sets.terms[at] for at in places], len(sets.terms)
        self._figures = np.append(0, 1 + places)
        self._sides = own, other = [
            Moments(self.terms, sets, side, group, of_terms[:, places])
            for side, of_terms in zip((which, sets.versus), means, strict=True)
        ]
        variances = np.diagonal(other.covariance[0])
        self._shift = own.means - other.means
        imbalance = self._shift[0] ** 2 / np.maximum(variances, 1e-300) * (variances > 1e-9)
        count = min(int(other.size / ROWS_PER_TERM), np.count_nonzero(variances > 1e-9))
        self._fitted = fitted = np.argsort(-imbalance - (variances > 1e-9), kind="stable")[:count]
        matrix = other.covariance[:, fitted][:, :, fitted] + np.diag(RIDGE * variances[fitted])
        self._inverse = np.linalg.inv(matrix)

    def corrections(self, residuals: Sequence[Floats]) -> Floats:
        """What each term adds to its column's part: shape (1 + n_groups, n_terms).

        `residuals` has for both sets the means of r, and of its products with all the terms.
        """
        covariances = self._sides[1].with_residual(residuals[1][:, self._figures])
        slopes = np.einsum("gab,gb->ga", self._inverse, covariances[:, self._fitted])
        added = np.zeros_like(self._shift)
        added[:, self._fitted] = slopes * self._shift[:, self._fitted]
        return added

    def far_columns(self) -> list[int]:
        """None, unless the sets lie too far apart. Then those that part them most."""
        shift = self._shift[0, self._fitted]
        parts = shift * (self._inverse[0] @ shift)
        by_chance = len(shift) * sum(1 / side.size for side in self._sides)
        if parts.sum() < FARTHEST + 3 * by_chance:
            return []
        by_column = np.bincount([self.terms[at].column for at in self._fitted], parts)
        leading = np.argsort(-by_column, kind="stable")
        return [int(at) for at in leading if by_column[at] >= by_column.max() / 3]

    def locate(self, residuals: Sequence[Floats], alpha: float) -> Iterator[Located]:
        """The terms on which r has another slope than in `versus`, by Bonferroni's bound.

        Each is taken beside those found before it, so that their correlates are not blamed too.
        """
        matrices = [side.covariance for side in self._sides]
        crosses = [
            s.with_residual(r[:, self._figures])
            for s, r in zip(self._sides, residuals, strict=True)
        ]
        is_open = self._is_common()
        for _ in range(MOST_LOCATED):
            variances = [np.diagonal(each, axis1=1, axis2=2) for each in matrices]
            is_open &= np.min(variances, axis=(0, 1)) > 1e-6
            if not is_open.any():
                return
            slopes = [
                c[:, is_open] / v[:, is_open] for c, v in zip(crosses, variances, strict=True)
            ]
            found = estimates(slopes[0] - slopes[1])
            best = int((p_values := two_sided(found) * self._n_terms).argmin())
            if p_values[best] >= alpha:
                return
            at = int(np.flatnonzero(is_open)[best])
            yield Located(self.terms[at], bool(found.value[best] > 0), float(p_values[best]))
            for side, matrix in enumerate(matrices):
                on_it = matrix[:, at] / matrix[:, at, [at]]
                crosses[side] = crosses[side] - on_it * crosses[side][:, [at]]
                matrices[side] = matrix - on_it[:, :, None] * matrix[:, [at]]

    def _is_common(self) -> Flags:
        """A flag that few rows have gives no sound standard error."""
        rows = [side.size * np.diagonal(side.covariance[0]) for side in self._sides]
        is_line = np.array([term.kind == "line" for term in self.terms], dtype=bool)
        return np.asarray(is_line | (np.minimum(*rows) >= FEWEST_TO_LOCATE))


def leading_terms(products: Sequence[Floats], is_usable: Flags) -> Ints:
    """The places of the terms in which the sets differ most, or their residuals' slopes.

    `products` has the differences between the sets' means of the terms, and of r times the terms.
    """
    clearest = np.min([two_sided(estimates(each)) for each in products], axis=0)
    usable = np.flatnonzero(is_usable)
    return np.sort(usable[np.argsort(clearest[usable], kind="stable")[:MOST_TERMS]])
