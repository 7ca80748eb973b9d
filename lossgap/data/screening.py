"""Forward selection of the components that predict some target, for tables too wide for all."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
from scipy import special

from lossgap.data.components import design, fit_components
from lossgap.data.sample import Sample
from lossgap.numerics.arrays import Floats
from lossgap.numerics.least_squares import orthonormal, residuals

ROWS_PER_COLUMN = 4  # at least, in a fit that is hardly penalised
WIDEST = 200


class Screen:
    """The components of a sample, from which fits take a few. They are named by position."""

    def __init__(self, sample: Sample, size: float) -> None:
        """`size` is how many independent rows the sample is worth to those fits."""
        self.sample, self.components = sample, fit_components(sample)
        self.most_columns = max(min(size / ROWS_PER_COLUMN, WIDEST), 3)
        blocks = [orthonormal(design([each], sample.x), sample.weight) for each in self.components]
        self._widths = np.array([block.shape[1] for block in blocks], dtype=np.int64)
        self._starts = np.cumsum(self._widths) - self._widths
        self._matrix = np.hstack([np.empty((len(sample), 0)), *blocks])
        self._columns = np.array([each.column for each in self.components])

    @cached_property
    def always(self) -> list[int]:
        """The straight components, if there are few enough to take them all."""
        straight = [at for at, each in enumerate(self.components) if not each.is_curved]
        return straight if self._widths[straight].sum() <= self.most_columns else []

    def of(self, columns: Collection[int], curved: bool) -> list[int]:
        found = np.flatnonzero(np.isin(self._columns, list(columns))).tolist()
        return [at for at in found if self.components[at].is_curved == curved]

    def outside(self, chosen: Sequence[int], columns: Collection[int]) -> list[int]:
        return [at for at in chosen if self.components[at].column not in columns]

    def block(self, component: int) -> Floats:
        """A component's basis, with uncorrelated columns of unit variance."""
        return self._matrix[:, self._starts[component] :][:, : self._widths[component]]

    def design(self, chosen: Sequence[int]) -> Floats:
        """A column of ones, and then the blocks of the chosen components."""
        return np.hstack([np.ones((len(self.sample), 1)), *map(self.block, chosen)])

    def select(self, target: Floats, start: Sequence[int], barred: Collection[int]) -> list[int]:
        """Add to `start` the components that clearly predict a target of shape (n_rows, n_targets).

        Those of the barred columns are never taken. Each pass may add twice as many as the last.
        """
        chosen, weight = list(start), self.sample.weight
        room = self.most_columns - self._widths[chosen].sum() / 2
        is_open = ~np.isin(self._columns, list(barred)) & (self._widths > 0)
        chance = min(0.05, 0.5 / max(len(self.components), 1))
        total = weight @ target**2
        for most in 2 ** np.arange(8):
            is_open[chosen] = False
            left = residuals(self.design(chosen), target, weight)
            left = orthonormal(left[:, weight @ left**2 > 1e-10 * total], weight)
            if not (left.size and is_open.any()):
                break
            squares = np.sum((self._matrix.T @ (weight[:, None] * left)) ** 2, axis=1) / len(left)
            gains = np.add.reduceat(np.append(squares, 0), self._starts)
            bars = special.chdtri(np.maximum(self._widths, 1) * left.shape[1], chance)
            lead = is_open * gains / self.sample.variance_inflation(left[:, 0]) / bars
            best = np.argsort(-lead, kind="stable")[:most]
            best = best[(lead[best] > 1) & (np.cumsum(self._widths[best]) <= room)]
            if not len(best):
                break
            chosen, room = chosen + best.tolist(), room - self._widths[best].sum()
        return chosen
