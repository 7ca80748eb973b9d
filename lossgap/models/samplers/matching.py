"""Predictive mean matching (Little 1988), with local residual draws for numbers."""

from functools import cached_property
from typing import cast

import numpy as np

from lossgap.models.samplers.locations import Locations
from lossgap.models.samplers.pool import Pool
from lossgap.numerics.arrays import Columns, Floats, Ints
from lossgap.numerics.seeds import Seed

# Too few donors repeat themselves, and too many are not alike. Morris, White and Royston (2014)
# advise about ten, and a small table has fewer. benchmarks/tuning/samplers.py sets both.
MOST_NEAREST, ROWS_PER_NEAREST = 10, 15


class ConditionalSampler:
    """Draws columns given the others, from the donors with the nearest predicted means.

    A receiver takes all the columns from one donor. Numbers then move by the little that the two
    predictions differ, to the nearest value seen in training.
    """

    def __init__(self, pool: Pool, columns: Columns, located: Locations, seed: Seed) -> None:
        self._pool, self._seed, self._donors = pool, seed, pool.donors
        donors = len(pool.donors)
        self._n_nearest = min(max(donors // ROWS_PER_NEAREST, 3), MOST_NEAREST, donors)
        self._values = pool.donors.x[:, columns]
        self._points, self._numbers = located

    def draw(self, n_draws: int) -> Floats:
        """Sample the columns, in shape (n_draws, n_receivers, n_sampled)."""
        return self.values_of(self.random_donors(n_draws))

    def skip(self, n_draws: int) -> None:
        """Go on as if so many draws had been made."""
        stream = cast(np.random.PCG64, self._rng.bit_generator)
        stream.advance(n_draws * self._pool.n_receivers)

    def random_donors(self, n_draws: int) -> Ints:
        """Donors from among each receiver's nearest: shape (n_draws, n_receivers)."""
        firsts = np.arange(0, self._nearest.size, self._nearest.shape[1])
        return np.asarray(self._nearest.take(firsts + self._choose(n_draws)))

    def distinct_donors(self, count: int) -> Ints:
        """Each receiver's nearest donors: shape (count, n_receivers).

        A mean over repeated donors would keep their error, however many draws it had.
        """
        if count <= self._n_nearest:
            return self._nearest[:, :count].T
        return self._pool.nearest(self._points, count).T

    @cached_property
    def _nearest(self) -> Ints:
        return self._pool.nearest(self._points, self._n_nearest)

    @cached_property
    def _rng(self) -> np.random.Generator:
        return self._seed.rng()

    def values_of(self, donor: Ints) -> Floats:
        """The values of donors, given in shape (n_draws, n_receivers), moved to the receivers."""
        draws = self._values.take(donor, axis=0)
        for place, means, seen in self._numbers:
            shifts = means[-donor.shape[1] :] - means.take(donor)
            draws[..., place] = seen.nearest(draws[..., place], shifts)
        return draws

    def _choose(self, n_draws: int) -> Ints:
        """Which of its nearest donors each receiver takes: shape (n_draws, n_receivers)."""
        uniform = self._rng.random((n_draws, len(self._nearest)))
        if self._donors.has_equal_weights:
            return np.asarray(uniform * self._nearest.shape[1], dtype=np.int64)
        weights = np.cumsum(self._donors.weight[self._nearest], axis=1)
        places: Ints = (uniform[..., None] > weights[:, :-1] / weights[:, -1:]).sum(axis=-1)
        return places
