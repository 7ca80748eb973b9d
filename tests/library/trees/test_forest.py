import numpy as np
import pytest
from pytest import approx
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeRegressor

from benchmarks.shared import friedman
from lossgap.models.learners.forest import RandomForest
from lossgap.models.trees.binning import Binning
from lossgap.models.trees.forest import ForestSettings, grow_forest
from lossgap.models.trees.walking import find_leaves
from tests.helpers import (
    SEED,
    mixed_sample,
    sample_of,
)


@pytest.mark.parametrize("is_skewed", [False, True])
def test_the_forest_is_as_accurate_as_scikit_learns(is_skewed):
    ratios = []
    for seed in range(4):
        *x, y = friedman(3000, 8, seed).values()
        x = np.column_stack(x)
        if is_skewed:
            # Capped, as a few rows beyond the training range would decide the error.
            x = np.exp(1.5 * np.random.default_rng(seed).standard_normal(x.shape).clip(max=3))
            y = np.sqrt(x[:, 0]) + 0.2 * x[:, 1] + 0.1 * y
        settings = {"n_estimators": 100, "max_features": 3, "min_samples_leaf": 3}
        ours = RandomForest(**settings).fit(sample_of(x[:1000], y[:1000]), SEED)
        theirs = RandomForestRegressor(**settings, random_state=0).fit(x[:1000], y[:1000])
        ours, theirs = (
            np.mean((m.predict(x[1000:]).ravel() - y[1000:]) ** 2) for m in (ours, theirs)
        )
        ratios.append(ours / theirs)
    assert np.mean(ratios) < 1.05


def test_the_forest_classifies_as_well_as_scikit_learns():
    *x, y = friedman(3000, 8).values()
    x, y = np.column_stack(x), np.digitize(y, [12, 17])
    settings = {"n_estimators": 100, "max_features": 3, "min_samples_leaf": 3}
    ours = (
        RandomForest(**settings)
        .fit(sample_of(x[:1000], y[:1000], n_classes=3), SEED)
        .predict(x[1000:])
    )
    theirs = (
        RandomForestClassifier(**settings, random_state=0)
        .fit(x[:1000], y[:1000])
        .predict_proba(x[1000:])
    )
    assert metrics.brier_score_loss(y[1000:], ours) < 1.05 * metrics.brier_score_loss(
        y[1000:], theirs
    )


def test_a_tree_makes_the_same_splits_as_scikit_learns():
    rng = np.random.default_rng(0)
    x = rng.integers(20, size=(500, 3)).astype(float)
    y = x[:, 0] * x[:, 1] + rng.normal(size=500)
    grown = RandomForest(n_estimators=1, max_features=3, max_depth=3, min_samples_leaf=5).grow(
        sample_of(x, y), SEED
    )
    drawn = grown.bags[0] > 0
    peer = DecisionTreeRegressor(max_depth=3, min_samples_leaf=5).fit(
        x[drawn], y[drawn], grown.bags[0][drawn]
    )
    assert grown.model().predict(x[drawn])[:, 0] == approx(peer.predict(x[drawn]))


def test_the_single_pass_for_one_outcome_splits_as_the_general_search_does():
    train = mixed_sample(0)
    bins, shape = Binning.learn(train).transform(train.x), ForestSettings(trees=10, tries=2, leaf=3)
    once, twice = (
        grow_forest(train, bins, np.tile(train.targets, outputs), shape, SEED).trees
        for outputs in (1, 2)
    )
    assert np.array_equal(once.feature, twice.feature)
    assert np.array_equal(once.masks, twice.masks)


def test_the_leaves_kept_while_growing_are_those_that_a_descent_finds():
    train = mixed_sample(0)
    bins, shape = Binning.learn(train).transform(train.x), ForestSettings(trees=5, tries=2, leaf=3)
    forest = grow_forest(train, bins, train.targets, shape, SEED, keeps_leaves=True)
    drawn = forest.bags > 0
    assert np.array_equal(forest.leaves[drawn], find_leaves(forest.trees, bins)[drawn])


def test_one_split_finds_gaps_or_any_set_of_levels():
    values = np.random.default_rng(0).integers(10, size=500).astype(float)
    stump = RandomForest(n_estimators=1, max_depth=1)
    odd = stump.fit(sample_of(values[:, None], values % 2, (10,)), SEED)
    assert odd.predict(values[:, None])[:, 0] == approx(values % 2)
    x, y = np.where(values == 0, np.nan, values)[:, None], (values == 0) | (values > 6)
    assert stump.fit(sample_of(x, y), SEED).predict(x)[:, 0] == approx(y * 1.0)
