"""Any sum of trees as a model that re-predicts only what a replaced column can change."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lossgap.models.learners.model import Link, Model, Replacer
from lossgap.models.learners.terms import Term, Terms
from lossgap.models.trees import leaf_sets, walking
from lossgap.models.trees.binning import Binning
from lossgap.numerics.arrays import Bytes, Columns, Floats, Ints

# Rows are handled in blocks of this many pairs of a row and a tree. What is worked out for a
# pair takes up to 9 bytes, so it is kept for the first blocks only.
PAIRS_PER_BLOCK, BLOCKS_KEPT = 1_000_000, 80

Resummer = Callable[[Columns, Bytes], Floats]
"""From columns and their bins, of shape (n_rows, n_draws, n_replaced), to the sums over trees, of
shape (n_draws, n_rows, n_outputs)."""


@dataclass(frozen=True)
class TreeModel(Model):
    """A link of a sum of trees on binned columns."""

    trees: walking.Trees
    binning: Binning
    outputs: int
    link: Link
    """From the sums over trees to predictions."""

    def predict(self, x: Floats) -> Floats:
        return self.link(self._sums(self.binning.transform(x)))

    def replacer(self, x: Floats) -> Replacer:
        bins = self.binning.transform(x)
        prepare = self._by_leaf_sets if self._leaf_sets else self._by_walking
        kept = dict[int, Resummer]()

        def predict_with(columns: Columns, draws: Floats) -> Floats:
            drawn, parts = self.binning.transform(draws.swapaxes(0, 1), columns), []
            for number, block in enumerate(self._blocks(len(x))):
                resum = kept.get(number) or prepare(bins[block])
                if len(kept) < BLOCKS_KEPT:
                    kept[number] = resum
                parts.append(resum(columns, drawn[block]))
            return self.link(np.concatenate(parts, axis=1))

        return predict_with

    def uses(self, columns: Columns) -> bool:
        return not self._split_columns.isdisjoint(columns)

    def terms(self) -> Terms:
        def sums(x: Floats) -> Floats:
            return self._sums(self.binning.transform(x))

        columns = tuple(range(len(self.binning.columns)))
        term = Term(columns, sums, np.eye(self.outputs), (self.trees, self.binning))
        return Terms.under(self.link, np.zeros(self.outputs), [term])

    def trees_before(self, columns: Columns) -> int:
        """How many trees come before the first that splits on one of these columns."""
        uses = np.isin(self.trees.feature, columns)
        return int(self._tree_of_node[uses].min(initial=len(self.trees.roots)))

    def first(self, count: int) -> "TreeModel":
        """The first trees alone, for plain predictions."""
        return replace(self, trees=self.trees._replace(roots=self.trees.roots[:count]))

    @cached_property
    def _split_columns(self) -> set[int]:
        return set(np.unique(self.trees.feature).tolist())

    @cached_property
    def _tree_of_node(self) -> Ints:
        return walking.tree_of_node(self.trees)

    @cached_property
    def _leaf_sets(self) -> leaf_sets.LeafSets | None:
        return leaf_sets.leaf_sets(self.trees, self._tree_of_node)

    def _blocks(self, rows: int) -> list[slice]:
        size = 1 + PAIRS_PER_BLOCK // max(len(self.trees.roots), 1)
        return [slice(start, start + size) for start in range(0, rows, size)]

    def _sums(self, bins: Bytes) -> Floats:
        leaves = (walking.find_leaves(self.trees, bins[block]) for block in self._blocks(len(bins)))
        return np.vstack([walking.sum_leaves(self.trees, each, self.outputs) for each in leaves])

    def _by_walking(self, bins: Bytes) -> Resummer:
        leaves = walking.find_leaves(self.trees, bins)
        sums = walking.sum_leaves(self.trees, leaves, self.outputs)

        def resum(columns: Columns, drawn: Bytes) -> Floats:
            place, walkers = places(columns, bins.shape[1]), drawn.reshape(-1, len(columns))
            change = walking.changes(self.trees, bins, leaves, place, walkers, self.outputs)
            return sums + change.reshape(*drawn.shape[:2], -1).swapaxes(0, 1)

        return resum

    def _by_leaf_sets(self, bins: Bytes) -> Resummer:
        sets, by_column = self._leaf_sets, bins.T.copy()
        assert sets
        located = leaf_sets.locate(self.trees, sets, by_column)
        sums = leaf_sets.sum_leaves(self.trees, sets, located[0], self.outputs)

        def resum(columns: Columns, drawn: Bytes) -> Floats:
            if len(columns) > 1:
                place, by_place = places(columns, bins.shape[1]), drawn.T.reshape(len(columns), -1)
                given = (located[0], by_column, place, by_place.copy(), self.outputs)
                return sums + leaf_sets.joint_changes(self.trees, sets, *given).transpose(1, 2, 0)
            runs = sets.runs[sets.runs[:, leaf_sets.COLUMN] == columns[0]]
            old, new = by_column[columns[0]], drawn.reshape(drawn.shape[:2])
            change = leaf_sets.changes(self.trees, sets, runs, located, old, new, self.outputs)
            return sums + change.T

        return resum


def places(columns: Columns, n_columns: int) -> Ints:
    """For every column, its place among the replaced ones, or -1."""
    place = np.full(n_columns, -1)
    place[list(columns)] = np.arange(len(columns))
    return place
