"""Any scikit-learn estimator as a learner."""

import sys
import warnings
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from lossgap.errors import InputError
from lossgap.models.learners.base import Learner
from lossgap.models.learners.model import Model
from lossgap.models.learners.nesting import seeded, weight_keyword
from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.encoding import Encoder, mean_and_scale
from lossgap.tables.outcomes import Classes, Positive
from lossgap.tables.sample import Sample


class EstimatorLearner(Learner):
    """A scikit-learn estimator on a complete matrix: means for gaps, indicators for categories."""

    standardises: ClassVar[bool] = False
    """Whether columns and outcome are scaled first, rather than left in the user's units."""
    seconds_per_draw: ClassVar[float] = 3e-6

    @abstractmethod
    def estimator_for(self, train: Sample) -> Any:
        """An unfitted estimator."""

    def _fit(self, train: Sample, seed: Seed) -> Model:
        estimator = seeded(self.estimator_for(train), seed)
        encode = self._encoding(train)

        def fit(y: Any) -> None:
            with warnings.catch_warnings():
                # Hundreds of fits would repeat it, and a poor fit shows in the model's skill.
                # A plugin that does without scikit-learn need not wait for its import.
                if exceptions := sys.modules.get("sklearn.exceptions"):
                    warnings.simplefilter("ignore", exceptions.ConvergenceWarning)
                weights = [] if train.has_equal_weights else [weight_keyword(estimator)]
                estimator.fit(encode(train.x), y, **dict.fromkeys(weights, train.weight))

        if isinstance(train.outcome, Classes):
            labels = self._labels(train.outcome)
            fit(labels[train.outcome.codes])
            return _Classifier(estimator, encode, np.argsort(np.argsort(labels)))
        y = train.outcome.y
        mean, scale = mean_and_scale(y, train.weight) if self.standardises else (0.0, 1.0)
        if self.standardises and isinstance(train.outcome, Positive):
            mean, scale = 0.0, mean
        fit((y - mean) / scale)
        return _Regressor(estimator, encode, mean, scale)

    def _encoding(self, train: Sample) -> Callable[[Floats], Any]:
        """From a sample's rows to what the estimator takes."""
        encoder = Encoder(train)
        return encoder.transform if self.standardises else encoder.in_own_units

    def _labels(self, classes: Classes) -> NDArray[Any]:
        """What the estimator knows each class as."""
        return np.arange(classes.n_classes)

    def seconds(self, rows: int, columns: int, outputs: int) -> float:
        return 0.02 + 5e-6 * rows * columns


@dataclass(frozen=True)
class _Regressor(Model):
    estimator: Any
    encode: Callable[[Floats], Any]
    mean: float
    scale: float

    def predict(self, x: Floats) -> Floats:
        return self.mean + self.scale * np.reshape(self.estimator.predict(self.encode(x)), (-1, 1))


@dataclass(frozen=True)
class _Classifier(Model):
    estimator: Any
    encode: Callable[[Floats], Any]
    order: Ints
    """Where each class stands among the estimator's, which are sorted."""

    def predict(self, x: Floats) -> Floats:
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError(
                "invalid_value",
                "learner: the classifier has no predict_proba. Wrap it in CalibratedClassifierCV.",
            )
        return np.asarray(self.estimator.predict_proba(self.encode(x)), dtype=float)[:, self.order]
