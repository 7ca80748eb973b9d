"""The cross-fit of one job: its rows, its losses, and how the rows are divided."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from lossgap.engine.folds.whole import Whole
from lossgap.engine.options import CrossFitOptions
from lossgap.inference.interval_maker import IntervalMaker
from lossgap.inference.intervals import INTERVALS
from lossgap.models.losses import LOSSES, Loss
from lossgap.numerics.arrays import Ints
from lossgap.numerics.seeds import Seed
from lossgap.tables.sample import Sample
from lossgap.tables.segments import View


@dataclass(frozen=True)
class CrossFit:
    """What all measurements of a job share. It knows columns and classes only by position."""

    sample: Sample
    losses: Mapping[str, Loss[Any]]
    """By name, the job's own first."""
    options: CrossFitOptions
    """With every default filled in."""

    @property
    def loss(self) -> Loss[Any]:
        return next(iter(self.losses.values()))

    @property
    def fitted_loss(self) -> Loss[Any]:
        """The loss that learners minimise: the outcome's default, or the one that shaped it."""
        kind = type(self.sample.outcome)
        return LOSSES[kind][kind.default_loss] if kind in LOSSES else self.loss

    @cached_property
    def views(self) -> list[View]:
        """The losses on all rows, the job's own first, and then each on every segment."""
        n_segments = 0 if self.sample.segment is None else int(self.sample.segment.max()) + 1
        pairs = product(self.losses, range(n_segments))
        return [*map(View, self.losses), *(View(*pair) for pair in pairs)]

    @property
    def causes(self) -> range:
        """The positions of the outcomes with models of their own: one, or each competing risk."""
        return range(len(self.sample.outcome.by_cause()))

    @property
    def has_interval(self) -> bool:
        return self.options.interval.method != "none"

    @property
    def n_subsamples(self) -> int:
        return self.options.interval.subsamples or 0

    @property
    def interval_maker(self) -> IntervalMaker:
        return IntervalMaker(self.options.interval, len(self.sample), self.sample.n_clusters)

    def rows(self, cause: int, replicate: int = 0) -> Sample:
        """With this cause as the outcome: all rows for replicate 0, and else a subsample."""
        sample = self.sample.with_outcome(self.sample.outcome.by_cause()[cause])
        return sample.take(self.places(cause, replicate)) if replicate else sample

    def places(self, cause: int, replicate: int) -> Ints:
        """Where those rows stand in the table."""
        design = INTERVALS[self.options.interval.method].design
        if replicate == 0 or design is None:
            return np.arange(len(self.sample))
        share = (self.options.interval.subsample_size or 0) / len(self.sample)
        return design.rows(self.rows(cause), share, self.seed(), replicate - 1)

    def whole(self, cause: int) -> Whole | None:
        """What all fits on the table share, if it is small enough. The last cause's is kept."""
        wholes: dict[int, Whole] = self.shared["wholes"]
        if cause not in wholes and Whole.is_affordable(self.sample):
            wholes.clear()
            wholes[cause] = Whole(self.rows(cause), self.seed())
        return wholes.get(cause)

    @cached_property
    def shared(self) -> dict[str, dict[int, Any]]:
        """By kind and cause, work that a process keeps for the job's later stages."""
        return defaultdict(dict)

    def seed(self, replicate: int = 0) -> Seed:
        return Seed((self.options.seed, replicate))
