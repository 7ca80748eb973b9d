"""Losses for predicted class probabilities."""

import numpy as np

from lossgap.arrays import Flags, Floats
from lossgap.sample import Sample

SMALLEST_PROBABILITY = 1e-15


def log_loss(rows: Sample, predictions: Floats) -> Floats:
    of_true_class = predictions[:, np.arange(len(rows)), rows.classes]
    return -np.log(np.maximum(of_true_class, SMALLEST_PROBABILITY))


def brier(rows: Sample, predictions: Floats) -> Floats:
    errors = predictions - rows.targets
    halved: Floats = np.einsum("drk,drk->dr", errors, errors) / 2
    return halved


def error_rate(rows: Sample, predictions: Floats) -> Floats:
    wrong: Floats = (predictions.argmax(axis=-1) != rows.classes).astype(float)
    return wrong


def has_two_classes(rows: Sample) -> bool:
    return bool(rows.y.min() < rows.y.max())


def one_minus_auc(rows: Sample, predictions: Floats) -> Floats:
    """Each class against the rest, averaged over the classes that these rows hold."""
    if not has_two_classes(rows):
        return np.full((len(predictions), 1), np.nan)
    present = np.unique(rows.classes)
    # Rounding keeps tied scores tied, however their sums were ordered.
    areas = [
        [_auc(draw[:, label].round(12), rows.classes == label, rows.weight) for label in present]
        for draw in predictions
    ]
    losses: Floats = 1 - np.mean(areas, axis=1, keepdims=True)
    return losses


def _auc(scores: Floats, is_case: Flags, weight: Floats) -> float:
    _, rank = np.unique(scores, return_inverse=True)
    cases, controls = np.bincount(rank, weight * is_case), np.bincount(rank, weight * ~is_case)
    beaten = np.cumsum(controls) - controls / 2
    return float(cases @ beaten / (cases.sum() * controls.sum()))
