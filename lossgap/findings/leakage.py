"""Columns that give the target away, which usually means that they were recorded after it."""

from collections.abc import Iterator

import numpy as np

from lossgap.arrays import Flags, Floats, Ints
from lossgap.encoding import Encoder
from lossgap.errors import listing, quote
from lossgap.ranks import ranks
from lossgap.result import DataWarning
from lossgap.ridge import Spectrum
from lossgap.sample import Sample
from lossgap.splits import at_most
from lossgap.study import Study

MOST_ROWS = 20_000
# Shares of the target's variance.
BY_VALUE, BY_CLASS, BY_ABSENCE, BY_SUM = 0.99, 0.95, 0.7, 1 - 1e-6
BY_CHANCE = 1e-9
ADVICE = "If that is not known before the outcome, list it in exclude; it hides all other columns."


def single_columns(study: Study) -> Iterator[DataWarning]:
    for column, values, levels in zip(
        study.roles.model, study.sample.x.T, study.sample.levels, strict=True
    ):
        missing = np.isnan(column.values[study.roles.rows])
        for name, outcome in _outcomes(study):
            how = _by_absence(missing, outcome) or _by_value(values, bool(levels), outcome)
            if how:
                yield DataWarning(
                    code="leakage",
                    message=f"{quote(column.name)} gives {quote(name)} away{how}. {ADVICE}",
                    columns=[column.name],
                )
                break


def sums(study: Study) -> Iterator[DataWarning]:
    sample = at_most(study.sample, MOST_ROWS, study.seed().at("leakage"))
    numeric = [at for at, levels in enumerate(sample.levels) if not levels]
    if sample.n_classes or not 1 < len(numeric) < min(len(sample) / 2, 1000):
        return
    sample = sample.without(tuple(sample.others(numeric)))
    encoder = Encoder(sample)
    spectrum = Spectrum.of(encoder.matrix, np.ones(len(sample)))
    y = (sample.y - np.average(sample.y, weights=sample.weight)) / (sample.y.std() or 1)
    slopes = spectrum.vectors @ (spectrum.vectors.T @ (encoder.matrix.T @ y) / spectrum.values)
    if np.mean((y - encoder.matrix @ slopes) ** 2) > 1 - BY_SUM:
        return
    is_part = [np.abs(slopes[encoder.span((at,))]).max() > 1e-3 for at in range(len(numeric))]
    if len(names := [study.names[at] for at in np.array(numeric)[is_part]]) > 1:
        yield DataWarning(
            code="leakage",
            message=f"{quote(study.spec.target)} is an exact weighted sum of {listing(names)}. "
            "If they are parts of the outcome, list them in exclude; they hide all other columns.",
            columns=names,
        )


def _outcomes(study: Study) -> Iterator[tuple[str, Sample]]:
    sample = study.sample
    yield study.spec.target, sample.with_outcome(sample.y, sample.n_classes)
    if study.spec.event and sample.event is not None and not sample.has_ended.all():
        yield study.spec.event, sample.with_outcome(sample.has_ended.astype(float), 2)


def _by_absence(missing: Flags, outcome: Sample) -> str | None:
    if missing.all() or not missing.any():
        return None
    if _explained(missing.astype(np.int64), outcome.targets) > BY_ABSENCE:
        return " through being missing"
    for rows, state in ((~missing, "filled in"), (missing, "missing")) if outcome.n_classes else ():
        y = outcome.y[rows]
        if y.min() == y.max() and np.mean(outcome.y == y[0]) ** len(y) < BY_CHANCE:
            return f" for the {len(y)} rows where it is {state}: they all have the same class"
    return None


def _by_value(values: Floats, is_category: bool, outcome: Sample) -> str | None:
    every = max(len(values) // MOST_ROWS, 1)
    values, targets = values[::every], outcome.targets[::every]
    distinct, groups = np.unique(values, return_inverse=True)
    if not is_category and len(distinct) > len(values) / 3:
        # Neighbours in order stand in for equal values; pairs lose little at a threshold.
        groups = np.argsort(np.argsort(values, kind="stable")) // 2
        groups[np.isnan(values)] = len(values)
    explained = _explained(groups, targets)
    if not is_category and not outcome.n_classes and (known := ~np.isnan(values)).mean() > 0.5:
        agreement = np.mean(ranks(values[known]) * ranks(targets[known, 0]))
        explained = max(explained, float(agreement) ** 2)
    return " almost exactly" if explained > (BY_CLASS if outcome.n_classes else BY_VALUE) else None


def _explained(groups: Ints, targets: Floats) -> float:
    """The share of variance that the mean of the other rows in a row's group explains."""
    centred = targets - targets.mean(axis=0)
    others = np.maximum(np.bincount(groups)[groups] - 1, 1)
    errors = sum(
        np.sum((y - (np.bincount(groups, y)[groups] - y) / others) ** 2) for y in centred.T
    )
    return float(1 - errors / np.sum(centred**2)) if centred.any() else 0.0
