"""Walk rows that each have a tree of their own, with one column replaced: the compiled loops.

A row leaves its path at the first node where the new bin goes the other way. One descent finds
those turns for all columns, while the tree is in the processor's cache.
"""

import numpy as np
from numba import types
from numpy import uint64 as u

from lossgap.models.trees.walking import TREES, Trees
from lossgap.numerics.arrays import Bytes, Nodes
from lossgap.numerics.compiling import compiled

AT_ONCE = 512  # walkers: few enough for their nodes to stay in the cache
_NODES, _BINS = types.int32[::1], types.uint8[:, ::1]


@compiled(inner=True)
def _side(trees: Trees, node: np.uint64, b: int) -> np.uint64:
    return u((trees.masks[node, u(b >> 6)] >> u(b & 63)) & u(1))


@compiled(types.UniTuple(_NODES, 4)(TREES, _NODES, _BINS, _BINS))
def find_turns(
    trees: Trees, roots: Nodes, bins: Bytes, drawn: Bytes
) -> tuple[Nodes, Nodes, Nodes, Nodes]:
    """Each row's leaf, and then the row, column and node of each turn that a bin in `drawn` makes.
    Without any `drawn`, the first split of a path on each column counts as a turn.
    """
    leaves, last_row = np.empty(len(bins), np.int32), np.full(bins.shape[1], -1)
    most = bins.size + 1
    rows, columns = np.empty(most, np.int32), np.empty(most, np.int32)
    nodes, count = np.empty(most, np.int32), u(0)
    for row in range(len(bins)):
        node = u(roots[row])
        while trees.feature[node] >= 0:
            column = u(trees.feature[node])
            side = _side(trees, node, bins[row, column])
            turns = side != _side(trees, node, drawn[row, column]) if len(drawn) else True
            turns &= last_row[column] != row
            last_row[column] += turns * (row - last_row[column])
            rows[count], columns[count], nodes[count] = row, column, node
            count += u(turns)
            node = u(trees.children[node, side])
        leaves[row] = node
    return leaves, rows[:count], columns[:count], nodes[:count]


@compiled(_NODES(TREES, _BINS, _NODES, _NODES, _NODES, types.uint8[::1]))
def walk_on(
    trees: Trees, bins: Bytes, rows: Nodes, columns: Nodes, starts: Nodes, drawn: Bytes
) -> Nodes:
    """The leaves of walkers that each see their row's bins, but a drawn one in their own column.

    All advance one level at a time, so the processor overlaps their steps and predicts no branch.
    """
    nodes, todo = starts.copy(), np.empty(AT_ONCE, np.uint64)
    for first in range(0, len(nodes), AT_ONCE):
        count = 0
        for walker in range(first, min(first + AT_ONCE, len(nodes))):
            todo[u(count)] = walker
            count += trees.feature[u(nodes[u(walker)])] >= 0
        while count:
            left = 0
            for at in range(count):
                each = todo[u(at)]
                node = u(nodes[each])
                column = trees.feature[node]
                own, other = bins[u(rows[each]), u(column)], drawn[each]
                b = other if column == columns[each] else own
                nodes[each] = below = trees.children[node, _side(trees, node, b)]
                todo[u(left)] = each
                left += trees.feature[u(below)] >= 0
            count = left
    return nodes
