"""A file's trees as our compiled ones, with bins made from the trees' own splits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lossgap.models.fitted.base import model_failed
from lossgap.models.fitted.ensemble import LEAF, ZERO, Ensemble, Nodes
from lossgap.models.learners.model import Link, Model, Replacer, identity
from lossgap.models.learners.terms import Terms
from lossgap.models.learners.tree_model import TreeModel
from lossgap.models.trees.binning import MOST_BINS, Binning, LevelBins, NumberBins
from lossgap.models.trees.walking import Trees
from lossgap.numerics.arrays import Flags, Floats, Ints

Levels = Sequence[Floats | None]
"""For each column of categories, the model's value of each of the sample's codes."""
Binned = tuple[NumberBins | LevelBins, Flags]
"""A column's bins, and whether each of its splits sends each bin left."""


@dataclass(frozen=True)
class BinnedEnsemble(Model):
    """An ensemble as a sum of tree models, split so that no part needs over 256 bins a column."""

    ensemble: Ensemble
    levels: Levels
    base: Floats
    link: Link

    def predict(self, x: Floats) -> Floats:
        return self.link(sum((part.predict(x) for part in self._parts), self.base))

    def replacer(self, x: Floats) -> Replacer:
        parts = [part.replacer(x) for part in self._parts]
        return lambda columns, draws: self.link(sum((f(columns, draws) for f in parts), self.base))

    def terms(self) -> Terms:
        return Terms(
            self.base, [it for part in self._parts for it in part.terms().terms], self.link
        )

    @cached_property
    def _parts(self) -> list[TreeModel]:
        return list(self._divide(self.ensemble))

    def _divide(self, whole: Ensemble, leaves: Ints | None = None) -> Iterator[TreeModel]:
        leaves = whole.leaves if leaves is None else leaves
        if model := _tree_model(whole.only(leaves), self.levels, len(self.base)):
            yield model
        elif len(leaves) == 1:
            raise model_failed("one path of a tree splits a column in more than 256 ways.")
        else:
            for half in np.array_split(leaves, 2):
                yield from self._divide(whole, half)


def _tree_model(ensemble: Ensemble, levels: Levels, n_outputs: int) -> TreeModel | None:
    """None if some column needs too many bins."""
    nodes, columns = ensemble.nodes, []
    goes_left = np.zeros((len(nodes), MOST_BINS), dtype=bool)
    for column, values in enumerate(levels):
        splits = np.flatnonzero(nodes.feature == column)
        binned = _numbers(nodes, splits) if values is None else _levels(nodes, splits, values)
        if binned is None:
            return None
        columns.append(binned[0])
        goes_left[splits, : binned[1].shape[1]] = binned[1]
    trees = Trees(
        roots=ensemble.roots.astype(np.int32),
        feature=nodes.feature.astype(np.int32),
        children=np.column_stack([nodes.right, nodes.left]).astype(np.int32),
        masks=np.packbits(goes_left, axis=1, bitorder="little").view("<u8"),
        values=np.where(nodes.feature == LEAF, nodes.value, 0)[:, None].copy(),
        first_output=ensemble.output.astype(np.int32),
    )
    return TreeModel(trees, Binning(columns), n_outputs, identity)


def _numbers(nodes: Nodes, splits: Ints) -> Binned | None:
    around_zero = [np.nextafter(-ZERO, -1), ZERO] if nodes.zero_is_missing[splits].any() else []
    edges = np.unique([*nodes.threshold[splits], *around_zero])
    if len(edges) + 2 > MOST_BINS:
        return None
    return NumberBins(edges), nodes.go_left(splits, np.array([np.nan, *edges, np.inf]))


def _levels(nodes: Nodes, splits: Ints, values: Floats) -> Binned | None:
    """Levels that every split treats alike share a bin."""
    goes_left = nodes.go_left(splits, values)
    patterns = np.packbits(np.vstack([goes_left, np.ones(len(values), dtype=bool)]), axis=0)
    _, first, bins = np.unique(patterns, axis=1, return_index=True, return_inverse=True)
    if len(first) > MOST_BINS:
        return None
    return LevelBins(bins.astype(np.uint8)), goes_left[:, first]
