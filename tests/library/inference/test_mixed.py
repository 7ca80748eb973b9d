"""The mixed-model test, with a small seeded version of the study in benchmarks/power.py."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from benchmarks.coverage_cells import Cell
from benchmarks.power_designs import DESIGNS
from lossgap.inference.mixed.tester import STRAIGHT
from lossgap.questions.importance.significance import TestStage
from lossgap.tables.design.screening import Screen
from tests.helpers import (
    censored_table,
    linear_table,
    normals,
    quick,
    rows_of,
    sample_of,
    study_of,
    warned,
)

TABLES = 60
BY_NAME = {(design.name, design.rows): design for design in DESIGNS}


def outcomes(table, columns, **spec):
    stage = TestStage(study_of(table, dependence="none", **spec).scope, [])
    return [stage.compute((0, (at,))) for at in columns]


def p_values(table, columns, **spec):
    return [each.p_value() for each in outcomes(table, columns, **spec)]


def test_its_straight_part_is_near_the_t_test_of_least_squares():
    table = linear_table(2000, rho=0.6)
    table["y"] = table["y"] + 0.1 * table["c"]
    x = np.column_stack([np.ones(2000), *(table[name] for name in "abcd")])
    slopes, (squares,), *_ = np.linalg.lstsq(x, table["y"])
    t = slopes[3] / np.sqrt(squares / 1995 * np.linalg.inv(x.T @ x)[3, 3])
    (found,) = p_values(table, [2])
    assert t > 3
    assert stats.norm.isf(found * STRAIGHT / 2) == approx(t, rel=0.05)


def test_only_an_outcome_that_bends_pays_for_a_column_that_follows_a_bend():
    a, e, noise = normals(3)
    follower = a**2 + 0.5 * e

    def error_over_least_squares(y):
        (found,) = outcomes({"a": a, "b": follower, "y": y}, [1])
        (contrast,) = found.contrasts
        return contrast.std_error / (contrast.end - contrast.start) * np.sqrt(2000 * 2.25)

    assert error_over_least_squares(a + noise) < 1.5
    # Given the bend, only 0.25 of the column's variance of 2.25 is left to test on.
    assert error_over_least_squares(np.abs(a) + noise) > 2.5


# The effects are those that a test of the true shape finds nine times in ten.
@pytest.mark.parametrize(
    ("name", "rows", "effect", "least_power"),
    [
        ("Straight", 300, 0.217, 0.75),
        pytest.param("Two classes", 500, 0.354, 0.7, marks=pytest.mark.slow),
        pytest.param("Survival", 400, 0.233, 0.7, marks=pytest.mark.slow),
        pytest.param("60 clusters", 480, 0.289, 0.65, marks=pytest.mark.slow),
        pytest.param("A U", 300, 0.19, 0.55, marks=pytest.mark.slow),
        ("Noise follows a bend", 100, 0.38, 0.7),
        pytest.param("Noise follows an interaction", 1000, 0.118, 0.7, marks=pytest.mark.slow),
    ],
)
def test_level_and_power(name, rows, effect, least_power):
    design = BY_NAME[name, rows]
    tables = (design.table(effect, seed)[0] for seed in range(TABLES))
    power, level = np.mean([np.less(p_values(t, [0, 3], **design.spec()), 0.05) for t in tables], 0)
    assert power >= least_power
    assert level <= stats.binom.isf(0.005, TABLES, 0.05) / TABLES


def test_noise_that_follows_a_bend_of_a_hazard_is_not_credited_with_it():
    cell = Cell("survival", 300, "additive", ["sobol"])
    found = [
        p_values(cell.table(seed), [4], event="status", event_values=[1]) for seed in range(20)
    ]
    assert np.sum(np.less(found, 0.05)) <= stats.binom.isf(0.005, 20, 0.05)


def test_one_heavy_row_does_not_make_noise_significant():
    weights = {"w": np.r_[1000, np.ones(99)]}
    found = [p_values(linear_table(100, seed) | weights, [3], weight="w") for seed in range(TABLES)]
    assert np.mean(np.less(found, 0.05)) <= stats.binom.isf(0.005, TABLES, 0.05) / TABLES
    assert warned(quick(linear_table(100) | weights, weight="w"), "few_rows") == [["w"]]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_flag_in_few_rows_shows_no_more_than_those_rows_can(count):
    table = linear_table(200) | {"d": 1.0 * (np.arange(200) < count)}
    table["y"][:count] += 1000
    assert p_values(table, [3])[0] >= 200.0**-count


def test_noise_is_not_credited_with_the_interaction_of_its_relative():
    tables = [linear_table(400, seed, rho=0.9) for seed in range(30)]
    found = [p_values(t | {"y": t["y"] + t["a"] * t["b"]}, [2]) for t in tables]
    assert np.sum(np.less(found, 0.05)) <= stats.binom.isf(0.005, 30, 0.05)


def test_a_straight_contrast_is_the_slope_of_least_squares_between_quartiles():
    table = linear_table(1000, rho=0.6)
    x = np.column_stack([np.ones(1000), *(table[name] for name in "abcd")])
    slopes, (squares,), *_ = np.linalg.lstsq(x, table["y"])
    std_error = np.sqrt(squares / 995 * np.linalg.inv(x.T @ x)[1, 1])
    ((contrast,),) = (each.contrasts for each in outcomes(table, [0]))
    assert [contrast.start, contrast.end] == approx(np.quantile(table["a"], [0.25, 0.75]), abs=0.01)
    step = contrast.end - contrast.start
    assert contrast.estimate / step == approx(slopes[1], abs=std_error / 2)
    assert contrast.std_error / step == approx(std_error, rel=0.15)


@pytest.mark.parametrize("scale", ["odds_ratio", "rate_ratio", "hazard_ratio"])
def test_a_ratio_is_the_one_that_made_the_outcome(scale):
    rng, (a, b) = np.random.default_rng(1), normals(2, 4000)
    table = {"a": 1.0 * (a > 0), "b": b}
    rate = np.exp(np.log(3) * table["a"] + 0.5 * b - 0.5)
    y, spec = {
        "odds_ratio": (rng.random(4000) < rate / (1 + rate), {}),
        "rate_ratio": (rng.poisson(rate), {"loss": "poisson"}),
        "hazard_ratio": (rng.exponential(1 / rate), {"event": "status"}),
    }[scale]
    events = {"status": rng.random(4000) < 0.9} if "event" in spec else {}
    result = quick(table | {"y": y} | events, test="residual", effects=0, **spec)
    (contrast,) = rows_of(result)["a"].contrasts
    std_error = np.log(contrast.upper / contrast.lower) / 2 / 1.96
    assert contrast.scale == scale
    assert abs(np.log(contrast.estimate / 3)) < 3 * std_error < 0.25


def test_a_column_that_the_others_determine_has_a_p_value_of_one():
    table = linear_table()
    assert p_values(table | {"sum": table["a"] + table["b"]}, [0, 1, 4]) == [1, 1, 1]


def test_it_runs_without_an_interval_only_when_named():
    table = linear_table()
    assert quick(table).methods[0].test == "none"
    rows = rows_of(quick(table, test="residual"))
    assert rows["b"].p_adjusted < 1e-10 < 0.05 < rows["d"].p_adjusted
    assert rows["b"].verdict is None


def test_groups_categories_and_weights():
    table = linear_table(400)
    table |= {"sign": np.where(table.pop("b") > 0, "up", "down"), "w": 1 + np.arange(400) % 4}
    groups = {"real": ["sign", "c"], "noise": ["d"]}
    rows = rows_of(quick(table, test="residual", weight="w", groups=groups, ungrouped=True))
    assert {name for name, row in rows.items() if row.p_adjusted < 0.05} == {"real", "a"}
    assert set(rows) == {"real", "noise", "a"}


def test_each_competing_cause_has_its_own_columns():
    spec = {"event": "status", "event_values": [1, 2], "test": "residual", "learner": "additive"}
    result = quick(censored_table(600, causes=2), **spec)
    found = [
        [row.feature for row in b.importances if row.p_adjusted < 0.05] for b in result.methods
    ]
    assert found == [["a"], ["b"]]


def test_under_absolute_error_it_is_about_the_median():
    table = linear_table(3000)
    skewed = np.random.default_rng(1).exponential(size=3000) - np.log(2)  # its median is zero
    table["y"] = table["a"] + skewed * np.where(table["d"] > 0, 3, 1)
    mean, median = (
        rows_of(quick(table, test="residual", loss=loss))["d"].p_value
        for loss in ("squared_error", "absolute_error")
    )
    assert mean < 1e-6 < 0.05 < median


def test_gaps_leave_a_curves_bends_in_their_order():
    x, y = normals(2, 500)
    x[::10] = np.nan
    screen = Screen(sample_of(x[:, None], y), 500)
    (curve,) = screen.of([0], curved=True)
    bends = screen.components[curve](x)
    assert np.abs(screen.block(curve)) == pytest.approx(np.abs(bends) / 0.9**0.5, abs=1e-6)
