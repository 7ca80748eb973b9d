"""Warnings about the rows."""

from collections.abc import Iterator

import numpy as np

from lossgap.answer import DataWarning
from lossgap.errors import quote
from lossgap.tables.prepared import Prepared

FEW_ROWS = 50
FEW_CLUSTERS = 20
RARE_CLASS = 20  # below it, intervals were measured to cover too seldom


def dropped(data: Prepared) -> Iterator[DataWarning]:
    n_usable = data.roles.n_usable
    rest = "were used" if n_usable == len(data.sample) else "remained to draw from"
    for name, count in data.roles.dropped.items():
        yield DataWarning(
            code="rows_dropped",
            message=f"{count} rows have no usable value of {quote(name)} and were left out; "
            f"{n_usable} {rest}. If those rows differ from the rest, fill them in.",
            columns=[name],
            handled=True,
        )


def few(data: Prepared) -> Iterator[DataWarning]:
    sample = data.sample
    if len(sample) < max(FEW_ROWS, 2 * sample.n_columns):
        yield DataWarning(
            code="few_rows",
            message=f"{len(sample)} rows are few for {sample.n_columns} columns, so intervals "
            "are rough and real effects may be missed. Add rows, or score groups of columns.",
            columns=[data.roles.target.name],
        )
    elif data.options.cluster and sample.n_clusters < FEW_CLUSTERS:
        yield DataWarning(
            code="few_rows",
            message=f"{quote(data.options.cluster)} has only {sample.n_clusters} clusters, so "
            "intervals are wide and rough however many rows each has. Add clusters.",
            columns=[data.options.cluster],
        )
    elif data.options.weight and (worth := sample.weighted_size) < FEW_ROWS / 2:
        yield DataWarning(
            code="few_rows",
            message=f"The weights in {quote(data.options.weight)} are so uneven that the rows are "
            f"worth {worth:.0f} of equal weight, so intervals are rough. Cap the largest weights.",
            columns=[data.options.weight],
        )


def rare_classes(data: Prepared, folds: int) -> Iterator[DataWarning]:
    strata, target = data.sample.outcome.strata, data.target
    if strata is None:
        return
    labels = [" or ".join(target.labels)] if target.task == "survival" else target.labels
    counts = np.bincount(strata, minlength=len(labels))[-len(labels) :]  # without the censored rows
    rare = [
        f"{quote(label)} ({count})"
        for label, count in zip(labels, counts, strict=True)
        if count < max(RARE_CLASS, folds)
    ]
    if rare:
        name = data.options.event or data.roles.target.name
        yield DataWarning(
            code="rare_class",
            message=f"Some values of {quote(name)} have few rows: {', '.join(rare[:12])}. Folds "
            "may lack them, and one is forced into any subsample that has none, so intervals may "
            "be too narrow. Merge rare values, or add rows.",
            columns=[name],
        )
