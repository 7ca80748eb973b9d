"""A Shapley share as a signed blend of refits, each without some of the players."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from lossgap.fold import Fold
from lossgap.sample import Columns

MOST_PLAYERS_FOR_EXACT = 6


def blend(fold: Fold, columns: Columns) -> dict[Columns, float]:
    """The weight of each set of removed columns: what removing this player adds to others."""
    players = fold.recipe.players
    is_exact = len(players) <= MOST_PLAYERS_FOR_EXACT
    weights: dict[Columns, float] = defaultdict(float)
    for weight, others in _all(players, columns) if is_exact else _sampled(fold, columns):
        removed = sorted(column for player in others for column in player)
        weights[tuple(sorted([*removed, *columns]))] += weight
        weights[tuple(removed)] -= weight
    weights.pop((), None)  # removing nothing is the full model
    return weights


def most_sets(players: int, scored: int, orderings: int) -> int:
    """A bound on the distinct sets of removed columns that so many scored players need."""
    every: int = 2**players - 1
    if players <= MOST_PLAYERS_FOR_EXACT:
        return every
    return min(every, 2 * orderings * (players - 1) + 1, 4 * orderings * scored)


def _all(players: Sequence[Columns], player: Columns) -> Iterator[tuple[float, Sequence[Columns]]]:
    others = [other for other in players if other != player]
    for size in range(len(players)):
        for coalition in combinations(others, size):
            yield 1 / (len(players) * math.comb(len(others), size)), coalition


def _sampled(fold: Fold, player: Columns) -> Iterator[tuple[float, Sequence[Columns]]]:
    """Random orderings, each also in reverse. All players share them, so the shares add up."""
    players, count = fold.recipe.players, fold.recipe.orderings
    rng = fold.seed.at("shapley").rng()
    for _ in range(count):
        ordering = [players[at] for at in rng.permutation(len(players))]
        place = ordering.index(player)
        yield 0.5 / count, ordering[:place]
        yield 0.5 / count, ordering[place + 1 :]
