"""What an interval is."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from lossgap.arrays import Floats, Ints
from lossgap.sample import Sample
from lossgap.seeds import Seed


@dataclass(frozen=True)
class Design:
    """Which rows the estimator is run again on."""

    count: int
    size: Callable[[Sample], int]
    """The default rows of a subsample of this table."""
    rows: Callable[[Sample, float, Seed, int], Ints]
    """(sample, share of its rows, seed, the subsample's number) -> rows."""
    together: int = 1
    """How many subsamples are drawn as disjoint parts of one draw."""


@dataclass(frozen=True)
class Replicates:
    estimate: Floats
    """One for each feature."""
    reruns: Floats
    """Subsamples by features, without those on which the loss was undefined."""
    share: float
    """Of the table's rows in each subsample."""
    units: int
    """The table's independent rows or clusters."""
    are_skewed: bool
    """Estimates that come out low have too small an error as well."""


@dataclass(frozen=True)
class Spread:
    std_error: Floats
    freedom: float
    """Of Student's t."""
    lower: Floats
    upper: Floats

    @classmethod
    def around(cls, estimate: Floats, std_error: Floats, freedom: float, level: float) -> "Spread":
        margin = special.stdtrit(freedom, (1 + level) / 2) * std_error
        return cls(std_error, freedom, estimate - margin, estimate + margin)

    def p_values(self, estimate: Floats) -> Floats:
        """One-sided. An estimate of zero without any error is no evidence at all."""
        certain = np.where(estimate > 0, np.inf, -np.inf)
        ratio = np.divide(estimate, self.std_error, out=certain, where=self.std_error > 0)
        return special.stdtr(self.freedom, -ratio)


@dataclass(frozen=True)
class Interval:
    covers: str
    design: Design | None = None
    spread: Callable[[Replicates, float], Spread] | None = None
    """(replicates, level) -> spread. Without one, the error over rows stands alone."""
