"""A quick score for sets of columns: least squares on their lines, curves and products."""

import numpy as np
from scipy import special

from lossgap.models.learners.likelihoods import likelihood_of
from lossgap.numerics.arrays import Columns, Floats, Ints
from lossgap.numerics.least_squares import gram, inverse_root, orthonormal, residuals
from lossgap.tables.design.products import Factors
from lossgap.tables.design.screening import Screen
from lossgap.tables.sample import Sample

MOST_CANDIDATES = 60  # columns, a limit of time
# A curve enters at this level of significance, since a useless one would count against its column.
# benchmarks/tuning/selection.py sets it.
CURVE_LEVEL = 0.01


class Surrogate:
    """Scores any set from one cross-product. The outcome is the loss's gradient at a constant."""

    def __init__(self, sample: Sample, keep: Columns) -> None:
        likelihood, weight = likelihood_of(sample, with_other_causes=False), sample.weight
        start = np.tile(likelihood.start(), (len(sample), 1))
        ones = np.ones((len(sample), 1))
        target = orthonormal(residuals(ones, likelihood.derivatives(start)[0], weight), weight)
        screen = Screen.for_clusters(sample)
        chosen = screen.select(target, screen.always, ())
        self.candidates = _candidates(screen, target, keep)
        terms = _terms(screen, target, chosen, self.candidates)
        owners = [pair for pair, block in terms for _ in block.T]
        self._owners = np.array(owners, dtype=np.int64).reshape(-1, 2)
        design = residuals(ones, np.hstack([ones[:, :0], *(block for _, block in terms)]), weight)
        self._gram = gram(design, weight) / len(sample)
        self._cross = design.T @ (weight[:, None] * target) / len(sample) / np.sqrt(target.shape[1])
        left = residuals(screen.design(chosen), target, weight)
        df = max(len(sample) - screen.design(chosen).shape[1], 1)
        noise = np.mean(weight @ left**2) / df * sample.variance_inflation(left[:, 0])
        self.null_gain = float(noise / len(sample))
        """How much one useless term lowers the error."""
        self.pairs = sorted({pair for pair, _ in terms if pair[0] != pair[1]})
        self.errors: dict[Columns, float] = {}
        """Those of all sets that were asked about."""

    def error(self, columns: Columns) -> float:
        """Mallows's (1973) Cp as a share of the outcome's variance: 1 - R² + 2 p s² / n."""
        if columns not in self.errors:
            terms = self._terms_of(columns)
            explained = np.sum(self._projected(terms, self._cross) ** 2)
            self.errors[columns] = float(1 - explained + 2 * self.null_gain * len(terms))
        return self.errors[columns]

    def overlap(self, columns: Columns, n_columns: int) -> Floats:
        """For every column, the share of its own terms that the set explains; 0 if it has none."""
        explained = np.sum(self._projected(self._terms_of(columns), self._gram) ** 2, axis=0)
        is_own, owner = self._owners[:, 0] == self._owners[:, 1], self._owners[:, 0]
        totals = np.bincount(owner, is_own * np.diag(self._gram), n_columns)
        shared = np.bincount(owner, is_own * explained, n_columns)
        return np.asarray(shared / np.maximum(totals, 1e-9))

    def _terms_of(self, columns: Columns) -> Ints:
        is_in = np.zeros(max([*columns, self._owners.max(initial=0)]) + 1, dtype=bool)
        is_in[list(columns)] = True
        return np.flatnonzero(is_in[self._owners].all(axis=1))

    def _projected(self, terms: Ints, products: Floats) -> Floats:
        """Cross-products with the terms, turned into those with an orthonormal basis of them."""
        return inverse_root(self._gram[np.ix_(terms, terms)]).T @ products[terms]


def _gain(block: Floats, target: Floats, weight: Floats) -> float:
    """The chi-squared statistic of a component's block, for a target of unit variance."""
    return float(np.sum((block.T @ (weight[:, None] * target)) ** 2) / len(weight))


def _candidates(screen: Screen, target: Floats, keep: Columns) -> list[int]:
    """All columns, or of many those that a screen takes and those that predict most alone."""
    gains, weight = np.zeros(screen.sample.n_columns), screen.sample.weight
    for at, each in enumerate(screen.components):
        block = screen.block(at)
        df = block.shape[1] * target.shape[1]
        gains[each.column] += max(_gain(block, target, weight) - 2 * df, 0)  # as in AIC
    found = [screen.components[at].column for at in screen.select(target, [], ())]
    ranked = dict.fromkeys([*found, *np.argsort(-gains, kind="stable").tolist()])
    return sorted({*keep, *list(ranked)[:MOST_CANDIDATES]})


def _terms(
    screen: Screen, target: Floats, chosen: list[int], candidates: list[int]
) -> list[tuple[tuple[int, int], Floats]]:
    """Blocks of the design, each with the two columns that it needs, which may be one."""
    weight, factors = screen.sample.weight, Factors(screen, chosen[::-1])
    lines = [at for at in chosen if not screen.components[at].is_curved]
    left = orthonormal(residuals(screen.design(lines), target, weight), weight)

    def is_significant(block: Floats) -> bool:
        critical = special.chdtri(block.shape[1] * left.shape[1], CURVE_LEVEL)
        return bool(_gain(block, left, weight) > critical)

    terms = []
    for at in (*screen.of(candidates, curved=False), *screen.of(candidates, curved=True)):
        component, block = screen.components[at], screen.block(at)
        if not component.is_curved or at in chosen or is_significant(block):
            terms.append(((component.column, component.column), block))
    for first, second in factors.select(target[:, :3], screen.projector(chosen), ()):
        pair = (int(factors.columns[first]), int(factors.columns[second]))
        terms.append((pair, factors.design([(first, second)])))
    return terms
