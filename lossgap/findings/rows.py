"""Warnings about the rows."""

from collections.abc import Iterator

import numpy as np

from lossgap.errors import quote
from lossgap.result import DataWarning
from lossgap.study import Study

FEW_ROWS = 50
RARE_CLASS = 10


def dropped(study: Study) -> Iterator[DataWarning]:
    for name, count in study.roles.dropped.items():
        yield DataWarning(
            code="rows_dropped",
            message=f"{count} rows have no usable value of {quote(name)} and were left out; "
            f"{len(study.sample)} were used. If those rows differ from the rest, fill them in.",
            columns=[name],
        )


def few(study: Study) -> Iterator[DataWarning]:
    sample = study.sample
    if len(sample) < max(FEW_ROWS, 2 * sample.n_columns):
        yield DataWarning(
            code="few_rows",
            message=f"{len(sample)} rows are few for {sample.n_columns} columns, so intervals "
            "are rough and real effects may be missed. Add rows, or score groups of columns.",
            columns=[study.spec.target],
        )


def rare_classes(study: Study) -> Iterator[DataWarning]:
    if study.task != "classification":
        return
    counts = dict(zip(study.classes, np.bincount(study.sample.classes), strict=True))
    rare = [label for label in counts if counts[label] < max(RARE_CLASS, study.spec.folds)]
    if rare:
        described = ", ".join(f"{quote(label)} ({counts[label]})" for label in rare[:12])
        yield DataWarning(
            code="rare_class",
            message=f"Some classes of {quote(study.spec.target)} have few rows: {described}. "
            "Folds may lack them, and one is forced into any subsample that has none, so "
            "intervals may be too narrow. Merge rare classes, or add rows.",
            columns=[study.spec.target],
        )
