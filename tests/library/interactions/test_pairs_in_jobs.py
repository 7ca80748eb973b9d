"""Pairs in a job's result: their rows, their words and their picture."""

import re
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import special

import lossgap
from lossgap.questions.interactions.sentences import interaction_sentences
from lossgap.report.page import report_html
from lossgap.spec import Spec
from tests.helpers import censored_table, linear_table, normals, quick, rows_of

QUICK = {"learner": "additive", "interval": {"subsamples": 4}, "folds": 3, "effects": 0}


def names(result):
    return [pair.features for pair in result.mattering_pairs]


def doses(rows=2000):
    """The dose raises the score by 2 for one kind, and lowers it by 1 for the other."""
    a, b, other, error = normals(4, rows)
    dose, kind = 1.0 * np.digitize(a, [0]), np.where(b > 0, "<new>", "old")
    score = np.where(b > 0, 2, -1) * dose + other / 2
    return {"dose": 5 * dose, "kind": kind, "other": other}, score, error


def test_the_columns_of_a_pair_matter_though_the_learner_misses_it():
    error, *x = normals(9, 500)
    table = {f"x{at}": each for at, each in enumerate(x)} | {"y": x[0] * x[1] / 3 + x[2] + error}
    result = lossgap.importance(table, "y", **QUICK)
    pair, rows = result.interactions[0], rows_of(result)
    assert (names(result), len(result.interactions)) == ([["x0", "x1"]], 10)
    for row in (rows["x0"], rows["x1"]):
        assert row.verdict == "matters"
        assert row.p_adjusted <= pair.p_adjusted
        assert 0 < row.scaled.lower <= pair.scaled.estimate <= row.scaled.upper
    assert {"x0", "x1"}.isdisjoint(result.methods[0].rest.columns)


def test_a_pair_whose_column_has_a_copy_makes_the_family_matter():
    a, b, error = normals(3, 400)
    result = lossgap.importance({"a": a, "copy": 2 * a, "b": b, "y": a * b + error}, "y", **QUICK)
    assert len(names(result)) == 1
    assert [row.verdict for row in result.methods[0].drivers] == ["matters"] * 2
    assert {rows_of(result)[name].verdict for name in ("a", "copy")} == {"shared"}


def test_there_are_as_many_pairs_as_were_asked_for():
    table = linear_table()
    assert quick(table).interactions == []
    assert len(quick(table, interactions=2).interactions) == 2
    assert all("a" in it.features for it in quick(table, interactions=9, features="a").interactions)
    assert "No two columns" in quick(table, interactions=2).plot_interactions().svg


def test_the_sentence_gives_the_two_slopes_in_the_tables_units():
    table, score, error = doses()
    result = quick(table | {"y": 1000 * (score + error / 200)}, interactions=3)
    assert interaction_sentences(result)[0].endswith(
        "As dose goes from 0 to 5, y rises by 2,000 where kind is <new>, but falls by 1,000 where "
        "it is old."
    )
    texts = [each.text for each in ElementTree.fromstring(result.plot_interactions().svg).iter()]
    assert {"dose and kind", "<new>", "old"} <= set(texts)
    assert "Which act together" in report_html(result, Spec(target="y"))


@pytest.mark.parametrize(("positive", "verb"), [("yes", "rise"), ("no", "fall")])
def test_odds_are_those_of_the_positive_class(positive, verb):
    table, score, error = doses(5000)
    y = np.where(special.ndtr(error) < special.expit(score), "yes", "no")
    said = interaction_sentences(quick(table | {"y": y}, interactions=1, positive=positive))[0]
    fold = re.search(rf"the odds of y = {positive} {verb} ([\d.]+)-fold where kind is <new>", said)
    assert float(fold[1]) == pytest.approx(np.exp(2), rel=0.2)


def test_no_effect_is_shown_where_no_rows_lie():
    a, b, error = normals(3)
    b = a + b / 2
    (pair,) = quick({"a": a, "b": b, "y": 3 * a * b + error}, interactions=1).interactions
    lowest, _, highest = pair.joint.lines
    assert lowest.effects[-1] is highest.effects[0] is None
    assert None not in (lowest.effects[0], highest.effects[-1])


def test_a_relative_moves_with_a_column_and_one_member_speaks_for_the_family():
    a, own, b, c, error = normals(5)
    twin, flag = a + own / 50, 1.0 * (b > 0)
    table = {"a": a, "twin": twin, "flag": flag, "c": c}
    table["y"] = 3 * twin + 2 * a * flag + (a + twin) * c / 4 + error / 5
    result = quick(table, interactions=3, families=True)
    assert names(result) in ([[it, "flag"], [it, "c"]] for it in ("a", "twin"))
    joint = result.interactions[0].joint
    slopes = [np.polyfit(joint.values, line.effects, 1)[0] for line in joint.lines]
    assert slopes == pytest.approx([3, 5], abs=0.1)
    assert re.search("a for twin|twin for a", interaction_sentences(result)[2])


def test_each_cause_has_its_own_pairs():
    table = censored_table(500, causes=2)
    table["a"] = table["a"] * np.sign(table["c"])
    result = quick(table, event="status", event_values=[1, 2], interactions=2)
    assert [(it.cause, it.features) for it in result.mattering_pairs] == [("1", ["a", "c"])]


def test_a_fitted_models_pairs_are_its_own_and_not_the_outcomes():
    a, b, c, error = normals(4, 600)
    table = {"a": a, "b": b, "c": c, "y": 2 * a + b * c + error}
    result = lossgap.importance(table, "y", model=lambda x: 2 * x["a"] + x["a"] * x["b"], effects=0)
    assert names(result) == [["a", "b"]]
    assert result.interactions[0].scaled.lower < 1 / 5 < result.interactions[0].scaled.upper


@pytest.mark.parametrize("has_classes", [False, True])
def test_an_additive_model_has_no_pair_however_rough_it_is(has_classes):
    a, b, c, error = normals(4, 3000)
    table = {"a": a, "b": np.round(a) + (b > 1), "c": c}

    def score(x):
        return 8 * np.asarray(x["a"] % 0.5) + np.asarray(x["b"] + 4 * x["c"]) - 2

    def model(x):
        return special.expit(score(x)) if has_classes else score(x)

    y = score(table) + error
    table["y"] = y > 0 if has_classes else y
    result = lossgap.importance(table, "y", model=model, methods="permutation", effects=0)
    assert min(pair.p_adjusted for pair in result.interactions) > 0.05


@pytest.mark.parametrize(("link", "inverse"), [("log", np.exp), ("log1p", np.expm1)])
def test_a_fitted_models_effects_add_up_on_the_scale_of_its_link(link, inverse):
    a, b, c, error = normals(4, 400)
    table = {"a": a, "b": b, "c": c}

    def model(x):
        return 2 + x["a"] + x["b"] + x["b"] * x["c"] / 4

    table["y"] = inverse(model(table) + error / 10)
    spec = {"model_options": {"link": link}, "interval": "none", "interactions": 3}
    result = lossgap.importance(table, "y", model=model, methods="permutation", **spec)
    assert names(result) == [["b", "c"]]
    assert result.interactions[0].joint.scale == "rate_ratio"
