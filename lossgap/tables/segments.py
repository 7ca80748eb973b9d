"""The segments: the levels of the column `by`, each of which is also scored by itself."""

from typing import NamedTuple

import numpy as np

from lossgap.errors import InputError, quote
from lossgap.numerics.arrays import Ints
from lossgap.tables.io import Column
from lossgap.tables.io.table import refuse_unusable

MOST_SEGMENTS = 50
ROWS_PER_VALUE = 5  # with fewer, decimals are taken to be continuous
MISSING = "(missing)"


class View(NamedTuple):
    """One way to score the same predictions."""

    loss: str
    segment: int | None = None


def read_segments(column: Column, rows: Ints, field: str = "by") -> tuple[Ints, tuple[str, ...]]:
    """Each row's segment, and the segments' labels in sorted order. Gaps come last."""
    refuse_unusable([column := column if column.levels else column.as_text or column])
    values, codes = np.unique(column.values[rows], return_inverse=True)
    known = values[~np.isnan(values)]
    is_continuous = (known != known.round()).any() and len(known) * ROWS_PER_VALUE > len(rows)
    if len(known) > MOST_SEGMENTS or is_continuous:
        advice = "Merge rare levels" if column.levels else "Cut it into a few bands in a new column"
        raise InputError(
            "invalid_value",
            f"{field}: {quote(column.name)} has {len(known)} different values, but segments need a "
            f"column of at most {MOST_SEGMENTS} levels that many rows share. {advice}.",
        )
    labels = [column.label(value) for value in known]
    order = np.argsort(labels) if column.levels else np.arange(len(known))
    labels, gap = [labels[at] for at in order], MISSING
    while gap in labels:
        gap = f"({gap})"
    places = np.append(np.argsort(order), len(known))
    return places[codes], (*labels, *[gap] * (len(values) - len(known)))
