"""The interface of a fitted model."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from lossgap.models.learners.terms import Terms
from lossgap.numerics.arrays import Columns, Floats, Ints
from lossgap.tables.outcomes import Classes

Replacer = Callable[[Columns, Floats], Floats]
"""Predicts fixed rows with some columns replaced. It takes the columns, and their values in shape
(n_draws, n_rows, n_replaced), and returns shape (n_draws, n_rows, n_outputs)."""
Link = Callable[[Floats], Floats]
"""From a model's scores to its predictions."""
CELLS_AT_ONCE = 1_000_000  # a limit of memory
LARGEST_LOGARITHM = 100  # keeps the squares of predictions finite


class Shuffled(NamedTuple):
    """A model's predictions, and what becomes of them when one column is shuffled."""

    predictions: Floats
    moves: Callable[[int], tuple[Ints, Floats]]
    """For a column: the rows whose predictions may change, and their new ones."""


class Model(ABC):
    """Something that predicts."""

    @abstractmethod
    def predict(self, x: Floats) -> Floats:
        """Predict rows of shape (n_rows, n_columns), in shape (n_rows, n_outputs)."""

    def uses(self, columns: Columns) -> bool:
        """False only if no value of these columns can change a prediction."""
        return True

    def replacer(self, x: Floats) -> Replacer:
        """A `Replacer` for these rows. Models that know a faster one override this."""

        def predict_some(columns: Columns, draws: Floats) -> Floats:
            rows = np.tile(x, (len(draws), 1))
            rows[:, columns] = draws.reshape(-1, len(columns))
            return self.predict(rows).reshape(len(draws), len(x), -1)

        def predict_with(columns: Columns, draws: Floats) -> Floats:
            size = max(CELLS_AT_ONCE // x.size, 1)
            starts = range(0, len(draws), size)
            return np.vstack([predict_some(columns, draws[at : at + size]) for at in starts])

        return predict_with

    def terms(self) -> Terms | None:
        """The model as a sum of terms, if it can show them."""
        return None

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
    """The same prediction for every row."""

    value: Floats

    def predict(self, x: Floats) -> Floats:
        return np.tile(self.value, (len(x), 1))

    def predict_without(self, x: Floats, columns: Columns) -> Floats:
        return self.predict(x)

    def terms(self) -> Terms:
        return Terms(self.value, [], identity)


@dataclass(frozen=True)
class WithAbsentClasses(Model):
    """A model that was fitted on some of the job's classes, widened to all of them."""

    model: Model
    classes: Classes

    def predict(self, x: Floats) -> Floats:
        return self.classes.widen(self.model.predict(x))

    def replacer(self, x: Floats) -> Replacer:
        predict_with = self.model.replacer(x)
        return lambda columns, draws: self.classes.widen(predict_with(columns, draws))

    def predict_without(self, x: Floats, columns: Columns) -> Floats:
        return self.classes.widen(self.model.predict_without(x, columns))

    def terms(self) -> Terms | None:
        """A score for each of the job's classes. That of an absent one is zero, and is ignored."""
        if (own := self.model.terms()) is None:
            return None
        places = np.eye(self.classes.n_classes)[self.classes.present][-len(own.constant) :]
        return own.mapped(places, 0, lambda scores: self.classes.widen(own.link(scores @ places.T)))


@dataclass(frozen=True)
class InUnit(Model):
    """A model whose predictions are divided by a unit."""

    model: Model
    unit: float

    def predict(self, x: Floats) -> Floats:
        return self.model.predict(x) / self.unit

    def replacer(self, x: Floats) -> Replacer:
        predict_with = self.model.replacer(x)
        return lambda columns, draws: predict_with(columns, draws) / self.unit

    def terms(self) -> Terms | None:
        own = self.model.terms()
        return own and replace(own, link=lambda scores: own.link(scores) / self.unit)


@dataclass(frozen=True)
class OnColumns(Model):
    """A model that was fitted on some of the columns, and takes them all."""

    model: Model
    columns: Columns

    def predict(self, x: Floats) -> Floats:
        return self.model.predict(x[:, self.columns])

    def uses(self, columns: Columns) -> bool:
        return self.model.uses(self._among(columns)[1])

    def replacer(self, x: Floats) -> Replacer:
        own, replace_own = self.predict(x), self.model.replacer(x[:, self.columns])

        def predict_with(columns: Columns, draws: Floats) -> Floats:
            places, inner = self._among(columns)
            if not inner:
                return np.broadcast_to(own, (len(draws), *own.shape))
            return replace_own(inner, draws[..., places])

        return predict_with

    def terms(self) -> Terms | None:
        if (own := self.model.terms()) is None:
            return None
        among_all = (tuple(self.columns[at] for at in term.columns) for term in own.terms)
        terms = [replace(t, columns=c) for t, c in zip(own.terms, among_all, strict=True)]
        return replace(own, terms=terms)

    def _among(self, columns: Columns) -> tuple[list[int], Columns]:
        """The places of those that the model has: in `columns`, and among its own, which may
        hold one twice.
        """
        inner = tuple(place for place, at in enumerate(self.columns) if at in columns)
        return [columns.index(self.columns[place]) for place in inner], inner


@dataclass(frozen=True)
class FoldByFold(Model):
    """The models of several folds. It takes their test rows alone, one fold after the other."""

    models: Sequence[Model]
    blocks: Sequence[slice]

    def predict(self, x: Floats) -> Floats:
        return np.vstack([model.predict(x[block]) for model, block in self._pairs()])

    def uses(self, columns: Columns) -> bool:
        return any(model.uses(columns) for model in self.models)

    def replacer(self, x: Floats) -> Replacer:
        parts = [(model.replacer(x[block]), block) for model, block in self._pairs()]
        return lambda columns, draws: np.concatenate(
            [predict_with(columns, draws[:, block]) for predict_with, block in parts], axis=1
        )

    def predict_without(self, x: Floats, columns: Columns) -> Floats:
        return np.vstack([model.predict_without(x[at], columns) for model, at in self._pairs()])

    def _pairs(self) -> Iterator[tuple[Model, slice]]:
        return zip(self.models, self.blocks, strict=True)


def identity(scores: Floats) -> Floats:
    return scores


def exponential(scores: Floats) -> Floats:
    return np.exp(np.minimum(scores, LARGEST_LOGARITHM))


def probabilities_from(scores: Floats) -> Floats:
    """The softmax of a score for each class, or of the log odds of the second of two."""
    if scores.shape[-1] == 1:
        both = np.empty((*scores.shape[:-1], 2))
        special.expit(scores[..., 0], out=both[..., 1])
        np.subtract(1, both[..., 1], out=both[..., 0])
        return both
    odds: Floats = np.exp(scores - scores.max(axis=-1, keepdims=True))
    odds /= odds.sum(axis=-1, keepdims=True)
    return odds
