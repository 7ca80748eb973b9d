"""Models that are held in Python, and how any model meets a table."""

import io
import pickle

import joblib
import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.svm import LinearSVC

import lossgap
from lossgap import InputError
from lossgap.models.fitted.files import read_model
from lossgap.questions.importance.sentences import headline
from tests.helpers import linear_table, rows_of
from tests.models import as_file, native_loss, our_predictions, pipeline, score, shops

X = pd.DataFrame(linear_table()).drop(columns="y")
Y = linear_table()["y"]


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_a_pipeline_has_its_own_loss(classes):
    model = pipeline(LogisticRegression() if classes else LinearRegression())
    model.fit(*shops(classes=classes))
    x, y = shops(seed=1, classes=classes)
    spec = {"methods": "conditional", "folds": 2, "effects": 1}
    for table in (x.assign(y=y), as_file(x, y)):
        result = score(table, model, **spec)
        assert result.methods[0].model.loss == approx(native_loss(model, x, y))
        assert result.methods[0].drivers[0].feature == "floor size"
        assert rows_of(result)["floor"].verdict == "negligible"
    assert "Rows that it was trained on flatter it" in headline(result.methods[0], result)[-1]
    assert lossgap.importance(table, "y", learner=FrozenEstimator(model), **spec) == result


def test_a_function_gets_the_callers_kind_of_frame_and_its_types():
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3, 4] * 10, dtype="Int32"),
            "share": np.arange(40, dtype=np.float32) / 7,
            "grade": pd.Categorical(list("bacb") * 10, list("cbaz"), ordered=True),
            "when": pd.date_range("2026-01-01", periods=40, tz="Europe/Oslo"),
            "region": [" NA", "NA", None, "n/a"] * 10,
            7: [True, False] * 20,
        },
        index=np.arange(40)[::-1],
    )
    polars = pl.DataFrame(
        {"small": pl.Series([1, None] * 20, dtype=pl.Int8), "word": ["x", "z"] * 20}
    )
    y, seen = np.arange(40.0), []

    def model(rows):
        seen.append(rows)
        return np.zeros(len(rows))

    score(frame.assign(y=y), model)
    score(frame.assign(y=y), model, methods="conditional")
    pd.testing.assert_frame_equal(seen[0], frame.reset_index(drop=True))
    assert all(each.dtypes.equals(frame.dtypes) for each in seen)
    seen.clear()
    score(polars.with_columns(y=y), model)
    assert seen[0].equals(polars)
    assert all(each.schema == polars.schema for each in seen)


def test_columns_are_found_by_name_or_else_by_position():
    named, nameless = LinearRegression().fit(X, Y), LinearRegression().fit(X.to_numpy(), Y)
    table = X.assign(y=Y)
    assert our_predictions(table[list("ydcba")], named)[0][:, 0] == approx(named.predict(X))
    assert our_predictions(table, nameless)[0][:, 0] == approx(named.predict(X))
    with pytest.raises(InputError, match="takes 'c', 'd', which the table lacks"):
        score(table[list("aby")], named)
    with pytest.raises(InputError, match="takes 4 columns, but the table has 2"):
        score(table[list("aby")], nameless)
    with pytest.raises(InputError, match="exclude: the model takes 'a'"):
        score(table, named, exclude="a")
    assert "d" in rows_of(score(table, named, time_order="d"))


def test_classes_are_matched_by_label_even_if_one_has_no_row():
    labels = np.array([10, 9, 100])[np.searchsorted([-1, 1], Y)]
    booster = lgb.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(X, labels)
    kept = labels != 10
    for model in (LogisticRegression().fit(X, labels), booster):
        shares = model.predict_proba(X[kept])[np.arange(kept.sum()), 2 * (labels[kept] == 100)]
        result = score(X.assign(y=labels)[kept], model)
        assert result.methods[0].model.loss == approx(-np.log(shares).mean())
    file = booster.booster_.model_to_string().encode()
    assert our_predictions(X.assign(y=labels), file)[0] == approx(booster.predict_proba(X))
    for y, reason in [(np.maximum(labels, 10), "its classes are '0', '1', '2'"), (Y, "3 classes")]:
        with pytest.raises(InputError, match=reason):
            score(X.assign(y=y), file)


def test_a_classifier_without_probabilities_has_only_an_error_rate():
    labels = np.where(Y > 0, "up", "down")
    model, table = LinearSVC().fit(X, labels), X.assign(y=labels)
    with pytest.raises(InputError, match="set loss to error_rate"):
        score(table, model)
    result = score(table, model, loss="error_rate")
    assert result.methods[0].model.loss == approx(1 - model.score(X, labels))


@pytest.mark.parametrize(
    ("model", "y", "reason"),
    [
        (LinearRegression(), Y, "not fitted"),
        (lambda x: x["e"], Y, "raised KeyError"),
        (3, Y, "got int"),
        ("nowhere.txt", Y, "cannot read"),
        (lambda x: [0], Y, "answered 300 rows with"),
        (lambda x: x.a * np.nan, Y, "missing or infinite"),
        (lambda x: x, Y, "4 numbers a row"),
        (lambda x: x.a, Y > 0, "no probabilities"),
        (LinearRegression().fit(X, Y), ["u", "v"] * 150, "holds classes"),
    ],
)
def test_bad_models_are_named(model, y, reason):
    with pytest.raises(InputError, match=reason):
        score(X.assign(y=y), model)


def test_a_function_may_use_an_identifier():
    table = X.assign(name=[f"{'Mr' if y > 0 else 'Ms'} {at}" for at, y in enumerate(Y)], y=Y)
    assert rows_of(score(table, lambda x: 4 * x.name.str.startswith("Mr") - 2))["name"].lower > 0


def test_text_is_never_taken_for_a_models_codes():
    booster = lgb.LGBMRegressor(n_estimators=2, n_jobs=1, verbose=-1).fit(X, Y)
    with pytest.raises(InputError, match="takes 'b' as a number"):
        score(X.assign(b=["u", "v"] * 150, y=Y), booster)


class Tripwire:
    def __reduce__(self):
        return pytest.fail, ("it was unpickled",)


@pytest.mark.parametrize("way", [0, 2, 5, "zlib", "gzip", "bz2", "xz", "lzma"])
def test_a_pickle_is_refused_with_the_way_to_export(way):
    file = io.BytesIO()
    if isinstance(way, int):
        pickle.dump(Tripwire(), file, way)
    else:
        joblib.dump(Tripwire(), file, compress=(way, 3))
    with pytest.raises(InputError, match=r"pickle.*save_model.*skl2onnx"):
        read_model(file.getvalue())
