"""A row's figures agree with each other, and nothing important is left unclear."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lossgap
from lossgap.inference.mixed import TestOutcome
from lossgap.questions.importance.agreement import Agreement, Size
from lossgap.questions.importance.verdicts import VerdictRule
from tests.helpers import linear_table, normals, rows_of

RELEVANCE = 0.002
QUICK = {"learner": "additive", "interval": {"subsamples": 6}, "folds": 3, "effects": 0}


def ordered(least):
    return st.lists(st.floats(least, 0.02) | st.floats(least, 1), min_size=3, max_size=3).map(
        sorted
    )


def check_row(size, p_value, verdict):
    assert size.lower <= size.estimate <= size.upper
    if verdict == "matters":
        assert size.estimate > 0 <= size.lower
        assert size.upper >= RELEVANCE
    if p_value >= 0.05:
        assert size.lower <= 0 <= size.upper
    if verdict != "shared":
        assert (verdict == "negligible") == (size.upper < RELEVANCE)


@settings(max_examples=300, derandomize=True)
@given(ordered(-0.1), ordered(0), st.floats(0, 0.2), st.integers(1, 20), st.booleans())
def test_any_size_is_made_to_agree_with_any_test(by_learner, by_test, p_value, n_tests, is_bent):
    lower, estimate, upper = by_learner
    figures = dict(zip(("lower_size", "size", "upper_size"), by_test, strict=True))
    test, p_adjusted = TestOutcome(**figures, depends_nonlinearly=is_bent), p_value * n_tests
    rules = Agreement(0.95, RELEVANCE, skill=0.5)
    size = rules.agreed(Size(estimate, lower, upper), p_value, p_adjusted, test)
    verdict = VerdictRule(0.95, RELEVANCE).verdict(size, p_adjusted)
    check_row(size, p_value, verdict)
    assert verdict != "negligible" or test.upper_size < RELEVANCE


@pytest.mark.parametrize(("is_bounded", "expected"), [(True, 0), (False, 0.04)])
def test_a_follower_has_the_tests_size_unless_its_levels_were_too_rare(is_bounded, expected):
    test = TestOutcome(upper_size=0.01, depends_nonlinearly=True, is_bounded=is_bounded)
    size = Agreement(0.95, RELEVANCE, skill=0.5).agreed(Size(0.04, 0.02, 0.06), 0.9, 1, test)
    assert size == (expected, 0, 0.06)


def awkward_table(seed):
    """Skewed columns, near copies, a follower and a category, with effects of any size."""
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([60, 200, 800]))
    a, b, c, d, e, error = rng.standard_normal((6, rows))
    x = {"a": a, "b": np.exp(b), "copy": a + rng.choice([0.1, 0.5]) * c, "follower": b**2 + d / 2}
    y = sum(rng.choice([0, 0.15, 1]) * each for each in (a, b**2, e > 0.5, a * b)) + error
    return x | {"kind": np.digitize(e, [-0.5, 0.5]).astype(str), "y": y > 0.5 if seed % 2 else y}


@pytest.mark.parametrize("seed", range(12))
def test_the_rows_of_a_job_agree(seed):
    method = ["sobol", "conditional", "loco"][seed % 3]
    (block,) = lossgap.importance(awkward_table(seed), "y", methods=method, **QUICK).methods
    drivers = {row.feature: row for row in block.drivers}
    for row in [*block.importances, *block.drivers]:
        check_row(row.scaled, row.p_value, row.verdict)
        assert row.verdict != "unclear" or row.masked_by or row.rows_needed
        assert row.verdict != "negligible" or block.model.skill > 0
        if row.family:
            assert drivers[row.family].estimate >= row.estimate
            assert row.verdict != "matters" or drivers[row.family].verdict == "matters"


def test_noisy_copies_of_one_cause_are_one_driver_that_matters():
    cause, other, error, *own = normals(27, 400)
    copies = {f"copy{at}": cause + 0.7 * each for at, each in enumerate(own)}
    result = lossgap.importance(copies | {"other": other, "y": cause + error}, "y", **QUICK)
    (block,) = result.methods
    assert [set(row.columns) for row in block.drivers if row.verdict == "matters"] == [set(copies)]
    assert block.rest.columns == ["other"]
    assert set(rows_of(result)["copy0"].masked_by) == set(copies) - {"copy0"}


def test_the_rest_holds_effects_that_are_too_weak_to_place():
    error, *x = normals(41, 600)
    table = {f"x{at}": each for at, each in enumerate(x)} | {
        "y": 2 * x[0] + sum(x[1:]) / 14 + error
    }
    rest = lossgap.importance(table, "y", **QUICK).methods[0].rest
    assert len(rest.columns) > 30
    assert rest.p_value < 0.05
    assert rest.estimate > 0 <= rest.lower


def test_the_rows_needed_are_those_of_a_power_calculation():
    # A partial R² of 1% on 200 rows: its root has the standard error 1 / √200.
    size = Size(0.01, 0, (0.1 + 1.96 / 200**0.5) ** 2)
    needed = VerdictRule(0.95, RELEVANCE).rows_needed(size, 200, n_tests=1)
    assert needed == pytest.approx((1.96 + 0.84) ** 2 / 0.01, rel=0.02)


def test_noise_beside_a_signal_is_negligible_on_many_rows():
    rows = rows_of(lossgap.importance(linear_table(20_000), "y", **QUICK))
    assert [rows[name].verdict for name in "cd"] == ["negligible"] * 2
