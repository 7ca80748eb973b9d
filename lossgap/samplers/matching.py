"""Turn guesses into draws.

Each receiver takes all the columns from one donor among those with the nearest guess. Numbers
then move by the little that the two guesses differ, to the nearest value seen in training.
"""

import numpy as np

from lossgap.arrays import Floats, Ints
from lossgap.sample import Columns
from lossgap.samplers.pool import Guess, Pool
from lossgap.searching import nearest, search_sorted
from lossgap.seeds import Seed

MOST_AXES = 8


class Matches:
    def __init__(self, pool: Pool, columns: Columns, guess: Guess, seed: Seed) -> None:
        donors = len(pool.donors)
        self._rng = seed.rng()
        self._values = pool.donors.x[:, columns]
        residuals = pool.encoder.matrix[:, pool.encoder.span(columns)] - guess.means[:donors]
        points = _points(guess, residuals, self._rng)
        count = min(max(donors // 15, 3), 10, donors)
        self._nearest = nearest(points[:donors], points[donors:], count)
        self._weights = None if pool.donors.has_equal_weights else pool.donors.weight
        self._numbers = [
            (place, scale * guess.means[:, start], _Grid(self._values[:, place]))
            for place, start, scale in pool.encoder.numbers(columns)
        ]

    def draw(self, count: int) -> Floats:
        """Draws by receivers by columns."""
        receivers = len(self._nearest)
        donor = self._nearest[np.arange(receivers), self._choose(count)]
        draws: Floats = self._values[donor]
        for place, means, grid in self._numbers:
            draws[..., place] = grid.nearest(draws[..., place] + means[-receivers:] - means[donor])
        return draws

    def _choose(self, count: int) -> Ints:
        """Draws by receivers: which of its nearest donors each takes."""
        chance = self._rng.random((count, len(self._nearest)))
        if self._weights is None:
            return np.asarray(chance * self._nearest.shape[1], dtype=np.int64)
        weights = np.cumsum(self._weights[self._nearest], axis=1)
        places: Ints = (chance[..., None] > weights[:, :-1] / weights[:, -1:]).sum(axis=-1)
        return places


class _Grid:
    """The values that a numeric column took."""

    def __init__(self, values: Floats) -> None:
        seen = np.unique(values[~np.isnan(values)])
        self._values = seen if len(seen) else np.array([np.nan])
        self._between = (self._values[:-1] + self._values[1:]) / 2

    def nearest(self, wanted: Floats) -> Floats:
        found = self._values[search_sorted(self._between, wanted)]
        return np.where(np.isnan(wanted), np.nan, found)


def _points(guess: Guess, residuals: Floats, rng: np.random.Generator) -> Floats:
    """Where rows are matched.

    The jitter breaks ties, so that rows with equal guesses do not all share a few donors, and
    keeps a match from being closer than the guess is accurate.
    """
    points = np.hstack([guess.means, guess.spreads])
    if points.shape[1] > MOST_AXES:
        _, axes = np.linalg.eigh(np.cov(points[: len(residuals)].T))
        points = points @ axes[:, -MOST_AXES:]
    jitter = 1e-9 + 0.5 * guess.vagueness * np.sqrt(np.mean(residuals**2))
    jittered: Floats = points + jitter * rng.standard_normal(points.shape)
    return jittered
