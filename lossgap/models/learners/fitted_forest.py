"""A fitted random forest: as one model, out of bag, and tree by tree."""

from collections.abc import Callable
from typing import cast

import numpy as np

from lossgap.models.learners.model import Model
from lossgap.models.learners.terms import Rescaled
from lossgap.models.learners.tree_by_tree import TreeByTree
from lossgap.models.learners.tree_model import TreeModel
from lossgap.models.trees.binning import Binning
from lossgap.models.trees.curves import leaf_curves
from lossgap.models.trees.forest import Forest, ForestSettings, grow_forest
from lossgap.models.trees.rules import log_rank
from lossgap.numerics.arrays import Bytes, Floats, Ints
from lossgap.numerics.ranks import quantiles_by_group, ranks
from lossgap.numerics.seeds import Seed
from lossgap.tables.outcomes import Classes, Positive, Quantile, TimeToEvent
from lossgap.tables.sample import Sample

# Each leaf is shrunk toward the classes' overall shares by this many rows. The log loss of a pure
# leaf would otherwise depend on nothing but where probabilities are clipped.
# benchmarks/tuning/trees.py sets it.
PRIOR_ROWS = 0.25


class FittedForest:
    """A forest with the binning, the bags and the link that go with it."""

    def __init__(self, train: Sample, settings: ForestSettings, seed: Seed) -> None:
        self.binning, self._link = Binning.learn(train), train.outcome.complete
        self.bins = self.binning.transform(train.x)
        grow = GROWERS.get(type(train.outcome), _grow_on_targets)
        self._forest = grow(train, self.bins, settings, seed)
        self.bags = self._forest.bags

    def model(self) -> Model:
        trees = self._forest.trees
        count, outputs = len(trees.roots), trees.values.shape[1]
        return TreeModel(trees, self.binning, outputs, Rescaled(0, 1 / count, self._link))

    def predict_out_of_bag(self) -> Floats:
        return self._link(self._forest.predict_out_of_bag(self.bins))

    def tree_by_tree(self, tree_of_row: Ints) -> TreeByTree:
        trees = self._forest.trees
        return TreeByTree(trees, trees.roots[tree_of_row], self._link)


def _grow_on_targets(train: Sample, bins: Bytes, settings: ForestSettings, seed: Seed) -> Forest:
    modelled = train.outcome.modelled
    forest = grow_forest(train, bins, train.targets[:, modelled], settings, seed)
    if isinstance(train.outcome, Classes | Positive):
        values = forest.trees.values
        shrinkage = PRIOR_ROWS / (PRIOR_ROWS + forest.leaf_weights[:, None])
        values += shrinkage * (train.constant[modelled] - values)
    return forest


def _grow_on_times(train: Sample, bins: Bytes, settings: ForestSettings, seed: Seed) -> Forest:
    """Grow on rows in order of time, which every split preserves, so that no node has to sort."""
    order = np.argsort(train.outcome.y, kind="stable")
    train, bins = train.take(order), bins[order]
    times = cast(TimeToEvent, train.outcome)
    outcomes = np.column_stack([times.y, times.is_event])
    forest = grow_forest(train, bins, outcomes, settings, seed, rule=log_rank, keeps_leaves=True)
    trees = forest.trees._replace(values=leaf_curves(forest, times, train.weight))
    return Forest(trees, forest.leaf_weights, forest.bags[:, np.argsort(order)])


def _grow_on_quantile(train: Sample, bins: Bytes, settings: ForestSettings, seed: Seed) -> Forest:
    """Split on the outcome's ranks, and on whether it exceeds the overall quantile. Each leaf
    predicts the weighted quantile of its rows.
    """
    outcome = cast(Quantile, train.outcome)
    outcomes = np.column_stack([ranks(outcome.y), ranks(1.0 * (outcome.y > train.constant[0]))])
    forest = grow_forest(train, bins, outcomes, settings, seed, keeps_leaves=True)
    values = np.zeros((len(forest.leaf_weights), 1))
    for bag, leaves in zip(forest.bags, forest.leaves, strict=True):
        rows = np.flatnonzero(bag)
        weight = bag[rows] * train.weight[rows]
        own, quantiles = quantiles_by_group(outcome.y[rows], weight, leaves[rows], outcome.level)
        values[own, 0] = quantiles
    return Forest(forest.trees._replace(values=values), forest.leaf_weights, forest.bags)


GROWERS: dict[type, Callable[[Sample, Bytes, ForestSettings, Seed], Forest]] = {
    TimeToEvent: _grow_on_times,
    Quantile: _grow_on_quantile,
}
