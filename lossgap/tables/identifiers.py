"""Columns that only tell rows apart: row names, row numbers and ids."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from lossgap.numerics.arrays import Floats
from lossgap.tables.column_names import names_a_quantity, names_a_row_number, names_an_id
from lossgap.tables.io import Column, Table

DISTINCT_SHARE = 0.95
FEWEST_NUMBERS, FEWEST_RANKINGS = 10, 3
MISSING_TIES = 10  # a measurement lacks this many expected ties with a chance of exp(-10)
NEIGHBOURS = 5
YEARS = (1500, 2100)
FIRST_ROWS = 1000  # which settle most columns, so that few need sorting


def is_identifier(column: Column) -> bool:
    return is_label(column) or is_numbering(column)


def identifier_names(columns: Sequence[Column]) -> list[str]:
    numbers = numberings(columns)
    return [column.name for column in columns if column.name in numbers or is_label(column)]


def with_counters_marked(sample: Table) -> Table:
    """A column that counts a large table's rows looks like any other in a small sample of them."""

    def counts_rows(column: Column) -> bool:
        if column.type != "numeric" or column.as_text or names_a_quantity(column.name):
            return False
        return bool(np.ptp(column.values - sample.row_numbers) == 0)

    columns = (replace(it, is_row_names=True) if counts_rows(it) else it for it in sample.columns)
    return replace(sample, columns=tuple(columns))


def numberings(columns: Iterable[Column]) -> set[str]:
    """The names of the numbers that are ids. Several shuffles of 1 to n are rankings instead."""
    found = [column for column in columns if is_numbering(column)]
    rankings = {column.name for column in found if _may_be_ranking(column)}
    names = {column.name for column in found}
    return names - rankings if len(rankings) >= FEWEST_RANKINGS else names


def _may_be_ranking(column: Column) -> bool:
    values = _present(column.values)
    is_shuffled = (np.diff(values) < 0).any() and (np.diff(values) > 0).any()
    return bool(is_shuffled and values.max() <= len(values) and not names_an_id(column.name))


def is_label(column: Column) -> bool:
    """Row names, or text that differs in nearly every row."""
    if column.is_row_names:
        return True
    if column.type != "categorical" or column.error:
        return False
    present = len(column.values) - column.missing
    # A few distinct remarks in an otherwise empty column identify nothing.
    return 2 * present > len(column.values) and len(column.levels) >= DISTINCT_SHARE * present


def is_numbering(column: Column) -> bool:
    """Distinct whole numbers that are named as ids, or lie too close to be distinct by chance."""
    if column.type != "numeric" or column.error or column.as_text:
        return False
    is_named = names_an_id(column.name) or names_a_row_number(column.name)
    if names_a_quantity(column.name) and not is_named:
        return False
    first = _present(column.values[:FIRST_ROWS])
    if not is_whole(first) or len(np.unique(first)) < DISTINCT_SHARE * len(first):
        return False
    values = _present(column.values)
    if len(values) < max(FEWEST_NUMBERS, len(column.values) / 2) or not is_whole(values):
        return False
    distinct = np.unique(values)
    if len(distinct) < DISTINCT_SHARE * len(values):
        return False
    if is_named or (distinct[0] in (0, 1) and distinct[-1] - distinct[0] == len(values) - 1):
        return True
    if YEARS[0] <= distinct[0] and distinct[-1] <= YEARS[1]:
        return False
    return expected_ties(distinct) >= MISSING_TIES * (1 + len(values) - len(distinct))


def expected_ties(distinct: Floats) -> float:
    """How many pairs would tie among as many independent draws from these values' density.

    If a value's k-th successor is g steps away, (k - 1) / g estimates without bias how many others
    tie with it. A pair counts once.
    """
    if np.abs(distinct).max() >= 2**53:
        return 0.0
    step = np.gcd.reduce(np.diff(distinct).astype(np.int64))
    gaps = (distinct[NEIGHBOURS:] - distinct[:-NEIGHBOURS]) / step
    return float(np.sum((NEIGHBOURS - 1) / gaps) / 2)


def is_whole(values: Floats) -> bool:
    return bool((values == values.round()).all())


def _present(values: Floats) -> Floats:
    return values[~np.isnan(values)]
