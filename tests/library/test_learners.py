import numpy as np
import pytest
from pytest import approx
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from benchmarks.shared import friedman
from lossgap import InputError
from lossgap.learners import LEARNERS
from lossgap.learners.boosting import GradientBoosting
from lossgap.learners.forest import RandomForest
from lossgap.learners.lightgbm import Booster
from lossgap.learners.linear import Linear
from lossgap.losses import LOSSES
from lossgap.model import Model, probabilities_from
from lossgap.seeds import Seed
from lossgap.trees.binning import Binning
from lossgap.trees.forest import Shape, grow_forest
from tests.helpers import estimates, linear_table, messy_table, quick, sample_of

SEED = Seed((0,))


def mixed_sample(n_classes, rows=400, seed=0):
    """Numbers with and without gaps, and categories with few and with many levels."""
    rng = np.random.default_rng(seed)
    x = np.column_stack([rng.normal(size=(rows, 2)), rng.integers([3, 40], size=(rows, 2))])
    y = x[:, 0] * x[:, 1] + (x[:, 2] == 1) + x[:, 3] % 3 + rng.normal(size=rows)
    x[rng.random(rows) < 0.2, 0] = np.nan
    y = np.argsort(np.argsort(y)) * n_classes // rows if n_classes else y
    return sample_of(x, y, (0, 0, 3, 45), n_classes)


def skill(table, learner, **spec):
    one = [next(iter(table))]
    return (
        quick(table, learner=learner, methods="permutation", features=one, draws=1, **spec)
        .methods[0]
        .model.skill
    )


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("classes", [0, 3])
def test_every_learner_takes_gaps_and_categories(learner, classes):
    methods = ["permutation", "conditional"]
    result = quick(messy_table(classes=classes), learner=learner, methods=methods, folds=2)
    for found in (estimates(result, 0), estimates(result, 1)):
        assert min(found["size"], found["town"]) > 3 * abs(found["noise"])


@pytest.mark.parametrize("learner", ["gradient_boosting", "linear"])
@pytest.mark.parametrize("is_binary", [False, True])
def test_defaults_do_not_overfit_100_rows_of_noise(learner, is_binary):
    skills = []
    for seed in range(4):
        *x, y = np.random.default_rng(seed).standard_normal((21, 100))
        table = {f"x{at}": values for at, values in enumerate(x)}
        skills.append(skill(table | {"y": y > 0 if is_binary else y}, learner))
    assert np.mean(skills) > -0.05


@pytest.mark.parametrize(("rows", "least"), [(100, 0.55), (100_000, 0.95)])
def test_default_boosting_does_not_underfit(rows, least):
    assert (
        skill(friedman(rows, 5), "gradient_boosting", folds=5 if rows == 100 else 2) > least
    )  # of 0.96


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_linear_equals_scikit_learn(n_classes):
    sample = mixed_sample(n_classes)
    x, weight = np.nan_to_num(sample.x), np.random.default_rng(0).uniform(0.5, 2, 400)
    sample = sample_of(x, sample.y, n_classes=n_classes, weight=weight)
    scaled = StandardScaler().fit(x, sample_weight=sample.weight).transform(x)
    peer = LogisticRegression(C=1 / 7, tol=1e-10, max_iter=1000) if n_classes else Ridge(alpha=7)
    peer.fit(scaled, sample.y, sample_weight=sample.weight)
    expected = peer.predict_proba(scaled) if n_classes else peer.predict(scaled)[:, None]
    assert Linear(alpha=7).fit(sample, SEED).predict(x) == approx(expected, abs=1e-5)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_converted_boosters_predict_as_lightgbm_does(n_classes):
    train, x = mixed_sample(n_classes), mixed_sample(0, seed=1).x
    x[:20, 1], x[20:30, 3] = np.nan, 44  # a gap and a level that training never saw
    params = {"min_data_in_leaf": 5, "min_data_per_group": 5, "cat_smooth": 2}
    booster = Booster(train, params, 30, SEED)
    scores = booster.native.predict(x, raw_score=True).reshape(len(x), -1)
    expected = probabilities_from(scores) if n_classes else train.y.mean() + train.y.std() * scores
    assert booster.trees.predict(x) == approx(expected, abs=1e-12)


def test_a_booster_with_too_many_splits_for_our_bins_predicts_by_itself():
    x = np.random.default_rng(0).random((3000, 1))
    params = {"max_bin": 1000, "num_leaves": 100}
    booster = Booster(sample_of(x, np.sin(40 * x[:, 0])), params, 60, SEED)
    assert booster.trees is None
    assert metrics.r2_score(np.sin(40 * x), booster.predict(x)) > 0.999


@pytest.mark.parametrize("rounds", [25, None])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_boosters_short_cut_equals_a_refit(n_classes, rounds):
    def widened(sample):
        rng = np.random.default_rng(0)
        x = np.column_stack([sample.x, rng.normal(size=400), np.ones(400)])
        return sample_of(x, sample.y, (*sample.levels, 0, 0), n_classes, rng.uniform(1, 2, 400))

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
    monkeypatch.setattr("lossgap.trees.model.PAIRS_PER_BLOCK", 200)
    monkeypatch.setattr("lossgap.trees.model.BLOCKS_KEPT", 2)
    monkeypatch.setattr("lossgap.model.CELLS_AT_ONCE", 500)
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
    bins, shape = Binning.learn(train).transform(train.x), Shape(trees=10, tries=2, leaf=3)
    once, twice = (
        grow_forest(train, bins, np.tile(train.targets, outputs), shape, SEED).trees
        for outputs in (1, 2)
    )
    assert np.array_equal(once.feature, twice.feature)
    assert np.array_equal(once.masks, twice.masks)


def test_one_split_finds_gaps_or_any_set_of_levels():
    values = np.random.default_rng(0).integers(10, size=500).astype(float)
    stump = RandomForest(n_estimators=1, max_depth=1)
    odd = stump.fit(sample_of(values[:, None], values % 2, (10,)), SEED)
    assert odd.predict(values[:, None])[:, 0] == approx(values % 2)
    x, y = np.where(values == 0, np.nan, values)[:, None], (values == 0) | (values > 6)
    assert stump.fit(sample_of(x, y), SEED).predict(x)[:, 0] == approx(y * 1.0)


def test_the_stack_is_about_as_good_as_its_best_member():
    stack = {"name": "stack", "params": {"learners": ["linear", "gradient_boosting"]}}
    for table in (linear_table(), friedman(600, 5)):
        best = max(skill(table, "linear"), skill(table, "gradient_boosting"))
        assert skill(table, stack) > best - 0.01


def test_any_estimator_works_through_the_library():
    table, spec = messy_table(), {"methods": ["loco", "conditional"]}
    ours = quick(table, learner={"name": "linear", "params": {"alpha": 0}}, **spec)
    theirs = quick(table, learner=make_pipeline(StandardScaler(), LinearRegression()), **spec)
    assert estimates(theirs, 0) == approx(estimates(ours, 0))
    assert estimates(theirs, 1) == approx(estimates(ours, 1))
    assert theirs.methods[0].model.learner.name == "Pipeline"
    with pytest.raises(InputError, match="needs a regressor"):
        quick(table, learner=LogisticRegression())


def test_an_unseeded_estimator_gives_the_same_numbers_twice():
    forest = RandomForestRegressor(3)
    assert quick(linear_table(), learner=forest) == quick(linear_table(), learner=forest)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_class_losses_equal_scikit_learns(n_classes):
    rng = np.random.default_rng(0)
    y, weight = rng.integers(n_classes, size=80), rng.uniform(0.5, 2, 80)
    predicted = rng.dirichlet(np.ones(n_classes), size=20).repeat(4, axis=0)
    rows = sample_of(np.zeros((80, 1)), y, n_classes=n_classes, weight=weight)
    areas = [
        metrics.roc_auc_score(y == k, predicted[:, k], sample_weight=weight)
        for k in range(n_classes)
    ]
    expected = {
        "log_loss": metrics.log_loss(y, predicted, sample_weight=weight),
        "brier": metrics.brier_score_loss(y, predicted, sample_weight=weight, scale_by_half=True),
        "error_rate": metrics.zero_one_loss(y, predicted.argmax(axis=1), sample_weight=weight),
        "auc": 1 - np.mean(areas),
    }
    for name, loss in LOSSES["classification"].items():
        found = np.average(
            loss.score(rows, predicted[None])[0], weights=weight if loss.is_mean else None
        )
        assert found == approx(expected[name]), name
