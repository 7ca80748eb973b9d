"""Real files, with nothing but their target."""

import numpy as np
import polars as pl
import pytest

from lossgap import InputError, importance
from lossgap.examples import diabetes
from lossgap.tables.io import read_table
from tests.helpers import (
    estimates,
    public,
    quick,
    rows_of,
    study_of,
    warned,
)


def run(name, target, **spec):
    return quick(public(name), target, **{"methods": "permutation", **spec})


def mattering(result):
    return {row.feature for row in result.methods[0].drivers if row.verdict == "matters"}


def test_the_default_answer_on_diabetes():
    result = importance(diabetes(), "progression")
    rows = rows_of(result)
    assert mattering(result) >= {"sex", "bmi", "bp", rows["s5"].family or "s5"}
    # The limit of a rank moves with the folds, so three seeds have a say.
    others = (rows_of(importance(diabetes(), "progression", seed=seed)) for seed in (1, 2))
    assert sorted(each["bmi"].rank_upper for each in (rows, *others))[1] <= 4
    assert result.methods[0].model.skill >= 0.49
    assert all(warning.handled for warning in result.warnings)


def test_the_default_answer_on_heart_disease():
    result = importance(public("SAheart.data"), "chd")
    assert mattering(result) == {"tobacco", "ldl", "famhist", "typea", "age"}


def test_the_default_answer_on_telco():
    result = importance(public("Telco-Customer-Churn.csv"), "Churn")
    rows, leading = rows_of(result), [row.feature for row in result.methods[0].drivers[:3]]
    named = {rows[name].family or name for name in ("InternetService", "tenure")} | {"Contract"}
    assert named == set(leading)
    assert named | {"PaperlessBilling", "PaymentMethod"} <= mattering(result)
    assert rows["gender"].verdict in ("negligible", "unclear")


@pytest.mark.parametrize(
    ("name", "target", "known"),
    [("airquality.csv", "Ozone", {"Temp", "Wind"}), ("pima.csv", "diabetes", {"glucose", "mass"})],
)
def test_the_default_answer_has_the_known_drivers(name, target, known):
    assert mattering(importance(public(name), target)) >= known


def test_the_default_answer_on_the_titanic_without_its_leaks():
    result = importance(public("titanic3.csv"), "survived", exclude=["boat", "body"])
    # Fare and cabin tell the class too, so the three may be one driver.
    assert mattering(result) >= {"sex", "age", rows_of(result)["pclass"].family or "pclass"}


def test_quitting_smoking_adds_the_published_weight():
    """Hernán and Robins find 3.4 kg (2.5 to 4.3)."""
    quitting = rows_of(importance(public("nhefs.csv"), "wt82_71"))["qsmk"]
    (gain,) = quitting.contrasts
    assert (quitting.verdict, gain.scale) == ("matters", "difference")
    assert [gain.lower, gain.estimate, gain.upper] == pytest.approx([2.5, 3.4, 4.3], abs=0.3)


def test_black_applicants_have_about_twice_the_odds_of_a_denial():
    black = rows_of(importance(public("hmda.csv"), "deny"))["afam"]
    (odds,) = black.contrasts
    assert (black.verdict, odds.scale, odds.to) == ("matters", "odds_ratio", "yes")
    assert odds.estimate == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize(
    ("name", "target"),
    [
        ("SAheart.data", "chd"),
        ("titanic3.csv", "survived"),
        ("Telco-Customer-Churn.csv", "Churn"),
        ("hmda.csv", "deny"),
        ("credit.csv", "Status"),
        ("nhefs.csv", "wt82_71"),
        ("auto.csv", "mpg"),
        ("prestige.csv", "prestige"),
    ],
)
def test_independent_rows_are_left_alone(name, target):
    study = study_of(public(name), target)
    assert study.sample.is_plain
    assert all(c.levels or c.name == "row.names" for c in study.roles.identifiers)


def test_heart_disease():
    result = run("SAheart.data", "chd")
    assert warned(result, "identifier") == [["row.names"]]
    assert set(list(rows_of(result))[:5]) == {"age", "famhist", "tobacco", "ldl", "typea"}


def test_penguins():
    result = run("penguins_raw.csv", "Species")
    assert result.n_rows == 344
    assert "Delta 15 N (o/oo)" in rows_of(result)
    assert warned(result, "constant") == [["Region", "Stage"]]


def test_wine():
    result = run("winequality-red.csv", "quality", task="classification", folds=20)
    messages = {warning.code: warning.message for warning in result.warnings}
    assert messages["duplicate_rows"].startswith("240 rows")
    assert result.effective_rows < result.n_rows == 1599
    assert "'3' (10)" in messages["rare_class"]


def test_bikes():
    result = run("bike_day.csv", "cnt")
    assert warned(result, "leakage") == [["casual", "registered"]]
    assert ["temp", "atemp"] in warned(result, "correlated")
    assert warned(result, "time_dependence") == [["dteday"]]
    assert warned(result, "identifier") == [["instant"]]
    backwards = pl.read_csv(public("bike_day.csv")).reverse()
    in_time = quick(backwards, "cnt", methods="permutation", time_order="dteday")
    assert in_time.methods == run("bike_day.csv", "cnt", time_order="dteday").methods


def test_titanic():
    result = run("titanic3.csv", "survived")
    assert result.n_rows == 1309
    assert warned(result, "identifier") == [["name"]]
    assert warned(result, "leakage") == [["boat"], ["body"]]


def test_telco():
    charges = read_table(public("Telco-Customer-Churn.csv")).column("TotalCharges", "")
    assert (charges.type, charges.missing) == ("numeric", 11)
    result = run("Telco-Customer-Churn.csv", "Churn")
    assert (result.task, warned(result, "identifier")) == ("classification", [["customerID"]])


def test_air_quality():
    result = run("airquality.csv", "Ozone")
    assert (result.n_rows, warned(result, "rows_dropped")) == (116, [["Ozone"]])
    assert set(rows_of(result)) == {"Solar.R", "Wind", "Temp", "Month", "Day"}


def test_a_random_number_per_patient_matters_only_without_clusters():
    frame = pl.read_csv(public("pbcseq.csv"), null_values="NA")
    frame = frame.with_columns(lot=np.random.default_rng(0).random(313)[frame["id"]])
    learner = {"name": "gradient_boosting", "params": {"n_estimators": 40}}
    spec = {
        "features": ["lot"],
        "learner": learner,
        "interval": {"subsamples": 4},
        "effects": 0,
        "sampler": "linear",
    }
    clustered, by_rows = (
        quick(frame, "bili", **spec),
        quick(frame, "bili", exclude=["id"], dependence="none", **spec),
    )
    assert warned(clustered, "identifier") == [["id"]]
    assert rows_of(clustered)["lot"].p_value > 0.05
    assert estimates(by_rows)["lot"] > estimates(clustered)["lot"]


def test_liver_disease():
    with pytest.raises(InputError, match="'0', '1', '2'"):
        run("pbc.csv", "time", event="status")
    result = run(
        "pbc.csv",
        "time",
        event="status",
        event_values=[2],
        methods="breiman_cutler",
        learner="auto",
    )
    assert result.methods[0].importances[0].feature == "bili"
    assert result.methods[0].model.loss == pytest.approx(0.17, abs=0.02)


def test_lymphoma():
    result = run(
        "follic.csv",
        "time",
        event="status",
        event_values=[1, 2],
        methods="breiman_cutler",
        learner="auto",
    )
    assert warned(result, "constant") == [["rt"]]
    assert (result.methods[1].cause, result.methods[1].importances[0].feature) == ("2", "age")
