"""Re-predict small trees without walking them: the compiled inner loops.

A tree's leaves are the bits of one word. Each value of a column rules some leaves out, and a row
ends in the one leaf that no column rules out. So when one column is replaced, the row can only
move to a leaf that this column alone had ruled out, and a draw costs a look-up and an AND.
"""

from typing import NamedTuple

import numpy as np
from numba import types
from numpy import uint64 as u

from lossgap.models.trees.walking import TREES, Trees
from lossgap.numerics.arrays import Bytes, Floats, Ints, Masks
from lossgap.numerics.compiling import compiled, trailing_zeros

MOST_LEAVES = 64
COLUMN, TREE, START, STOP = range(4)  # of a run


class LeafSets(NamedTuple):
    under: Masks
    """The leaves below each node."""
    values: Floats
    """Shape (n_trees, n_outputs, MOST_LEAVES)."""
    splits: Ints
    """The nodes that split, by tree and then by column."""
    runs: Ints
    """Those of one tree on one column."""


_WORDS, _BYTES, _INTS = types.uint64[:, ::1], types.uint8[:, ::1], types.int64[::1]
_RUNS = types.int64[:, ::1]
_SETS = types.NamedTuple((types.uint64[::1], types.float64[:, :, ::1], _INTS, _RUNS), LeafSets)


def leaf_sets(trees: Trees, tree_of_node: Ints) -> LeafSets | None:
    """The trees as sets of leaves, or None if one has more than MOST_LEAVES."""
    leaves = np.flatnonzero(trees.feature < 0)
    counts = np.bincount(tree_of_node[leaves])
    if counts.max() > MOST_LEAVES:
        return None
    leaves = leaves[np.argsort(tree_of_node[leaves], kind="stable")]
    bits = np.arange(len(leaves)) - np.repeat(np.cumsum(counts) - counts, counts)
    under = np.zeros(len(tree_of_node), dtype=u)
    under[leaves] = u(1) << bits.astype(u)
    _gather_upwards(trees, under)
    values = np.zeros((len(counts), trees.values.shape[1], MOST_LEAVES))
    values[tree_of_node[leaves], :, bits] = trees.values[leaves]

    splits = np.flatnonzero(trees.feature >= 0)
    splits = splits[np.lexsort((trees.feature[splits], tree_of_node[splits]))]
    keys = np.column_stack([trees.feature[splits], tree_of_node[splits]])
    starts = np.flatnonzero(np.diff(keys, axis=0, prepend=-1).any(axis=1))
    stops = np.append(starts, len(splits))[1:]
    return LeafSets(under, values, splits, np.column_stack([keys[starts], starts, stops]))


@compiled(types.void(TREES, types.uint64[::1]))
def _gather_upwards(trees: Trees, under: Masks) -> None:
    for node in range(len(under) - 1, -1, -1):
        if trees.feature[node] >= 0:
            under[node] = under[trees.children[node, 0]] | under[trees.children[node, 1]]


@compiled(inner=True)
def _rule_out(trees: Trees, sets: LeafSets, run: Ints, ruled_out: Masks) -> None:
    """Write for each bin of the run's column the leaves that it cannot reach."""
    for b in range(len(ruled_out)):
        ruled_out[b] = 0
    for node in sets.splits[run[START] : run[STOP]]:
        right, left = sets.under[trees.children[node, 0]], sets.under[trees.children[node, 1]]
        for word in range(trees.masks.shape[1]):
            goes_left = trees.masks[node, word]
            for bit in range(64):
                ruled_out[u(64 * word + bit)] |= right if (goes_left >> u(bit)) & u(1) else left


@compiled(types.Tuple((_BYTES, _WORDS))(TREES, _SETS, _BYTES))
def locate(trees: Trees, sets: LeafSets, by_column: Bytes) -> tuple[Bytes, Masks]:
    """Each row's leaf, and the leaves that exactly one column rules out: (n_trees, n_rows)."""
    rows, ruled_out = by_column.shape[1], np.empty(64 * trees.masks.shape[1], np.uint64)
    home = np.empty((len(trees.roots), rows), np.uint8)
    near = np.empty((len(trees.roots), rows), np.uint64)
    at = 0
    for tree in range(len(trees.roots)):
        once, twice = np.zeros(rows, np.uint64), np.zeros(rows, np.uint64)
        while at < len(sets.runs) and sets.runs[at, TREE] == tree:
            _rule_out(trees, sets, sets.runs[at], ruled_out)
            bins = by_column[sets.runs[at, COLUMN]]
            for row in range(rows):
                twice[row] |= once[row] & ruled_out[bins[row]]
                once[row] |= ruled_out[bins[row]]
            at += 1
        for row in range(rows):
            home[tree, row], near[tree, row] = trailing_zeros(~once[row]), once[row] & ~twice[row]
    return home, near


@compiled(types.float64[:, ::1](TREES, _SETS, _BYTES, types.int64))
def sum_leaves(trees: Trees, sets: LeafSets, home: Bytes, outputs: int) -> Floats:
    """The sum of the values of each row's leaves: shape (n_rows, n_outputs)."""
    sums = np.zeros((home.shape[1], outputs))
    for tree in range(len(home)):
        for k in range(sets.values.shape[1]):
            values, output = sets.values[tree, k], u(trees.first_output[tree] + k)
            for row in range(home.shape[1]):
                sums[row, output] += values[home[tree, row]]
    return sums


@compiled(
    types.float64[:, :, ::1](
        TREES, _SETS, _RUNS, types.Tuple((_BYTES, _WORDS)), types.uint8[::1], _BYTES, types.int64
    )
)
def changes(
    trees: Trees,
    sets: LeafSets,
    runs: Ints,
    located: tuple[Bytes, Masks],
    bins: Bytes,
    drawn: Bytes,
    outputs: int,
) -> Floats:
    """How the sums change, in shape (n_outputs, n_rows, n_draws), when the column of these
    `runs` goes from `bins` to those in `drawn`.
    """
    (home, near), (rows, draws) = located, drawn.shape
    change, ruled_out = np.zeros((outputs, rows, draws)), np.empty(64 * trees.masks.shape[1], u)
    moving = np.empty(rows, np.uint64)
    for run in runs:
        _rule_out(trees, sets, run, ruled_out)
        tree, count = u(run[TREE]), 0
        for row in range(rows):
            moving[u(count)] = row
            count += (near[tree, row] & ruled_out[bins[row]]) != 0
        for k in range(sets.values.shape[1]):
            values, output = sets.values[tree, k], change[trees.first_output[tree] + k]
            for mover in moving[:count]:
                leaf = home[tree, mover]
                within_reach = (near[tree, mover] & ruled_out[bins[mover]]) | (u(1) << u(leaf))
                for draw in range(draws):
                    new = trailing_zeros(within_reach & ~ruled_out[drawn[mover, draw]])
                    output[mover, draw] += values[new] - values[leaf]
    return change


@compiled(types.float64[:, :, ::1](TREES, _SETS, _BYTES, _BYTES, _INTS, _BYTES, types.int64))
def joint_changes(
    trees: Trees,
    sets: LeafSets,
    home: Bytes,
    by_column: Bytes,
    place: Ints,
    drawn: Bytes,
    outputs: int,
) -> Floats:
    """The same, in shape (n_outputs, n_draws, n_rows), when each column with a `place` takes the
    bins at that place in `drawn`, which holds one draw after the other.
    """
    runs, rows = sets.runs, by_column.shape[1]
    change = np.zeros((outputs, drawn.shape[1] // rows, rows))
    ruled_out = np.empty(64 * trees.masks.shape[1], np.uint64)
    stop = 0
    while stop < len(runs):
        start, tree, is_touched = stop, runs[stop, TREE], False
        while stop < len(runs) and runs[stop, TREE] == tree:
            is_touched |= place[runs[stop, COLUMN]] >= 0
            stop += 1
        if not is_touched:
            continue
        by_kept, by_drawn = np.zeros(rows, np.uint64), np.zeros(drawn.shape[1], np.uint64)
        for at in range(start, stop):
            _rule_out(trees, sets, runs[at], ruled_out)
            column = runs[at, COLUMN]
            bins = by_column[column] if place[column] < 0 else drawn[place[column]]
            excluded = by_kept if place[column] < 0 else by_drawn
            for cell in range(len(bins)):
                excluded[cell] |= ruled_out[bins[cell]]
        for k in range(sets.values.shape[1]):
            values, output = sets.values[tree, k], change[trees.first_output[tree] + k]
            for draw in range(len(output)):
                for row in range(rows):
                    new = trailing_zeros(~(by_kept[row] | by_drawn[u(draw * rows + row)]))
                    output[draw, row] += values[new] - values[home[tree, row]]
    return change
