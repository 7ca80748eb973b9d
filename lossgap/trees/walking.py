"""Walk rows down trees: the compiled inner loops.

A replaced column can only matter from the first node on a row's path that splits on it, and
only if the new value leaves the bins that keep the path. Both facts belong to the leaf, so they
are worked out once per leaf rather than once per row and draw.
"""

from typing import NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from lossgap.arrays import Bytes, Floats, Ints
from lossgap.compiling import compiled

Masks = NDArray[np.uint64]
Nodes = NDArray[np.int32]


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
_SUMS = types.float64[:, ::1]
_TREES = types.NamedTuple((_NODES, _NODES, _LEAVES, types.uint64[:, ::1], _SUMS, _NODES), Trees)


@compiled(inline=True)
def _has(masks: Masks, node: int, b: int) -> int:
    return int((masks[node, b >> 6] >> np.uint64(b & 63)) & np.uint64(1))


@compiled(inline=True)
def _descend(trees: Trees, node: int, bins: Bytes, row: int) -> int:
    while trees.feature[node] >= 0:
        node = trees.children[node, _has(trees.masks, node, bins[row, trees.feature[node]])]
    return node


@compiled(_LEAVES(_TREES, _BINS))
def find_leaves(trees: Trees, bins: Bytes) -> Nodes:
    """Trees by rows."""
    leaves = np.empty((len(trees.roots), len(bins)), np.int32)
    for tree in range(len(leaves)):
        for row in range(len(bins)):
            leaves[tree, row] = _descend(trees, trees.roots[tree], bins, row)
    return leaves


@compiled(_NODES(_TREES, _NODES, _BINS))
def descend_from(trees: Trees, starts: Nodes, bins: Bytes) -> Nodes:
    """Each row's leaf, from a starting node of its own."""
    leaves = np.empty(len(bins), np.int32)
    for row in range(len(bins)):
        leaves[row] = _descend(trees, starts[row], bins, row)
    return leaves


@compiled(_SUMS(_TREES, _LEAVES, types.int64))
def sum_leaves(trees: Trees, leaves: Nodes, outputs: int) -> Floats:
    """Rows by outputs. A negative leaf adds nothing."""
    sums = np.zeros((leaves.shape[1], outputs))
    for tree in range(len(leaves)):
        for k in range(trees.values.shape[1]):
            output = trees.first_output[tree] + k
            for row in range(leaves.shape[1]):
                if leaves[tree, row] >= 0:
                    sums[row, output] += trees.values[leaves[tree, row], k]
    return sums


@compiled(types.Tuple((_NODES, types.uint64[:, ::1]))(_TREES, types.int64[::1]))
def trace(trees: Trees, place: Ints) -> tuple[Nodes, Masks]:
    """For each node, the first one above it on a column with a `place` (or -1), and the bins
    of such a column that lead from there to here.
    """
    first = np.full(len(trees.feature), -1, np.int32)
    keeps = np.empty_like(trees.masks)
    for node in range(len(first)):
        if trees.feature[node] < 0:
            continue
        is_replaced = place[trees.feature[node]] >= 0
        if first[node] < 0 and not is_replaced:
            continue
        for side in range(2):
            child = trees.children[node, side]
            first[child] = node if first[node] < 0 else first[node]
            for word in range(keeps.shape[1]):
                kept = ~np.uint64(0) if first[node] < 0 else keeps[node, word]
                if is_replaced:
                    kept &= trees.masks[node, word] if side else ~trees.masks[node, word]
                keeps[child, word] = kept
    return first, keeps


@compiled(
    types.float64[:, :, ::1](
        _TREES, _BINS, _LEAVES, types.int64[::1], types.uint8[:, :, ::1], types.int64
    )
)
def changes(
    trees: Trees, bins: Bytes, leaves: Nodes, place: Ints, draws: Bytes, outputs: int
) -> Floats:
    """How the sums change, as rows by draws by outputs, when each column with a `place` takes
    the bins at that place in `draws` (rows by draws by places).
    """
    first, keeps = trace(trees, place)
    feature, children, masks, values = trees.feature, trees.children, trees.masks, trees.values
    is_single = draws.shape[2] == 1
    change = np.zeros((len(bins), draws.shape[1], outputs))
    for tree in range(len(leaves)):
        for row in range(len(bins)):
            leaf = leaves[tree, row]
            if first[leaf] < 0:
                continue
            for draw in range(draws.shape[1]):
                if is_single and _has(keeps, leaf, draws[row, draw, 0]):
                    continue
                node = first[leaf]
                while feature[node] >= 0:
                    at = place[feature[node]]
                    b = bins[row, feature[node]] if at < 0 else draws[row, draw, at]
                    node = children[node, _has(masks, node, b)]
                for k in range(values.shape[1]):
                    output = trees.first_output[tree] + k
                    change[row, draw, output] += values[node, k] - values[leaf, k]
    return change


@compiled(_NODES(_TREES, _BINS, _NODES, types.int64[::1], _BINS))
def redescend(trees: Trees, bins: Bytes, leaves: Nodes, place: Ints, draw: Bytes) -> Nodes:
    """Where rows that each have one leaf end up with the bins in `draw` (rows by places)."""
    first, _ = trace(trees, place)
    feature, children, masks = trees.feature, trees.children, trees.masks
    moved = leaves.copy()
    for row in range(len(leaves)):
        node = first[leaves[row]]
        if node < 0:
            continue
        while feature[node] >= 0:
            at = place[feature[node]]
            b = bins[row, feature[node]] if at < 0 else draw[row, at]
            node = children[node, _has(masks, node, b)]
        moved[row] = node
    return moved
