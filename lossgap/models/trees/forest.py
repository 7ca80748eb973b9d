"""Random forests from the compiled loops."""

from dataclasses import dataclass, field

import numpy as np

from lossgap.models.trees.growing import WORDS, grow_trees
from lossgap.models.trees.rules import Rule, log_rank, squared_error
from lossgap.models.trees.walking import Trees, find_leaves, sum_leaves
from lossgap.numerics.arrays import Bytes, Floats, Nodes
from lossgap.numerics.seeds import Seed
from lossgap.tables.sample import Sample
from lossgap.tables.splits import bootstrap_counts


@dataclass(frozen=True)
class ForestSettings:
    """The size of a forest and of its trees."""

    trees: int
    tries: int
    """Columns tried at each node."""
    leaf: int
    """The least number of distinct rows in a leaf."""
    depth: int | None = None
    bag: int | None = None
    """Clusters drawn for each tree; by default as many as there are."""


@dataclass(frozen=True)
class Forest:
    """Grown trees, with the bootstrap sample of each."""

    trees: Trees
    """Their values are the mean outcomes of each leaf's rows."""
    leaf_weights: Floats
    bags: Bytes
    """Shape (n_trees, n_rows): how often each training row was drawn."""
    leaves: Nodes = field(default_factory=lambda: np.empty((0, 0), np.int32))
    """If they were asked for: the leaves of the rows that were drawn, in the same shape."""

    def predict(self, bins: Bytes) -> Floats:
        leaves = find_leaves(self.trees, bins)
        return sum_leaves(self.trees, leaves, self.trees.values.shape[1]) / len(leaves)

    def predict_out_of_bag(self, bins: Bytes) -> Floats:
        """Predict each training row by the trees that never saw it, or else by the mean."""
        leaves = np.where(self.bags, np.int32(-1), find_leaves(self.trees, bins))
        sums = sum_leaves(self.trees, leaves, self.trees.values.shape[1])
        votes = (self.bags == 0).sum(axis=0)[:, None]
        mean = sums.sum(axis=0) / max(votes.sum(), 1)
        predictions: Floats = np.where(votes, sums / np.maximum(votes, 1), mean)
        return predictions


def grow_forest(
    train: Sample,
    bins: Bytes,
    outcomes: Floats,
    settings: ForestSettings,
    seed: Seed,
    columns: list[int] | None = None,
    rule: Rule = squared_error,
    keeps_leaves: bool = False,
) -> Forest:
    """Grow a forest for `outcomes`, of shape (n_rows, n_outputs), on all columns or some."""
    bags = bootstrap_counts(train, settings.trees, seed.at("bags").rng(), settings.bag)
    most_nodes = 2 * np.count_nonzero(bags) // settings.leaf + settings.trees
    roots = np.empty(settings.trees, dtype=np.int32)
    nodes = (
        np.empty(most_nodes, dtype=np.int32),
        np.zeros((most_nodes, 2), dtype=np.int32),
        np.zeros((most_nodes, WORDS), dtype=np.uint64),
        np.zeros((most_nodes, 1 + outcomes.shape[1])),
    )
    data = (
        np.array(bins.T, order="C"),
        np.array(train.levels) > 0,
        np.array(range(train.n_columns) if columns is None else columns, dtype=np.int64),
        np.array(outcomes, order="C"),
        np.array(train.weight),
    )
    scores = 1 if rule is log_rank else outcomes.shape[1]
    depth, column_seed = settings.depth or -1, seed.at("columns").integer()
    packed = (scores, settings.tries, settings.leaf, depth, column_seed)
    leaves = np.empty((settings.trees, len(train) * keeps_leaves), np.int32)
    count = grow_trees(rule, data, bags, packed, roots, nodes, leaves)

    feature, children, masks, summaries = nodes
    means = summaries[:count, 1:].copy()
    trees = Trees(roots, feature[:count], children[:count], masks[:count], means, 0 * roots)
    return Forest(trees, summaries[:count, 0].copy(), bags, leaves)
