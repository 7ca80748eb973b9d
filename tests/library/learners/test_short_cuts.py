import numpy as np
import pytest
from pytest import approx

import lossgap
from lossgap.models.learners import CANDIDATES, LEARNERS
from lossgap.models.learners.additive_boosting import AdditiveBoosting
from lossgap.models.learners.boosting import GradientBoosting
from lossgap.models.learners.forest import RandomForest
from lossgap.models.learners.linear import Linear
from lossgap.models.learners.model import Model
from lossgap.models.learners.tree_by_tree import TreeByTree
from lossgap.tables.design.basis import Basis
from lossgap.tables.splits import k_folds
from tests.helpers import (
    SEED,
    mixed_sample,
    normals,
    sample_of,
)


@pytest.mark.parametrize("rounds", [25, None])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_boosters_short_cut_equals_a_refit(n_classes, rounds):
    def widened(sample):
        rng = np.random.default_rng(0)
        x = np.column_stack([sample.x, rng.normal(size=400), np.ones(400)])
        return sample_of(
            x, sample.outcome.y, (*sample.levels, 0, 0), n_classes, rng.uniform(1, 2, 400)
        )

    train, test = (widened(mixed_sample(n_classes, seed=seed)) for seed in (0, 1))
    learner = GradientBoosting(n_estimators=rounds, num_leaves=3)
    booster, kept = learner.fit(train, SEED), set()
    for columns in [(0,), (4,), (1,), (2,), (3,), (5,), (2, 4)]:
        plain = learner.fit(train.without(columns), SEED).predict(test.without(columns).x)
        assert booster.refit_without(columns).predict(test.x) == approx(plain, abs=1e-9)
        kept.add(booster.trees.trees_before(columns) / len(booster.trees.trees.roots))
    assert {0, 1} < kept  # none, all and some of the trees


@pytest.mark.parametrize(
    "learner",
    [
        GradientBoosting(),
        GradientBoosting(n_estimators=5, num_leaves=64, min_samples_leaf=1),
        GradientBoosting(n_estimators=5, num_leaves=65, min_samples_leaf=1),
        GradientBoosting(n_estimators=5, min_samples_leaf=1000),
        RandomForest(n_estimators=30, min_samples_leaf=1),
        RandomForest(n_estimators=30, min_samples_leaf=10),
        Linear(),
    ],
    ids=["boosted", "64 leaves", "65 leaves", "no split", "deep", "shallow", "linear"],
)
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_fast_replacement_equals_plain_prediction(learner, n_classes, monkeypatch):
    monkeypatch.setattr("lossgap.models.learners.tree_model.PAIRS_PER_BLOCK", 200)
    monkeypatch.setattr("lossgap.models.learners.tree_model.BLOCKS_KEPT", 2)
    monkeypatch.setattr("lossgap.models.learners.model.CELLS_AT_ONCE", 500)
    model = learner.fit(mixed_sample(n_classes), SEED)
    x = mixed_sample(0, rows=60, seed=1).x
    draws = np.array([mixed_sample(0, rows=60, seed=seed).x for seed in (2, 3, 4)])
    fast = model.replacer(x)
    for columns in [(0,), (1,), (2,), (3,), (0, 3), (0, 1, 2, 3)]:
        plain = Model.replacer(model, x)(columns, draws[..., columns])
        assert fast(columns, draws[..., columns]) == approx(plain, abs=1e-11)


def test_fast_replacement_equals_plain_prediction_tree_by_tree():
    forest, rng = RandomForest(n_estimators=7).grow(mixed_sample(3), SEED), np.random.default_rng(0)
    model, bins = forest.tree_by_tree(rng.integers(6, size=400)), forest.bins
    draws = np.array([rng.permutation(bins) for _ in range(2)])
    for columns in [(0,), (1,), (2,), (3,), (0, 3)]:
        plain = [Model.replacer(model, bins)(columns, draw[None, :, columns])[0] for draw in draws]
        assert (model.replacer(bins)(columns, draws[..., columns]) == plain).all()


def test_a_tree_of_its_own_predicts_each_row_as_that_tree_does():
    forest = RandomForest(n_estimators=3).grow(mixed_sample(0), SEED)
    own = [forest.tree_by_tree(np.full(400, tree)).predict(forest.bins) for tree in range(3)]
    assert np.mean(own, axis=0) == approx(forest.model().predict(mixed_sample(0).x))


@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"task": "classification", "target": "z"},
        {"loss": "absolute_error"},
        {"offset": "x3"},
        {"weight": "w", "groups": {"pair": ["x0", "x1"], "one": ["x2"]}},
    ],
    ids=["numbers", "classes", "another loss", "offset", "weights and groups"],
)
def test_shuffling_all_columns_in_one_descent_equals_a_descent_for_each(spec, monkeypatch):
    x = normals(5, 120)
    table = {f"x{at}": x[at] for at in range(4)} | {"w": 1 + x[4] ** 2}
    y = x[0] * x[1] + x[2] + x[3]
    table |= {"z": y > 0} if "target" in spec else {"y": y}
    learner = {"name": "random_forest", "params": {"n_estimators": 20}}
    spec = {"target": "y", "methods": "breiman_cutler", "interval": "none"} | spec

    def estimates():
        result = lossgap.importance(table, learner=learner, workers=1, **spec)
        return [row.scaled.estimate for row in result.methods[0].importances]

    quick = estimates()
    monkeypatch.setattr(TreeByTree, "shuffled", None)
    assert quick == approx(estimates(), abs=1e-12)
    assert max(quick) > 0.05


@pytest.mark.parametrize("n_classes", [0, 3])
@pytest.mark.parametrize("name", CANDIDATES)
def test_folds_that_are_fitted_together_predict_as_well_as_those_fitted_apart(name, n_classes):
    sample, learner = mixed_sample(n_classes, rows=1000), LEARNERS[name]()
    splits = k_folds(sample, 4, SEED)

    def error(models):
        pairs = zip(models, splits, strict=True)
        return sum(
            np.sum((m.predict(sample.x[s.test]) - sample.targets[s.test]) ** 2) for m, s in pairs
        )

    together = learner.fit_folds(Basis(sample), [split.train for split in splits], SEED)
    apart = [learner.fit(sample.take(split.train), SEED) for split in splits]
    assert error(together) == approx(error(apart), rel=0.04)


@pytest.mark.parametrize("n_classes", [0, 2])
def test_on_many_rows_the_trees_take_only_the_columns_that_they_need(n_classes):
    *x, noise = normals(21, 12_000)
    x, y = np.transpose(x), x[0] + x[3] * x[7] + noise
    model = AdditiveBoosting().fit(sample_of(x, y > 0 if n_classes else y, None, n_classes), SEED)
    assert {3, 7} <= set(model.second.columns)
    assert len(model.second.columns) < 7
    fast, plain = model.replacer(x[:50]), Model.replacer(model, x[:50])
    for columns in [(7,), (19,), (19, 7, 0, 3)]:
        draws = x[50:150, columns].reshape(2, 50, -1)
        assert fast(columns, draws) == approx(plain(columns, draws))
