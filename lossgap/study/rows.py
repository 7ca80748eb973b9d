"""From typed columns to the numbers that are fitted."""

import numpy as np

from lossgap.data.outcomes import Outcome
from lossgap.data.sample import Sample
from lossgap.io import Column
from lossgap.numerics.arrays import Floats, Ints
from lossgap.spec import Spec
from lossgap.study.outcome import by_appearance
from lossgap.study.roles import Roles


def build_sample(roles: Roles, outcome: Outcome, spec: Spec) -> Sample:
    rows = roles.rows
    x = np.empty((len(rows), len(roles.model)))
    levels = []
    for at, column in enumerate(roles.model):
        x[:, at], count = _as_numbers(column, rows)
        levels.append(count)
    given = {field: column.values[rows] for field, column in roles.special.items()}
    period = _periods(given["time_order"], spec.folds) if "time_order" in given else None
    if "cluster" in given:
        cluster = by_appearance(given["cluster"])[0]
    else:
        cluster = np.arange(len(rows)) if period is None else period
    weight = _weights(given.get("weight", np.ones(len(rows))))
    return Sample(x, tuple(levels), outcome, weight, cluster, period)


def _as_numbers(column: Column, rows: Ints) -> tuple[Floats | Ints, int]:
    """The values, and the number of levels if they are categories."""
    values = column.values[rows]
    if column.type != "categorical" or column.is_flag:
        return values, 0
    codes, levels = by_appearance(values)
    return codes, len(levels)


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
