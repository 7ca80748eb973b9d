"""Walk rows down trees: the compiled inner loops.

A replaced column can only matter from the first node on a row's path that splits on it, and
only if the new value leaves the bins that keep the path. Both facts belong to the leaf, so they
are worked out once per leaf rather than once per row and draw.

Indices are unsigned wherever it counts, which spares the check for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numba import types
from numpy import uint64 as u

from lossgap.numerics.arrays import Bytes, Floats, Ints, Masks, Nodes
from lossgap.numerics.compiling import compiled


class Trees(NamedTuple):
    """The nodes of many trees in flat arrays, each parent before its children."""

    roots: Nodes
    feature: Nodes
    """The column that a node splits on; -1 for a leaf."""
    children: Nodes
    """The right child and the left one, so that a mask's bit is the index."""
    masks: Masks
    """A bit for each bin that goes left."""
    values: Floats
    """What a leaf adds to the outputs."""
    first_output: Nodes
    """For each tree, the first of the outputs that it adds to."""


_NODES, _LEAVES, _BINS = types.int32[::1], types.int32[:, ::1], types.uint8[:, ::1]
_SUMS, _PLACES = types.float64[:, ::1], types.int64[::1]
TREES = types.NamedTuple((_NODES, _NODES, _LEAVES, types.uint64[:, ::1], _SUMS, _NODES), Trees)


@compiled(inner=True)
def _has(masks: Masks, node: int, b: int) -> np.uint64:
    return u((masks[u(node), u(b >> 6)] >> u(b & 63)) & u(1))


@compiled(inner=True)
def _walk(
    trees: Trees, nodes: Nodes, rows: Nodes, bins: Bytes, place: Ints, drawn: Bytes, todo: Nodes
) -> None:
    """Move the walkers in `todo` from their `nodes` to leaves. Each sees the bins of its row,
    except that columns with a `place` are read from its own row of `drawn`.

    All advance one level at a time, so the processor overlaps their steps and predicts no branch.
    """
    feature, children, masks = trees.feature, trees.children, trees.masks
    count = len(todo)
    while count:
        left = 0
        for at in range(count):
            walker = u(todo[u(at)])
            node = nodes[walker]
            column = u(feature[u(node)])
            b = bins[u(rows[walker]), column]
            if len(drawn):
                other = drawn[walker, u(max(place[column], 0))]
                b = other if place[column] >= 0 else b
            nodes[walker] = node = children[u(node), _has(masks, node, b)]
            todo[u(left)] = walker
            left += feature[u(node)] >= 0
        count = left


@compiled(_LEAVES(TREES, _BINS))
def find_leaves(trees: Trees, bins: Bytes) -> Nodes:
    """The leaf of each row in each tree: shape (n_trees, n_rows)."""
    leaves = np.empty((len(trees.roots), len(bins)), np.int32)
    rows = np.arange(len(bins)).astype(np.int32)
    for tree, root in enumerate(trees.roots):
        leaves[tree] = root
        if trees.feature[root] >= 0:
            _walk(trees, leaves[tree], rows, bins, np.empty(0, np.int64), bins[:0], rows.copy())
    return leaves


@compiled(_SUMS(TREES, _LEAVES, types.int64))
def sum_leaves(trees: Trees, leaves: Nodes, outputs: int) -> Floats:
    """The sum of the leaves' values, skipping negative leaves: shape (n_rows, n_outputs)."""
    sums, values = np.zeros((leaves.shape[1], outputs)), trees.values
    for tree in range(len(leaves)):
        for k in range(values.shape[1]):
            output = u(trees.first_output[tree] + k)
            for row in range(leaves.shape[1]):
                leaf = leaves[tree, row]
                sums[row, output] += (leaf >= 0) * values[u(max(leaf, 0)), k]
    return sums


@compiled(types.int64[::1](TREES))
def tree_of_node(trees: Trees) -> Ints:
    tree = np.empty(len(trees.feature), np.int64)
    for number, root in enumerate(trees.roots):
        tree[root] = number
    for node in range(len(tree)):
        if trees.feature[node] >= 0:
            tree[trees.children[node, 0]] = tree[trees.children[node, 1]] = tree[node]
    return tree


@compiled()
def _trace(trees: Trees, place: Ints) -> tuple[Nodes, Masks]:
    """For each node, the first one above it on a column with a `place` (or -1), and the bins
    of such a column that lead from there to here.
    """
    feature, children, masks = trees.feature, trees.children, trees.masks
    first, keeps = np.full(len(feature), -1, np.int32), np.empty_like(masks)
    for node in range(len(first)):
        is_replaced = place[u(max(feature[node], 0))] >= 0
        if not ((feature[node] >= 0) & (is_replaced | (first[node] >= 0))):
            continue
        for side in range(2):
            child = u(children[node, side])
            first[child] = node if first[node] < 0 else first[node]
            for word in range(keeps.shape[1]):
                kept = ~u(0) if first[node] < 0 else keeps[node, word]
                if is_replaced:
                    kept &= masks[node, word] if side else ~masks[node, word]
                keeps[child, word] = kept
    return first, keeps


@compiled(inner=True)
def _restart(
    traced: tuple[Nodes, Masks], leaves: Nodes, draws: int, drawn: Bytes, nodes: Nodes, todo: Nodes
) -> int:
    """List the walkers, `draws` to a row, whose new bins may leave the path to the row's leaf.
    Put each on the node where that may begin, and return how many they are.
    """
    (first, keeps), is_group, count = traced, drawn.shape[1] > 1, 0
    for row, leaf in enumerate(leaves):
        if first[u(leaf)] >= 0:
            for walker in range(row * draws, (row + 1) * draws):
                nodes[u(walker)], todo[u(count)] = first[u(leaf)], walker
                count += is_group | (_has(keeps, leaf, drawn[u(walker), 0]) == 0)
    return count


@compiled(_SUMS(TREES, _BINS, _LEAVES, _PLACES, _BINS, types.int64))
def changes(
    trees: Trees, bins: Bytes, leaves: Nodes, place: Ints, drawn: Bytes, outputs: int
) -> Floats:
    """How the sums change when each column with a `place` takes the bin at that place in
    `drawn`, which holds each row's draws one below the other: (n_rows * n_draws, n_outputs).
    """
    traced, values, draws = _trace(trees, place), trees.values, len(drawn) // len(bins)
    rows = (np.arange(len(drawn)) // draws).astype(np.int32)
    nodes, todo = np.empty_like(rows), np.empty_like(rows)
    change = np.zeros((len(drawn), outputs))
    for tree in range(len(leaves)):
        moved = todo[: _restart(traced, leaves[tree], draws, drawn, nodes, todo)]
        _walk(trees, nodes, rows, bins, place, drawn, moved.copy())
        for k in range(values.shape[1]):
            output = u(trees.first_output[tree] + k)
            for walker in moved:
                new, old = u(nodes[u(walker)]), u(leaves[tree, u(rows[u(walker)])])
                change[u(walker), output] += values[new, k] - values[old, k]
    return change
