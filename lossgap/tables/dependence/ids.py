"""Ids that repeat: the column that says which rows belong to one patient, customer or machine."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.ranks import ranks
from lossgap.tables.column_names import names_a_kind, names_a_quantity, names_an_id
from lossgap.tables.identifiers import is_whole
from lossgap.tables.io import Column
from lossgap.tables.prepared import Prepared

# The fewest values of an id that is named as one, of unnamed codes, and of unnamed words.
FEWEST_NAMED, FEWEST_CODES, FEWEST_WORDS = 15, 30, 60
REPEATS = 0.02  # the least share of rows that repeat a named id
MOSTLY = 0.8
MOST_ROWS, MOST_COLUMNS = 20_000, 100
# The intraclass correlations that an unnamed id must give the outcome, and some other column.
OF_OUTCOME, OF_COLUMN = 0.1, 0.5
BY_CHANCE = 1e-4


def repeating_id(data: Prepared) -> Column | None:
    """Of several such ids, the one that ties the outcome most. One that is named so comes first."""
    found = list(_ids(data, named=True)) or list(_ids(data, named=False))
    if len(found) < 2:
        return found[0] if found else None
    outcome = data.sample.targets[:, 0] - data.sample.targets[:, 0].mean()

    def variance_of_total(column: Column) -> float:
        totals = np.bincount(cluster_codes(column.values[data.roles.rows]), outcome)
        return float(totals @ totals)

    return max(found, key=variance_of_total)


def cluster_codes(values: Floats) -> Ints:
    """Each row's cluster, numbered by first appearance. A row without a value is its own."""
    _, first, codes = np.unique(values, return_index=True, return_inverse=True)
    first_rows = np.where(np.isnan(values), np.arange(len(values)), first[codes])
    return np.asarray(np.cumsum(first_rows == np.arange(len(values)))[first_rows] - 1)


def _ids(data: Prepared, named: bool) -> Iterator[Column]:
    roles = data.roles
    taken = {*roles.include, *(column.name for column in roles.special.values())}
    for column in (*roles.model, *roles.unused):
        if column.name in taken or column.error or column.type == "date" or column.as_text:
            continue
        if names_an_id(column.name) != named or names_a_kind(column.name):
            continue
        if _is_id(column, data, named):
            yield column


def _is_id(column: Column, data: Prepared, is_named: bool) -> bool:
    if names_a_quantity(column.name) and not is_named:
        return False
    values = column.values[data.roles.rows if is_named else data.roles.rows[:MOST_ROWS]]
    present = values[~np.isnan(values)]
    if 2 * len(present) <= len(values) or not is_whole(present) or np.abs(present).max() >= 2**53:
        return False
    distinct, sizes = np.unique(present, return_counts=True)
    if len(distinct) < FEWEST_NAMED or sizes.max() > len(values) / 4:
        return False
    if is_named:
        # A sample of a large table has a row's fellow only by the chance with which it drew it.
        chance = len(values) / data.roles.n_usable
        return len(distinct) <= (1 - REPEATS * chance) * len(present)
    return (
        sizes[sizes > 1].sum() >= MOSTLY * len(values)
        and _has_form_of_id(column, present, distinct, sizes)
        and _binds_rows(column, values, data)
    )


def _has_form_of_id(column: Column, values: Floats, distinct: Floats, sizes: Ints) -> bool:
    """Many labels; or many numbers that come in runs, or fill their range in even shares."""
    if column.levels:
        are_codes = all(any(map(str.isdigit, level)) for level in column.levels[:100])
        return len(distinct) >= (FEWEST_CODES if are_codes else FEWEST_WORDS)
    is_in_runs = np.count_nonzero(np.diff(values)) < len(distinct) / MOSTLY
    is_filled = len(distinct) >= MOSTLY * (distinct[-1] - distinct[0])
    thirds = [part.mean() for part in np.array_split(sizes, 3)]
    is_even = min(thirds) > max(thirds) * 2 / 3  # a measurement thins out towards its ends
    return len(distinct) >= FEWEST_CODES and bool(is_in_runs or (is_filled and is_even))


def _binds_rows(column: Column, values: Floats, data: Prepared) -> bool:
    """Whether the rows of a value are alike in the outcome and in another column.

    It takes both for a column of noise to seem to matter.
    """
    rows = np.flatnonzero(~np.isnan(values))
    groups = np.unique(values[rows], return_inverse=True)[1]
    if not any(_are_alike(y, groups, OF_OUTCOME) for y in data.sample.targets[rows].T):
        return False
    others = [each for each in data.roles.model if each.name != column.name][:MOST_COLUMNS]
    return any(_are_alike(each.values[data.roles.rows[rows]], groups, OF_COLUMN) for each in others)


def _are_alike(values: Floats, groups: Ints, least: float) -> bool:
    """Whether the intraclass correlation of the ranks is clearly there, and at least `least`.

    It is that of a one-way analysis of variance, with the variance between groups taken from
    successive differences (von Neumann 1941). So a smooth effect, such as that of an age, counts
    for nothing.
    """
    values, sizes = ranks(values), np.bincount(groups)
    means = np.bincount(groups, values) / sizes
    within = np.sum((values - means[groups]) ** 2) / (len(values) - len(sizes))
    squares, by_noise = np.diff(means) ** 2, 1 / sizes[1:] + 1 / sizes[:-1]
    if np.mean(squares > 0) < 0.2:  # a few steps, as from an age to its band
        return False
    between = np.mean(squares - within * by_noise) / 2
    f = np.mean(squares / by_noise) / max(within, 1e-12)
    chance = special.fdtrc(2 * len(squares) / 3, len(values) - len(sizes), f)
    return bool(
        between >= least * (between + within) and between > least / 2 and chance < BY_CHANCE
    )
