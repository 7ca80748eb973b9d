"""Profiles: the mean and the spread of a driver's contributions along its values."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import get_args

import numpy as np

from lossgap.engine.measurement import Key
from lossgap.models.contributions import Contributions, Explainer
from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.gaps import gap_of, kinds_of
from lossgap.questions.contributions.players import Players
from lossgap.questions.contributions.result import Profile, ProfilePoint, ScaleName
from lossgap.questions.contributions.scores import Scores
from lossgap.tables.design.encoding import common_levels
from lossgap.tables.io.coding import Coding
from lossgap.tables.sample import Sample

FEWEST_ROWS = 5  # behind a point: the usual least size of a published cell
MOST_BINS, MOST_LEVELS, LEVELS_SHOWN, KINDS_OF_GAP = 24, 50, 12, 4
MOST_PLAYERS = 24  # of each fold, whose sums are kept: a limit of size in a wide table
WIDTH = MOST_LEVELS + KINDS_OF_GAP + 1  # the last bin takes all that is not shown
ROWS_FOR_EDGES = 20_000
ROWS, WEIGHT, VALUE, FIRST_CLASS = range(4)
"""Of a bin's sums. The weighted contributions to each class follow, and then their squares."""


class Profiler:
    """Puts rows into bins of each column, which are the same in all folds."""

    def __init__(
        self,
        sample: Sample,
        codings: Sequence[Coding],
        players: Players,
        scores: Scores,
        n_explained: float,
    ) -> None:
        self._sample, self._codings, self._players, self._scores = sample, codings, players, scores
        self._n_bins = int(np.clip(n_explained / (4 * FEWEST_ROWS), 2, MOST_BINS))

    def sums(
        self, x: Floats, weight: Floats, explainer: Explainer, found: Contributions
    ) -> Iterator[tuple[Key, Floats]]:
        scale = self._scores.scale(explainer)
        values = self._scores.shown(found, scale).values
        squares, players = weight @ np.sum(values**2, axis=2), list(self._players.values())
        yield ("squares", scale), squares
        for player in np.argsort(-squares, kind="stable")[:MOST_PLAYERS]:
            own = values[:, player].T
            for at in players[player]:
                bins, numbers = self._bins(at, x[:, at]), np.nan_to_num(x[:, at])
                terms = (np.ones(len(x)), weight, weight * numbers, *weight * own, *weight * own**2)
                yield (
                    ("bins", scale, at),
                    np.transpose([np.bincount(bins, it, WIDTH) for it in terms]),
                )

    def spreads(self, totals: Mapping[Key, Floats]) -> dict[str, float]:
        """Each player's mean squared contribution, up to a factor."""
        return dict(zip(self._players, totals["squares", _scale(totals)][0].tolist(), strict=True))

    def profile(self, totals: Mapping[Key, Floats], feature: str) -> Profile | None:
        """Along the column, and for the class, that tell most. None if it has under two points."""
        scale, columns = _scale(totals), self._players[feature]
        if ("bins", scale, columns[0]) not in totals:
            return None
        own = np.array([totals["bins", scale, at][0, :-1] for at in columns])
        is_shown = own[..., ROWS] >= FEWEST_ROWS
        weight = np.where(is_shown, own[..., WEIGHT], np.inf)[..., None]
        firsts, squares = np.split(own[..., FIRST_CLASS:], 2, axis=-1)
        told = firsts**2 / weight
        member, output = divmod(int(told.sum(axis=1).argmax()), told.shape[2])
        at, means = columns[member], (firsts / weight)[member, :, output]
        spreads = np.sqrt(np.maximum((squares / weight)[member, :, output] - means**2, 0))
        column, bins = self._codings[at].column, np.flatnonzero(is_shown[member])
        if len(bins) < 2 or not told.any():
            return None
        numbers = (own[member, :, VALUE] / weight[member, :, 0])[:MOST_LEVELS]
        if is_category := column.type == "categorical":
            numbers[: len(self._edges[at])] = self._edges[at]
            bins = bins[np.argsort(-told[member, bins, output], kind="stable")[:LEVELS_SHOWN]]
            bins = bins[np.argsort(-means[bins], kind="stable")]
        values = self._codings[at].decode(np.append(numbers, gap_of(range(KINDS_OF_GAP)))[bins])
        points = [
            ProfilePoint(
                value=column.shown(value),
                mean=means[each],
                spread=spreads[each],
                rows=round(own[member, each, ROWS]),
                apart=each >= MOST_LEVELS and not is_category,
            )
            for each, value in zip(bins.tolist(), values.values, strict=True)
        ]
        label = self._scores.shown_classes[output]
        fields = {"feature": feature, "column": column.name, "type": column.type, "class": label}
        return Profile.model_validate(fields | {"scale": scale, "points": points})

    def _bins(self, at: int, values: Floats) -> Ints:
        edges, kinds = self._edges[at], kinds_of(values)
        bins = np.searchsorted(edges, values)
        if self._codings[at].column.type == "categorical":
            bins = np.where(np.isin(values, edges), bins, WIDTH - 1)
        return np.where(kinds < 0, bins, MOST_LEVELS + np.minimum(kinds, KINDS_OF_GAP))

    @cached_property
    def _edges(self) -> list[Floats]:
        """For each column its commonest levels, or the upper ends of all its bins but the last."""
        sample, found = self._sample, []
        # The tails get narrower bins, or a skewed column's would hide its whole shape.
        shares = (1 - np.cos(np.pi * np.arange(1, self._n_bins) / self._n_bins)) / 2
        shares = (shares + np.arange(1, self._n_bins) / self._n_bins) / 2
        rows = sample.x[:: 1 + len(sample) // ROWS_FOR_EDGES]
        for values, coding in zip(rows.T, self._codings, strict=True):
            values = np.sort(values[~np.isnan(values)])
            if len(values) and coding.column.type == "categorical":
                values = common_levels(values, MOST_LEVELS, 1).astype(float)
            elif len(np.unique(values)) >= MOST_BINS:
                values = values[(shares * len(values)).astype(np.int64)]
            found.append(np.unique(values))
        return found


def _scale(totals: Mapping[Key, Floats]) -> ScaleName:
    """That of the folds' scores. One with nothing to learn may have another, and adds nothing."""
    scales: list[ScaleName] = [it for it in get_args(ScaleName) if ("squares", it) in totals]
    return max(scales, key=lambda scale: totals["squares", scale].sum())
