import numpy as np
import pytest
from pytest import approx
from sksurv import metrics
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import cumulative_incidence_competing_risks, nelson_aalen_estimator
from sksurv.util import Surv

from lossgap import InputError
from lossgap.learners.forest import RandomForest
from lossgap.learners.linear import Linear
from lossgap.losses import survival
from lossgap.losses.pairs import discordant_shares
from lossgap.model import best_constant
from lossgap.seeds import Seed
from tests.helpers import FEW_TREES, estimates, quick, rows_of, sample_of

SEED = Seed((0,))
FOREST = {"name": "random_forest", "params": FEW_TREES}


def censored_table(rows=400, causes=1, ties=False):
    """a drives the first cause, and b the second."""
    rng = np.random.default_rng(0)
    a, b, c = rng.standard_normal((3, rows))
    times = rng.exponential(1 / np.array([np.full(rows, 0.5), np.exp(1.5 * a), np.exp(1.5 * b)]))
    times = times[: causes + 1]
    time = np.ceil(8 * times.min(axis=0)) if ties else times.min(axis=0)
    return {"a": a, "b": b, "c": c, "y": time, "status": times.argmin(axis=0)}


def as_sample(table, weight=None):
    x, event = np.column_stack([table[name] for name in "abc"]), table["status"]
    horizons = tuple(np.linspace(*np.quantile(table["y"], [0.1, 0.8]), 7))
    return sample_of(
        x, table["y"], weight=weight, event=event, n_causes=event.max(), horizons=horizons
    )


def as_peer(table):
    return Surv.from_arrays(table["status"] == 1, table["y"])


def test_concordance_equals_scikit_survivals():
    table = censored_table(ties=True)
    risk = table["a"].round(1)
    expected = metrics.concordance_index_censored(table["status"] == 1, table["y"], risk)[0]
    assert 1 - survival.discordance(as_sample(table), risk[None, :, None]).item() == approx(
        expected, abs=1e-12
    )


def test_weighted_concordance_under_competing_risks_equals_a_count_of_pairs():
    table = censored_table(120, causes=2, ties=True)
    rows = as_sample(table, np.random.default_rng(0).uniform(0.5, 2, 120))
    time, status, risk = table["y"], table["status"], table["a"].round(1)
    outlives = (time > time[:, None]) | (status == 2) | ((time == time[:, None]) & (status == 0))
    pairs = (status == 1)[:, None] * outlives * np.outer(rows.weight, rows.weight)
    expected = np.average((1 + np.sign(risk - risk[:, None])) / 2, weights=pairs)
    assert survival.discordance(rows, risk[None, :, None]).item() == approx(expected)


def test_the_brier_score_and_cox_curves_equal_scikit_survivals():
    table = censored_table()
    rows, y = as_sample(table), as_peer(table)
    predictions = Linear(alpha=0).fit(rows, SEED).predict(rows.x)
    curves = CoxPHSurvivalAnalysis().fit(rows.x, y).predict_survival_function(rows.x)
    assert 1 - predictions[:, 1:] == approx(np.array([f(rows.horizons) for f in curves]), abs=1e-5)
    expected = metrics.integrated_brier_score(y, y, 1 - predictions[:, 1:], rows.horizons)
    assert survival.integrated_brier(rows, predictions[None]).item() == approx(expected, abs=1e-12)


@pytest.mark.parametrize("alpha", [0, 5])
def test_cox_coefficients_with_ties_equal_scikit_survivals(alpha):
    table = censored_table(ties=True)
    rows = as_sample(table)
    peer = CoxPHSurvivalAnalysis(alpha=alpha, ties="efron").fit(
        rows.x / rows.x.std(axis=0), as_peer(table)
    )
    assert Linear(alpha=alpha).fit(rows, SEED).coefficients[:, 0] == approx(peer.coef_, abs=1e-6)


def test_the_constant_and_a_leaf_are_aalen_johansen():
    table = censored_table(causes=2, ties=True)
    rows = as_sample(table)

    def peer(picked):
        times, incidence = cumulative_incidence_competing_risks(
            table["status"][picked], table["y"][picked]
        )
        return incidence[1][np.searchsorted(times, rows.horizons, side="right") - 1]

    assert best_constant(rows)[1:] == approx(peer(np.arange(400)))
    grown = RandomForest(n_estimators=1, min_samples_leaf=400).grow(rows, SEED)
    assert grown.model().predict(rows.x[:1])[0, 1:] == approx(
        peer(np.repeat(np.arange(400), grown.bags[0]))
    )


def test_a_survival_stump_takes_the_best_log_rank_split():
    table = censored_table(ties=True)
    table |= {name: table[name].round(1) for name in "abc"}
    rows = as_sample(table)
    grown = RandomForest(n_estimators=1, max_depth=1, max_features=3, min_samples_leaf=1).grow(
        rows, SEED
    )
    bag = rows.take(np.repeat(np.arange(400), grown.bags[0]))
    times, hazard = nelson_aalen_estimator(bag.is_event, bag.y)
    expected = hazard[np.searchsorted(times, bag.y)]

    def statistic(side):
        return sum(
            (bag.is_event[s].sum() - expected[s].sum()) ** 2 / expected[s].sum()
            for s in (side, ~side)
        )

    best = max(
        (column <= cut for column in bag.x.T for cut in np.unique(column)[:-1]), key=statistic
    )
    risk = grown.model().predict(bag.x)[:, 0]
    assert np.array_equal(risk == risk[best][0], best)


@pytest.mark.parametrize("loss", ["concordance", "brier"])
@pytest.mark.parametrize(
    ("learner", "own"), [("linear", "zero_coefficient"), (FOREST, "breiman_cutler")]
)
def test_each_cause_finds_its_own_column(learner, own, loss):
    methods = [own, "permutation", "conditional", "loco", "permute_relearn", "conditional_relearn"]
    result = quick(
        censored_table(causes=2),
        event="status",
        event_values=[1, 2],
        methods=methods,
        learner=learner,
        loss=loss,
        folds=3,
    )
    assert result.task == "competing_risks"
    leaders = [
        (block.method, block.cause, block.importances[0].feature) for block in result.methods
    ]
    assert leaders == [(method, *lead) for method in methods for lead in (("1", "a"), ("2", "b"))]


@pytest.mark.parametrize(
    "interval", ["half_sampling", "subsampling", "subsampling_quantile", "jackknife"]
)
def test_survival_has_intervals_and_defaults_to_the_forest(interval):
    result = quick(
        censored_table(),
        event="status",
        learner={"params": FEW_TREES},
        methods="permutation",
        folds=2,
        interval={"method": interval, "subsamples": 20},
    )
    assert (result.task, result.loss) == ("survival", "concordance")
    assert result.methods[0].model.learner.name == "random_forest"
    assert rows_of(result)["a"].lower > rows_of(result)["c"].upper


def test_statuses_may_be_words_or_booleans():
    table = censored_table()
    expected = estimates(quick(table, event="status"))
    words = table | {"status": np.array(["alive", "dead"])[table["status"]]}
    assert estimates(quick(words, event="status", event_values=["dead"])) == expected
    assert estimates(quick(table | {"status": table["status"] == 1}, event="status")) == expected


@pytest.mark.parametrize(
    ("change", "spec", "message"),
    [
        ({"status": np.arange(400) % 3}, {}, "has the values '0', '1', '2'"),
        ({"status": np.arange(400) % 2 + 1}, {}, "has the values '1', '2'"),
        ({"status": np.zeros(400)}, {}, "no row has the event"),
        ({"y": np.arange(400) - 1.0}, {}, "cannot be negative"),
        ({}, {"event_values": [7]}, "no row has the event '7'"),
        ({}, {"methods": "williamson"}, "censored times"),
        ({}, {"learner": "gradient_boosting"}, "Use random_forest"),
        ({}, {"loss": "auc"}, "does not suit survival"),
        ({}, {"methods": "loco", "interval": "influence"}, "mean over rows"),
    ],
)
def test_refusals(change, spec, message):
    with pytest.raises(InputError, match=message):
        quick(censored_table() | change, event="status", **spec)


def test_both_ways_of_counting_pairs_agree():
    rng = np.random.default_rng(0)
    times, risk = rng.integers(12, size=(2, 200)).astype(float)
    is_event = rng.random(200) < 0.6
    order = np.lexsort((is_event, -times))
    rows, ends = (risk[order], times[order], is_event[order]), np.array([200])
    nearly_equal = 1 + 1e-13 * rng.random(200)
    assert discordant_shares(*rows, np.ones(200), ends) == approx(
        discordant_shares(*rows, nearly_equal, ends), abs=1e-11
    )
