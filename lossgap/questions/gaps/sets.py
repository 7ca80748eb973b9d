"""The sets of rows whose means are compared."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from lossgap.answer import DataWarning
from lossgap.models.learners.model import Model
from lossgap.numerics.arrays import Flags, Floats, Ints
from lossgap.numerics.seeds import Seed
from lossgap.questions.base import Labels
from lossgap.questions.gaps.shifts import Shift, Values
from lossgap.questions.gaps.terms import Term, terms_of
from lossgap.tables.dependence.copies import Hashes
from lossgap.tables.sample import Sample

CURRENT, BASELINE = "current", "baseline"
FEWEST_ROWS, FEWEST_CLUSTERS = 20, 4
ROWS_TO_DESCRIBE = 10_000  # of each set; a limit of time
SEED = Seed(("sets",))  # not the job's: a description belongs to the tables


class MoreRows(NamedTuple):
    """Rows of large sets, coded as their sample is."""

    sample: Sample
    has_outcome: Flags
    twins: Ints
    """For each, a row of the sample that is in its cluster or is itself, or else -1."""
    keys: Hashes
    """For each, a random number that its cluster shares."""
    model: Model | None
    """The caller's, for the levels that these rows have."""


class RowReader(Protocol):
    n_rows: int

    def read(self, start: int, stop: int) -> Iterator[MoreRows]:
        """The usable rows of a range, as many at a time as memory allows."""


@dataclass(frozen=True)
class Sets:
    """All their rows in one sample, whose `segment` tells the sets apart."""

    sample: Sample
    labels: Labels
    """Its `segments` name the sets."""
    versus: int
    """The set that the others are compared with."""
    compared: Sequence[int]
    has_outcome: Flags
    """Shape (n_rows,). The other rows have a stand-in for it, and count only for predictions."""
    between: str | None = None
    """The column whose levels they are, unless they are a table and its baseline."""
    warnings: Sequence[DataWarning] = ()
    every_row: RowReader | None = None
    """If `sample` has only some. Those fit the model and describe the columns."""

    @property
    def segment(self) -> Ints:
        assert self.sample.segment is not None
        return self.sample.segment

    def rows(self, which: int, need_outcome: bool = False) -> Ints:
        return np.flatnonzero(
            (self.segment == which) & (self.has_outcome if need_outcome else True)
        )

    def is_enough(self, which: int, need_outcome: bool = False) -> bool:
        rows = self.rows(which, need_outcome)
        clusters = np.count_nonzero(np.bincount(self.sample.cluster[rows]))
        return len(rows) >= FEWEST_ROWS and int(clusters) >= FEWEST_CLUSTERS

    def shifts(self, which: int) -> list[Shift]:
        """How each column differs from the same column in `versus`."""
        sides = [self._described(which), self._described(self.versus)]
        return [
            Shift(it.column, *(Values(it.decode(x[at]).values, weight) for x, weight in sides))
            for at, it in enumerate(self.labels.codings)
        ]

    @cached_property
    def terms(self) -> list[Term]:
        rows = _some(np.arange(len(self.sample)), 2 * ROWS_TO_DESCRIBE)
        return terms_of(self.sample.x[rows], self.labels.codings)

    def _described(self, which: int) -> tuple[Floats, Floats]:
        rows = _some(self.rows(which), ROWS_TO_DESCRIBE)
        weight = self.sample.weight[rows]
        return self.sample.x[rows].T, weight / weight.sum()


def _some(rows: Ints, most: int) -> Ints:
    return rows if len(rows) <= most else np.sort(SEED.rng().choice(rows, most, replace=False))
