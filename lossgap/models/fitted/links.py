"""The scales that `model_options.link` names, and the way from each to a prediction."""

import numpy as np
from scipy import special

from lossgap.models.learners.model import (
    LARGEST_LOGARITHM,
    Link,
    exponential,
    identity,
    probabilities_from,
)
from lossgap.models.options import LinkName
from lossgap.numerics.arrays import Floats


def sigmoid(scores: Floats) -> Floats:
    return special.expit(scores)


def exponential_minus_one(scores: Floats) -> Floats:
    return np.expm1(np.minimum(scores, LARGEST_LOGARITHM))


INVERSES: dict[LinkName, Link] = {
    "identity": identity,
    "log": exponential,
    "log1p": exponential_minus_one,
    "logit": sigmoid,
    "softmax": probabilities_from,
}
"""From raw outputs to what they predict. For classes, `logit` gives the second one's chance."""
