"""From typed columns to the numbers that are fitted."""

import numpy as np

from lossgap.data.outcomes import Outcome
from lossgap.data.sample import Sample
from lossgap.io import Column
from lossgap.io.coding import Coding
from lossgap.numerics.arrays import Floats, Ints
from lossgap.spec import Spec
from lossgap.study.outcome import by_appearance
from lossgap.study.roles import Roles


def build_sample(roles: Roles, outcome: Outcome, spec: Spec) -> tuple[Sample, list[Coding]]:
    """The sample, and the way back from each of its columns."""
    rows = roles.rows
    x = np.empty((len(rows), len(roles.model)))
    codings = []
    for at, column in enumerate(roles.model):
        x[:, at], by_code = _as_numbers(column, rows)
        codings.append(Coding(column, by_code))
    levels = tuple(0 if each.by_code is None else len(each.by_code) for each in codings)
    given = {field: column.values[rows] for field, column in roles.special.items()}
    period = _periods(given["time_order"], spec.folds) if "time_order" in given else None
    if "cluster" in given:
        cluster = by_appearance(given["cluster"])[0]
    else:
        cluster = np.arange(len(rows)) if period is None else period
    weight = _weights(given.get("weight", np.ones(len(rows))))
    # For a fitted model, only the held-out rows are left.
    holdout = given["holdout"] == 1 if "holdout" in given and not given["holdout"].all() else None
    return Sample(x, levels, outcome, weight, cluster, period, holdout), codings


def _as_numbers(column: Column, rows: Ints) -> tuple[Floats | Ints, Floats | None]:
    """The values, or for categories their codes and the value of each code."""
    values = column.values[rows]
    if column.type != "categorical" or column.is_flag:
        return values, None
    return by_appearance(values)


def _weights(given: Floats) -> Floats:
    """The weights with a mean of one. Single precision drops the last trace of the user's scale."""
    weights = np.maximum((given / given.mean()).astype(np.float32).astype(float), 1e-9)
    normalised: Floats = weights / weights.mean()
    return normalised


def _periods(times: Floats, folds: int) -> Ints:
    """Runs of rows in time, which stay together so that subsamples keep serial dependence.

    There are about as many as each has rows, and enough for forward folds within a half.
    """
    count = max(round(len(times) ** 0.5 / 1.3), 4 * (folds + 1))
    periods = np.searchsorted(times, times) * count // len(times)
    is_swallowed_by_ties = len(np.unique(periods)) < count / 2
    return np.unique(times if is_swallowed_by_ties else periods, return_inverse=True)[1]
