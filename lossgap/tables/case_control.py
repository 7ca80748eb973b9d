"""Samples in which a rare class was drawn more often, and weighs less to make up for it."""

from dataclasses import replace

import numpy as np
from scipy import special

from lossgap.tables.outcomes import Classes
from lossgap.tables.sample import Sample


def without_class_weights(sample: Sample) -> tuple[Sample, float]:
    """The rows as a test should see them, and what one of its sizes is in the weighted rows.

    Drawing by the outcome moves only the intercept of the log odds (Prentice and Pyke 1979). So the
    same hypotheses hold without the weights, and each rare row then counts in full. A small effect
    on the log odds has a size in proportion to p (1 - p) / H(p), where p is the share of a class
    and H its entropy. Any other sample is returned as it is.
    """
    outcome = sample.outcome
    if not (isinstance(outcome, Classes) and outcome.n_classes == 2) or sample.has_equal_weights:
        return sample, 1
    is_rare = outcome.y == (outcome.y.mean() < 0.5)
    rare, common = np.unique(sample.weight[is_rare]), np.unique(sample.weight[~is_rare])
    if len(rare) != 1 or len(common) != 1 or rare > common:
        return sample, 1
    p = np.array([np.average(is_rare, weights=sample.weight), is_rare.mean()])
    weighted, plain = p * (1 - p) / (special.entr(p) + special.entr(1 - p))
    return replace(sample, weight=np.ones(len(sample))), float(weighted / plain)
