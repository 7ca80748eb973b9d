"""The contributions of a sum of trees."""

from itertools import pairwise

import numpy as np

from lossgap.models.trees import shapley
from lossgap.models.trees.binning import Binning
from lossgap.models.trees.shapley import NODE, TREE, WIDTH, Tally
from lossgap.models.trees.walking import Trees
from lossgap.numerics.arrays import Bytes, Floats, Ints

ROWS_AT_ONCE = 40_000  # enough to pay for a leaf's table, and few enough for the processor's cache
NODES_AT_ONCE = 4000
MOST_KEPT = 10_000_000  # masks, of 16 bytes each. Large forests tally the rest anew for each call.


class TreeShapley:
    """Exact values, from a tally of the background's masks at each leaf."""

    def __init__(
        self, trees: Trees, binning: Binning, n_outputs: int, player_of: Ints, n_players: int
    ) -> None:
        self._trees, self._binning, self._shape = trees, binning, (n_outputs, n_players)
        steps = shapley.depth_first(trees, player_of)
        self.is_possible = bool(steps[:, WIDTH].max() <= shapley.MOST_PLAYERS)
        firsts = np.unique(np.searchsorted(steps[:, TREE], steps[::NODES_AT_ONCE, TREE]))
        self._groups = [steps[start:stop] for start, stop in pairwise([*firsts, len(steps)])]
        self._kept: list[Tally] = []

    def fit(self, background: Floats, weight: Floats) -> Floats:
        self._background = [(self._bins(background[at]), weight[at]) for at in _blocks(len(weight))]
        trees, mean, count = self._trees, np.zeros(self._shape[0]), 0
        for steps in self._groups:
            tally = self._tally(steps)
            if (count := count + len(tally.masks)) <= MOST_KEPT:
                self._kept.append(tally)
            reaching = np.flatnonzero(tally.masks == 0)
            leaves = steps[np.searchsorted(tally.starts, reaching, side="right") - 1]
            outputs = trees.first_output[leaves[:, TREE], None] + np.arange(trees.values.shape[1])
            np.add.at(mean, outputs, tally.weights[reaching, None] * trees.values[leaves[:, NODE]])
        return mean

    def values(self, x: Floats) -> Floats:
        blocks = [self._bins(x[at]) for at in _blocks(len(x))]
        sums = [np.zeros((*self._shape, bins.shape[1])) for bins in blocks]
        for number, steps in enumerate(self._groups):
            tally = self._kept[number] if number < len(self._kept) else self._tally(steps)
            for bins, out in zip(blocks, sums, strict=True):
                shapley.add_values(self._trees, steps, bins, tally, out)
        return np.concatenate(sums, axis=2).T

    def _tally(self, steps: Ints) -> Tally:
        tally = Tally(np.zeros(len(steps) + 1, np.int64), np.empty(0, np.uint64), np.empty(0))
        for bins, weight in self._background:
            tally = shapley.tally(self._trees, steps, bins, weight, tally)
        return tally

    def _bins(self, x: Floats) -> Bytes:
        return self._binning.transform(x).T.copy()


def _blocks(rows: int) -> list[slice]:
    count = -(-rows // ROWS_AT_ONCE)
    return [slice(rows * at // count, rows * (at + 1) // count) for at in range(count)]
