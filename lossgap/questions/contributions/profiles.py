"""Profiles: the mean and the spread of a driver's contributions along its values."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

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
MOST_BINS, MOST_LEVELS, KINDS_OF_GAP = 24, 12, 4
WIDTH = MOST_BINS + KINDS_OF_GAP + 1  # the last bin takes all that is not shown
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
        sums = np.zeros((x.shape[1], WIDTH, FIRST_CLASS + 2 * values.shape[2]))
        for player, columns in enumerate(self._players.values()):
            own = values[:, player].T
            for at in columns:
                bins, numbers = self._bins(at, x[:, at]), np.nan_to_num(x[:, at])
                terms = (np.ones(len(x)), weight, weight * numbers, *weight * own, *weight * own**2)
                sums[at] = np.transpose([np.bincount(bins, each, WIDTH) for each in terms])
        yield ("profiles", scale), sums

    def spreads(self, totals: Mapping[Key, Floats]) -> dict[str, float]:
        """Each player's mean squared contribution, up to a factor."""
        squares = np.split(_commonest(totals)[1][..., FIRST_CLASS:], 2, axis=-1)[1]
        return {name: float(squares[at[0]].sum()) for name, at in self._players.items()}

    def profile(self, totals: Mapping[Key, Floats], feature: str) -> Profile | None:
        """Along the column, and for the class, that tell most. None if it has under two points."""
        (scale, sums), columns = _commonest(totals), self._players[feature]
        own = sums[list(columns), :-1]
        is_shown = own[..., ROWS] >= FEWEST_ROWS
        weight = np.where(is_shown, own[..., WEIGHT], np.inf)[..., None]
        firsts, squares = np.split(own[..., FIRST_CLASS:], 2, axis=-1)
        told = np.sum(firsts**2 / weight, axis=1)
        member, output = np.unravel_index(told.argmax(), told.shape)
        at, means = columns[member], (firsts / weight)[member, :, output]
        spreads = np.sqrt(np.maximum((squares / weight)[member, :, output] - means**2, 0))
        column, bins = self._codings[at].column, np.flatnonzero(is_shown[member])
        if len(bins) < 2 or not told.any():
            return None
        numbers = (own[member, :, VALUE] / weight[member, :, 0])[:MOST_BINS]
        if is_category := column.type == "categorical":
            numbers[: len(self._edges[at])] = self._edges[at]
            bins = bins[np.argsort(-means[bins], kind="stable")]
        values = self._codings[at].decode(np.append(numbers, gap_of(range(KINDS_OF_GAP)))[bins])
        points = [
            ProfilePoint(
                value=column.shown(value),
                mean=means[each],
                spread=spreads[each],
                rows=round(own[member, each, ROWS]),
                apart=each >= MOST_BINS and not is_category,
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
        return np.where(kinds < 0, bins, MOST_BINS + np.minimum(kinds, KINDS_OF_GAP))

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


def _commonest(totals: Mapping[Key, Floats]) -> tuple[ScaleName, Floats]:
    """The scale of most folds, and their sums. A fold with nothing to learn may have another."""
    keys = [key for key in totals if key[0] == "profiles"]
    key = max(keys, key=lambda each: totals[each][..., ROWS].sum())
    return key[1], totals[key][0]  # type: ignore[return-value]
