from dataclasses import replace

import lightgbm
import numpy as np
import pytest
from pytest import approx
from scipy import special
from sklearn import metrics

from lossgap.models.learners.booster import Problem
from lossgap.models.learners.boosting import GradientBoosting
from lossgap.models.learners.model import Model
from lossgap.models.trees.binning import even_bins
from lossgap.tables.offsets import Offset
from lossgap.tables.outcomes import Classes, Numeric, Positive, Quantile
from tests.helpers import SEED, mixed_sample, sample_of

OUTCOMES = {
    "regression": Numeric,
    "binary": lambda y: Classes(1.0 * (y > 1.5), 2),
    "multiclass": lambda y: Classes(1.0 * np.digitize(y, [0.5, 2]), 3),
    "poisson": lambda y: Positive(np.exp(y / 2).round(), 1),
    "gamma": lambda y: Positive(np.exp(y / 2), 2),
}


def coarse_sample(objective, has_gaps=False, seed=0):
    """With a bin for each value, and a column that is mostly zero."""
    sample = mixed_sample(0, seed=seed)
    x = np.column_stack([sample.x, np.maximum(sample.x[:, 1] * sample.x[:, 0], 0.5)]).round(1)
    x = x if has_gaps else np.nan_to_num(x)
    return sample_of(x, OUTCOMES[objective](sample.outcome.y), (*sample.levels, 0))


def by_lightgbm(train, objective, depth=-1, init_score=None):
    settings = {
        "objective": objective,
        "num_class": 3 if objective == "multiclass" else 1,
        "num_leaves": 8,
        "max_depth": depth,
        "min_data_in_leaf": 12,
        "min_data_per_group": 12,
        "lambda_l2": 1,
        "min_data_in_bin": 1,
        "num_threads": 1,
        "verbosity": -1,
    }
    level = train.constant[0] if isinstance(train.outcome, Positive) else 1
    labels, more = train.outcome.y / level, {"weight": train.weight, "init_score": init_score}
    data = lightgbm.Dataset(train.x, labels, categorical_feature=[2, 3], params=settings, **more)
    booster = lightgbm.train(settings, data, 30)
    return level * booster.predict(train.x, raw_score=init_score is not None, num_threads=1)


def ours(train, **params):
    given = {"n_estimators": 30, "num_leaves": 8, "min_samples_leaf": 12, "max_bin": 255}
    return GradientBoosting(**given | params).fit(train, SEED).predict(train.x)


@pytest.mark.parametrize("objective", OUTCOMES)
def test_the_trees_are_those_of_lightgbm(objective):
    train = coarse_sample(objective)
    expected = by_lightgbm(train, objective).reshape(len(train), -1)
    assert ours(train)[:, -expected.shape[1] :] == approx(expected, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("depth", [2, 5])
def test_so_are_they_with_gaps_and_a_limit_of_depth(depth):
    train = coarse_sample("regression", has_gaps=True)
    expected = by_lightgbm(train, "regression", depth)
    assert ours(train, max_depth=depth)[:, 0] == approx(expected, abs=1e-6)


def test_so_are_they_with_weights(monkeypatch):
    monkeypatch.setattr("lossgap.models.learners.boosting.SMOOTHING_DIVISOR", 1)  # LightGBM's 10
    train = coarse_sample("regression")
    train = replace(train, weight=np.random.default_rng(0).uniform(0.5, 1.5, len(train)))
    assert ours(train)[:, 0] == approx(by_lightgbm(train, "regression"), abs=1e-6)


def test_so_are_they_with_an_offset():
    train, values = coarse_sample("binary"), np.random.default_rng(0).normal(size=400)
    train = train.with_outcome(replace(train.outcome, offset=Offset(values, "logit")))
    intercept = train.outcome.intercept(train.weight)
    scores = intercept + by_lightgbm(train, "binary", init_score=intercept + values)
    assert ours(train)[:, 1] == approx(special.expit(scores), abs=1e-6)


@pytest.mark.parametrize(
    ("objective", "loss"),
    [
        ("regression", metrics.mean_squared_error),
        ("binary", metrics.log_loss),
        ("multiclass", metrics.log_loss),
        ("poisson", metrics.mean_poisson_deviance),
        ("gamma", metrics.mean_gamma_deviance),
    ],
)
def test_the_loss_that_chooses_the_rounds_follows_that_of_the_predictions(objective, loss):
    train, test = (coarse_sample(objective, has_gaps=True, seed=seed) for seed in (0, 1))
    problem = Problem(train, GradientBoosting()._settings(train), None)
    growth = problem.growth(problem.rows, problem.binned(test, None))
    watched = [growth.advance(5).held_out_loss() for _ in range(4)]
    models = [problem.tree_model(growth.trees(rounds)) for rounds in (5, 10, 15, 20)]
    plain = [loss(test.outcome.y, model.predict(test.x)) for model in models]
    assert np.corrcoef(watched, plain)[0, 1] == approx(1, abs=1e-10)


def test_a_leaf_moves_to_the_quantile_of_its_rows():
    rng = np.random.default_rng(0)
    group, y = np.arange(402) % 2, rng.exponential(size=402)
    y *= 1 + 4 * group
    learner = GradientBoosting(n_estimators=1, learning_rate=1)
    model = learner.fit(sample_of(1.0 * group[:, None], Quantile(y, 0.8)), SEED)
    expected = [np.quantile(y[group == at], 0.8, method="inverted_cdf") for at in (0, 1)]
    assert model.predict(np.array([[0.0], [1.0]]))[:, 0] == approx(expected)


def test_a_gap_that_training_never_saw_joins_the_larger_side():
    x = np.arange(100.0)[:, None]
    for cut, larger in (20, 99), (80, 0):
        learner = GradientBoosting(n_estimators=3, num_leaves=2, max_bin=100)
        model = learner.fit(sample_of(x, 1.0 * (x[:, 0] >= cut)), SEED)
        assert model.predict(np.array([[np.nan]])) == model.predict(x[[larger]])


def test_numbers_and_categories_may_have_more_bins_than_a_byte():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.integers(600, size=9000), np.arange(9000) % 600, rng.random(9000)])
    y = x[:, 0] % 2 * (x[:, 0] > 580) + (x[:, 1] >= 590)
    learner = GradientBoosting(n_estimators=60, max_bin=1000, min_samples_leaf=3, learning_rate=0.5)
    train = sample_of(x, y, (0, 600, 0))
    model = learner.fit(train, SEED)
    assert metrics.r2_score(y, model.predict(x)) > 0.999
    some = x[y > 0][:50]
    for columns in [(0,), (1,), (2, 1)]:
        draws = x[:100, columns].reshape(2, 50, -1)
        plain = Model.replacer(model, some)(columns, draws)
        assert model.replacer(some)(columns, draws) == approx(plain, abs=1e-11)
    refitted = learner.fit(train.without((1,)), SEED).predict(x[:, [0, 2]])
    assert model.refit_without((1,)).predict(x) == approx(refitted, abs=1e-9)


@pytest.mark.parametrize("count", [2, 3, 20, 63])
def test_bins_are_even_and_a_heap_has_its_own(count):
    values = np.random.default_rng(0).normal(size=6300)
    (bins,) = even_bins(values, 0, count, 1)
    assert np.bincount(bins.of(values))[1:] == approx(np.full(count, 6300 / count), abs=1)
    values[:5000] = 0
    (bins,) = even_bins(values, 0, count, 1)
    assert len(bins.edges) < count
    assert count == 2 or (bins.of(values) == bins.of(values)[0]).sum() == 5000
