"""Verdicts, `alone` and `population_lower`, with a small seeded study of the default's coverage."""

import numpy as np
import pytest
from pytest import approx

import lossgap
from lossgap.questions.importance.agreement import Size
from lossgap.questions.importance.verdicts import VerdictRule
from tests.helpers import linear_table, rows_of, warned

LARGE, SMALL = Size(0.2, 0.1, 0.3), Size(0.0005, 0, 0.001)


def run(table, **spec):
    return lossgap.importance(table, "y", **{"learner": "additive", "effects": 0, **spec})


@pytest.mark.parametrize(
    ("size", "p_adjusted", "family", "expected"),
    [
        (LARGE, 0.01, None, "matters"),
        (SMALL, 0.01, None, "negligible"),
        (LARGE, 0.5, None, "unclear"),
        (SMALL, 0.5, "matters", "shared"),
        (LARGE, 0.01, "matters", "matters"),
        (SMALL, 0.5, "negligible", "negligible"),
    ],
)
def test_the_order_of_verdicts(size, p_adjusted, family, expected):
    assert VerdictRule(level=0.95, relevance=0.002).verdict(size, p_adjusted, family) == expected


def test_noise_is_negligible_only_with_enough_rows_and_relevance_moves_the_bar():
    # In these 60 rows d goes with y by chance: least squares gives it p < 0.001.
    assert rows_of(run(linear_table(60)))["c"].verdict == "unclear"
    rows = rows_of(run(linear_table(5000)))
    assert [rows[name].verdict for name in "abd"] == ["matters", "matters", "negligible"]
    assert rows_of(run(linear_table(5000), relevance=0.5))["b"].verdict == "negligible"


def test_an_effect_that_the_learner_misses_still_matters_and_is_warned_of():
    table = linear_table(500)
    table["y"] = table["y"] + table["c"] * table["d"]
    result = run(table, learner="linear")
    assert rows_of(result)["d"].verdict == "matters"
    assert [sorted(each) for each in warned(result, "missed_by_learner")] == [["c", "d"]]


def test_a_category_of_many_small_levels_matters():
    table, level = linear_table(400), np.arange(400) % 100
    table |= {"shop": [f"s{at}" for at in level], "y": table["y"] + 3 * table["d"][level]}
    shop = rows_of(run(table, interval={"subsamples": 4}))["shop"]
    assert (shop.verdict, shop.rank) == ("matters", 1)


def test_alone_and_the_population_bound_have_their_closed_forms():
    rows = rows_of(run(linear_table(20_000, rho=0.8), interval={"subsamples": 2}))
    assert [rows[name].alone for name in "abcd"] == approx([4 / 6, 1 / 6, 2.56 / 6, 0], abs=0.015)
    for name, truth in {"a": 4 * 0.36 / 6, "b": 1 / 6}.items():
        assert 0.85 * truth < rows[name].population_lower < truth
    assert rows["d"].population_lower == 0


def test_intervals_and_the_population_bound_cover():
    spec = {"features": ["a", "b"], "families": False, "sampler": "linear", "folds": 3}
    spec["interactions"] = 0
    runs = [
        rows_of(run(linear_table(150, seed, rho=0.8), interval={"subsamples": 10}, **spec))
        for seed in range(40)
    ]
    for name, population in {"a": 4 * 0.36 / 6, "b": 1 / 6}.items():
        estimate, lower, upper, bound = np.array(
            [
                (r[name].estimate, r[name].lower, r[name].upper, r[name].population_lower)
                for r in runs
            ]
        ).T
        assert np.mean((lower < estimate.mean()) & (estimate.mean() < upper)) >= 0.85
        assert np.mean(upper - lower) / (2 * 1.96 * estimate.std()) < 1.6
        assert np.mean(bound <= population) >= 0.9
