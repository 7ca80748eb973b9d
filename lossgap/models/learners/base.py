"""The interface of a learner."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, TypeGuard

import numpy as np

from lossgap.errors import InputError
from lossgap.models.learners.model import Constant, Model, WithAbsentClasses, probabilities_from
from lossgap.models.losses import Loss
from lossgap.numerics.arrays import Ints
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.basis import Basis
from lossgap.tables.outcomes import Classes, Outcome, Quantile, TimeToEvent
from lossgap.tables.sample import Sample
from lossgap.validation import Strict


class Learner(Strict):
    """A way to fit models. Its fields are its parameters; null ones follow the training rows."""

    takes_censored_times: ClassVar[bool] = False
    takes_quantiles: ClassVar[bool] = True
    takes_log_odds_offset: ClassVar[bool] = False
    seconds_per_draw: ClassVar[float] = 1e-6
    """A rough time to predict one row with a replaced column."""
    selects_columns: ClassVar[bool] = False
    """Its models report which columns they use, and leave out most noise."""
    ways_to_shrink: ClassVar[str] = "a smaller model"

    def fit(self, train: Sample, seed: Seed) -> Model:
        """A model whose predictions lack the offset, if there is one."""
        train = train.net_of_offset()
        outcome = train.outcome
        if not (train.n_columns and outcome.varies):
            return best_constant(train)
        if _lacks_a_class(outcome):
            return WithAbsentClasses(self._fit(train.with_outcome(outcome.narrow()), seed), outcome)
        return self._fit(train, seed)

    def fit_folds(self, basis: Basis, trains: Sequence[Ints], seed: Seed) -> Sequence[Model]:
        """A model for each set of the basis's rows. They may share it, and their tuning."""
        if (net := basis.sample.net_of_offset()) is not basis.sample:
            basis = Basis(net)
        outcomes = map(basis.sample.outcome.take, trains)
        are_whole = all(each.varies and not _lacks_a_class(each) for each in outcomes)
        if trains and basis.sample.n_columns and are_whole:
            return self._fit_folds(basis, trains, seed)
        return Learner._fit_folds(self, basis, trains, seed)

    def check(self, outcome: Outcome) -> None:
        """Refuse an outcome that this learner cannot fit."""
        if isinstance(outcome, TimeToEvent) and not self.takes_censored_times:
            raise InputError(
                "conflicting_fields",
                "learner: it cannot handle censored times. Use random_forest, or linear or "
                "additive for Cox regression.",
            )
        if isinstance(outcome, Classes) and outcome.offset and not self.takes_log_odds_offset:
            raise InputError(
                "conflicting_fields",
                "learner: it fits no log odds, so it cannot add an offset to them. Leave it at "
                "auto, or use linear, additive or gradient_boosting.",
            )
        if isinstance(outcome, Quantile) and not self.takes_quantiles:
            raise InputError(
                "conflicting_fields",
                "learner: it fits only means, and pinball needs a quantile. Leave it at auto.",
            )

    def regressor(self) -> "Learner":
        """The learner for a numeric outcome that goes with this one."""
        return self

    def for_subsample(self, share: float) -> "Learner":
        """The learner that stands for this one on this share of its training rows."""
        return self

    @abstractmethod
    def _fit(self, train: Sample, seed: Seed) -> Model:
        """Fit rows that have a column, a varying outcome and every class."""

    def _fit_folds(self, basis: Basis, trains: Sequence[Ints], seed: Seed) -> Sequence[Model]:
        """Learners that can share work override this. Each fold suits `_fit`."""
        return [self.fit(basis.sample.take(rows), seed.at(at)) for at, rows in enumerate(trains)]

    @abstractmethod
    def seconds(self, rows: int, columns: int, outputs: int) -> float:
        """A rough time for one fit. It sizes the tasks, and never changes a result."""

    def folds_seconds(self, count: int, rows: int, columns: int, outputs: int) -> float:
        """The same for `fit_folds`, where each further fold costs about a third of the first."""
        return (2 + count) / 3 * self.seconds(rows, columns, outputs)

    def memory(self, rows: int, columns: int, outputs: int) -> float:
        """Roughly the bytes that the parameters make one fit take, beside those of its rows."""
        return 0


def best_constant(train: Sample, loss: Loss[Any] | None = None) -> Constant:
    """The model of no column, before any offset: the best under a loss, or else the mean."""
    train = train.net_of_offset()
    if isinstance(outcome := train.outcome, Classes) and outcome.offset and outcome.varies:
        return Constant(probabilities_from(np.array([outcome.intercept(train.weight)])))
    return Constant(loss.constant(outcome, train.weight) if loss else train.constant)


def _lacks_a_class(outcome: Outcome) -> TypeGuard[Classes]:
    return isinstance(outcome, Classes) and not outcome.present.all()


def clip(value: float, lowest: int, highest: int) -> int:
    return min(max(round(value), lowest), highest)
