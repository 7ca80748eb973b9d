"""Columns that give the target away, which usually means that they were recorded after it."""

from collections.abc import Iterator

import numpy as np

from lossgap.answer import DataWarning
from lossgap.errors import listing, quote
from lossgap.numerics.arrays import Flags, Floats, Ints
from lossgap.numerics.least_squares import Projector
from lossgap.numerics.ranks import ranks
from lossgap.tables.design.encoding import Encoder
from lossgap.tables.outcomes import Classes, Numeric, Outcome, TimeToEvent
from lossgap.tables.prepared import Prepared
from lossgap.tables.splits import at_most

MOST_ROWS = 20_000
# Shares of the target's variance.
BY_VALUE, BY_CLASS, BY_ABSENCE, BY_SUM = 0.99, 0.95, 0.7, 1 - 1e-6
OF_CLUSTER = 0.9  # of a column's variance
BY_CHANCE = 1e-9
ADVICE = "If that is not known before the outcome, list it in exclude; it hides all other columns."


def single_columns(data: Prepared) -> Iterator[DataWarning]:
    """With clusters or copies, a column must give away the outcome of other clusters."""
    sample = data.sample
    are_units = data.options.cluster or (sample.n_clusters < len(sample) and sample.period is None)
    cluster = sample.cluster_codes if are_units else None
    for column, values, levels in zip(
        data.roles.model, data.sample.x.T, data.sample.levels, strict=True
    ):
        missing = np.isnan(column.values[data.roles.rows])
        for name, outcome in _outcomes(data):
            how = _by_absence(missing, outcome, cluster) or _by_value(
                values, bool(levels), outcome, cluster
            )
            if how:
                yield DataWarning(
                    code="leakage",
                    message=f"{quote(column.name)} gives {quote(name)} away{how}. {ADVICE}",
                    columns=[column.name],
                )
                break


def sums(data: Prepared) -> Iterator[DataWarning]:
    sample = at_most(data.sample, MOST_ROWS, data.seed.at("leakage"))
    numeric = [at for at, levels in enumerate(sample.levels) if not levels]
    if isinstance(sample.outcome, Classes) or not 1 < len(numeric) < min(len(sample) / 2, 1000):
        return
    sample = sample.without(tuple(sample.others(numeric)))
    encoder = Encoder(sample)
    y = sample.outcome.y
    y = (y - np.average(y, weights=sample.weight)) / (y.std() or 1)
    slopes = Projector(encoder.matrix, np.ones(len(y))).slopes(y[:, None])[:, 0]
    if np.mean((y - encoder.matrix @ slopes) ** 2) > 1 - BY_SUM:
        return
    is_part = [np.abs(slopes[encoder.span((at,))]).max() > 1e-3 for at in range(len(numeric))]
    if len(names := [data.names[at] for at in np.array(numeric)[is_part]]) > 1:
        yield DataWarning(
            code="leakage",
            message=f"{quote(data.roles.target.name)} is an exact weighted sum of {listing(names)}."
            " If they are parts of the outcome, list them in exclude; they hide all other columns.",
            columns=names,
        )


def _outcomes(data: Prepared) -> Iterator[tuple[str, Outcome]]:
    """What a column could give away, by its name: of a censored time, the time and the status."""
    outcome = data.sample.outcome
    if not isinstance(outcome, TimeToEvent):
        yield data.roles.target.name, outcome
        return
    yield data.roles.target.name, Numeric(outcome.y)
    if data.options.event and not outcome.has_ended.all():
        yield data.options.event, Classes(outcome.has_ended.astype(float), 2)


def _by_absence(missing: Flags, outcome: Outcome, cluster: Ints | None) -> str | None:
    if missing.all() or not missing.any():
        return None
    if (
        _explained(missing.astype(np.int64), outcome.targets(np.ones(len(missing))), cluster)
        > BY_ABSENCE
    ):
        return " through being missing"
    has_classes = isinstance(outcome, Classes)
    for rows, state in ((~missing, "filled in"), (missing, "missing")) if has_classes else ():
        y = outcome.y[rows]
        count = len(y) if cluster is None else len(np.unique(cluster[rows]))
        if y.min() == y.max() and np.mean(outcome.y == y[0]) ** count < BY_CHANCE:
            return f" for the {len(y)} rows where it is {state}: they all have the same class"
    return None


def _by_value(
    values: Floats, is_category: bool, outcome: Outcome, cluster: Ints | None
) -> str | None:
    every, has_classes = max(len(values) // MOST_ROWS, 1), isinstance(outcome, Classes)
    values, targets = values[::every], outcome.targets(np.ones(len(values)))[::every]
    distinct, groups = np.unique(values, return_inverse=True)
    cluster = None if cluster is None else cluster[::every]
    if (
        cluster is not None
        and not is_category
        and _explained(cluster, ranks(values)[:, None], None) < OF_CLUSTER
    ):
        cluster = None  # it varies within clusters, so it cannot merely tell them apart
    units = len(values) if cluster is None else len(np.unique(cluster))
    if not is_category and len(distinct) > units / 3:
        # Neighbours in order stand in for equal values; pairs lose little at a threshold.
        groups = np.argsort(np.argsort(values, kind="stable")) // _run(len(values), units)
        groups[np.isnan(values)] = len(values)
    explained = _explained(groups, targets, cluster)
    if not is_category and not has_classes and (known := ~np.isnan(values)).mean() > 0.5:
        agreement = np.mean(ranks(values[known]) * ranks(targets[known, 0]))
        explained = max(explained, float(agreement) ** 2)
    return " almost exactly" if explained > (BY_CLASS if has_classes else BY_VALUE) else None


def _run(rows: int, clusters: int) -> int:
    """The rows that hold two independent ones, or three clusters, of which some are cut."""
    return 2 if rows == clusters else 3 * rows // clusters


def _explained(groups: Ints, targets: Floats, cluster: Ints | None) -> float:
    """The share of variance that the mean of a row's group explains, less its own cluster."""
    centred, own = targets - targets.mean(axis=0), np.arange(len(groups))
    if cluster is not None:
        own = np.unique(groups * (cluster.max() + 1) + cluster, return_inverse=True)[1]
    others = np.maximum(np.bincount(groups)[groups] - np.bincount(own)[own], 1)
    sums = (np.bincount(groups, y)[groups] - np.bincount(own, y)[own] for y in centred.T)
    errors = sum(
        np.sum((y - total / others) ** 2) for y, total in zip(centred.T, sums, strict=True)
    )
    return float(1 - errors / np.sum(centred**2)) if centred.any() else 0.0
