"""What every fitted model can answer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lossgap.arrays import Floats
from lossgap.hazards import Timeline
from lossgap.sample import Columns, Sample

Replacer = Callable[[Columns, Floats], Floats]
"""(columns, their new values as draws by rows by columns) -> draws by rows by outputs."""
CELLS_AT_ONCE = 1_000_000


class Model(ABC):
    @abstractmethod
    def predict(self, x: Floats) -> Floats:
        """Rows by outputs: one outcome, a probability for each class, or a risk and incidences."""

    def replacer(self, x: Floats) -> Replacer:
        """Predict these rows with some columns replaced. Models that can do it faster do."""

        def predict_some(columns: Columns, draws: Floats) -> Floats:
            rows = np.tile(x, (len(draws), 1))
            rows[:, columns] = draws.reshape(-1, len(columns))
            return self.predict(rows).reshape(len(draws), len(x), -1)

        def predict_with(columns: Columns, draws: Floats) -> Floats:
            size = max(CELLS_AT_ONCE // x.size, 1)
            starts = range(0, len(draws), size)
            return np.vstack([predict_some(columns, draws[at : at + size]) for at in starts])

        return predict_with

    def refit_without(self, columns: Columns) -> "Model | None":
        """What the learner would fit without these columns, if this model knows a short cut.
        It takes all the columns, and ignores these.
        """
        return None

    def predict_without(self, x: Floats, columns: Columns) -> Floats:
        """Predict with the coefficients of these columns at zero, for a model that has some."""
        raise TypeError(f"{type(self).__name__} has no coefficients")


@dataclass(frozen=True)
class Constant(Model):
    value: Floats

    def predict(self, x: Floats) -> Floats:
        return np.tile(self.value, (len(x), 1))

    def predict_without(self, x: Floats, columns: Columns) -> Floats:
        return self.predict(x)


@dataclass(frozen=True)
class WithAbsentClasses(Model):
    """Widens a model that was fitted on some of the job's classes to all of them."""

    model: Model
    train: Sample

    def predict(self, x: Floats) -> Floats:
        return _widen(self.model.predict(x), self.train)

    def replacer(self, x: Floats) -> Replacer:
        predict_with = self.model.replacer(x)
        return lambda columns, draws: _widen(predict_with(columns, draws), self.train)

    def predict_without(self, x: Floats, columns: Columns) -> Floats:
        return _widen(self.model.predict_without(x, columns), self.train)


def best_constant(rows: Sample) -> Floats:
    """The mean outcome, the shares of the classes, or no risk and the overall incidence."""
    if rows.n_causes:
        timeline = Timeline.of(rows.y)
        incidence = timeline.incidence(rows.weight, rows.is_event, rows.has_ended)
        return np.append(0, timeline.at(incidence, np.array(rows.horizons), start=0))
    means: Floats = rows.weight @ rows.targets / rows.weight.sum()
    return _widen(means[means > 0], rows) if rows.n_classes else means


def _widen(probabilities: Floats, train: Sample) -> Floats:
    """An absent class gets half a row's worth, or one held-out row would decide the log loss."""
    present = np.bincount(train.classes, minlength=train.n_classes) > 0
    share = 0.5 / (len(train) + train.n_classes)
    wide = np.full((*probabilities.shape[:-1], train.n_classes), share)
    wide[..., present] = probabilities * (1 - share * (~present).sum())
    return wide


def probabilities_from(scores: Floats) -> Floats:
    """From a score for each class, or from the log odds of the second of two."""
    if scores.shape[-1] == 1:
        second = 1 / (1 + np.exp(-np.clip(scores, -700, 700)))
        return np.concatenate([1 - second, second], axis=-1)
    odds: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    odds /= odds.sum(axis=-1, keepdims=True)
    return odds
