"""In words: how a column differs between two sets of rows, and how far the sets overlap in it."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lossgap.errors import quote
from lossgap.numerics.arrays import Flags, Floats
from lossgap.questions.display import words
from lossgap.tables.io import Column

SAME = "much the same"
# Words are spent on a difference of so many standard errors, and of so many standard deviations.
CLEAR, NOTABLE = 3, 0.05
STRIKING = 1.5  # a ratio from which "times as high" reads better than two figures
FEW_STEPS = 12  # the median of a scale with no more values is too coarse
CELLS = 20
# A cell is bare if it holds some rows, and the other set is this many times thinner there.
THINNER, FEWEST_IN_CELL = 20, 5


class Values(NamedTuple):
    """One column in one set."""

    values: Floats
    weight: Floats
    """It adds up to one."""

    def where(self, kept: Flags) -> "Values":
        return Values(self.values[kept], self.weight[kept] / self.weight[kept].sum())

    @property
    def known(self) -> "Values":
        return self.where(~np.isnan(self.values))

    @property
    def size(self) -> float:
        """How many rows of equal weight they are worth."""
        return float(1 / (self.weight @ self.weight))

    @property
    def median(self) -> float:
        return float(np.quantile(self.values, 0.5, weights=self.weight, method="inverted_cdf"))

    @property
    def mean(self) -> float:
        return float(self.weight @ self.values)

    @property
    def deviation(self) -> float:
        """The mean absolute one, which a few outliers move less."""
        return float(self.weight @ np.abs(self.values - self.mean))


class Finding(NamedTuple):
    size: float
    """Roughly, in standard deviations."""
    text: str


class Shift:
    """One column in a set of rows, against the same column in the set that it is compared with."""

    def __init__(self, column: Column, own: Values, other: Values) -> None:
        self._column, self._own, self._other = column, own, other
        self._distinct, codes = np.unique(np.append(own.values, other.values), return_inverse=True)
        sides = np.split(codes, [len(own.values)])
        self._shares = np.array(
            [
                np.bincount(side, each.weight, len(self._distinct))
                for side, each in zip(sides, (own, other), strict=True)
            ]
        )
        self._error = np.sqrt(1 / own.size + 1 / other.size)

    @cached_property
    def finding(self) -> Finding:
        """The largest difference that is clear."""
        least = max(CLEAR * self._error, NOTABLE)
        found = (each for each in self._findings() if each.size >= least)
        return max(found, default=Finding(0, SAME))

    @cached_property
    def bare_share(self) -> float:
        """The share of the set's rows that lie where the other set has next to none."""
        shares = self._shares
        if not self._column.levels:
            is_gap = np.isnan(self._distinct)
            passed = np.cumsum(shares[0])
            # Cells of equal shares of the set's own rows. What lies beyond them all is left out.
            cells = np.where(is_gap, CELLS + 1, (CELLS * (passed - shares[0])).astype(int))
            is_inside = is_gap | (passed > 0) & (passed - shares[0] < passed[~is_gap][-1:].sum())
            shares = np.array([np.bincount(cells, each * is_inside) for each in shares])
        is_bare = shares[0] > THINNER * shares[1] + FEWEST_IN_CELL / self._own.size
        is_bare |= (shares[1] == 0) & (shares[0] > 2 * FEWEST_IN_CELL * self._error**2)
        return float(shares[0] @ is_bare)

    def _findings(self) -> Iterator[Finding]:
        is_gap = np.isnan(self._distinct)
        is_number = not self._column.levels and np.sum(~is_gap) > 2
        # Cohen's h, which for small differences is that of shares in standard deviations.
        angles = 2 * np.arcsin(np.sqrt(np.minimum(self._shares, 1)))
        sizes = np.abs(angles[0] - angles[1])
        own, other = self._shares
        if own.max() > 1 - 1e-9 and not is_gap[own.argmax()]:
            yield Finding(1e3 * (1 - other[own.argmax()]), f"always {self._name(own.argmax())}")
        for at in np.flatnonzero(is_gap).tolist():
            yield Finding(sizes[at] * (1 + 1e3 * (own[at] > 1 - 1e-9)), self._in_rows("empty", at))
        if is_number:
            yield from self._of_numbers()
            # One value that fills many rows is a default or a code. Else the median says more.
            sizes = sizes * (np.abs(own - other) > 0.2) * (np.maximum(own, other) > 0.5)
        sizes = sizes * ~is_gap * np.where(own > other, 1, 0.75)  # rather say what there is more of
        at = int(sizes.argmax())
        if self._column.levels and other[at] == 0:
            gone = [self._name(it) for it in np.flatnonzero((own == 0) & (other > own[at] / 2))]
            text = f"a new level, {self._name(at)}, in {words.percent(own[at])} of rows"
            yield Finding(sizes[at], text + (f", and no {gone[0]}" if len(gone) == 1 else ""))
        else:
            yield Finding(sizes[at], self._in_rows(self._name(at), at))

    def _of_numbers(self) -> Iterator[Finding]:
        if np.isnan(self._own.values).all() or np.isnan(self._other.values).all():
            return
        own, other = self._own.known, self._other.known
        shares = self._shares[:, ~np.isnan(self._distinct)]
        shares = shares / shares.sum(axis=1, keepdims=True)
        # Ranks and their distances from the middle, each with a standard deviation of about one.
        ranks = np.cumsum(shares.mean(axis=0)) - shares.mean(axis=0) / 2 - 0.5
        fewer_rows = self._error / np.sqrt(1 / own.size + 1 / other.size)
        moved, spread = np.abs((shares[0] - shares[1]) @ np.array([ranks, 2 * abs(ranks)]).T)
        yield Finding(moved * 12**0.5 * fewer_rows, self._centres(own, other))
        if other.deviation > 0:
            ratio = words.round_figure(float(f"{own.deviation / other.deviation:.2g}"))
            yield Finding(spread * 3 * fewer_rows, f"spread {ratio} times as wide")

    def _centres(self, own: Values, other: Values) -> str:
        name, centres = "median", (own.median, other.median)
        if self._column.type == "date":
            return "median {} against {}".format(*map(self._column.label, centres))
        if centres[0] == centres[1] or len(self._distinct) <= FEW_STEPS:
            name, centres = "mean", (own.mean, other.mean)
        both = "{} against {}".format(*map(words.value, centres))
        ratio = centres[0] / centres[1] if centres[1] else 0
        is_amount = min(own.values.min(), other.values.min()) >= 0
        if not (is_amount and ratio and max(ratio, 1 / ratio) >= STRIKING):
            return f"{name} {both}"
        times = words.round_figure(float(f"{max(ratio, 1 / ratio):.2g}"))
        return f"{name} {f'{times} times' if ratio > 1 else f'1/{times}'} as high, {both}"

    def _in_rows(self, what: str, at: int) -> str:
        own, other = map(words.percent, self._shares[:, at])
        return f"{what} in {own} of rows, against {other}"

    def _name(self, at: int | np.intp) -> str:
        shown = self._column.shown(self._distinct[at])
        return quote(shown) if isinstance(shown, str) else words.value(shown)
