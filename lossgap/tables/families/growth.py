"""Families of columns that the others predict well, though not exactly."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np

from lossgap.numerics.arrays import Floats
from lossgap.numerics.least_squares import gram, inverse_root, side_by_side
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.components import design
from lossgap.tables.design.products import Factors
from lossgap.tables.design.screening import Screen
from lossgap.tables.families.family import Family
from lossgap.tables.sample import Sample
from lossgap.tables.splits import Split, at_most, k_folds

# Held-out R², or Brier skill. It is the conventional limit of 10 for a variance inflation factor.
REDUNDANT = 0.9
LARGEST = 10  # members, a convention: a reader could do nothing with a longer list
MOST_CELLS, FOLDS = 300_000, 3  # limits of time


class FamilyFinder:
    """Predicts columns from each other, by additive models with a few products."""

    def __init__(self, sample: Sample, seed: Seed) -> None:
        sample = at_most(sample.unstratified(), most_rows(sample), seed.at("rows"))
        self._screen = Screen.for_clusters(sample)
        self._screen.keep_products()
        self._factors = Factors(self._screen, [])
        self._splits = k_folds(sample, FOLDS, seed)

    def explain(self, column: int, barred: Collection[int]) -> tuple[float, Floats]:
        """The held-out share of a column's variance that those not barred predict, and each
        one's part in it: shape (n_columns,). A part is slope * covariance / variance (Pratt 1987).
        """
        screen, sample = self._screen, self._screen.sample
        own = [screen.components[at] for at in screen.of([column], curved=False)]
        target = design([each for each in own if not each.is_partial], sample.x)
        if not target.size:
            return 0.0, np.zeros(sample.n_columns)
        chosen = screen.select(target, screen.outside(screen.always, barred), barred, (column,))
        factors, weight = self._factors, sample.weight
        projector = screen.projector(chosen)
        products = factors.select(target[:, :3], projector, tuple(barred))
        matrix = side_by_side([projector.design, factors.design(products)])
        fits = list(_fold_slopes(matrix, target, weight, self._splits))
        errors = sum(
            np.sum(weight[test] @ (target - matrix @ fit)[test] ** 2)
            for (_, test), fit in zip(self._splits, fits, strict=True)
        )
        total = np.sum(weight @ target**2)
        covariances = matrix.T @ (weight[:, None] * target)
        parts = np.sum(np.mean(fits, axis=0) * covariances, axis=1)[1:]
        owners = [screen.components[at].column for at in chosen for _ in screen.block(at).T]
        owners += [factors.columns[first] for first, _ in products]
        shares = np.bincount(np.array(owners, dtype=np.int64), parts, sample.n_columns) / total
        return float(1 - errors / total), shares

    def grow(self, exact: list[Family], explained: Mapping[int, float]) -> list[Family]:
        """All families, from the exact ones and the share that the others predict of each column.

        The family of a redundant column takes in the outside column that explains most of it,
        again and again, until no member is redundant given the columns outside.
        """
        family_of = {column: family for family in exact for column in family.columns}
        redundant = [column for column, share in explained.items() if share >= REDUNDANT]
        growing = sorted(redundant, key=lambda column: -explained[column])
        while growing:
            # Single columns go first, or a family might take one of a pair that belongs together.
            lone = [column for column in growing if column not in family_of]
            column = (lone or growing)[0]
            family = family_of.get(column, Family((column,), column, explained[column]))
            grown = self._grown(column, family, family_of)
            if grown.columns == family.columns:  # a larger family would not change that
                growing.remove(column)
            if len(grown.columns) > 1:
                family_of |= dict.fromkeys(grown.columns, grown)
        return sorted(set(family_of.values()))

    def _grown(self, member: int, family: Family, family_of: Mapping[int, Family]) -> Family:
        """The family with the next column, and that column's family, if the member needs more."""
        if len(family.columns) >= LARGEST:
            return family
        explained, shares = self.explain(member, family.columns)
        column = int(np.argmax(shares))
        other = family_of.get(column, Family((column,), column, 0.0))
        if explained < REDUNDANT or len(family.columns) + len(other.columns) > LARGEST:
            return family
        is_merger = len(family.columns) > 1 and len(other.columns) > 1
        # A larger family is less informative, so two merge only if each predicts the other.
        if is_merger and not self._predicts(family, column):
            return family._replace(stand_ins=tuple(sorted({*family.stand_ins, column})))
        columns = {*family.columns, *other.columns}
        stand_ins = {*family.stand_ins, *other.stand_ins} - columns
        return family._replace(columns=tuple(sorted(columns)), stand_ins=tuple(sorted(stand_ins)))

    def _predicts(self, family: Family, column: int) -> bool:
        outside = set(range(self._screen.sample.n_columns)) - set(family.columns)
        return self.explain(column, outside)[0] >= REDUNDANT


def _fold_slopes(
    design: Floats, target: Floats, weight: Floats, splits: list[Split]
) -> Iterator[Floats]:
    """Each fold's fit, from the cross-products of the other folds' test rows."""
    both = side_by_side([design, target]).T
    parts = [gram(both.take(test, axis=1).T, weight[test]) for _, test in splits]
    for at in range(len(parts)):
        total = np.sum(parts[:at] + parts[at + 1 :], axis=0)[: design.shape[1]]
        product, sums = np.hsplit(total, [design.shape[1]])
        root = inverse_root(product)
        yield root @ (root.T @ sums)


def most_rows(sample: Sample) -> int:
    return min(max(MOST_CELLS // sample.n_columns, 2000), 10_000)
