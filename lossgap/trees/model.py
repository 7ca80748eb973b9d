"""Any sum of trees as a model that re-predicts only what a replaced column can change."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lossgap.arrays import Floats, Ints
from lossgap.model import Model, Replacer
from lossgap.sample import Columns
from lossgap.trees.binning import Binning
from lossgap.trees.walking import Trees, changes, find_leaves, sum_leaves

# Leaves are kept for each tree and row; this many at a time is 100 MB.
MOST_LEAVES = 25_000_000


@dataclass(frozen=True)
class TreeModel(Model):
    trees: Trees
    binning: Binning
    outputs: int
    link: Callable[[Floats], Floats]
    """From the sums over trees to predictions."""

    def predict(self, x: Floats) -> Floats:
        sums = [
            sum_leaves(self.trees, find_leaves(self.trees, bins), self.outputs)
            for bins in np.array_split(self.binning.transform(x), self._parts(x))
        ]
        return self.link(np.concatenate(sums))

    def replacer(self, x: Floats) -> Replacer:
        if self._parts(x) > 4:
            return super().replacer(x)
        bins = self.binning.transform(x)
        leaves = find_leaves(self.trees, bins)
        sums = sum_leaves(self.trees, leaves, self.outputs)

        def predict_with(columns: Columns, draws: Floats) -> Floats:
            place = places(columns, x.shape[1])
            drawn = self.binning.transform(draws.swapaxes(0, 1), columns).reshape(-1, len(columns))
            change = changes(self.trees, bins, leaves, place, drawn, self.outputs)
            return self.link(sums + change.reshape(len(x), len(draws), -1).swapaxes(0, 1))

        return predict_with

    def trees_before(self, columns: Columns) -> int:
        """How many trees come before the first that splits on one of these columns."""
        uses = np.isin(self.trees.feature, columns)
        return int(self._tree_of_split[uses].min(initial=len(self.trees.roots)))

    def first(self, count: int) -> "TreeModel":
        return replace(self, trees=self.trees._replace(roots=self.trees.roots[:count]))

    @cached_property
    def _tree_of_split(self) -> Ints:
        """A tree's splits follow its root without a gap."""
        tree = np.zeros(len(self.trees.feature), dtype=np.int64)
        tree[self.trees.roots] = np.arange(len(self.trees.roots))
        return np.maximum.accumulate(tree)

    def _parts(self, x: Floats) -> int:
        return 1 + len(x) * len(self.trees.roots) // MOST_LEAVES


def places(columns: Columns, n_columns: int) -> Ints:
    """For every column, its place among the replaced ones, or -1."""
    place = np.full(n_columns, -1)
    place[list(columns)] = np.arange(len(columns))
    return place
