"""Rows as plain numbers: all that learners, samplers and losses ever see."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lossgap.arrays import Flags, Floats, Ints
from lossgap.hazards import Timeline

Columns = tuple[int, ...]


@dataclass(frozen=True)
class Sample:
    x: Floats
    """Rows by columns. A missing number is NaN; a missing category is a level like any other."""
    levels: tuple[int, ...]
    """How many levels each column has; 0 for numbers."""
    y: Floats
    """The outcome, or the position of its class."""
    n_classes: int
    """Fixed for the job, whichever classes these rows hold; 0 for regression."""
    weight: Floats
    cluster: Ints
    """Rows that share a value stay together in every split."""
    period: Ints | None = None
    """For rows in order of time: the run of rows that each belongs to."""
    event: Ints | None = None
    """If y is a time: 0 where it is censored, else the cause that ended the row."""
    n_causes: int = 0
    cause: int = 1
    """The cause that models and losses are about; the others compete with it."""
    horizons: tuple[float, ...] = ()
    """The times at which models must predict the incidence."""

    def __len__(self) -> int:
        return len(self.y)

    @property
    def n_columns(self) -> int:
        return len(self.levels)

    @cached_property
    def classes(self) -> Ints:
        return self.y.astype(np.int64)

    @property
    def kinds(self) -> Ints | None:
        """What folds are stratified by."""
        return self.classes if self.n_classes else self.event

    @cached_property
    def is_event(self) -> Flags:
        return np.asarray(self.event == self.cause)

    @cached_property
    def has_ended(self) -> Flags:
        return np.asarray(self.event != 0)

    @cached_property
    def targets(self) -> Floats:
        """What least squares would fit: the outcome, an indicator for each class, or the event
        less its expectation.
        """
        if self.n_causes:
            timeline = Timeline.of(self.y)
            expected = np.cumsum(timeline.hazard(self.weight, self.is_event))[timeline.step]
            return (self.is_event - expected)[:, None]
        return np.eye(self.n_classes)[self.classes] if self.n_classes else self.y[:, None]

    @cached_property
    def has_equal_weights(self) -> bool:
        return bool(self.weight.min() == self.weight.max())

    @cached_property
    def units(self) -> Ints:
        """The clusters, numbered without gaps."""
        present = np.bincount(self.cluster) > 0
        return (np.cumsum(present) - 1)[self.cluster]

    @cached_property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def effective_size(self) -> float:
        """How many independent rows of equal weight these are worth, for a typical column."""
        size = float(self.weight.sum() ** 2 / (self.weight @ self.weight))
        if self.n_units == len(self):
            return size
        inflations = [i for values in self.x.T if (i := self._variance_inflation(values))]
        return min(size, max(size / float(np.median(inflations or [1])), self.n_units))

    def _variance_inflation(self, values: Floats) -> float:
        """1 if a cluster's rows are unrelated, and the cluster's size if they are copies."""
        present = ~np.isnan(values)
        centred = np.where(present, values - values[present].sum() / max(present.sum(), 1), 0)
        totals = np.bincount(self.units, centred)
        return float(totals @ totals / (centred @ centred)) if centred.any() else 0.0

    def rows_worth(self, independent: float) -> int:
        """The rows that make up so many independent ones. Copies must not fill a leaf alone."""
        return round(independent * len(self) / self.effective_size)

    def take(self, rows: Ints) -> "Sample":
        weight = self.weight[rows]
        return replace(
            self,
            x=self.x.take(rows, axis=0),
            y=self.y[rows],
            weight=weight / weight.mean(),
            cluster=self.cluster[rows],
            period=None if self.period is None else self.period[rows],
            event=None if self.event is None else self.event[rows],
        )

    def others(self, columns: Sequence[int]) -> list[int]:
        return [column for column in range(self.n_columns) if column not in columns]

    def without(self, columns: Columns) -> "Sample":
        kept = self.others(columns)
        return replace(self, x=self.x[:, kept], levels=tuple(self.levels[at] for at in kept))

    def with_values(self, columns: Columns, values: Floats) -> "Sample":
        x = self.x.copy()
        x[:, columns] = values
        return replace(self, x=x)

    def with_outcome(self, y: Floats, n_classes: int = 0) -> "Sample":
        return replace(self, y=y, n_classes=n_classes, event=None, n_causes=0)
