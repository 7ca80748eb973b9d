"""Grow one tree of a booster, always at the leaf that gains most: the compiled inner loops.

The rules are LightGBM's (Ke and others 2017), and a test holds the trees to that library's. With G
and H the sums of a leaf's gradients and hessians, its value is -G / (H + penalty). A split gains
G^2 / (H + penalty) on each side, less that of the whole. Rows are counted by their share of H.
"""

from typing import Any

import numpy as np
from numba import from_dtype, types
from numpy import uint64 as u

from lossgap.numerics.arrays import Bytes, Flags, Floats, Ints, Masks, Nodes
from lossgap.numerics.compiling import add_pair, compiled

LEAST_HESSIAN, NOTHING = 1e-3, 1e-9  # of a leaf; and what rounding may leave in an empty bin
FEW_LEVELS = 3  # up to so many, a split sets one level apart
MOST_LEFT_LEVELS, LEVEL_PENALTY = 32, 10.0  # for splits on more
MARGIN = 1 + 1e-12  # keeps rounding from choosing among equally good splits
G, H = 0, 1

LEAF = np.dtype(
    [(name, np.int64) for name in ("node", "start", "stop", "depth", "column")]
    + [(name, float) for name in ("g", "h", "value", "gain", "left_g", "left_h", "penalty")]
)
"""A leaf's place among the nodes and the sorted rows, its sums, and its best split so far."""
Leaf = Any
Cells = tuple[Bytes, Masks, Any, Masks, Ints]
"""Where rows add to a histogram, which holds G and H for the bins of all columns, end to end.

First the bins of the ordinary columns, and where each begins. Then, for columns that are mostly
one bin: the places of their other cells, and where each row's end. Last, each column's such bin.
"""
Rules = tuple[float, float, float, float, float]
"""The least rows in a leaf, the most depth, the penalty, the smoothing of levels, and the rate."""
Data = tuple[Bytes, Cells, Masks, Flags, Flags, Floats]
"""The bins by column, the cells, each column's first bin in a histogram, whether it is a category
and whether it may be split on, and the weights. Rows beyond those are held out."""
Scratch = tuple[Any, Floats, Flags, Floats, Nodes, Nodes, Ints, Floats]


@compiled(inner=True)
def _fill(
    histogram: Floats, starts: Masks, cells: Cells, leaf: Leaf, rows: Nodes, slopes: Floats
) -> None:
    """Sum the leaf's gradients and hessians by bin. A column's usual bin gets what is left."""
    bins, firsts, places, ends, usual = cells
    for at in range(len(histogram)):
        histogram[at] = 0.0
    for at in range(leaf.start, leaf.stop):
        row = u(rows[u(at)])  # unsigned indices skip the check for negative ones
        g, h = slopes[row, G], slopes[row, H]
        for column in range(len(firsts)):
            add_pair(histogram, u(2) * (firsts[column] + bins[row, column]), g, h)
        if len(places):
            for cell in range(ends[row], ends[row + u(1)]):
                add_pair(histogram, u(2) * places[cell], g, h)
    for column in range(len(usual)):
        if usual[column] >= 0:
            g, h = leaf.g, leaf.h
            for b in range(starts[column], starts[column + 1]):
                g -= histogram[u(2) * b]
                h -= histogram[u(2) * b + u(H)]
            add_pair(histogram, u(2) * (starts[column] + u(usual[column])), g, h)


@compiled(inner=True)
def _cut_numbers(own: Floats, leaf: Leaf, rules: Rules, bar: float) -> tuple[float, int, int, bool]:
    """The best score above `bar`, the first and last bin on its left (or -1), and whether any cut
    gains at all. Gaps, in bin 0, are tried on the left and then on the right.
    """
    least, penalty, size = rules[0], rules[2], leaf.stop - leaf.start
    total_g, total_h, per_hessian = leaf.g, leaf.h, size / leaf.h
    most, limit = size - least, total_g**2 / (total_h + penalty)
    first = last = -1
    gains, top = False, len(own) // 2 - 1
    for upwards in range(1 + (own[H] > NOTHING)):
        g = h = count = 0.0
        b, step = (0, 1) if upwards else (top + 1, -1)
        for _ in range(top - 1 + upwards):
            b += step
            g += own[u(2 * b + G)]
            h += own[u(2 * b + H)]
            count += np.floor(own[u(2 * b + H)] * per_hessian + 0.5)
            if count < least:
                continue
            if count > most:
                break
            near, far = h + penalty, total_h + penalty - h
            squares = g * g * far + (total_g - g) ** 2 * near  # the score, times near and far
            if squares > limit * near * far and min(h, total_h - h) >= LEAST_HESSIAN:
                if squares > bar * near * far:
                    bar, first, last = MARGIN * squares / (near * far), upwards, b - 1 + upwards
                gains, limit = True, bar
    return bar, first, last, gains


@compiled(inner=True)
def _sort_levels(own: Floats, leaf: Leaf, smoothing: float, order: Ints, means: Floats) -> int:
    """List the levels with rows enough by their smoothed mean; return how many they are."""
    used, per_hessian = 0, (leaf.stop - leaf.start) / leaf.h
    for b in range(1, len(own) // 2):
        if np.floor(own[2 * b + H] * per_hessian + 0.5) >= smoothing:
            at, mean = used, own[2 * b + G] / (own[2 * b + H] + smoothing)
            while at and means[at - 1] > mean:
                order[at], means[at] = order[at - 1], means[at - 1]
                at -= 1
            order[at], means[at] = b, mean
            used += 1
    return used


@compiled(inner=True)
def _cut_levels(
    own: Floats, leaf: Leaf, rules: Rules, bar: float, order: Ints, means: Floats
) -> tuple[float, int, int, bool]:
    """As `_cut_numbers`, with places in `order`. The left side is one of a few levels, or else
    grows from either end of their order, by steps of at least a leaf's rows.
    """
    least, penalty, size = rules[0], rules[2], leaf.stop - leaf.start
    per_hessian, unsplit = size / leaf.h, leaf.g**2 / (leaf.h + penalty)
    are_few = len(own) // 2 - 1 <= FEW_LEVELS
    used = _sort_levels(own, leaf, 1.0 if are_few else rules[3], order, means)
    penalty += 0.0 if are_few else LEVEL_PENALTY
    first = last = -1
    gains = False
    for turn in range(used if are_few else 2):
        origin = turn if are_few else turn * (used - 1)
        g = h = count = tried = 0.0
        for step in range(1 if are_few else min((used + 1) // 2, MOST_LEFT_LEVELS)):
            at = origin - step if turn else origin + step
            g += own[2 * order[at] + G]
            h += own[2 * order[at] + H]
            count += np.floor(own[2 * order[at] + H] * per_hessian + 0.5)
            if min(count - tried, size - count) >= least and min(h, leaf.h - h) >= LEAST_HESSIAN:
                tried = count
                score = g * g / (h + penalty) + (leaf.g - g) ** 2 / (leaf.h - h + penalty)
                gains |= score > unsplit
                if score > bar:
                    bar, first, last = MARGIN * score, min(origin, at), max(origin, at)
    return bar, first, last, gains


@compiled(inner=True)
def _best_split(
    histogram: Floats,
    columns: tuple[Masks, Flags, Flags],
    leaf: Leaf,
    rules: Rules,
    levels: tuple[Ints, Floats],
    mask: Masks,
) -> None:
    """Note the leaf's best split, with a bit in `mask` for each bin that goes left.

    A column that gains nothing here is not tried further down.
    """
    (starts, is_category, is_open), (order, means) = columns, levels
    bar = unsplit = MARGIN * leaf.g**2 / (leaf.h + rules[2])
    for column in range(len(is_open)):
        if not is_open[column]:
            continue
        own = histogram[u(2) * starts[column] : u(2) * starts[column + 1]]
        if is_category[column]:
            bar, first, last, is_open[column] = _cut_levels(own, leaf, rules, bar, order, means)
        else:
            bar, first, last, is_open[column] = _cut_numbers(own, leaf, rules, bar)
        if last < 0:
            continue
        has_many_levels = is_category[column] and len(own) // 2 - 1 > FEW_LEVELS
        leaf.penalty = rules[2] + LEVEL_PENALTY * has_many_levels
        leaf.column, leaf.gain = column, bar - unsplit
        for word in range(len(mask)):
            mask[word] = 0
        g = h = 0.0
        for at in range(first, last + 1):
            b = u(order[at] if is_category[column] else at)
            mask[b >> u(6)] |= u(1) << (b & u(63))
            g += own[u(2) * b]
            h += own[u(2) * b + u(H)]
        leaf.left_g, leaf.left_h = g, h
        if not is_category[column] and own[H] <= NOTHING and 2 * h < leaf.h:
            mask[0] &= ~u(1)  # gaps that the leaf never saw join the larger side


@compiled(inner=True)
def _partition(rows: Nodes, spare: Nodes, bins: Bytes, mask: Masks) -> int:
    """Move the rows that go left to the front, and return how many they are."""
    left = right = 0
    for at in range(len(rows)):
        row = rows[at]
        b = u(bins[u(row)])
        goes_left: Any = np.int64((mask[b >> u(6)] >> (b & u(63))) & u(1))
        rows[u(left)] = spare[u(right)] = row
        left += goes_left
        right += 1 - goes_left
    for at in range(right):
        rows[u(left + at)] = spare[at]
    return left


@compiled(inner=True)
def _divide(leaf: Leaf, smaller: Leaf, middle: int, left_node: int) -> None:
    """Make two children of a leaf. The larger takes its place, and so its histogram."""
    g, h, start, stop = leaf.g, leaf.h, leaf.start, leaf.stop
    left, right = (smaller, leaf) if middle - start < stop - middle else (leaf, smaller)
    left.node, left.start, left.stop = left_node, start, middle
    right.node, right.start, right.stop = left_node + 1, middle, stop
    left.g, left.h, right.g, right.h = leaf.left_g, leaf.left_h, g - leaf.left_g, h - leaf.left_h
    leaf.value = -leaf.g / (leaf.h + leaf.penalty)
    smaller.value = -smaller.g / (smaller.h + leaf.penalty)
    leaf.depth = smaller.depth = leaf.depth + 1
    leaf.gain = smaller.gain = 0.0


@compiled(inner=True)
def _examine(data: Data, rules: Rules, scratch: Scratch, masks: Masks, old: int, new: int) -> None:
    """Find the best splits of the root, or of the last split's larger and smaller child."""
    _, cells, starts, is_category, is_allowed, _ = data
    leaves, histograms, is_open, slopes, rows, _, order, means = scratch
    for column in range(len(is_allowed)):
        is_open[new, column] = is_open[old, column] if new else is_allowed[column]
    larger, smaller = histograms[old], histograms[new]
    _fill(smaller, starts, cells, leaves[new], rows, slopes)
    for at in range(len(larger) if new else 0):
        larger[at] -= smaller[at]
    for turn in range(2 if new else 1):
        at = old if turn else new
        leaf, columns = leaves[at], (starts, is_category, is_open[at])
        if leaf.stop - leaf.start >= 2 * rules[0] and leaf.h >= LEAST_HESSIAN:
            _best_split(histograms[at], columns, leaf, rules, (order, means), masks[leaf.node])


@compiled(inner=True)
def _descend(
    feature: Nodes, children: Nodes, masks: Masks, bins: Bytes, first: int, home: Nodes
) -> None:
    """Move the rows from `first` on to their leaves, a level at a time, so no branch is missed."""
    has_moved = True
    while has_moved:
        has_moved = False
        for row in range(first, len(home)):
            here = u(home[u(row)])
            b = u(bins[u(max(feature[here], 0)), u(row)])
            below = children[here, (masks[here, b >> u(6)] >> (b & u(63))) & u(1)]
            home[u(row)] = below if feature[here] >= 0 else home[u(row)]
            has_moved |= feature[here] >= 0


_FLOATS, _MATRIX, _NODES = types.float64[::1], types.float64[:, ::1], types.int32[::1]
_BYTES, _WORDS, _FLAGS = types.uint8[:, ::1], types.uint64[::1], types.boolean[::1]
_CELLS = types.Tuple((_BYTES, _WORDS, types.uint32[::1], _WORDS, types.int64[::1]))
_DATA = (_BYTES, _CELLS, _WORDS, _FLAGS, _FLAGS, _FLOATS)
_SCRATCH = (
    *(from_dtype(LEAF)[::1], _MATRIX, types.boolean[:, ::1], _MATRIX),
    *(_NODES, _NODES, types.int64[::1], _FLOATS),
)
_TREES = (_NODES, types.int32[:, ::1], types.uint64[:, ::1], _FLOATS)


@compiled(
    types.int64(
        *(types.Tuple(_DATA), _FLOATS, _FLOATS, types.UniTuple(types.float64, 5)),
        *(types.Tuple(_SCRATCH), types.Tuple(_TREES), types.int64, _NODES, _FLOATS),
    ),
    inner=True,
)
def grow_tree(
    data: Data,
    gradient: Floats,
    hessian: Floats,
    rules: Rules,
    scratch: Scratch,
    nodes: tuple[Nodes, Nodes, Masks, Floats],
    root: int,
    home: Nodes,
    best_gains: Floats,
) -> int:
    """Write a tree to `nodes` from `root` on, and return where it ends.

    `home` gets the leaf of every row, and `best_gains` keeps the largest gain of each column.
    """
    bins, weight, leaves = data[0], data[5], scratch[0]
    slopes, rows, spare = scratch[3], scratch[4], scratch[5]
    feature, children, masks, values = nodes
    g = h = 0.0
    for row in range(len(weight)):
        # In single precision most sums are exact, so that an empty bin is empty after subtraction.
        slopes[row, G] = np.float32(weight[row] * gradient[row])
        slopes[row, H] = np.float32(weight[row] * hessian[row])
        g, h, rows[row] = g + slopes[row, G], h + slopes[row, H], row
    leaf = leaves[0]
    leaf.node, leaf.start, leaf.stop, leaf.depth = root, 0, len(weight), 0
    leaf.g, leaf.h, leaf.value, leaf.gain = g, h, 0.0, 0.0

    old = new = 0  # the places of the last split's larger and smaller child
    while new + 1 < len(leaves):
        if leaf.stop - leaf.start >= 2 * rules[0] and leaf.depth < rules[1]:
            _examine(data, rules, scratch, masks, old, new)
        old = 0
        for at in range(new + 1):
            old = at if leaves[at].gain > leaves[old].gain else old
        leaf, left_node = leaves[old], root + 2 * new + 1
        if leaf.gain <= 0:
            break
        feature[leaf.node] = leaf.column
        children[leaf.node, 1], children[leaf.node, 0] = left_node, left_node + 1
        best_gains[leaf.column] = max(best_gains[leaf.column], leaf.gain)
        left = _partition(rows[leaf.start : leaf.stop], spare, bins[leaf.column], masks[leaf.node])
        new += 1
        _divide(leaf, leaves[new], leaf.start + left, left_node)

    for row in range(len(weight), len(home)):
        home[row] = root
    for at in range(new + 1):
        leaf = leaves[at]
        node = leaf.node
        feature[node], values[node] = -1, rules[4] * leaf.value
        for place in range(leaf.start, leaf.stop):
            home[u(rows[u(place)])] = node
    _descend(feature, children, masks, bins, len(weight), home)
    return root + 2 * new + 1
