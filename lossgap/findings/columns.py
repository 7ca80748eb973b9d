"""Warnings about single columns."""

from collections.abc import Iterator

import numpy as np

from lossgap.arrays import Floats
from lossgap.errors import listing
from lossgap.result import DataWarning
from lossgap.study import Study


def left_out(study: Study) -> Iterator[DataWarning]:
    if names := [column.name for column in study.roles.identifiers]:
        yield DataWarning(
            code="identifier",
            message=f"Left out as row names, or as text that differs in nearly every row: "
            f"{listing(names)}. List a column in include to keep it.",
            columns=names,
        )


def constant(study: Study) -> Iterator[DataWarning]:
    columns = zip(study.names, study.sample.x.T, strict=True)
    if names := [name for name, values in columns if is_constant(values)]:
        yield DataWarning(
            code="constant",
            message=f"The same in every row, and so of no importance: {listing(names)}. Check "
            "the export, or list such columns in exclude.",
            columns=names,
        )


def is_constant(values: Floats) -> bool:
    return bool(np.isnan(values).all() or (values == values[0]).all())
