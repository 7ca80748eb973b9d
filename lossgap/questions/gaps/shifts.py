"""In words: how a column differs between two sets of rows, and how far the sets overlap in it."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lossgap.errors import quote
from lossgap.numerics.arrays import Floats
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

    @property
    def size(self) -> float:
        """How many rows of equal weight they are worth."""
        return float(1 / (self.weight @ self.weight))


class Finding(NamedTuple):
    size: float
    """Roughly, in standard deviations."""
    text: str


class Shift:
    """One column in a set of rows, against the same column in the set that it is compared with."""

    def __init__(self, column: Column, own: Values, other: Values) -> None:
        self._column, self._sizes = column, np.array([own.size, other.size])
        self._distinct, codes = np.unique(np.append(own.values, other.values), return_inverse=True)
        sides = np.split(codes, [len(own.values)])
        self._shares = np.array(
            [
                np.bincount(side, each.weight, len(self._distinct))
                for side, each in zip(sides, (own, other), strict=True)
            ]
        )
        self._error = float(np.sqrt(np.sum(1 / self._sizes)))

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
            is_known = (shares > 0) & ~is_gap
            own_range, other_range = (
                np.logical_or.accumulate(it) & np.logical_or.accumulate(it[::-1])[::-1]
                for it in is_known
            )
            # Cells of equal shares of the set's own rows, cut where the other set's range ends.
            cells = np.where(is_gap, CELLS + 1, CELLS * (np.cumsum(shares[0]) - shares[0]))
            cells = 2 * cells.astype(int) + other_range
            shares = np.array([np.bincount(cells, it * (own_range | is_gap)) for it in shares])
        is_bare = shares[0] > THINNER * shares[1] + FEWEST_IN_CELL / self._sizes[0]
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
        is_known = ~np.isnan(self._distinct)
        values, shares = self._distinct[is_known], self._shares[:, is_known]
        if not (known := shares.sum(axis=1)).all():
            return
        shares = shares / known[:, None]
        # Ranks and their distances from the middle, each with a standard deviation of about one.
        ranks = np.cumsum(shares.mean(axis=0)) - shares.mean(axis=0) / 2 - 0.5
        sizes = np.abs(np.array([12**0.5 * ranks, 6 * abs(ranks)]) @ (shares[0] - shares[1]))
        # Where most values are zero, only the mean shows that the others have grown.
        centred = values - shares.mean(axis=0) @ values
        deviation = np.sqrt(np.mean(shares @ centred**2))
        sizes[0] = max(sizes[0], abs((shares[0] - shares[1]) @ centred) / (deviation or 1))
        moved, spread = sizes * self._error / np.sqrt(np.sum(1 / (self._sizes * known)))
        yield Finding(moved, self._centres(values, shares))
        own, other = np.sum(shares * np.abs(values - (shares @ values)[:, None]), axis=1)
        if other > 0:
            yield Finding(spread, f"spread {words.rough(own / other)} times as wide")

    def _centres(self, values: Floats, shares: Floats) -> str:
        name, centres = "median", values[np.argmax(np.cumsum(shares, axis=1) > 0.5 - 1e-9, axis=1)]
        if self._column.type == "date":
            return "median {} against {}".format(*map(self._column.label, centres))
        if centres[0] == centres[1] or len(values) <= FEW_STEPS:
            name, centres = "mean", shares @ values
        both = "{} against {}".format(*map(words.value, centres.tolist()))
        if values[0] < 0 or not centres.all() or centres.max() < STRIKING * centres.min():
            return f"{name} {both}"
        times = words.rough(centres.max() / centres.min())
        times = f"{times} times" if centres[0] > centres[1] else f"1/{times}"
        return f"{name} {times} as high, {both}"

    def _in_rows(self, what: str, at: int) -> str:
        own, other = map(words.percent, self._shares[:, at])
        return f"{what} in {own} of rows, against {other}"

    def _name(self, at: int | np.intp) -> str:
        shown = self._column.shown(self._distinct[at])
        return quote(shown) if isinstance(shown, str) else words.value(shown)
