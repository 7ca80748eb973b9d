"""Losses for predicted class probabilities."""

import numpy as np

from lossgap.data.outcomes import Classes
from lossgap.numerics.arrays import Flags, Floats

SMALLEST_PROBABILITY = 1e-15


def log_loss(classes: Classes, weight: Floats, predictions: Floats) -> Floats:
    of_true_class = predictions[:, np.arange(len(weight)), classes.codes]
    return -np.log(np.maximum(of_true_class, SMALLEST_PROBABILITY))


def brier(classes: Classes, weight: Floats, predictions: Floats) -> Floats:
    errors = predictions - classes.indicators
    halved: Floats = np.einsum("drk,drk->dr", errors, errors) / 2
    return halved


def error_rate(classes: Classes, weight: Floats, predictions: Floats) -> Floats:
    wrong: Floats = (predictions.argmax(axis=-1) != classes.codes).astype(float)
    return wrong


def one_minus_auc(classes: Classes, weight: Floats, predictions: Floats) -> Floats:
    """Each class against the rest, averaged over the classes that these rows hold."""
    if not classes.varies:
        return np.full((len(predictions), 1), np.nan)
    present = np.unique(classes.codes)
    # Rounding keeps tied scores tied, however their sums were ordered.
    areas = [
        [_auc(draw[:, label].round(12), classes.codes == label, weight) for label in present]
        for draw in predictions
    ]
    losses: Floats = 1 - np.mean(areas, axis=1, keepdims=True)
    return losses


def _auc(scores: Floats, is_case: Flags, weight: Floats) -> float:
    _, rank = np.unique(scores, return_inverse=True)
    cases, controls = np.bincount(rank, weight * is_case), np.bincount(rank, weight * ~is_case)
    beaten = np.cumsum(controls) - controls / 2
    return float(cases @ beaten / (cases.sum() * controls.sum()))
