"""Two tables read as one, and the words for how a column differs between them."""

import numpy as np
import pytest

from lossgap.questions.gaps.shifts import Shift, Values
from lossgap.tables.io import read_table
from lossgap.tables.io.stacking import stacked


def both(own, other):
    tables = (read_table({"x": cells, "n": range(len(cells))}) for cells in (own, other))
    return stacked(*tables).columns[0]


@pytest.mark.parametrize(
    ("own", "other", "cells", "is_flag"),
    [
        (["b", "c"], ["a", "b"], ["b", "c", "a", "b"], False),
        (["yes", "yes"], ["no", "yes"], ["yes", "yes", "no", "yes"], True),
        ([True, False], ["no", "yes"], ["True", "False", "False", "True"], True),
        ([1, 0], ["no", "yes"], ["yes", "no", "no", "yes"], True),
        ([None, None], ["a", "b"], [None, None, "a", "b"], False),
        (
            ["2020-01-31", "2020-02-01"],
            [None, None],
            ["2020-01-31", "2020-02-01", None, None],
            False,
        ),
        ([1, 2], ["01", "3+"], ["01", "2", "01", "3+"], False),
        (["Rent", "own"], ["rent", "rent"], ["rent", "own", "rent", "rent"], False),
    ],
)
def test_a_column_has_one_type_and_one_set_of_levels(own, other, cells, is_flag):
    column = both(own, other)
    shown = [column.shown(value) for value in column.values]
    assert [it and it.lower() for it in shown] == [it and it.lower() for it in cells]
    assert (column.is_flag, column.error) == (is_flag, None)


def test_a_model_gets_each_spelling_as_it_came():
    written = both(["No", "Yes"], ["no", "yes"]).as_text
    assert list(map(written.shown, written.values)) == ["No", "Yes", "no", "yes"]


def shift(own, other):
    column = both(own, other)
    sides = np.split(column.values, [len(own)])
    return Shift(column, *(Values(it, np.full(len(it), 1 / len(it))) for it in sides))


AMOUNTS = np.arange(1.0, 400)
COUNTS = np.tile([0.0] * 14 + [1, 3], 50)
PLANS = ["basic"] * 200 + ["plus"] * 150 + ["pro"] * 50


@pytest.mark.parametrize(
    ("own", "other", "text", "bare"),
    [
        (AMOUNTS[::2], AMOUNTS, "much the same", 0),
        (12 * AMOUNTS, AMOUNTS, "median 12 times as high, 2400 against 200", 0.9),
        (AMOUNTS / 2, AMOUNTS, "median 1/2 as high, 100 against 200", 0),
        (AMOUNTS - 40, AMOUNTS, "median 160 against 200", 0.1),
        (200 + (AMOUNTS - 200) / 4, AMOUNTS, "spread 0.25 times as wide", 0),
        (AMOUNTS + np.nan, AMOUNTS, "empty in 100% of rows, against 0%", 1),
        (AMOUNTS * (AMOUNTS % 4 == 0), AMOUNTS, "0 in 75% of rows, against 0%", 0.75),
        (12 * COUNTS, COUNTS, "mean 12 times as high, 3 against 0.25", 0.12),
        (["pro"] * 50, PLANS, "always 'pro'", 0),
        (PLANS[100:], PLANS, "'basic' in 33% of rows, against 50%", 0),
        (["b"] * 200 + PLANS[200:], PLANS, "a new level, 'b', in 50% of rows, and no 'basic'", 0.5),
    ],
)
def test_shifts_in_words(own, other, text, bare):
    found = shift(own, other)
    assert (found.finding.text, found.bare_share) == (text, pytest.approx(bare, abs=0.051))


def test_many_rare_levels_still_overlap():
    rng = np.random.default_rng(0)
    own, other = ([f"z{at}" for at in rng.integers(400, size=size)] for size in (300, 600))
    assert shift(own, other).bare_share == 0
