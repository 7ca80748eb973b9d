"""Likelihoods of an outcome given scores of shape (n_rows, n_scores)."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np
from scipy import special

from lossgap.models.learners.cox import PartialLikelihood, cox_link, event_kinds
from lossgap.models.learners.model import Link, exponential, identity, probabilities_from
from lossgap.models.learners.terms import Rescaled
from lossgap.numerics.arrays import Flags, Floats
from lossgap.numerics.least_squares import gram
from lossgap.tables.design.encoding import mean_and_scale
from lossgap.tables.outcomes import Classes, Positive, Quantile, TimeToEvent
from lossgap.tables.sample import Sample

LARGEST_SCORE = 30  # on the scale of logarithms


class Likelihood(ABC):
    """The fit of scores to one sample's outcome."""

    has_known_variance: ClassVar[bool] = True
    """The curvature is the residuals' variance, with no factor to estimate."""
    is_quadratic: ClassVar[bool] = False
    is_often_wrong: ClassVar[bool] = False
    """Real outcomes seldom vary as it says, so tests rest on the sandwich estimate."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self.weight = sample, sample.weight

    @abstractmethod
    def start(self) -> Floats:
        """The best constant scores: shape (n_scores,)."""

    @abstractmethod
    def evaluate(self, scores: Floats) -> tuple[float, Floats, Floats]:
        """The loss, which is the weighted sum of negative log likelihoods, and then each row's
        residual (the negative gradient) and curvature, both shaped like the scores.
        """

    def loss(self, scores: Floats) -> float:
        return self.evaluate(scores)[0]

    def derivatives(self, scores: Floats) -> tuple[Floats, Floats]:
        return self.evaluate(scores)[1:]

    @abstractmethod
    def link(self, scores: Floats) -> Link:
        """The function from scores to predictions, given the scores of the training rows."""

    def covariance(self, scores: Floats) -> Floats:
        """The residuals' weighted mean covariance, up to a factor: (n_scores, n_scores)."""
        return np.eye(scores.shape[1])

    @property
    def size(self) -> float:
        """The rows of a numeric outcome that would support as many coefficients.

        As in the rule of events per variable, the rarer classes or the events set the limit.
        """
        return len(self.weight)

    @property
    def baseline(self) -> float:
        """The loss of which importances are shares."""
        return self.loss(np.tile(self.start(), (len(self.weight), 1)))


class Normal(Likelihood):
    """Least squares, on the standardised number or the indicators of the classes."""

    has_known_variance, is_quadratic = False, True

    def __init__(self, sample: Sample) -> None:
        super().__init__(sample)
        targets = sample.targets[:, sample.outcome.modelled]
        self._mean = sample.weight @ targets / sample.weight.sum()
        self._scale = mean_and_scale(targets[:, 0], sample.weight)[1]
        self._y = (targets - self._mean) / self._scale

    def start(self) -> Floats:
        return np.zeros(self._y.shape[1])

    def evaluate(self, scores: Floats) -> tuple[float, Floats, Floats]:
        residuals = self._y - scores
        return float((self.weight @ residuals**2).sum()) / 2, residuals, np.ones_like(scores)

    def covariance(self, scores: Floats) -> Floats:
        return gram(self._y - scores, self.weight) + 1e-200 * np.eye(scores.shape[1])

    def link(self, scores: Floats) -> Link:
        return Rescaled(self._mean, self._scale, identity)


class Pinball(Normal):
    """Twice the pinball loss at level q, smoothed: sqrt(e² + h²) + (2q - 1) e for a residual e.

    The bandwidth h is the given residuals' median absolute deviation times n^(-1/5), the usual
    rate for a kernel.
    """

    is_quadratic = False

    def __init__(self, sample: Sample, residuals: Floats, level: float) -> None:
        super().__init__(sample)
        spread = float(np.median(np.abs(residuals - np.median(residuals))))
        self._width = max(spread * len(residuals) ** -0.2, 1e-6)
        self._level = level

    def start(self) -> Floats:
        return np.quantile(self._y, self._level, axis=0)

    def evaluate(self, scores: Floats) -> tuple[float, Floats, Floats]:
        excess, tilt = self._y - scores, 2 * self._level - 1
        distance = np.sqrt(excess * excess + self._width**2)
        loss = float(self.weight @ (distance + tilt * excess)[:, 0])
        # The mean curvature, since that of single rows would follow their own noise.
        curvature = self.weight @ (self._width**2 / (distance * distance * distance))[:, 0]
        return loss, excess / distance + tilt, np.full_like(scores, curvature / self.weight.sum())

    @classmethod
    def around(cls, sample: Sample, means: Floats, level: float) -> "Pinball":
        """With the bandwidth from the residuals of `means`, the scores of a fit to the mean."""
        return cls(sample, Normal(sample).derivatives(means)[0], level)

    def shift(self, means: Floats) -> float:
        """What to add to the scores of a fit to the mean: the quantile of its residuals."""
        return float(np.quantile(self._y - means, self._level))


class LogLinear(Likelihood):
    """Half the Poisson or gamma deviance. A score is the log of a mean over the overall one."""

    has_known_variance, is_often_wrong = False, True

    def __init__(self, sample: Sample, outcome: Positive) -> None:
        super().__init__(sample)
        self._mean, self._power = float(sample.constant[0]), outcome.power
        self._y = y = outcome.y[:, None] / self._mean
        at_best = y - special.xlogy(y, y) if self._power == 1 else 1 + np.log(y)
        self._saturated = float(self.weight @ at_best[:, 0])

    def start(self) -> Floats:
        return np.zeros(1)

    def evaluate(self, scores: Floats) -> tuple[float, Floats, Floats]:
        means = _bounded_exp(scores)
        if self._power == 1:
            losses, residuals, curvature = means - self._y * scores, self._y - means, means
        else:
            ratios = self._y / means
            losses, residuals, curvature = ratios + scores, ratios - 1, np.ones_like(scores)
        return float(self.weight @ losses[:, 0]) - self._saturated, residuals, curvature

    def link(self, scores: Floats) -> Link:
        return Rescaled(np.log(self._mean), 1, exponential, LARGEST_SCORE)


def _bounded_exp(scores: Floats) -> Floats:
    return np.exp(np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE))


class Multinomial(Likelihood):
    """Logistic regression: the log odds of the second of two classes, or a score for each."""

    def __init__(self, sample: Sample, classes: Classes) -> None:
        super().__init__(sample)
        self._classes = classes
        self._offset = classes.offset.values[:, None] if classes.offset else 0

    def start(self) -> Floats:
        if self._classes.offset:
            return np.array([self._classes.intercept(self.weight)])
        shares = self.sample.constant
        return np.asarray(np.log(shares / shares[0])[self._classes.modelled])

    def evaluate(self, scores: Floats) -> tuple[float, Floats, Floats]:
        if scores.shape[1] == 1:
            return self._evaluate_binary(scores + self._offset)
        scores = scores - scores.max(axis=1, keepdims=True)
        odds = np.exp(scores)
        totals = odds.sum(axis=1)
        losses = np.log(totals) - scores[np.arange(len(scores)), self._classes.codes]
        shares = odds / totals[:, None]
        # The diagonal of the Hessian is too small by this factor, since all scores move at once.
        curvature = shares * (1 - shares) * (scores.shape[1] / self._classes.n_free_outputs)
        return float(self.weight @ losses), self._classes.indicators - shares, curvature

    def _evaluate_binary(self, log_odds: Floats) -> tuple[float, Floats, Floats]:
        """All from one exponential, which is several times as fast as logaddexp and expit."""
        y, lesser_odds = self._classes.y[:, None], np.exp(-np.abs(log_odds))
        losses = np.maximum(log_odds, 0) - y * log_odds + np.log1p(lesser_odds)
        lesser = lesser_odds / (1 + lesser_odds)
        second = 0.5 + np.copysign(0.5 - lesser, log_odds)
        return float(self.weight @ losses[:, 0]), y - second, lesser * (1 - lesser)

    def link(self, scores: Floats) -> Link:
        return probabilities_from

    def covariance(self, scores: Floats) -> Floats:
        shares = probabilities_from(scores + self._offset)[:, self._classes.modelled]
        return np.diag(self.weight @ shares) - gram(shares, self.weight)

    @property
    def size(self) -> float:
        return 2.0 * int(len(self.weight) - np.bincount(self._classes.codes).max())


class Cox(Likelihood):
    """The partial likelihood of each kind of event. Its residuals are the martingale residuals."""

    def __init__(self, sample: Sample, times: TimeToEvent, kinds: list[Flags]) -> None:
        super().__init__(sample)
        self._times, self._events = times, np.column_stack(kinds)
        self._kinds = [PartialLikelihood(times.timeline, self.weight, each) for each in kinds]

    def start(self) -> Floats:
        return np.zeros(self._events.shape[1])

    def evaluate(self, scores: Floats) -> tuple[float, Floats, Floats]:
        loss, expected = 0.0, np.empty_like(scores)
        for at, kind in enumerate(self._kinds):
            own_loss, expected[:, at] = kind.evaluate(scores[:, at])
            loss += own_loss
        return loss, self._events - expected, expected

    def link(self, scores: Floats) -> Link:
        return cox_link(self._times, self.weight, list(scores.T))

    @property
    def size(self) -> float:
        return 1.5 * int(self._events[:, 0].sum())

    @property
    def baseline(self) -> float:
        """Half the events, which puts twice a gain over it on about the scale of R²."""
        return float(self.weight @ self._events[:, 0]) / 2


def likelihood_of(sample: Sample, with_other_causes: bool = True) -> Likelihood:
    match outcome := sample.outcome:
        case Classes():
            return Multinomial(sample, outcome)
        case TimeToEvent():
            return Cox(sample, outcome, event_kinds(outcome)[: 1 + with_other_causes])
        case Positive():
            return LogLinear(sample, outcome)
        case Quantile(level=level):
            return Pinball.around(sample, np.zeros((1, 1)), level)
    return Normal(sample)
