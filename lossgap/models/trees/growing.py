"""Grow trees: the compiled inner loops."""

from typing import Any

import numpy as np
from numba import types

from lossgap.models.trees.binning import BINS, OTHER
from lossgap.models.trees.rules import RULE, Rule
from lossgap.numerics.arrays import Bytes, Flags, Floats, Ints, Masks, Nodes
from lossgap.numerics.compiling import add_pair, compiled, trailing_zeros

Words = tuple[np.uint64, np.uint64]

WORDS = BINS // 64
ONE = np.uint64(1)
MARGIN = 1 + 1e-9  # keeps rounding from choosing among equally good cuts
COUNT, MASS, SCORES = 0, 1, 2  # the columns of a histogram
LOW_BIT, HIGH_BIT = np.kron(np.eye(2, dtype=np.uint64), ONE << np.arange(64, dtype=np.uint64))
"""Each bin's bit in the first word and in the second."""


@compiled(inner=True)
def _fill(histogram: Floats, bins: Bytes, rows: Ints, scores: Floats) -> Words:
    """Sum the rows by bin, and return a bit for each bin in use."""
    low = high = np.uint64(0)
    width = np.uint64(histogram.shape[1])
    for at in range(len(rows)):
        b = np.uint64(bins[np.uint64(rows[at])])  # unsigned, so not checked for being negative
        histogram[b, COUNT] += 1
        add_pair(histogram, b * width + np.uint64(MASS), scores[at, 0], scores[at, 1])
        low |= LOW_BIT[b]
        high |= HIGH_BIT[b]
    if scores.shape[1] > 2:
        for at in range(len(rows)):
            b = bins[np.uint64(rows[at])]
            for k in range(2, scores.shape[1]):
                histogram[b, np.uint64(MASS + k)] += scores[at, np.uint64(k)]
    return low, high


@compiled(inner=True)
def _sweep(
    histogram: Floats, in_use: Words, size: int, total: float, leaf: int, best: float
) -> tuple[float, int, float]:
    """`_best_cut` and `_clear` in one pass, for one score on numbers without gaps. Returns the
    gain, the last bin on the left (-1 unless the gain beats `best`), and the left mass.
    """
    count = left = score = best_left = 0.0
    last, bar = -1, best * MARGIN
    for first, word in ((0, in_use[0]), (64, in_use[1])):
        while word:
            b: Any = np.uint64(first) + trailing_zeros(word)
            word &= word - ONE
            count += histogram[b, COUNT]
            left += histogram[b, MASS]
            score += histogram[b, SCORES]
            histogram[b, COUNT] = histogram[b, MASS] = histogram[b, SCORES] = 0.0
            balance = left * (total - left)
            # The rarest condition comes first, so that the branch is nearly always predicted.
            if score * score > bar * balance and leaf <= count <= size - leaf and balance > 0:
                best, last, best_left = score * score / balance, int(np.int64(b)), left
                bar = best * MARGIN
    return best, last, best_left


@compiled(inner=True)
def _list_bins(order: Ints, in_use: Words) -> int:
    used = 0
    for first, word in ((0, in_use[0]), (64, in_use[1])):
        while word:
            order[used] = first + np.int64(trailing_zeros(word))
            word &= word - ONE
            used += 1
    return used


@compiled(inner=True)
def _sort_levels(histogram: Floats, order: Ints, used: int, means: Floats) -> None:
    """Order levels by the score that differs most among them; for one score this is optimal."""
    best, widest = SCORES, -1.0
    for k in range(SCORES, histogram.shape[1]):
        spread = 0.0
        for at in range(used):
            spread += histogram[order[at], k] ** 2 / histogram[order[at], MASS]
        if spread > widest:
            best, widest = k, spread
    for at in range(used):
        b = order[at]
        mean = histogram[b, best] / histogram[b, MASS]
        while at and means[at - 1] > mean:
            order[at], means[at] = order[at - 1], means[at - 1]
            at -= 1
        order[at], means[at] = b, mean


@compiled(inner=True)
def _move_first_to_end(order: Ints, used: int) -> None:
    for at in range(1, used):
        order[at - 1], order[at] = order[at], order[at - 1]


@compiled(inner=True)
def _best_cut(
    histogram: Floats, order: Ints, used: int, sums: Floats, size: int, total: float, leaf: int
) -> tuple[float, int]:
    """The best gain, and how many bins of `order` then go left."""
    best, cut = 0.0, 0
    count = left = first = 0.0
    for k in range(len(sums)):
        sums[k] = 0.0
    for at in range(used - 1):
        b = np.uint64(order[at])
        count += histogram[b, COUNT]
        if size - count < leaf:
            break
        left += histogram[b, MASS]
        first += histogram[b, SCORES]
        squares = first * first
        for k in range(1, len(sums)):
            sums[k] += histogram[b, SCORES + k]
            squares += sums[k] * sums[k]
        balance = left * (total - left)
        if count >= leaf and squares > best * balance * MARGIN and balance > 0:
            best, cut = squares / balance, at + 1
    return best, cut


@compiled(inner=True)
def _bits_below(count: int) -> np.uint64:
    return ~np.uint64(0) if count >= 64 else (ONE << np.uint64(max(count, 0))) - ONE


@compiled(inner=True)
def _next_in_use(in_use: Words, after: int) -> int:
    low, high = in_use[0] & ~_bits_below(after + 1), in_use[1] & ~_bits_below(after - 63)
    return int(np.int64(trailing_zeros(low)) if low else 64 + np.int64(trailing_zeros(high)))


@compiled(inner=True)
def _write_mask(
    mask: Masks, order: Ints, used: int, cut: int, is_category: bool, left_is_larger: bool
) -> None:
    """Set the bit of each bin that goes left. What the node never saw joins the larger side."""
    below = order[cut - 1] + 1
    if order[cut] == OTHER:
        below = BINS
    elif order[cut - 1] != OTHER:
        below = (order[cut - 1] + order[cut]) // 2 + 1
    for word in range(WORDS):
        mask[word] = _bits_below(BINS * left_is_larger if is_category else below - 64 * word)
    mask[0] = (mask[0] & ~ONE) | np.uint64(left_is_larger)
    for at in range(used):
        if is_category or order[at] == OTHER:
            bit = ONE << np.uint64(order[at] & 63)
            word = order[at] >> 6
            mask[word] = mask[word] | bit if at < cut else mask[word] & ~bit


@compiled(inner=True)
def _partition(rows: Ints, spare: Ints, bins: Bytes, mask: Masks) -> int:
    """Move the rows that go left to the front, and return how many they are."""
    left = right = 0
    for at in range(len(rows)):
        row = rows[at]
        b = bins[np.uint64(row)]
        goes_left: Any = np.int64((mask[b >> 6] >> np.uint64(b & 63)) & ONE)
        rows[np.uint64(left)] = spare[np.uint64(right)] = row
        left += goes_left
        right += 1 - goes_left
    for at in range(right):
        rows[left + at] = spare[at]
    return left


@compiled(inner=True)
def _random_below(state: Masks, bound: int) -> int:
    """A linear congruential step; its high bits are ample for choosing columns."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return int(((state[0] >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


@compiled(inner=True)
def _best_split(
    bins: Bytes,
    is_category: Flags,
    columns: Ints,
    tries: int,
    leaf: int,
    rows: Ints,
    scores: Floats,
    scratch: tuple[Floats, Ints, Floats, Floats, Masks],
    mask: Masks,
) -> int:
    """Write the best split among random columns to `mask`; return its column, or -1."""
    histogram, order, means, sums, state = scratch
    best_gain, best_column, total = 0.0, -1, 0.0
    for at in range(len(rows)):
        total += scores[at, 0]
    for tried in range(len(columns)):
        if tried >= tries and best_column >= 0:
            break
        pick = tried + _random_below(state, len(columns) - tried)
        columns[tried], columns[pick] = columns[pick], columns[tried]
        column = columns[tried]
        in_use = _fill(histogram, bins[column], rows, scores)
        if len(sums) == 1 and not (is_category[column] or in_use[0] & ONE):
            best_gain, last, left = _sweep(histogram, in_use, len(rows), total, leaf, best_gain)
            if last >= 0:
                best_column, order[0], order[1] = column, last, _next_in_use(in_use, last)
                _write_mask(mask, order, 2, 1, False, 2 * left > total)
            continue
        used = _list_bins(order, in_use)
        if is_category[column]:
            _sort_levels(histogram, order, used, means)
        # Missing numbers are tried below all others, and then above.
        for turn in range(2 if order[0] == OTHER and not is_category[column] else 1):
            if turn:
                _move_first_to_end(order, used)
            gain, cut = _best_cut(histogram, order, used, sums, len(rows), total, leaf)
            if gain > best_gain * MARGIN:
                best_gain, best_column = gain, column
                left = _mass_of(histogram, order, cut)
                _write_mask(mask, order, used, cut, is_category[column], 2 * left > total)
        _clear(histogram, order, used)
    return best_column


@compiled(inner=True)
def _mass_of(histogram: Floats, order: Ints, count: int) -> float:
    total = 0.0
    for at in range(count):
        total += histogram[order[at], MASS]
    return total


@compiled(inner=True)
def _clear(histogram: Floats, order: Ints, used: int) -> None:
    for at in range(used):
        b = np.uint64(order[at])
        histogram[b, COUNT] = histogram[b, MASS] = histogram[b, SCORES] = 0.0
    for k in range(SCORES + 1, histogram.shape[1]):
        for at in range(used):
            histogram[order[at], k] = 0.0


@compiled(inner=True)
def _summarise(outcomes: Floats, weight: Floats, rows: Ints, summary: Floats) -> None:
    """Write the rows' weight and then their mean outcomes."""
    total = 0.0
    for row in rows:
        total += weight[row]
    summary[0] = total
    for k in range(outcomes.shape[1]):
        weighted = 0.0
        for row in rows:
            weighted += weight[row] * outcomes[row, k]
        summary[k + 1] = weighted / total


_INTS, _FLOATS, _MATRIX = types.int64[::1], types.float64[::1], types.float64[:, ::1]
_BYTES = types.uint8[:, ::1]
_NODES = (types.int32[::1], types.int32[:, ::1], types.uint64[:, ::1], _MATRIX)


@compiled(
    types.int64(
        types.FunctionType(RULE),
        types.Tuple((_BYTES, types.boolean[::1], _INTS, _MATRIX, _FLOATS)),
        _BYTES,
        types.UniTuple(types.int64, 5),
        types.int32[::1],
        types.Tuple(_NODES),
        types.int32[:, ::1],
    )
)
def grow_trees(
    rule: Rule,
    data: tuple[Bytes, Flags, Ints, Floats, Floats],
    bags: Bytes,
    settings: tuple[int, int, int, int, int],
    roots: Nodes,
    nodes: tuple[Nodes, Nodes, Masks, Floats],
    leaves: Nodes,
) -> int:
    """Grow a tree on each bag into `roots`, `nodes` and any `leaves`; return the nodes' number."""
    bins, is_category, columns, outcomes, row_weight = data
    width, tries, leaf, max_depth, seed = settings
    feature, children, masks, summaries = nodes
    n = len(outcomes)
    state = np.full(1, seed, np.uint64)
    scratch = (
        np.zeros((BINS, SCORES + width)),
        np.empty(BINS, np.int64),
        np.empty(BINS),
        np.empty(width),
        state,
    )
    scores, spare = np.empty((n, 1 + width)), np.empty(n, np.int64)
    count = 0
    for tree in range(len(bags)):
        weight = row_weight * bags[tree]
        in_bag = np.flatnonzero(bags[tree])
        roots[tree] = count
        pending = [(count, 0, len(in_bag), 0)]
        count += 1
        while pending:
            node, start, stop, depth = pending.pop()
            rows = in_bag[start:stop]
            mask, feature[node] = masks[node], -1
            may_split = len(rows) >= 2 * leaf and depth != max_depth
            if may_split and rule(outcomes, weight, rows, scores):
                feature[node] = _best_split(
                    bins, is_category, columns, tries, leaf, rows, scores, scratch, mask
                )
            if feature[node] < 0:
                _summarise(outcomes, weight, rows, summaries[node])
                for at in range(len(rows) if leaves.shape[1] else 0):
                    leaves[tree, rows[at]] = node
                continue
            middle = start + _partition(rows, spare, bins[feature[node]], mask)
            children[node, 1], children[node, 0] = count, count + 1
            pending.append((count + 1, middle, stop, depth + 1))
            pending.append((count, start, middle, depth + 1))
            count += 2
    return count
