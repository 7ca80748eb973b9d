import math
from itertools import combinations

import lightgbm
import numpy as np
import pytest
import xgboost
from pytest import approx

from lossgap.analysis.study import make_study
from lossgap.models.contributions import Contributions, Explainer, trees
from lossgap.models.fitted.opening import open_model
from lossgap.models.learners.additive import Additive
from lossgap.models.learners.additive_boosting import AdditiveBoosting
from lossgap.models.learners.boosting import GradientBoosting
from lossgap.models.learners.forest import RandomForest
from lossgap.models.learners.linear import Linear
from lossgap.models.learners.model import Model, probabilities_from
from lossgap.models.losses import LOSSES
from lossgap.spec import Spec
from lossgap.tables.io import read_table
from lossgap.tables.outcomes import Classes, Numeric, Positive
from tests.helpers import SEED, censored_sample, censored_table, mixed_sample, normals, sample_of
from tests.models import shops

LEARNERS = [
    Linear(),
    Additive(),
    GradientBoosting(n_estimators=15),
    AdditiveBoosting(n_estimators=15),
    RandomForest(n_estimators=5),
]


class Function(Model):
    def __init__(self, function):
        self.function = function

    def predict(self, x):
        return self.function(x).reshape(len(x), -1)


def enumerated(scores, players, x, background, weight=None):
    """Shapley's formula, over every coalition and every background row."""

    def worth(coalition):
        mixed, own = (
            np.tile(background, (len(x), 1, 1)),
            [c for at in coalition for c in players[at]],
        )
        mixed[..., own] = x[:, None, own]
        found = scores(mixed.reshape(-1, x.shape[1])).reshape(*mixed.shape[:2], -1)
        return np.average(found, axis=1, weights=weight)

    count = len(players)
    worths = {c: worth(c) for size in range(count + 1) for c in combinations(range(count), size)}
    values = np.zeros((len(x), count, worths[()].shape[1]))
    for coalition, value in worths.items():
        for player in coalition:
            without = tuple(each for each in coalition if each != player)
            values[:, player] += (
                (value - worths[without]) / count / math.comb(count - 1, len(without))
            )
    return values


def singles(count):
    return [(at,) for at in range(count)]


def bound(model, x, y, **spec):
    table = x.assign(y=y)
    study = make_study(read_table(table), Spec(target="y", **spec), None, open_model(model, table))
    return study.fitted_model(), study.sample.x


@pytest.mark.parametrize(
    ("n_classes", "players"), [(0, singles(4)), (2, [(0, 2), (3,), (1,)]), (3, singles(4))]
)
@pytest.mark.parametrize("learner", LEARNERS, ids=lambda each: type(each).__name__)
def test_our_learners_equal_enumeration(learner, n_classes, players):
    model, x = learner.fit(mixed_sample(n_classes), SEED), mixed_sample(0, 50, seed=1).x
    rows, background, weight = x[:10], x[10:], np.arange(1.0, 41)
    explainer = Explainer(model, players, background, weight)
    found = explainer.explain(rows)
    assert explainer.is_exact
    assert explainer.link(found.total) == approx(model.predict(rows), abs=1e-10)

    def scores(x):
        """A number or a forest's probability as it is, and else log odds up to a constant."""
        predictions = model.predict(x)
        if not n_classes or isinstance(learner, RandomForest):
            return predictions[:, -found.total.shape[1] :]
        return np.log(predictions[:, 1:] / predictions[:, :1])

    values = found.values
    if n_classes == 3 and not isinstance(learner, RandomForest):
        values = values[..., 1:] - values[..., :1]
    assert values == approx(enumerated(scores, players, rows, background, weight), abs=1e-10)


@pytest.mark.parametrize("learner", LEARNERS[:4], ids=lambda each: type(each).__name__)
def test_counts_are_explained_on_the_scale_of_logarithms(learner):
    x = normals(2, 200).T
    counts = np.random.default_rng(0).poisson(5 * np.exp(x[:, 0]))
    model = learner.fit(sample_of(x, Positive(1.0 * counts, power=1)), SEED)
    assert Explainer(model, singles(2), x).explain(x).total == approx(np.log(model.predict(x)))


def test_survival_and_absent_classes_keep_their_predictions():
    times, classes = censored_sample(censored_table(150, causes=2)), mixed_sample(2, 150)
    classes = classes.with_outcome(Classes(2 * classes.outcome.y, 3))
    for learner, sample in [(Linear(), times), (LEARNERS[4], times), (Additive(), classes)]:
        model = learner.fit(sample, SEED)
        explainer = Explainer(model, singles(sample.n_columns), sample.x)
        found = explainer.on_predictions(explainer.explain(sample.x), sample.outcome)
        assert explainer.is_exact
        assert found.base + found.values.sum(axis=1) == approx(model.predict(sample.x), abs=1e-8)


@pytest.mark.parametrize("options", [{}, {"missing": 0}])
@pytest.mark.parametrize(
    "booster",
    [
        lightgbm.LGBMRegressor(n_estimators=20, min_data_per_group=5, verbosity=-1),
        xgboost.XGBRegressor(n_estimators=20, enable_categorical=True),
    ],
    ids=["lightgbm", "xgboost"],
)
def test_boosters_with_categories_and_gaps_equal_enumeration(booster, options):
    frame, y = shops()
    booster.fit(frame.assign(rent=frame.rent.replace(0, np.nan)) if options else frame, y)
    model, x = bound(booster, frame, y, model_options=options)
    expected = enumerated(model.predict, singles(5), x[:8], x[100:200])
    explainer = Explainer(model, singles(5), x[100:200])
    assert explainer.explain(x).values[:8] == approx(expected, abs=1e-10)  # by whole tables
    assert explainer.explain(x[:1]).values == approx(expected[:1], abs=1e-10)  # and pair by pair


@pytest.mark.parametrize("kind", [lightgbm.LGBMClassifier, xgboost.XGBClassifier])
def test_deep_trees_equal_shap_in_blocks_and_without_a_kept_tally(kind, monkeypatch):
    import pandas as pd
    import shap

    monkeypatch.setattr(trees, "ROWS_AT_ONCE", 40)
    monkeypatch.setattr(trees, "NODES_AT_ONCE", 100)
    monkeypatch.setattr(trees, "MOST_KEPT", 5000)
    rng = np.random.default_rng(0)
    frame = (
        pd.DataFrame(rng.random((1500, 30)) < 0.06, columns=[f"c{at}" for at in range(30)]) * 1.0
    )
    y = (frame @ np.linspace(1, 2, 30) + rng.normal(size=1500) / 3 > 2.5).astype(int)
    depth = {"verbosity": -1} if kind is lightgbm.LGBMClassifier else {"max_depth": 25}
    booster = kind(n_estimators=8, **depth).fit(frame, y)
    model, x = bound(booster, frame, y)
    peer = shap.TreeExplainer(booster, frame[:100], feature_perturbation="interventional")
    found = Explainer(model, singles(30), x[:100]).explain(x[100:200])
    assert found.values[..., 0] == approx(peer.shap_values(frame[100:200]), abs=1e-6)
    assert found.base[0, 0] == approx(peer.expected_value, abs=1e-6)


def test_sampling_is_exact_for_an_additive_function_and_for_its_log_odds():
    x, weight = normals(3, 300).T, np.linspace(1, 3, 300)
    terms = np.column_stack([x[:, 0] ** 2, 2 * x[:, 1], 0 * x[:, 2]])
    for link in (lambda scores: scores, probabilities_from):
        model = Function(lambda x, link=link: link(x[:, :1] ** 2 + 2 * x[:, 1:2]))
        explainer = Explainer(model, singles(3), x, weight)
        assert not explainer.is_exact
        expected = terms - np.average(terms, axis=0, weights=weight)
        assert explainer.explain(x).values[..., 0] == approx(expected, abs=1e-9)


def test_sampling_is_unbiased_adds_up_and_ignores_the_other_rows():
    model = Function(lambda x: np.tanh(x[:, 0] * x[:, 1]) + x[:, 1] * x[:, 2] * (x[:, 3] > 0))
    x, weight = normals(4, 200).T + 0.5, np.linspace(1, 5, 200)
    explainer = Explainer(model, singles(4), x, weight)
    found, expected = explainer.explain(x), enumerated(model.predict, singles(4), x, x, weight)
    assert found.total == approx(model.predict(x))
    assert explainer.base == approx(np.average(model.predict(x), weights=weight, axis=0))
    errors = found.values - expected
    assert errors.std() < 0.25 * expected.std()
    assert (np.abs(errors.mean(axis=0)) < 4 * errors.std(axis=0) / len(x) ** 0.5).all()
    assert explainer.explain(x[7:8]).values == approx(found.values[7:8])


def test_a_model_that_predicts_a_zero_is_explained_as_it_predicts():
    x = normals(2, 50).T
    model = Function(lambda x: np.column_stack([x[:, 0] < x[:, 1], x[:, 0] >= x[:, 1]]) * 1.0)
    assert Explainer(model, singles(2), x).explain(x).total == approx(model.predict(x))


def test_squared_error_has_its_closed_form_even_where_the_values_cancel():
    x, y = np.array([[1.0, -1], [-1, 1], [2, 1], [-2, -1], [0, 0]]), np.array([3.0, 1, 2, -4, 1])
    explainer = Explainer(Function(lambda x: x.sum(axis=1) + 7), singles(2), x)
    loss = LOSSES[Numeric]["squared_error"]
    found = explainer.on_loss(explainer.explain(x), loss, sample_of(x, y))
    assert found.values[..., 0] == approx(x * (x.sum(axis=1) + 14 - 2 * y)[:, None], abs=1e-6)


def test_many_classes_follow_the_mean_gradient_and_add_up():
    values, base = np.random.default_rng(0).normal(size=(50, 4, 3)), np.tile([0.0, 1, -1], (50, 1))
    found = Contributions(values, base, base + values.sum(axis=1)).through(probabilities_from)
    assert found.base + found.values.sum(axis=1) == approx(found.total)
    way = probabilities_from(base + np.linspace(0, 1, 2001)[:, None, None] * values.sum(axis=1))
    gradients = (way[..., None] * (np.eye(3) - way[..., None, :])).mean(axis=0)
    assert found.values == approx(values @ gradients, abs=0.01)
