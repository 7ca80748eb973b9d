"""Warnings about a target that may not mean what it was taken for."""

from collections.abc import Iterator

import numpy as np
from scipy import optimize, special

from lossgap.answer import DataWarning
from lossgap.errors import quote
from lossgap.numerics.ranks import ranks
from lossgap.numerics.seeds import Seed
from lossgap.tables.column_names import names_a_follow_up, names_an_event
from lossgap.tables.outcomes import Numeric
from lossgap.tables.prepared import Prepared
from lossgap.tables.splits import at_most

MOST_CODES, OUT_OF_ORDER = 20, 0.05
FEWEST_IN_CLASS = 5  # fewer are the tail of a count
MOST_STATUSES = 4


def coded_target(data: Prepared) -> Iterator[DataWarning]:
    name = quote(data.roles.target.name)
    if "task" in data.options.detected and data.target.task == "classification":
        yield DataWarning(
            code="coded_target",
            message=f"The {len(data.target.labels)} whole values of {name} are taken for classes, "
            "since other columns go up and down along them. If they are amounts, set task to "
            "regression.",
            columns=[data.roles.target.name],
            handled=True,
        )
    elif column := column_out_of_order(data):
        yield DataWarning(
            code="coded_target",
            message=f"{name} is regressed as a number, but has only a few whole values, along "
            f"which {quote(column)} goes up and down. If they are codes for classes, set task to "
            "classification.",
            columns=[data.roles.target.name],
        )


def censored_target(data: Prepared) -> Iterator[DataWarning]:
    """Only names can tell, so nothing is assumed."""
    name, sample = data.roles.target.name, data.sample
    if data.target.task != "regression" or not names_a_follow_up(name):
        return
    for status, values in zip(data.names, sample.x.T, strict=True):
        if names_an_event(status) and 2 <= len(np.unique(values)) <= MOST_STATUSES:
            yield DataWarning(
                code="censored_target",
                message=f"{quote(name)} is regressed as a plain number, with {quote(status)} as a "
                "feature. If that tells whether each time ended in an event or was cut short, "
                f"the results are biased: set event to {quote(status)}.",
                columns=[name, status],
            )
            return


def holds_codes(data: Prepared) -> bool:
    """Whether a numeric target is better taken for classes, which assume no order."""
    if column_out_of_order(data) is None:
        return False
    return bool(np.unique(data.sample.outcome.y, return_counts=True)[1].min() >= FEWEST_IN_CLASS)


def column_out_of_order(data: Prepared) -> str | None:
    """A column that goes clearly up and down along a target of a few whole numbers."""
    if not isinstance(data.sample.outcome, Numeric):
        return None
    if len(np.unique(data.sample.outcome.y[:200])) > MOST_CODES:
        return None
    sample = at_most(data.sample, 5000, Seed(("codes",)))
    values, codes, counts = np.unique(sample.outcome.y, return_inverse=True, return_counts=True)
    if not 2 < len(values) <= MOST_CODES or (values != values.round()).any():
        return None
    bar = special.chdtri(len(values) - 2, 0.001 / sample.n_columns) / sample.effective_size
    for name, column, levels in zip(data.names, sample.x.T, sample.levels, strict=True):
        means = np.bincount(codes, ranks(column)) / counts
        fits = (
            optimize.isotonic_regression(means, weights=counts, increasing=up).x
            for up in (True, False)
        )
        disorder = min(counts @ (means - fit) ** 2 for fit in fits) / len(sample)
        if not levels and disorder > max(bar, OUT_OF_ORDER):
            return name
    return None
