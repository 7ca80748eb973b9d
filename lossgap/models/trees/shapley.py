"""Exact Shapley values of trees against a background of rows: the compiled inner loops.

At a leaf, each row has a mask: the players on the path whose conditions it fails. A mixture of a
row and a background row can reach the leaf only if their masks f and g have no bit in common. Of
the leaf's value, each player in g then gets W(|g|, |f|), and each in f gets -W(|f|, |g|), where
W(a, k) = 1 / (a C(a + k, a)). So the background is needed only as the weight of each mask, and the
time grows with rows plus background (Nadel and Wettenstein 2026).
"""

from typing import NamedTuple

import numpy as np
from numba import types
from numpy import uint64 as u
from scipy import special

from lossgap.models.trees.walking import TREES, Trees
from lossgap.numerics.arrays import Bytes, Floats, Ints, Masks
from lossgap.numerics.compiling import compiled, trailing_zeros

MOST_PLAYERS = 64  # on one path: the bits of a word
MOST_TABULATED = 16  # players, for a table of all their masks
TREE, NODE, SLOT, WIDTH, PLAYER, BIT, LOW, HIGH = range(8)
"""Of a step. WIDTH counts the players above the node, and SLOT is where its masks are. A split has
its PLAYER at BIT, and sends the bins from LOW to HIGH left; LOW is -1 if they are no such range."""

_SIZES = np.arange(MOST_PLAYERS + 1)
_WEIGHTS = np.zeros((MOST_PLAYERS + 1, MOST_PLAYERS + 1))
_WEIGHTS[1:] = special.beta(_SIZES[1:, None], _SIZES + 1)  # W(a, k)


class Tally(NamedTuple):
    """The masks that the background has at each leaf, end to end, and their weights."""

    starts: Ints
    """Where each step's masks begin, and then the end."""
    masks: Masks
    weights: Floats


_STEPS, _BINS, _FLOATS = types.int64[:, ::1], types.uint8[:, ::1], types.float64[::1]
_TALLY = types.NamedTuple((types.int64[::1], types.uint64[::1], _FLOATS), Tally)


@compiled(inner=True)
def _goes_left(trees: Trees, node: int, b: int) -> np.uint64:
    return u((trees.masks[u(node), u(b >> 6)] >> u(b & 63)) & u(1))


@compiled(_STEPS(TREES, types.int64[::1]))
def depth_first(trees: Trees, player_of: Ints) -> Ints:
    """A step for each node, in an order in which the masks above it are still at hand."""
    steps, at = np.zeros((len(trees.feature), 8), np.int64), 0
    nodes, widths, path = np.empty((3, len(steps) + 1), np.int64)
    for tree, root in enumerate(trees.roots):
        nodes[0], widths[0], slot = root, 0, 0
        while slot >= 0:
            step, node, width = steps[at], nodes[slot], widths[slot]
            step[TREE], step[NODE], step[SLOT], step[WIDTH], at = tree, node, slot, width, at + 1
            if trees.feature[node] < 0:
                step[PLAYER], slot = -1, slot - 1
                continue
            step[PLAYER] = path[width] = player_of[trees.feature[node]]
            while path[step[BIT]] != step[PLAYER]:
                step[BIT] += 1
            low, high, count = -1, -1, 0
            for b in range(64 * trees.masks.shape[1]):
                if _goes_left(trees, node, b):
                    low, high, count = b if low < 0 else low, b, count + 1
            step[LOW], step[HIGH] = low if count == high - low + 1 else -1, high
            for side in range(2):
                nodes[slot + side] = trees.children[node, side]
                widths[slot + side] = max(width, step[BIT] + 1)
            slot += 1
    return steps[:at]


@compiled(inner=True)
def _split(trees: Trees, step: Ints, by_column: Bytes, stack: Masks) -> None:
    """Turn a node's masks into its right child's, and put its left child's in the next slot."""
    node, bins, bit = step[NODE], by_column[trees.feature[step[NODE]]], u(1) << u(step[BIT])
    right, left = stack[step[SLOT]], stack[step[SLOT] + 1]
    if node == trees.roots[step[TREE]]:
        for row in range(len(bins)):
            right[row] = 0
    low, span = u(step[LOW]), u(step[HIGH] - step[LOW])
    if step[LOW] >= 0:  # as for most numbers, and several rows are then done at once
        for row in range(len(bins)):
            fails_right = bit if u(bins[row]) - low <= span else u(0)
            left[row], right[row] = right[row] | (bit ^ fails_right), right[row] | fails_right
    else:
        for row in range(len(bins)):
            fails_right = bit * _goes_left(trees, node, bins[row])
            left[row], right[row] = right[row] | (bit ^ fails_right), right[row] | fails_right


@compiled(inner=True)
def _has_twin(steps: Ints, at: int) -> bool:
    """Whether this leaf and the next are the children of a split on a new player. Each then has
    the other's masks, with the last bit turned over.
    """
    parent = steps[at - 1]
    is_new = parent[PLAYER] >= 0 and parent[BIT] == parent[WIDTH]
    return bool(is_new and steps[at, PLAYER] < 0 and steps[at + 1, PLAYER] < 0)


@compiled()
def _turned(width: int) -> Ints:
    return np.arange(1 << width) ^ (1 << (width - 1))


@compiled()
def _number(masks: Masks) -> tuple[Masks, Masks]:
    """The distinct masks, and the place of each mask among them, by a hash table."""
    bits = int(np.log2(len(masks))) + 2
    places, last = np.full(1 << bits, -1, np.int32), u((1 << bits) - 1)
    distinct, codes, count = np.empty_like(masks), np.empty_like(masks), 0
    for row, mask in enumerate(masks):
        at = (mask * u(0x9E3779B97F4A7C15)) >> u(64 - bits)
        while places[at] >= 0 and distinct[u(places[at])] != mask:
            at = (at + u(1)) & last
        if places[at] < 0:
            places[at], distinct[count] = count, mask
            count += 1
        codes[row] = places[at]
    return distinct[:count], codes


@compiled(_TALLY(TREES, _STEPS, _BINS, _FLOATS, _TALLY))
def tally(trees: Trees, steps: Ints, by_column: Bytes, weight: Floats, before: Tally) -> Tally:
    """Add some rows of the background to the tally of those before them."""
    rows, count, totals = len(weight), 0, np.empty(0)
    stack = np.zeros((steps[:, SLOT].max() + 1, rows), u)
    starts, masks, weights = np.zeros(len(steps) + 1, np.int64), np.empty(0, u), np.empty(0)
    for at, step in enumerate(steps):
        starts[at + 1] = count
        if step[PLAYER] >= 0:
            _split(trees, step, by_column, stack)
            continue
        earlier = slice(before.starts[at], before.starts[at + 1])
        old, old_weights = before.masks[earlier], before.weights[earlier]
        new = stack[step[SLOT]] if step[WIDTH] else np.zeros(rows, u)
        is_whole = step[WIDTH] <= MOST_TABULATED and 1 << step[WIDTH] <= 4 * rows
        if is_whole:
            distinct = np.arange(1 << step[WIDTH]).view(u)
        else:
            distinct, codes = _number(np.concatenate((old, new)))
            old, new = codes[: len(old)], codes[len(old) :]
        if is_whole and at > 1 and _has_twin(steps, at - 1):
            totals = totals[_turned(step[WIDTH])]
        else:
            totals = np.zeros(len(distinct))
            for place in range(len(old)):
                totals[old[place]] = old_weights[place]
            for row in range(rows):
                totals[new[row]] += weight[row]
        if count + len(totals) > len(masks):
            masks = np.concatenate((masks, np.empty(count + len(totals), u)))
            weights = np.concatenate((weights, np.empty(count + len(totals))))
        for place in range(len(totals)):
            masks[count], weights[count] = distinct[place], totals[place]
            count += totals[place] > 0
        starts[at + 1] = count
    return Tally(starts, masks[:count].copy(), weights[:count].copy())


@compiled(inner=True)
def _size(mask: np.uint64) -> int:
    size = 0
    while mask:
        mask, size = mask & (mask - u(1)), size + 1
    return size


@compiled()
def _gains_of(wanted: Masks, width: int, masks: Masks, weights: Floats) -> Floats:
    """What the players that a row does not fail get, in shape (width, n_wanted), pair by pair."""
    table = np.zeros((width, len(wanted)))
    for code, own in enumerate(wanted):
        failed = _size(own)
        for at, mask in enumerate(masks):
            if not mask & own:
                gain = weights[at] * _WEIGHTS[_size(mask), failed]
                while mask:
                    table[trailing_zeros(mask), code] += gain
                    mask &= mask - u(1)
    return table


@compiled()
def _gains_of_all(width: int, masks: Masks, weights: Floats) -> Floats:
    """The same for every mask, in width² 2^width steps, from sums over the subsets of each mask."""
    count, sizes = 1 << width, width + 1
    sums, table = np.zeros(count * sizes), np.empty((width, count))
    for at, mask in enumerate(masks):
        first, size = np.int64(mask) * sizes, _size(mask)
        for failed in range(sizes):
            sums[u(first + failed)] = weights[at] * _WEIGHTS[size, failed]
    for bit in range(width):
        run = sizes << bit
        for start in range(0, len(sums), 2 * run):
            lacking, having = sums[start : start + run], sums[start + run : start + 2 * run]
            for at in range(run):
                having[at] += lacking[at]
    for own in range(count):
        met, failed = count - 1 - own, _size(u(own))
        for bit in range(width):
            without = met & ~(1 << bit)
            table[bit, own] = sums[u(met * sizes + failed)] - sums[u(without * sizes + failed)]
    return table


@compiled(inner=True)
def _is_whole(width: int, rows: int, known: Tally, at: int) -> bool:
    """Whether a table of all masks is quicker than pairing these rows with the background's."""
    count = known.starts[at + 1] - known.starts[at]
    return bool(width <= MOST_TABULATED and width**2 << width <= 4 * rows * count)


@compiled()
def _table(own: Masks, width: int, known: Tally, step: int) -> tuple[Floats, Masks]:
    """Each player's part of a leaf's value for some masks, and each row's place among those."""
    part = slice(known.starts[step], known.starts[step + 1])
    masks, weights = known.masks[part], known.weights[part]
    if _is_whole(width, len(own), known, step):
        wanted, codes = np.arange(1 << width).view(u), own
        table = _gains_of_all(width, masks, weights)
    else:
        wanted, codes = _number(own)
        table = _gains_of(wanted, width, masks, weights)
    # The players that a row fails are alike, and the parts add up to the leaf's whole change.
    reaching = 0.0
    for at, mask in enumerate(masks):
        reaching += weights[at] * (mask == 0)
    for code, mask in enumerate(wanted):
        lost = reaching
        for bit in range(width):
            lost += table[bit, code]
        lost /= max(_size(mask), 1)
        while mask:
            table[trailing_zeros(mask), code] = -lost
            mask &= mask - u(1)
    return table, codes


@compiled(types.void(TREES, _STEPS, _BINS, _TALLY, types.float64[:, :, ::1]))
def add_values(trees: Trees, steps: Ints, by_column: Bytes, known: Tally, out: Floats) -> None:
    """Add these rows' Shapley values to `out`, of shape (n_outputs, n_players, n_rows)."""
    stack = np.zeros((steps[:, SLOT].max() + 1, by_column.shape[1]), u)
    path = np.empty(MOST_PLAYERS, np.int64)
    is_done = False
    for at, step in enumerate(steps):
        if step[PLAYER] >= 0:
            path[step[BIT]] = step[PLAYER]
            _split(trees, step, by_column, stack)
            continue
        if is_done or not step[WIDTH]:
            is_done = False
            continue
        table, codes = _table(stack[step[SLOT]], step[WIDTH], known, at)
        values = trees.values[step[NODE]]
        if (
            len(values) == 1
            and _has_twin(steps, at)
            and _is_whole(step[WIDTH], len(codes), known, at)
        ):
            twin, places = _table(_turned(step[WIDTH]).view(u), step[WIDTH], known, at + 1)
            table = values[0] * table + trees.values[steps[at + 1, NODE], 0] * twin[:, places]
            values, is_done = np.ones(1), True
        for output, value in enumerate(values):
            for bit in range(step[WIDTH] if value else 0):
                parts, sums = table[bit], out[trees.first_output[step[TREE]] + output, path[bit]]
                for row in range(len(codes)):
                    sums[row] += value * parts[codes[row]]
