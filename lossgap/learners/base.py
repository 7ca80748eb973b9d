"""What a learner is."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from lossgap.errors import InputError
from lossgap.model import Constant, Model, WithAbsentClasses, best_constant
from lossgap.sample import Sample
from lossgap.seeds import Seed
from lossgap.strict import Strict


class Learner(Strict):
    """Its fields are its parameters. Those left null follow the training rows."""

    takes_censored_times: ClassVar[bool] = False
    seconds_per_draw: ClassVar[float] = 1e-6
    """A rough time to predict one row with a replaced column."""

    def fit(self, train: Sample, seed: Seed) -> Model:
        varies = train.is_event.any() if train.n_causes else train.y.min() < train.y.max()
        if not (train.n_columns and varies):
            return Constant(best_constant(train))
        if train.n_classes:
            present, classes = np.unique(train.classes, return_inverse=True)
            if len(present) < train.n_classes:
                narrowed = train.with_outcome(classes.astype(float), len(present))
                return WithAbsentClasses(self._fit(narrowed, seed), train)
        return self._fit(train, seed)

    def check(self, sample: Sample) -> None:
        """Refuse a job that this learner cannot do."""
        if sample.n_causes and not self.takes_censored_times:
            raise InputError(
                "conflicting_fields",
                "learner: it cannot handle censored times. Use random_forest, or linear for Cox "
                "regression.",
            )

    def regressor(self) -> "Learner":
        """The learner for a numeric outcome that goes with this one."""
        return self

    @abstractmethod
    def _fit(self, train: Sample, seed: Seed) -> Model:
        """Fit rows that have a column, a varying outcome and every class."""

    @abstractmethod
    def seconds(self, rows: int, columns: int, outputs: int) -> float:
        """A rough time for one fit. It sizes the units of work, and never changes a result."""


def clip(value: float, lowest: int, highest: int) -> int:
    return min(max(round(value), lowest), highest)
