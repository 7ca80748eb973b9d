"""The drivers as players, among whom every column has exactly one place."""

from lossgap.numerics.arrays import Columns
from lossgap.questions.importance.methods import METHODS
from lossgap.questions.importance.scope import Scope

Players = dict[str, Columns]


def players_of(scope: Scope, method: str) -> Players:
    """A group that overlaps an earlier driver is no player, and an unscored column is its own."""
    families = scope.family_features if METHODS[method].contrast.is_identity else []
    players, taken = Players(), set[int]()
    for feature in (*families, *scope.features):
        if taken.isdisjoint(feature.columns):
            players[feature.name] = feature.columns
            taken.update(feature.columns)
    groups = {each.name for each in scope.features if each.is_group}
    for at, name in enumerate(scope.labels.columns):
        if at not in taken:
            players[f"{name} (column)" if name in groups else name] = (at,)
    return dict(sorted(players.items(), key=lambda pair: pair[1]))
