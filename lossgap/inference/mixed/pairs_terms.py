"""The products that stand for a pair's interaction."""

from typing import NamedTuple

import numpy as np

from lossgap.inference.mixed.blocks import position
from lossgap.numerics.arrays import Floats
from lossgap.numerics.gaps import kinds_of
from lossgap.numerics.least_squares import gram, orthonormal, residuals, side_by_side
from lossgap.tables.design.components import COVERED, MOST_LEVELS
from lossgap.tables.design.encoding import common_levels
from lossgap.tables.sample import Sample

Pair = tuple[int, int]

FEW_LEVELS = 12
"""A limit of time. A category has no more terms in the screen, or beside bends or many levels."""
FEWEST_IN_LEVEL = 10  # or in a gap: with fewer rows it has no slopes of its own
ROWS_PER_BEND = 100
LEAST_JOINT = 0.25  # of a product's mean square
BY_VALUE = 0.5  # benchmarks/tuning/pairs.py compares its values


class Factor(NamedTuple):
    """A column as a few uncorrelated terms of unit variance: shapes (n_rows, n_terms)."""

    leading: Floats
    """A number's line, with a shortened tail, or a category's levels."""
    further: Floats
    """A number's bends, and last any gap."""

    @property
    def terms(self) -> Floats:
        return side_by_side(self)

    @property
    def main(self) -> "Factor":
        """With only the first terms of many levels, which are those of the commonest."""
        return self._replace(leading=self.leading[:, :FEW_LEVELS])

    @property
    def width(self) -> int:
        return int(self.leading.shape[1] + self.further.shape[1])

    @classmethod
    def of(cls, sample: Sample, column: int) -> "Factor":
        values, weight = sample.x[:, column], sample.weight
        if sample.levels[column]:
            levels = 1.0 * (values[:, None] == own_levels(values))
            if (is_rare := ~levels.any(axis=1)).sum() < FEWEST_IN_LEVEL:
                levels[is_rare, 0] = 1
            terms = orthonormal(levels - weight @ levels / weight.sum(), weight)
            return cls(terms, terms[:, :0])
        places, present = position(sample, column), ~np.isnan(values)
        waves = range(2, 2 + min(len(values) // ROWS_PER_BEND, 2))
        terms = np.column_stack(
            [_line(values, places), *(np.cos(np.pi * k * places) for k in waves)]
        )
        # A gap is to the other terms what an average number is.
        terms -= (weight * present) @ terms / (weight @ present or 1)
        terms[~present] = 0
        if (is_gap := own_gap(values)).any():
            terms = np.column_stack([terms, is_gap - np.average(is_gap, weights=weight)])
        terms = _in_turn_uncorrelated(terms, weight)
        return cls(terms[:, :1], terms[:, 1:])


def own_levels(values: Floats) -> Floats:
    """The levels that have a term, the commonest first."""
    return common_levels(values, MOST_LEVELS, FEWEST_IN_LEVEL).astype(float)


def own_gap(values: Floats) -> Floats:
    """The indicator of the commonest kind of gap, or zeros if that is too rare for a term."""
    kinds = kinds_of(values)
    counts = np.bincount(kinds[kinds >= 0], minlength=1)
    return np.asarray(1.0 * (kinds == counts.argmax()) * (counts.max() >= FEWEST_IN_LEVEL))


def products(a: Factor, b: Factor) -> Factor:
    """The tensor product: that of the leading terms, and all the others."""
    further = [_each_with_each(a.main.leading, b.further), _each_with_each(a.further, b.main.terms)]
    return Factor(leading_products(a, b), side_by_side(further))


def leading_products(a: Factor, b: Factor) -> Floats:
    a, b = (a.main, b.main) if _are_too_many(a, b) else (a, b)
    return _each_with_each(a.leading, b.leading)


def is_nearly_additive(joint: Floats, own: Floats, weight: Floats) -> bool:
    """Whether some mix of the products is mostly a sum of the columns' own terms."""
    joint = orthonormal(joint, weight)
    left = residuals(np.column_stack([np.ones(len(own)), own]), joint, weight)
    return bool(np.linalg.eigvalsh(gram(left, weight / weight.sum())).min(initial=1) < LEAST_JOINT)


def is_covered(sample: Sample, pair: Pair, a: Factor, b: Factor) -> bool:
    """Whether the products reach nearly all rows, so that a low limit shows a pair to be small."""
    categories = (sample.x[:, at] for at in pair if sample.levels[at])
    shares = [np.isin(values, own_levels(values)).mean() for values in categories]
    return min(shares, default=1) >= COVERED and not _are_too_many(a, b)


def _are_too_many(a: Factor, b: Factor) -> bool:
    return bool(a.leading.shape[1] * b.leading.shape[1] > FEW_LEVELS**2)


def _each_with_each(first: Floats, second: Floats) -> Floats:
    return side_by_side([second[:, :0], *(term[:, None] * second for term in first.T)])


def _line(values: Floats, places: Floats) -> Floats:
    """Between the value itself and its position, so that it is close to either."""
    present = values[~np.isnan(values)]
    own = np.nan_to_num(values - present.mean()) if len(present) else places
    return (1 - BY_VALUE) * places / (places.std() or 1) + BY_VALUE * own / (own.std() or 1)


def _in_turn_uncorrelated(terms: Floats, weight: Floats) -> Floats:
    """Each less those before it (Gram and Schmidt). One that they determine is dropped."""
    kept, shares = terms[:, :0], weight / weight.sum()
    for term in terms.T:
        left = term - kept @ ((shares * term) @ kept)
        if (variance := shares @ left**2) > 1e-6:
            kept = np.column_stack([kept, left / np.sqrt(variance)])
    return kept
