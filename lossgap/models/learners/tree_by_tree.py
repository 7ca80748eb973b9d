"""A forest that predicts each of some rows, given as bins, by one tree of its own."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from lossgap.models.learners.model import Link, Model, Replacer, Shuffled
from lossgap.models.trees.turning import find_turns, walk_on
from lossgap.models.trees.walking import Trees
from lossgap.numerics.arrays import Bytes, Columns, Floats, Ints, Nodes


@dataclass(frozen=True)
class TreeByTree(Model):
    trees: Trees
    roots: Nodes
    link: Link

    def predict(self, x: Floats) -> Floats:
        bins, rows = _bytes(x), np.arange(len(x), dtype=np.int32)
        no_column, no_bin = np.full_like(rows, -1), np.zeros(len(x), np.uint8)
        return self._values(walk_on(self.trees, bins, rows, no_column, self.roots, no_bin))

    def shuffled(self, x: Floats, donors: Ints) -> Shuffled:
        """Each column in turn, with the bins of the rows' donors."""
        bins = _bytes(x)
        drawn = bins.take(donors, axis=0)
        leaves, rows, columns, nodes = find_turns(self.trees, self.roots, bins, drawn)
        new_bins = drawn.take(rows * np.int64(bins.shape[1]) + columns)
        ends = walk_on(self.trees, bins, rows, columns, nodes, new_bins)
        turns = _by_column(columns, bins.shape[1])

        def moves(column: int) -> tuple[Ints, Floats]:
            return rows[turns[column]].astype(np.int64), self._values(ends[turns[column]])

        return Shuffled(self._values(leaves), moves)

    def replacer(self, x: Floats) -> Replacer:
        bins = _bytes(x)
        leaves, *turns = find_turns(self.trees, self.roots, bins, bins[:0])
        by_column = _by_column(turns[1], bins.shape[1])

        def predict_plainly(columns: Columns, draw: Bytes) -> Floats:
            replaced = bins.copy()
            replaced[:, columns] = draw
            return self.predict(cast(Floats, replaced))

        def predict_with(columns: Columns, draws: Floats) -> Floats:
            if len(columns) > 1:
                return np.array([predict_plainly(columns, draw) for draw in _bytes(draws)])
            # A row's draws stand together, since they pass the same nodes.
            turned = by_column[columns[0]].repeat(len(draws))
            rows, own, starts = (each.take(turned) for each in turns)
            moved, ends = rows[:: len(draws)], leaves[:, None].repeat(len(draws), axis=1)
            drawn = _bytes(draws[..., 0].take(moved, axis=1).T).ravel()
            walked = walk_on(self.trees, bins, rows, own, starts, drawn)
            ends[moved] = walked.reshape(-1, len(draws))
            return self._values(ends.T)

        return predict_with

    def _values(self, leaves: Nodes) -> Floats:
        return self.link(self.trees.values.take(leaves, axis=0))


def _by_column(columns: Nodes, count: int) -> list[Ints]:
    order = np.argsort(columns.astype(np.min_scalar_type(count)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(columns, minlength=count))[:-1])


def _bytes(bins: Floats) -> Bytes:
    return np.ascontiguousarray(bins, dtype=np.uint8)
