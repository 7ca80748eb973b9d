"""A forest for a task's outcome: as one model, out of bag, and tree by tree."""

from collections.abc import Callable

import numpy as np

from lossgap.arrays import Bytes, Floats, Ints, Nodes
from lossgap.model import Model, Replacer, best_constant
from lossgap.sample import Columns, Sample
from lossgap.seeds import Seed
from lossgap.trees.binning import Binning
from lossgap.trees.curves import leaf_curves
from lossgap.trees.forest import Forest, Shape, grow_forest
from lossgap.trees.model import TreeModel, places
from lossgap.trees.rules import log_rank
from lossgap.trees.walking import Trees, crowds, descend_from, redescend

# Each leaf leans on the classes' overall shares as on this many rows. The log loss of a pure
# leaf would otherwise depend on nothing but where probabilities are clipped.
PRIOR_ROWS = 0.25


class GrownForest:
    def __init__(self, train: Sample, shape: Shape, seed: Seed) -> None:
        self._binning = Binning.learn(train)
        self._is_binary = train.n_classes == 2
        self.bins = self._binning.transform(train.x)
        grow = _grow_on_times if train.n_causes else _grow_on_targets
        self._forest = grow(train, self.bins, shape, seed)
        self.bags = self._forest.bags

    def model(self) -> Model:
        trees = self._forest.trees
        count = len(trees.roots)
        return TreeModel(
            trees, self._binning, trees.values.shape[1], lambda s: self._link(s / count)
        )

    def predict_out_of_bag(self) -> Floats:
        return self._link(self._forest.predict_out_of_bag(self.bins))

    def tree_by_tree(self, tree_of_row: Ints) -> Model:
        trees = self._forest.trees
        return _TreeByTree(trees, trees.roots[tree_of_row], self._link)

    def _link(self, means: Floats) -> Floats:
        return np.concatenate([1 - means, means], axis=-1) if self._is_binary else means


def _grow_on_targets(train: Sample, bins: Bytes, shape: Shape, seed: Seed) -> Forest:
    outputs = slice(1, 2) if train.n_classes == 2 else slice(None)
    forest = grow_forest(train, bins, train.targets[:, outputs], shape, seed)
    if train.n_classes:
        values = forest.trees.values
        lean = PRIOR_ROWS / (PRIOR_ROWS + forest.leaf_weights[:, None])
        values += lean * (best_constant(train)[outputs] - values)
    return forest


def _grow_on_times(train: Sample, bins: Bytes, shape: Shape, seed: Seed) -> Forest:
    """Grown on rows in order of time, which every split preserves, so no node has to sort."""
    order = np.argsort(train.y, kind="stable")
    train, bins = train.take(order), bins[order]
    outcomes = np.column_stack([train.y, train.is_event])
    forest = grow_forest(train, bins, outcomes, shape, seed, rule=log_rank)
    values = leaf_curves(forest, bins, train)
    trees = forest.trees._replace(values=values)
    return Forest(trees, forest.leaf_weights, forest.bags[:, np.argsort(order)])


class _TreeByTree(Model):
    """Predicts each of some rows, given as bins, by one tree of its own."""

    def __init__(self, trees: Trees, roots: Nodes, link: Callable[[Floats], Floats]) -> None:
        self._trees, self._roots, self._link = trees, roots, link

    def predict(self, x: Floats) -> Floats:
        return self._values(descend_from(self._trees, self._roots, _bytes(x)))

    def replacer(self, x: Floats) -> Replacer:
        trees, bins = self._trees, _bytes(x)
        leaves = descend_from(trees, self._roots, bins)
        crowded = crowds(trees, leaves)

        def predict_with(columns: Columns, draws: Floats) -> Floats:
            place = places(columns, x.shape[1])
            splits = np.flatnonzero(np.logical_or.reduce([trees.feature == at for at in columns]))
            ends = [
                redescend(trees, bins, leaves, crowded, splits, place, d) for d in _bytes(draws)
            ]
            return self._values(np.array(ends))

        return predict_with

    def _values(self, leaves: Nodes) -> Floats:
        return self._link(self._trees.values.take(leaves, axis=0))


def _bytes(bins: Floats) -> Bytes:
    return np.ascontiguousarray(bins, dtype=np.uint8)
