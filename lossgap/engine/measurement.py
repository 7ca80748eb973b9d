"""The interface of a measurement: a function of a fold, whose values add up over the folds."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from lossgap.engine.crossfit import CrossFit
from lossgap.engine.folds.fold import Fold
from lossgap.engine.folds.schemes import Scheme
from lossgap.models.learners import NamedLearner
from lossgap.models.learners.base import Learner
from lossgap.numerics.arrays import Columns, Floats

Item = TypeVar("Item")
Key = tuple[str | int, ...]
"""The name of one of a measurement's totals."""


@dataclass(frozen=True, eq=False)
class Fits:
    """The models that a measurement is taken on. Measurements with equal `identity` share them."""

    crossfit: CrossFit
    scheme: Scheme
    learner: NamedLearner
    cause: int
    samplers: Mapping[Columns, str] = field(default_factory=dict)
    """The name of the sampler for each set of columns."""
    on_subsamples: bool = False
    """They are fitted on each of the interval's subsamples, in place of the whole table."""
    most_rows: int | None = None
    """A larger table gives only a random part of about this size."""

    @property
    def identity(self) -> tuple[object, ...]:
        return self.scheme, self.learner.name, self.cause, self.on_subsamples, self.n_rows

    @property
    def replicates(self) -> range:
        return range(1, 1 + self.crossfit.n_subsamples) if self.on_subsamples else range(1)

    @property
    def n_rows(self) -> int:
        """Of one replicate."""
        size = len(self.crossfit.sample)
        if self.on_subsamples:
            return self.crossfit.options.interval.subsample_size or size
        return min(size, self.most_rows or size)

    @cached_property
    def replicate_learner(self) -> Learner:
        """The learner, in the form that suits one replicate's training rows."""
        if not self.on_subsamples:
            return self.learner.learner
        training = (1 - 1 / self.scheme.n_folds) / (1 - 1 / self.crossfit.options.folds)
        share = training * self.n_rows / len(self.crossfit.sample)
        return self.learner.learner.for_subsample(share)

    @cached_property
    def seconds(self) -> float:
        """A rough time for one fit."""
        sample = self.crossfit.sample
        shape = (self.n_rows, sample.n_columns, sample.outcome.n_free_outputs)
        return self.learner.learner.folds_seconds(self.scheme.n_models, *shape)

    def drawing_seconds(self, n_draws: int) -> float:
        """A rough time for one fit to predict its test rows with so many draws of a column."""
        per_row = self.scheme.seconds_per_draw(self.learner.learner)
        return self.scheme.drawn_rows(self.n_rows, n_draws) * per_row


class Work(NamedTuple):
    """What a measurement asks of one fit, at most."""

    n_items: int
    seconds: float
    refits: int = 0
    draws: int = 0
    """The predictions for each test row."""


class Measurement(ABC, Generic[Item]):
    """Something to measure on every fold of some fits. Several tasks may share a fold's items."""

    def __init__(self, fits: Fits, work: Work) -> None:
        self.fits, self.work = fits, work
        self.is_taken = False
        """Not while its stage is only forecast."""
        self.totals: Mapping[Key, Floats] = {}
        """Once it has been taken: the sums over folds and items, each with a first axis for the
        replicates. A key that no fold gave is absent."""

    @abstractmethod
    def items(self, fold: Fold) -> Sequence[Item]:
        """The parts of the work, such as sets of columns."""

    @abstractmethod
    def measure(self, fold: Fold, item: Item) -> Iterable[tuple[Key, Floats]]:
        """What one item adds to the totals, as a pure function of the fold and the item."""
