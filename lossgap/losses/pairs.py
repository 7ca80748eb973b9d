"""Count discordant pairs in O(n log n), with a Fenwick tree over the ranks of the risks."""

import numpy as np
from numba import types

from lossgap.arrays import Flags, Floats, Ints
from lossgap.compiling import compiled

_FLOATS = types.float64[::1]


@compiled()
def _ranks(risk: Floats) -> Ints:
    """From 1, and equal for equal risks."""
    ranks, order = np.empty(len(risk), np.int64), np.argsort(risk)
    rank = 0
    for at in range(len(order)):
        if at == 0 or risk[order[at]] != risk[order[at - 1]]:
            rank += 1
        ranks[order[at]] = rank
    return ranks


@compiled(inner=True)
def _add(tree: Floats, rank: int, weight: float) -> None:
    while rank < len(tree):
        tree[rank] += weight
        rank += rank & -rank


@compiled(inner=True)
def _up_to(tree: Floats, rank: int) -> float:
    total = 0.0
    while rank:
        total += tree[rank]
        rank -= rank & -rank
    return total


@compiled()
def _discordant_share(risk: Floats, times: Floats, is_event: Flags, weight: Floats) -> float:
    ranks, tree = _ranks(risk), np.zeros(len(risk) + 1)
    pairs = concordant = outliving = 0.0
    added = 0
    for row in range(len(risk)):
        if not is_event[row]:
            continue
        # Events at the same time are not comparable, so they wait.
        while added < row and (times[added] > times[row] or not is_event[added]):
            _add(tree, ranks[added], weight[added])
            outliving += weight[added]
            added += 1
        pairs += weight[row] * outliving
        concordant += weight[row] * (_up_to(tree, ranks[row] - 1) + _up_to(tree, ranks[row])) / 2
    return 1 - concordant / pairs if pairs else np.nan


@compiled(_FLOATS(_FLOATS, _FLOATS, types.boolean[::1], _FLOATS, types.int64[::1]))
def discordant_shares(
    risk: Floats, times: Floats, is_event: Flags, weight: Floats, ends: Ints
) -> Floats:
    """For blocks of rows, each from its latest time back, with censored rows before events."""
    shares, start = np.empty(len(ends)), 0
    for block, end in enumerate(ends):
        rows = slice(start, end)
        shares[block] = _discordant_share(risk[rows], times[rows], is_event[rows], weight[rows])
        start = end
    return shares
