"""What boosted trees minimise. Scores have shape (n_outputs, n_rows), and so have labels."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy import special

from lossgap.numerics.arrays import Floats

POISSON_CAUTION = 0.7  # added to the hessian's logarithm, since steps from a small mean overshoot


class Objective(ABC):
    @abstractmethod
    def loss(self, scores: Floats, labels: Floats) -> Floats:
        """Each row's loss, up to a constant: shape (n_rows,)."""

    @abstractmethod
    def slopes(self, scores: Floats, labels: Floats) -> tuple[Floats, Floats | None]:
        """The gradients, and the hessians unless those are all one."""


class Squares(Objective):
    def loss(self, scores: Floats, labels: Floats) -> Floats:
        return np.asarray((scores[0] - labels[0]) ** 2)

    def slopes(self, scores: Floats, labels: Floats) -> tuple[Floats, None]:
        return scores - labels, None


@dataclass(frozen=True)
class Pinball(Objective):
    level: float

    def loss(self, scores: Floats, labels: Floats) -> Floats:
        return np.asarray(((scores - labels) * self.slopes(scores, labels)[0])[0])

    def slopes(self, scores: Floats, labels: Floats) -> tuple[Floats, None]:
        return np.where(scores >= labels, 1 - self.level, -self.level), None


class Logistic(Objective):
    def loss(self, scores: Floats, labels: Floats) -> Floats:
        return np.asarray(np.logaddexp(0, scores[0]) - labels[0] * scores[0])

    def slopes(self, scores: Floats, labels: Floats) -> tuple[Floats, Floats]:
        chance = special.expit(scores)
        return chance - labels, chance * (1 - chance)


class Softmax(Objective):
    """Hessians grow by K / (K - 1), since one of the K scores is redundant (Friedman 2001)."""

    def loss(self, scores: Floats, labels: Floats) -> Floats:
        scores = scores - scores.max(axis=0)
        return np.asarray(np.log(np.exp(scores).sum(axis=0)) - (labels * scores).sum(axis=0))

    def slopes(self, scores: Floats, labels: Floats) -> tuple[Floats, Floats]:
        chance = np.exp(scores - scores.max(axis=0))
        chance /= chance.sum(axis=0)
        return chance - labels, len(scores) / (len(scores) - 1) * chance * (1 - chance)


class Poisson(Objective):
    def loss(self, scores: Floats, labels: Floats) -> Floats:
        return np.asarray(np.exp(scores[0]) - labels[0] * scores[0])

    def slopes(self, scores: Floats, labels: Floats) -> tuple[Floats, Floats]:
        mean = np.exp(scores)
        return mean - labels, mean * np.exp(POISSON_CAUTION)


class Gamma(Objective):
    def loss(self, scores: Floats, labels: Floats) -> Floats:
        return np.asarray(labels[0] * np.exp(-scores[0]) + scores[0])

    def slopes(self, scores: Floats, labels: Floats) -> tuple[Floats, Floats]:
        ratio = labels * np.exp(-scores)
        return 1 - ratio, ratio
