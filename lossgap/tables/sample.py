"""The sample: all that learners, samplers and losses see of a table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar, cast

import numpy as np

from lossgap.numerics.arrays import Columns, Flags, Floats, Ints
from lossgap.tables.outcomes import Numeric, Outcome

Value = TypeVar("Value")


@dataclass(frozen=True)
class Sample:
    """Rows as plain numbers, with their outcome, weights and dependence."""

    x: Floats
    """Shape (n_rows, n_columns). A missing category is a level. A missing number is NaN, and so
    is a code for a gap, which `numerics.gaps` tells apart."""
    levels: tuple[int, ...]
    """How many levels each column has; 0 for numbers."""
    outcome: Outcome
    weight: Floats
    """Shape (n_rows,), with a mean of one."""
    cluster: Ints
    """Shape (n_rows,). Rows that share a value stay together in every split."""
    period: Ints | None = None
    """Shape (n_rows,), for rows in order of time: the run of rows that each belongs to."""
    holdout: Flags | None = None
    """Shape (n_rows,), if the caller has said which rows to score on."""
    segment: Ints | None = None
    """Shape (n_rows,), if the levels of some column are scored apart."""
    places: Columns | None = None
    """Where its columns stand among all, once some have been left out."""

    def __len__(self) -> int:
        return len(self.weight)

    @property
    def n_columns(self) -> int:
        return len(self.levels)

    @cached_property
    def targets(self) -> Floats:
        """What least squares would fit: shape (n_rows, n_targets)."""
        return self.outcome.targets(self.weight)

    @cached_property
    def constant(self) -> Floats:
        """The best prediction without any column: shape (n_outputs,)."""
        return self.outcome.constant(self.weight)

    @cached_property
    def has_equal_weights(self) -> bool:
        return bool(self.weight.min() == self.weight.max())

    @property
    def is_plain(self) -> bool:
        """Whether the rows are independent and of equal weight."""
        return self.has_equal_weights and self.n_clusters == len(self)

    @cached_property
    def cluster_codes(self) -> Ints:
        """Each row's cluster, numbered from 0 to n_clusters - 1."""
        present = np.bincount(self.cluster) > 0
        return (np.cumsum(present) - 1)[self.cluster]

    @cached_property
    def n_clusters(self) -> int:
        return int(self.cluster_codes.max()) + 1

    @cached_property
    def effective_size(self) -> float:
        """How many independent rows of equal weight these are worth, for a typical column."""
        size = self.weighted_size
        if self.n_clusters == len(self):
            return size
        effects = [effect for values in self.x.T if (effect := self.design_effect(values))]
        return min(size, max(size / float(np.median(effects or [1])), self.n_clusters))

    @cached_property
    def weighted_size(self) -> float:
        """How many rows of equal weight these are worth, by Kish's formula."""
        return float(self.weight.sum() ** 2 / (self.weight @ self.weight))

    def variance_inflation(self, residuals: Floats) -> float:
        """How much weights and dependence inflate the variance of a typical column's slope.

        Dependence counts only as far as both the columns and these residuals show it.
        """
        by_columns = self.weighted_size / self.effective_size
        dependence = 1 if by_columns == 1 else np.clip(self.design_effect(residuals), 1, by_columns)
        return len(self) / self.weighted_size * float(dependence)

    def design_effect(self, values: Floats) -> float:
        """The design effect: from 1 for unrelated rows up to the clusters' size for copies."""
        present = ~np.isnan(values)
        centred = np.where(present, values - values[present].sum() / max(present.sum(), 1), 0)
        totals = np.bincount(self.cluster_codes, centred)
        return float(totals @ totals / (centred @ centred)) if centred.any() else 0.0

    def rows_worth(self, independent: float) -> int:
        """The rows that make up so many independent ones. Copies must not fill a leaf alone."""
        return round(independent * len(self) / self.effective_size)

    def take(self, rows: Ints) -> "Sample":
        x, weight = self.x.take(rows, axis=0), self.weight[rows]
        return replace(
            self,
            x=x,
            outcome=self.outcome.take(rows),
            weight=weight / weight.mean(),
            cluster=self.cluster[rows],
            period=None if self.period is None else self.period[rows],
            holdout=None if self.holdout is None else self.holdout[rows],
            segment=None if self.segment is None else self.segment[rows],
        )

    def rows_in(self, segment: int | None) -> Ints:
        """The positions of a segment's rows, or of all."""
        return np.arange(len(self)) if segment is None else np.flatnonzero(self.segment == segment)

    def for_training(self) -> "Sample":
        """The rows that the caller has not held out."""
        return self if self.holdout is None else self.take(np.flatnonzero(~self.holdout))

    def others(self, columns: Sequence[int]) -> list[int]:
        return np.delete(np.arange(self.n_columns), list(columns)).tolist()

    def without(self, columns: Columns) -> "Sample":
        return self.only(self.others(columns))

    def only(self, columns: Sequence[int]) -> "Sample":
        levels = tuple(self.levels[at] for at in columns)
        places = tuple(self.places[at] if self.places else at for at in columns)
        return replace(self, x=self.x[:, list(columns)], levels=levels, places=places)

    def with_values(self, columns: Columns, values: Floats) -> "Sample":
        x = self.x.copy()
        x[:, columns] = values
        return replace(self, x=x)

    def with_outcome(self, outcome: Outcome) -> "Sample":
        other = replace(self, outcome=outcome)
        vars(other)["_kept"] = self._kept
        return other

    def kept(self, function: Callable[["Sample"], Value]) -> Value:
        """A function of the columns and weights alone, which is computed once for all outcomes."""
        if function not in self._kept:
            self._kept[function] = function(self)
        return cast(Value, self._kept[function])

    @cached_property
    def _kept(self) -> dict[object, object]:
        return {}

    def net_of_offset(self) -> "Sample":
        """The rows as a learner fits them: see `Outcome.net_of_offset`."""
        outcome, factor = self.outcome.net_of_offset()
        if outcome is self.outcome:
            return self
        weight = np.maximum(self.weight * factor / np.mean(self.weight * factor), 1e-9)
        return replace(self, outcome=outcome, weight=weight)

    def unstratified(self) -> "Sample":
        """The same rows, whose splits ignore the outcome."""
        return self.with_outcome(Numeric(self.outcome.y))
