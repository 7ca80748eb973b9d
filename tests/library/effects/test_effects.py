"""Effect curves and directions, against closed forms."""

import re
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit

import lossgap
from lossgap.questions.effects.sentences import effect_sentences
from tests.helpers import censored_table, estimates, linear_table, messy_table, quick, rows_of
from tests.models import score


def curve(result, name, label=None):
    """The values, effects and rows of a column's points."""
    (effect,) = (e for e in result.effects if e.feature == name and label in (None, e.class_))
    values, heights, rows = zip(*((p.value, p.effect, p.rows) for p in effect.points), strict=True)
    return values, np.array(heights), np.array(rows)


def centred(heights, rows):
    return heights - np.average(heights, weights=rows)


def test_a_product_of_correlated_columns_bends_where_partial_dependence_is_flat():
    """Along a, the slope of a * c is the mean of c given a, which is 0.9 a."""
    table = linear_table(5000, rho=0.9)
    table["y"] = table["a"] * table["c"] + table["b"]
    result = score(table, lambda x: x.a * x.c + x.b)
    values, heights, rows = curve(result, "a")
    inner = slice(1, -1)  # the outer bins are wide, and most of their rows lie at one end
    expected = centred(0.45 * np.array(values[inner]) ** 2, rows[inner])
    assert centred(heights[inner], rows[inner]) == approx(expected, abs=0.04)
    assert (rows.sum(), heights @ rows) == (5000, approx(0, abs=1e-6))
    directions = {name: row.direction for name, row in rows_of(result).items()}
    assert directions == {"a": "mixed", "b": "increasing", "c": "mixed", "d": None}


def test_the_model_is_asked_only_near_real_rows():
    table = linear_table(3000, rho=0.99)

    def wild_off_the_data(x):
        return 2 * x.a + 1000 * ((x.a - x.c).abs() > 3)

    values, heights, rows = curve(score(table, wild_off_the_data), "a")
    assert heights == approx(centred(2 * np.array(values), rows))


@pytest.mark.parametrize("spec", [{}, {"methods": "loco"}, {"methods": "williamson_in_sample"}])
def test_a_learners_curve_has_the_true_slope_in_the_users_units(spec):
    table = linear_table(1500, rho=0.8)
    table |= {"a": 100 * table["a"] + 7000, "b": -table["b"]}
    result = quick(table, interval={"subsamples": 10}, effects=2, **spec)
    assert [effect.feature for effect in result.effects] == ["a", "b"]
    values, heights, rows = curve(result, "a")
    assert heights == approx(centred(0.02 * np.array(values), rows), rel=0.05)
    first = result.effects[0].points[0]
    assert first.lower < first.effect < first.upper < first.effect + 1
    assert (rows_of(result)["a"].direction, rows_of(result)["b"].direction) == (
        "increasing",
        "decreasing",
    )


def test_levels_gaps_and_dates():
    table = pd.DataFrame(messy_table(1200))
    days = np.random.default_rng(1).integers(1000, size=1200)
    table = table.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"))
    table["y"] += 4 * table["size"].isna() - days / 500
    result = lossgap.importance(table, "y", learner="additive", interval={"subsamples": 4})
    towns, heights, rows = curve(result, "town")
    assert (towns[0], towns[-1], rows.sum()) == ("Ayr", None, 1200)
    assert heights[0] - heights[1:] == approx(3, abs=0.3)
    values, heights, rows = curve(result, "size")
    assert (values[-1], rows[-1]) == (None, table["size"].isna().sum())
    assert heights[-1] - np.interp(0, values[:-1], heights[:-1]) == approx(4, abs=0.5)
    values, heights, _ = curve(result, "day")
    assert (values[0], heights[0] - heights[-1]) == (
        str(table.day.min().date()),
        approx(2, abs=0.3),
    )
    assert rows_of(result)["town"].direction is None
    said = [each.split(" It is ")[0] for each in effect_sentences(result)]  # less the contrasts
    assert "y rises as size rises; where it is missing, it is above average." in said
    assert "y falls as day gets later." in said
    assert any(each.startswith("y is highest where town is Ayr") for each in said)
    assert {"missing", "Ayr", values[0]} <= set(ET.fromstring(result.plot_effects().svg).itertext())


@pytest.mark.parametrize("labels", [("no", "yes"), ("yes", "no")])
def test_two_classes_speak_of_the_later_one_in_probability(labels):
    table = linear_table(2000)
    is_second = np.random.default_rng(1).random(2000) < expit(2 * table["a"])
    result = quick(table | {"y": np.array(labels)[1 * is_second]}, effects=1)
    values, heights, rows = curve(result, "a", "yes")
    sign = 1 if labels[1] == "yes" else -1
    assert heights == approx(centred(sign * expit(2 * np.array(values)), rows), abs=0.03)
    assert rows_of(result)["a"].direction == ("increasing" if sign > 0 else "decreasing")
    assert result.model_dump()["effects"][0]["class"] == "yes"
    assert lossgap.Result.model_validate_json(result.model_dump_json()) == result


def test_the_curves_of_several_classes_add_up_to_nothing():
    result = quick(messy_table(classes=3), effects=1)
    assert sum(curve(result, "size", each)[1] for each in ("low", "mid", "high")) == approx(0)
    assert rows_of(result)["size"].direction is None


def test_forests_out_of_bag_and_censored_times():
    forest = {"name": "random_forest", "params": {"n_estimators": 40}}
    result = quick(linear_table(), methods="breiman_cutler", learner=forest, effects=1)
    values, heights, _ = curve(result, "a")
    assert np.polyfit(values[1:-1], heights[1:-1], 1)[0] == approx(2, abs=0.6)
    risks = quick(censored_table(causes=2), event="status", event_values=[1, 2], effects=1)
    assert [(each.feature, each.class_) for each in risks.effects] == [("a", "1"), ("b", "2")]
    assert rows_of(risks)["a"].direction == "increasing"


def test_a_curve_spans_only_the_scored_rows():
    table = linear_table(400) | {"later": np.arange(400) >= 300}
    table |= {"a": np.arange(400) / 40, "y": table["y"] - 2 * table["a"] + np.arange(400) / 40}
    values, heights, rows = curve(quick(table, holdout="later", effects=4), "a")
    assert (values[0], rows.sum()) == (7.5, 100)
    assert heights == approx(centred(np.array(values), rows), rel=0.1)


def test_weights_count_as_copies():
    table = pd.DataFrame(linear_table(1000)).round({"a": 0})
    weight = 1 + 3 * (table.c > 0)
    weighted = score(table.assign(w=weight), lambda x: x.a * x.c, weight="w")
    copied = score(table.loc[table.index.repeat(weight)], lambda x: x.a * x.c)
    assert curve(weighted, "a")[1] == approx(curve(copied, "a")[1])


def test_a_family_draws_a_caution():
    result = quick(linear_table(rho=0.99), interval={"subsamples": 4})
    assert [each.family for each in result.effects[:2]] == ["a + c"] * 2
    assert "(+1 more) are unsafe to read alone" in effect_sentences(result)[-1]


def test_effects_change_no_other_number_and_no_curve_depends_on_how_many_there_are():
    none, one, all_ = (
        quick(linear_table(), interval={"subsamples": 4}, effects=n) for n in (0, 1, 9)
    )
    assert estimates(none) == estimates(one) == estimates(all_)
    assert rows_of(none)["a"].scaled == rows_of(one)["a"].scaled
    assert (none.effects, rows_of(none)["a"].direction) == ([], None)
    assert (one.effects, rows_of(one)["b"].direction) == (all_.effects[:1], "increasing")
    assert quick(linear_table()).effects == []


def test_a_few_far_rows_set_neither_the_direction_nor_the_turn():
    table = linear_table(1000)
    table["a"][0], table["b"][0] = 30, 6

    def falls_far_out(x):
        return x.a.where(x.a < 20, -2) - x.b.abs().where(x.b < 5, -3)

    result = score(table | {"y": falls_far_out(pd.DataFrame(table)) + table["d"]}, falls_far_out)
    assert rows_of(result)["a"].direction == "increasing"
    (about_b,) = (each for each in effect_sentences(result) if "rises with b up to" in each)
    assert abs(float(about_b.removesuffix(", and then falls.").split()[-1])) < 0.5


def test_a_sentence_says_where_a_curve_turns():
    table = linear_table(1500, noise=0.3)
    table["y"] = table["y"] - table["c"] ** 2 + table["d"] ** 2
    said = effect_sentences(quick(table, learner="additive", effects=4))
    for first, name, then in [("rises", "c", "falls"), ("falls", "d", "rises")]:
        (turn,) = re.findall(
            rf"y {first} with {name} up to about (\S+), and then {then}", str(said)
        )
        assert abs(float(turn)) < 0.3
