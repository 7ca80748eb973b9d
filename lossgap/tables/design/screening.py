"""Forward selection of the components that predict some target, for tables too wide for all."""

from collections.abc import Callable, Collection, Sequence
from copy import copy
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from lossgap.numerics.arrays import Columns, Flags, Floats, Ints
from lossgap.numerics.least_squares import Projector, gram, orthonormal, row_squares, side_by_side
from lossgap.tables.design.components import MOST_LEVELS, fit_components
from lossgap.tables.design.neighbours import neighbours_of
from lossgap.tables.sample import Sample

if TYPE_CHECKING:
    from lossgap.numerics.inner_products import RoundedColumns

MOST_KEPT_CELLS, MOST_KEPT_PRODUCTS = 1_000_000, 1000  # limits of memory and of time
# Without a penalty, p columns raise the squared error by about p / (n - p). Here, a third at most.
ROWS_PER_COLUMN = 4
WIDEST = 200  # columns, a limit of time
# The level is Bonferroni's, for so many useless components in a pass, and at most 5%.
# benchmarks/tuning/selection.py sets it.
FALSE_ENTRIES = 0.5


class Screen:
    """The components of a sample, from which fits take a few. They are named by position."""

    def __init__(self, sample: Sample, size: float) -> None:
        """`size` is how many independent rows the sample is worth to those fits."""
        self.sample, self.components = sample, sample.kept(fit_components)
        self.most_columns = _most_columns(size)
        is_small = sample.x.size <= MOST_KEPT_CELLS
        blocks = sample.kept(_orthonormal_blocks) if is_small else _orthonormal_blocks(sample)
        self._widths, self._matrix, self._rounded = blocks
        self._starts = np.cumsum(self._widths) - self._widths
        self._product: Floats | None = None
        self._columns = np.array([each.column for each in self.components], dtype=np.int64)
        self._is_curved = np.array([each.is_curved for each in self.components], dtype=bool)

    @classmethod
    def for_clusters(cls, sample: Sample) -> "Screen":
        """One whose fits also have clearly fewer columns than there are independent rows."""
        return cls(sample, min(len(sample), (ROWS_PER_COLUMN - 1) * sample.effective_size))

    def take(self, rows: Ints) -> "Screen":
        """The same components on many of the rows, where they are still nearly uncorrelated."""
        part = copy(self)
        matrix = self._matrix.T.take(rows, axis=1).T
        part.sample = self.sample.take(rows)
        squares = np.einsum("r,rc,rc->c", part.sample.weight, matrix, matrix) / len(rows)
        scales = np.sqrt(np.maximum(squares, 0.1))
        part._matrix, part._rounded = matrix / scales, self._rounded.take(rows, scales)
        part.most_columns, part._product = _most_columns(len(rows)), None
        return part

    @property
    def always(self) -> list[int]:
        """The straight components, if there are few enough to take them all."""
        straight = np.flatnonzero(~self._is_curved)
        return straight.tolist() if self._widths[straight].sum() <= self.most_columns else []

    def of(self, columns: Collection[int], curved: bool) -> list[int]:
        return np.flatnonzero(self._are_of(columns) & (self._is_curved == curved)).tolist()

    def outside(self, chosen: Sequence[int], columns: Collection[int]) -> list[int]:
        return [at for at in chosen if self.components[at].column not in columns]

    def block(self, component: int) -> Floats:
        """A component's basis, with uncorrelated columns of unit variance."""
        return self._matrix[:, self._starts[component] :][:, : self._widths[component]]

    def design(self, chosen: Sequence[int]) -> Floats:
        """A column of ones, and then the blocks of the chosen components."""
        return side_by_side([np.ones((len(self.sample), 1)), *map(self.block, chosen)])

    def projector(self, chosen: Sequence[int]) -> Projector:
        """Of `design`."""
        design, weight = self.design(chosen), self.sample.weight
        if self._product is None:
            return Projector(design, weight)
        places = np.concatenate([[0], *(self._places[at] for at in chosen)])
        return Projector(design, weight, self._product.take(places, 0).take(places, 1))

    def keep_products(self) -> None:
        """Compute all cross-products at once, for a screen that serves a fit for every column."""
        if self._matrix.shape[1] <= MOST_KEPT_PRODUCTS:
            self._product = gram(self.design(range(len(self.components))), self.sample.weight)
            self._places = np.split(np.arange(1, len(self._product)), self._starts[1:])

    def select(
        self, target: Floats, start: Sequence[int], barred: Collection[int], of: Columns = ()
    ) -> list[int]:
        """Add to `start` the components that clearly predict a target of shape (n_rows, n_targets).

        A component enters if its chi-squared score statistic against the residuals is significant.
        Those of the barred columns never do. Each pass may add twice as many as the last.
        `of` are the columns that the target is made of, if it is not the outcome.
        """
        chosen, weight = list(start), self.sample.weight
        room = self.most_columns - self._widths[chosen].sum() / 2
        candidates, squared_products = self._candidates(of)
        widths = self._widths[candidates]
        is_eligible = ~self._are_of(barred)[candidates] & (widths > 0)
        level = min(0.05, FALSE_ENTRIES / max(len(self.components), 1))
        total, starts = weight @ target**2, np.cumsum(widths) - widths
        is_eligible[np.isin(candidates, chosen)] = False
        for most in 2 ** np.arange(8):
            unexplained = self.projector(chosen).residuals(target)
            varies = weight @ unexplained**2 > 1e-10 * total
            unexplained = orthonormal(unexplained[:, varies], weight)
            if not (unexplained.size and is_eligible.any()):
                break
            squares = squared_products(weight[:, None] * unexplained) / len(unexplained)
            gains = np.add.reduceat(np.append(squares, 0), starts)
            df = np.arange(widths.max() + 1).clip(1) * unexplained.shape[1]
            critical = special.chdtri(df, level)[widths]
            inflation = self.sample.variance_inflation(unexplained[:, 0])
            ratios = is_eligible * gains / inflation / critical
            best = np.flatnonzero(ratios > 1)
            best = best[np.argsort(-ratios[best], kind="stable")[:most]]
            best = best[np.cumsum(widths[best]) <= room]
            if not len(best):
                break
            chosen += candidates[best].tolist()
            room, is_eligible[best] = room - widths[best].sum(), False
        return chosen

    def _candidates(self, of: Columns) -> tuple[Ints, Callable[[Floats], Floats]]:
        """The components to try, and the way to their basis columns' squared products."""
        if (near := neighbours_of(self.sample, of) if of else None) is None:
            return np.arange(len(self.components)), self._rounded.squared_products
        is_near = self._are_of(near)
        matrix = self._matrix.T[np.repeat(is_near, self._widths)].astype(np.float32)
        return np.flatnonzero(is_near), lambda it: row_squares(matrix @ it.astype(np.float32))

    def _are_of(self, columns: Collection[int]) -> Flags:
        is_named = np.zeros(self.sample.n_columns, dtype=bool)
        is_named[list(columns)] = True
        return is_named[self._columns]


def _orthonormal_blocks(sample: Sample) -> "tuple[Ints, Floats, RoundedColumns]":
    """The components' widths, their bases side by side, and a rounded copy of those."""
    from lossgap.numerics.inner_products import RoundedColumns

    components = sample.kept(fit_components)
    blocks = [orthonormal(it(sample.x[:, it.column]), sample.weight) for it in components]
    matrix = side_by_side([np.empty((len(sample), 0)), *blocks])
    widths = np.array([block.shape[1] for block in blocks], dtype=np.int64)
    return widths, matrix, RoundedColumns.of(matrix)


def usual_width(rows: int, columns: int) -> int:
    """Roughly how many columns a screened fit has."""
    return columns if columns <= _most_columns(rows) else 20


def design_cells(sample: Sample, rows: int) -> int:
    """Roughly the size of a design of so many rows, with a number's curve as five columns."""
    width = sum(min(levels, MOST_LEVELS) or 5 for levels in sample.levels)
    return round(rows * min(width, 3 * _most_columns(rows)))  # wider ones are screened


def _most_columns(size: float) -> float:
    return max(min(size / ROWS_PER_COLUMN, WIDEST), 3)
