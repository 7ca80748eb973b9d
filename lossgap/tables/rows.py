"""From typed columns to the numbers that are fitted."""

from dataclasses import replace

import numpy as np

from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.units import unit_of
from lossgap.tables.dependence.ids import cluster_codes
from lossgap.tables.io import Column
from lossgap.tables.io.coding import Coding, mark_gaps
from lossgap.tables.options import TableOptions
from lossgap.tables.outcomes import Outcome
from lossgap.tables.roles import Roles
from lossgap.tables.sample import Sample
from lossgap.tables.serial import inflation, memory_along
from lossgap.tables.target import by_appearance

MEMORIES_PER_RUN, FEWEST_RUNS = 3, 6
MEMORIES_PER_BLOCK, FEWEST_BLOCKS, MANY_BLOCKS = 5, 6, 40


def build_sample(
    roles: Roles, outcome: Outcome, options: TableOptions, folds: int, in_own_units: bool
) -> tuple[Sample, list[Coding]]:
    """The sample, and the way back from each of its columns.

    The caller's own code gets its columns `in_own_units`, however extreme those are.
    """
    rows = roles.rows
    x = np.empty((len(rows), len(roles.model)))
    codings, are_all = [], np.array_equal(rows, np.arange(len(roles.target.values)))
    for at, column in enumerate(roles.model):
        x[:, at], by_code = _as_numbers(column, rows)
        gaps = mark_gaps(x[:, at], roles.codes.get(column.name, ()))
        unit = 1.0 if in_own_units else unit_of(x[:, at] if gaps else column.values)
        if unit != 1:
            np.divide(x[:, at], unit, out=x[:, at], where=~np.isnan(x[:, at]))
        # Where the sample has a column as it came, the table's own copy can go.
        is_same = are_all and by_code is None and unit == 1 and not gaps
        kept = replace(column, values=x[:, at]) if is_same else column
        codings.append(Coding(kept, by_code, unit, gaps))
    levels = tuple(0 if each.by_code is None else len(each.by_code) for each in codings)
    given = {field: column.values[rows] for field, column in roles.special.items()}
    cluster = cluster_codes(given["cluster"]) if "cluster" in given else np.arange(len(rows))
    weight = _weights(given.get("weight", 1) * roles.sampling_weight)
    # For a fitted model, only the held-out rows are left.
    holdout = given["holdout"] == 1 if "holdout" in given and not given["holdout"].all() else None
    sample = Sample(x, levels, outcome, weight, cluster, holdout=holdout)
    if "time_order" in given and options.time_folds == "blocks":
        if "cluster" not in given:
            has_trend = any(column is roles.special["time_order"] for column in roles.model)
            memory = memory_along(sample, given["time_order"], has_trend).rows
            sample = replace(sample, cluster=_blocks(given["time_order"], memory))
    elif "time_order" in given:
        memory = 1 if "cluster" in given else inflation(sample, np.arange(len(rows)))
        period = _periods(given["time_order"], folds, memory)
        sample = replace(sample, period=period, cluster=cluster if "cluster" in given else period)
    return sample, codings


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


def _blocks(times: Floats, memory: float) -> Ints:
    """Runs of the rows, which are sorted by time, long enough to be nearly independent.

    Rows without a time are dealt out among them.
    """
    known = times[~np.isnan(times)]
    most = max(MANY_BLOCKS, len(known) ** 0.5)  # more would add little, and miss a faint memory
    count = int(np.clip(len(known) / (MEMORIES_PER_BLOCK * memory), FEWEST_BLOCKS, most))
    blocks = np.searchsorted(known, known) * count // max(len(known), 1)
    return np.append(blocks, np.arange(len(times) - len(known)) % count)


def _periods(times: Floats, folds: int, memory: float) -> Ints:
    """Runs of rows in time, which stay together so that subsamples keep serial dependence.

    There are about as many as each has rows, and enough for forward folds within a half.
    Where the rows' `memory` is longer they are fewer, down to one for each stretch of the folds.
    """
    count = max(round(len(times) ** 0.5 / 1.3), 4 * (folds + 1))
    if (allowed := len(times) / (MEMORIES_PER_RUN * memory)) < count and memory > 2:
        stretches = folds + 1
        count = stretches * max(int(allowed / stretches), -(-FEWEST_RUNS // stretches))
    periods = np.searchsorted(times, times) * count // len(times)
    is_swallowed_by_ties = len(np.unique(periods)) < count / 2
    return np.unique(times if is_swallowed_by_ties else periods, return_inverse=True)[1]
