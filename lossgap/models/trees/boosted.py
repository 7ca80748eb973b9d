"""Boosted trees on binned rows, grown round by round (Friedman 2001)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from lossgap.models.trees.best_first import LEAF, Cells, Scratch, grow_tree
from lossgap.models.trees.binning import LevelBins, NumberBins
from lossgap.models.trees.objectives import Objective, Pinball, Squares
from lossgap.models.trees.walking import Trees, find_leaves, sum_leaves
from lossgap.numerics.arrays import Bytes, Columns, Floats, Ints, Masks, Nodes
from lossgap.numerics.ranks import quantiles_by_group

ROWS_AT_ONCE = 10_000  # a limit of memory
ROWS_FOR_USUAL = 100  # a limit of time: a wrong guess changes no sum


class TreeSettings(NamedTuple):
    """The size of a booster's trees, and how cautious they are."""

    rate: float
    leaves: int
    least_rows: int
    """In a leaf."""
    penalty: float
    """Added to a leaf's sum of hessians."""
    smoothing: float
    """Added to a level's, where levels are put in order. Those with fewer rows stay together."""
    bins: int
    """Of a number."""
    depth: int | None = None


class BinnedRows(NamedTuple):
    """Rows for boosted trees. Labels and scores have shape (n_outputs, n_rows)."""

    bins: Bytes
    weight: Floats
    labels: Floats
    scores: Floats
    """What the trees add to."""

    def take(self, rows: Ints) -> "BinnedRows":
        by_output = (each.take(rows, axis=1) for each in (self.labels, self.scores))
        return BinnedRows(self.bins[rows], self.weight[rows], *by_output)


class Growth:
    """Trees that can grow on, with their loss on any held-out rows."""

    def __init__(
        self,
        objective: Objective,
        settings: TreeSettings,
        columns: Sequence[NumberBins | LevelBins],
        train: BinnedRows,
        held_out: BinnedRows | None = None,
        barred: Columns = (),
    ) -> None:
        self._objective, self._settings, self._train = objective, settings, train
        self._held_out = held_out = held_out or train.take(np.arange(0))
        bins, sizes = np.vstack([train.bins, held_out.bins]), [each.size for each in columns]
        starts = np.cumsum([0, *sizes], dtype=np.uint64)
        self._data = (
            bins.T.copy(),
            _cells(train.bins, starts),
            starts,
            np.array([isinstance(each, LevelBins) for each in columns]),
            np.array([at not in barred for at in range(len(columns))]),
            np.array(train.weight),
        )
        self._scores = np.hstack([train.scores, held_out.scores])
        self._roots: list[int] = []
        self._n_nodes, self._has_ended = 0, False
        self._nodes: tuple[Any, ...] = (
            np.zeros(0, np.int32),
            np.zeros((0, 2), np.int32),
            np.zeros((0, -(-max(sizes) // 64)), np.uint64),
            np.zeros(0),
        )
        self.best_gains = np.zeros(bins.shape[1])
        """That of each column's best split; zero if it has none."""

        rows, depth = len(train.weight), settings.depth or settings.leaves
        leaves = min(settings.leaves, 2 ** min(depth, 20), rows)
        rules = (settings.least_rows, depth, settings.penalty, settings.smoothing, settings.rate)
        self._rules: Any = tuple(map(float, rules))
        self._scratch: Scratch = (
            np.zeros(leaves, LEAF),
            np.empty((leaves, 2 * sum(sizes))),
            np.empty((leaves, bins.shape[1]), bool),
            np.empty((rows, 2)),
            np.empty(rows, np.int32),
            np.empty(rows, np.int32),
            np.empty(max(sizes), np.int64),
            np.empty(max(sizes)),
        )

    def advance(self, rounds: int) -> "Growth":
        """Grow so many more trees for each output, or until no split is left."""
        train, most_nodes = self._train, 2 * len(self._scratch[0])
        own_scores, by_output = self._scores[:, : len(train.weight)], list(self._scores)
        ones, home = np.ones(len(train.weight)), np.empty(self._scores.shape[1], np.int32)
        for _ in range(rounds):
            if self._has_ended:
                break
            start = self._n_nodes
            self._make_room(len(by_output) * most_nodes)
            gradients, hessians = self._objective.slopes(own_scores, train.labels)
            for at, scores in enumerate(by_output):
                self._roots.append(self._n_nodes)
                self._n_nodes = grow_tree(
                    self._data,
                    gradients[at],
                    ones if hessians is None else hessians[at],
                    self._rules,
                    self._scratch,
                    self._nodes,
                    self._n_nodes,
                    home,
                    self.best_gains,
                )
                if isinstance(self._objective, Pinball):
                    self._set_quantiles(self._objective.level, home[: len(ones)], own_scores[0])
                scores += self._nodes[3].take(home)
            self._has_ended = self._n_nodes == start + len(by_output)
        return self

    def begin_with(self, trees: Trees, rounds: int) -> "Growth":
        """Take over the first rounds of these trees."""
        count = rounds * len(self._scores)
        *self._roots, self._n_nodes = [*trees.roots.tolist(), len(trees.feature)][: count + 1]
        nodes = (trees.feature, trees.children, trees.masks, trees.values[:, 0])
        self._nodes = tuple(each[: self._n_nodes] for each in nodes)  # copied as they grow on
        trees = trees._replace(roots=trees.roots[:count])
        bins, outputs = self._data[0].T.copy(), len(self._scores)
        for start in range(0, len(bins), ROWS_AT_ONCE):
            some = slice(start, start + ROWS_AT_ONCE)
            self._scores[:, some] += sum_leaves(trees, find_leaves(trees, bins[some]), outputs).T
        return self

    def held_out_loss(self) -> float:
        rows, scores = self._held_out, self._scores[:, len(self._train.weight) :]
        return float(rows.weight @ self._objective.loss(scores, rows.labels) / rows.weight.sum())

    def trees(self, rounds: int) -> Trees:
        """Those of the first rounds."""
        *roots, stop = [*self._roots, self._n_nodes][: rounds * len(self._scores) + 1]
        feature, children, masks, values = (each[:stop].copy() for each in self._nodes)
        masks[feature < 0] = 0
        outputs = np.arange(len(roots), dtype=np.int32) % len(self._scores)
        return Trees(np.array(roots, np.int32), feature, children, masks, values[:, None], outputs)

    def _make_room(self, more: int) -> None:
        if (size := len(self._nodes[0])) < self._n_nodes + more:
            extra = max(size, more, 1024)
            self._nodes = tuple(
                np.concatenate([each, np.zeros((extra, *each.shape[1:]), each.dtype)])
                for each in self._nodes
            )

    def _set_quantiles(self, level: float, home: Nodes, scores: Floats) -> None:
        """A step by the gradients has no scale, so a leaf moves toward its residuals' quantile."""
        residuals = self._train.labels[0] - scores
        leaves, quantiles = quantiles_by_group(residuals, self._train.weight, home, level)
        self._nodes[3][leaves] = self._settings.rate * quantiles


def leaves_reached(
    columns: Sequence[NumberBins | LevelBins],
    bins: Bytes,
    target: Floats,
    settings: TreeSettings,
    rounds: int,
) -> Nodes:
    """Each row's leaf in each tree that least squares grows for a target: (n_trees, n_rows)."""
    labels = ((target - target.mean()) / (target.std() or 1))[None].astype(float)
    rows = BinnedRows(bins, np.ones(len(bins)), labels, 0 * labels)
    trees = Growth(Squares(), settings, columns, rows).advance(rounds).trees(rounds)
    return find_leaves(trees, bins)


def _cells(bins: Bytes, starts: Masks) -> Cells:
    """A column's usual bin holds most of the rows."""
    some = bins[:: len(bins) // ROWS_FOR_USUAL + 1]
    median = np.sort(some, axis=0, kind="stable")[len(some) // 2].astype(np.int64)
    has_usual = 2 * (some == median).sum(axis=0) > len(some)
    sparse = bins[:, has_usual]
    is_other = sparse != median[has_usual]
    places = (sparse + starts[:-1][has_usual].astype(np.uint32))[is_other]
    ends = np.append(0, np.cumsum(is_other.sum(axis=1))).astype(np.uint64)
    dense = bins.compress(~has_usual, axis=1)
    return dense, starts[:-1][~has_usual], places, ends, np.where(has_usual, median, -1)
