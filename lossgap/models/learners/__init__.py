"""The learners, by name. Their files import heavy libraries only when they fit, so that the API
can check parameters without loading any.
"""

from typing import NamedTuple

from lossgap.models.learners import plugins
from lossgap.models.learners.additive import Additive
from lossgap.models.learners.additive_boosting import AdditiveBoosting
from lossgap.models.learners.base import Learner
from lossgap.models.learners.boosting import GradientBoosting
from lossgap.models.learners.forest import RandomForest
from lossgap.models.learners.linear import Linear
from lossgap.models.learners.network import NeuralNetwork
from lossgap.models.learners.stack import Stack
from lossgap.models.options import LearnerSpec
from lossgap.validation import one_of, parse

LEARNERS: dict[str, type[Learner]] = {
    "gradient_boosting": GradientBoosting,
    "random_forest": RandomForest,
    "linear": Linear,
    "neural_network": NeuralNetwork,
    "stack": Stack,
    "additive": Additive,
    "additive_boosting": AdditiveBoosting,
}
CANDIDATES = ("additive", "gradient_boosting", "additive_boosting")
"""Those that `auto` chooses among, from the cheapest on."""


class NamedLearner(NamedTuple):
    """A learner, with the name that a result gives it."""

    name: str
    learner: Learner

    @classmethod
    def of(cls, name: str) -> "NamedLearner":
        """One of ours, with its default parameters."""
        return cls(name, LEARNERS[name]())

    @property
    def spec(self) -> LearnerSpec:
        return LearnerSpec(name=self.name, params=self.learner.model_dump(mode="json"))


def learner_classes() -> dict[str, type[Learner]]:
    return {name: _class_of(name) for name in (*LEARNERS, *plugins.installed())}


def make_learner(spec: LearnerSpec) -> Learner:
    name = one_of(spec.name, [*LEARNERS, *plugins.installed()], "learner")
    return parse(_class_of(name), spec.params, within="learner.params")


def _class_of(name: str) -> type[Learner]:
    return LEARNERS.get(name) or plugins.load(name)


__all__ = ["CANDIDATES", "Learner", "NamedLearner", "learner_classes", "make_learner"]
