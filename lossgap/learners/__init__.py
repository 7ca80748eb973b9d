"""The table of learners. Their files import heavy libraries only when they fit, so that the API
can check parameters without loading any.
"""

from lossgap.learners.base import Learner
from lossgap.learners.boosting import GradientBoosting
from lossgap.learners.forest import RandomForest
from lossgap.learners.linear import Linear
from lossgap.spec import LearnerSpec
from lossgap.strict import one_of, parse

DEFAULT_LEARNER = "gradient_boosting"
LEARNERS: dict[str, type[Learner]] = {
    "gradient_boosting": GradientBoosting,
    "random_forest": RandomForest,
    "linear": Linear,
}


def make_learner(spec: LearnerSpec) -> Learner:
    name = one_of(spec.name, LEARNERS, "learner")
    return parse(LEARNERS[name], spec.params, within=f"learner.params (of {name})")


__all__ = ["DEFAULT_LEARNER", "LEARNERS", "Learner", "make_learner"]
