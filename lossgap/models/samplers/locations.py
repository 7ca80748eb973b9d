"""Where a regression places each row, for matching it with others."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lossgap.numerics.arrays import Floats, Ints

MOST_AXES = 8  # a limit of time, since a search for neighbours is slow in more dimensions
# Noise on the predicted means, as a share of their standard error. A donor's prediction carries a
# trace of its own value, and among rows that are otherwise alike, matching would select on that.
# benchmarks/tuning/samplers.py sets it.
JITTER = 0.5


@dataclass(frozen=True)
class ConditionalFit:
    """A regression of some columns on the others, for the donors and then the receivers."""

    means: Floats
    """Shape (n_donors + n_receivers, n_encoded), in the encoder's units."""
    spreads: Floats
    """The numeric columns' mean absolute deviations; no columns if those are not modelled."""
    relative_error: float
    """The means' standard error over the residuals' spread: sqrt(df / n) for a linear fit."""

    def points(self, values: Floats, rng: np.random.Generator) -> Floats:
        """The rows' coordinates, given the donors' encoded values: shape (n_rows, n_axes).

        The jitter also breaks ties, so that rows with equal predictions do not share a few donors.
        """
        points, residuals = (
            np.hstack([self.means, self.spreads]),
            values - self.means[: len(values)],
        )
        if points.shape[1] > MOST_AXES:
            _, axes = np.linalg.eigh(np.cov(points[: len(values)].T))
            points = points @ axes[:, -MOST_AXES:]
        jitter = 1e-9 + JITTER * self.relative_error * np.sqrt(np.mean(residuals**2))
        return np.asarray(points + jitter * rng.standard_normal(points.shape))


class SeenValues:
    """The values that a numeric column took."""

    def __init__(self, values: Floats) -> None:
        seen = np.unique(values[~np.isnan(values)])
        self._values = seen if len(seen) else np.array([np.nan])
        self._between = (self._values[:-1] + self._values[1:]) / 2

    def nearest(self, values: Floats, shifts: Floats) -> Floats:
        """Those nearest to the shifted values. A gap stays the kind of gap that it is."""
        from lossgap.numerics.searching import search_sorted

        found = self._values[search_sorted(self._between, values + shifts)]
        return np.where(np.isnan(values), values, found)


class Number(NamedTuple):
    """A numeric column among those that are drawn."""

    place: int
    means: Floats
    """Each row's predicted value."""
    seen: SeenValues


class Locations(NamedTuple):
    """Of the donors and then the receivers."""

    points: Floats
    numbers: list[Number]

    def take(self, rows: Ints) -> "Locations":
        numbers = [each._replace(means=each.means[rows]) for each in self.numbers]
        return Locations(self.points.take(rows, axis=0), numbers)
