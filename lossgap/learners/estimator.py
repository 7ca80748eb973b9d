"""Any scikit-learn estimator as a learner."""

import warnings
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pydantic import Field

from lossgap.data.encoding import Encoder, mean_and_scale
from lossgap.data.outcomes import Classes, Outcome
from lossgap.data.sample import Sample
from lossgap.data.seeds import Seed
from lossgap.errors import InputError
from lossgap.learners.base import Learner
from lossgap.learners.boosting import GradientBoosting
from lossgap.learners.model import Model
from lossgap.numerics.arrays import Floats, Ints


class EstimatorLearner(Learner):
    """A scikit-learn estimator on a complete matrix: means for gaps, indicators for categories."""

    standardises: ClassVar[bool] = False
    """Whether columns and outcome are scaled first, rather than left in the user's units."""
    seconds_per_draw: ClassVar[float] = 3e-6

    @abstractmethod
    def estimator_for(self, train: Sample) -> Any:
        """An unfitted estimator."""

    def _fit(self, train: Sample, seed: Seed) -> Model:
        from sklearn.exceptions import ConvergenceWarning

        estimator = _seeded(self.estimator_for(train), seed)
        encoder = Encoder(train)
        encode = encoder.transform if self.standardises else encoder.in_own_units

        def fit(y: Floats | Ints) -> None:
            with warnings.catch_warnings():
                # Hundreds of fits would repeat it, and a poor fit shows in the model's skill.
                warnings.simplefilter("ignore", ConvergenceWarning)
                estimator.fit(encode(train.x), y, **_weights(estimator, train))

        if isinstance(train.outcome, Classes):
            fit(train.outcome.codes)
            return _Classifier(estimator, encode)
        y = train.outcome.y
        mean, scale = mean_and_scale(y, train.weight) if self.standardises else (0.0, 1.0)
        fit((y - mean) / scale)
        return _Regressor(estimator, encode, mean, scale)

    def seconds(self, rows: int, columns: int, outputs: int) -> float:
        return 0.02 + 5e-6 * rows * columns


class OwnEstimator(EstimatorLearner):
    """An estimator that a caller of the library passed in."""

    estimator: Any = Field(exclude=True)

    def check(self, outcome: Outcome) -> None:
        from sklearn.base import is_classifier

        super().check(outcome)
        if is_classifier(self.estimator) != isinstance(outcome, Classes):
            kind = "regressor" if is_classifier(self.estimator) else "classifier"
            raise InputError(
                "conflicting_fields", f"learner: this target needs a {kind}. Pass one, or set task."
            )

    def estimator_for(self, train: Sample) -> Any:
        from sklearn.base import clone

        return clone(self.estimator)

    def regressor(self) -> Learner:
        from sklearn.base import is_classifier

        return GradientBoosting() if is_classifier(self.estimator) else self


@dataclass(frozen=True)
class _Regressor(Model):
    estimator: Any
    encode: Callable[[Floats], Floats]
    mean: float
    scale: float

    def predict(self, x: Floats) -> Floats:
        return self.mean + self.scale * np.reshape(self.estimator.predict(self.encode(x)), (-1, 1))


@dataclass(frozen=True)
class _Classifier(Model):
    estimator: Any
    encode: Callable[[Floats], Floats]

    def predict(self, x: Floats) -> Floats:
        if not hasattr(self.estimator, "predict_proba"):
            raise InputError(
                "invalid_value",
                "learner: the classifier has no predict_proba. Wrap it in CalibratedClassifierCV.",
            )
        return np.asarray(self.estimator.predict_proba(self.encode(x)), dtype=float)


def _seeded(estimator: Any, seed: Seed) -> Any:
    """Fix whatever randomness the estimator, or any step within it, leaves open."""
    unset = [
        name
        for name, value in estimator.get_params().items()
        if name.endswith("random_state") and value is None
    ]
    return estimator.set_params(**dict.fromkeys(unset, seed.integer()))


def _weights(estimator: Any, train: Sample) -> dict[str, Floats]:
    from sklearn.pipeline import Pipeline
    from sklearn.utils.validation import has_fit_parameter

    if train.has_equal_weights:
        return {}
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return {f"{name}__{key}": value for key, value in _weights(last, train).items()}
    if not has_fit_parameter(estimator, "sample_weight"):
        raise InputError(
            "conflicting_fields",
            f"weight: {type(estimator).__name__} takes no weights. Choose another learner.",
        )
    return {"sample_weight": train.weight}
