import numpy as np
import pytest
from pytest import approx
from scipy import stats

from lossgap import InputError
from lossgap.intervals import half_sampling
from lossgap.intervals.adjust import adjust
from lossgap.plan import plan_for
from lossgap.run import run_in_turn
from lossgap.seeds import Seed
from lossgap.spec import IntervalSpec, Spec
from lossgap.splits import divide, k_folds
from lossgap.summary.comparing import Reruns
from lossgap.summary.inference import Sampling
from tests.helpers import linear_table, quick, rows_of, sample_of

RERUNS = np.array([1.3, 0.7, 1.0, 1.6, 1.4, 0.9])


def infer(method, size, reruns=RERUNS, estimate=1.1, over_rows=0.0, **options):
    interval = IntervalSpec(method=method, subsamples=len(reruns), subsample_size=size)
    sampling = Sampling(interval=interval, n_rows=100, n_units=100)
    return sampling.infer(np.append(estimate, reruns)[:, None], np.array([over_rows]), **options)


def test_half_sampling():
    found = infer("half_sampling", 50)
    error = np.sqrt(np.mean(np.array([0.6, 0.6, 0.5]) ** 2) / 4)
    assert found.std_error == approx([error])
    assert (found.lower[0], found.upper[0]) == approx(stats.t.interval(0.95, 3, 1.1, error))
    assert found.p_value == approx([stats.t.sf(1.1 / error, 3)])
    assert infer("half_sampling", 10).std_error == approx([error / np.sqrt(5)])


@pytest.mark.parametrize(("estimate", "growth"), [(1.38, 1.2), (5, 1.3)])
def test_the_error_grows_as_the_importance_does_from_halves_to_whole(estimate, growth):
    assert infer("half_sampling", 50, estimate=estimate).std_error == approx(
        growth * infer("half_sampling", 50).std_error
    )


@pytest.mark.parametrize("estimate", [-1, 0.3, 1.1, 5])
def test_an_importances_interval_leans_upwards_and_agrees_with_its_p_value(estimate):
    leaning, symmetric = (
        infer("half_sampling", 50, estimate=estimate, are_skewed=d) for d in (True, False)
    )
    margin = symmetric.upper[0] - estimate
    lean = min(0.375 * margin / estimate, 0.5) if estimate > 0 else 0.5
    assert leaning.upper == approx([estimate + margin * (1 + lean)])
    assert symmetric.lower <= leaning.lower < estimate
    assert (leaning.lower > 0) == (leaning.p_value < 0.025)


def test_subsampling_intervals():
    factor = 20 / 80
    assert infer("subsampling", 20).std_error ** 2 == approx([factor * RERUNS.var(ddof=1)])
    assert infer("jackknife", 20).std_error ** 2 == approx([factor * np.mean((RERUNS - 1.1) ** 2)])
    found = infer("subsampling_quantile", 20)
    expected = 1.1 - np.quantile(np.sqrt(factor) * (RERUNS - 1.1), [0.975, 0.025])
    assert [found.lower[0], found.upper[0]] == approx(expected)


def test_no_interval_is_narrower_than_that_over_rows():
    found = infer("half_sampling", 50, np.zeros(6), over_rows=1.0)
    assert [found.std_error[0], found.upper[0]] == approx([1, 1.1 + 1.959964])
    assert infer("half_sampling", 50, np.zeros(6), estimate=0).p_value == [1]


def test_a_pair_with_an_undefined_half_is_dropped():
    with_gap = np.append(RERUNS, [np.nan, 50])
    assert infer("half_sampling", 50, with_gap).upper == infer("half_sampling", 50).upper


def test_adjustments():
    p = np.array([0.04, 0.01, 0.03, 0.9])
    assert adjust(p, "holm") == approx([0.09, 0.04, 0.09, 0.9])
    assert adjust(p, "fdr") == approx(stats.false_discovery_control(p))
    assert adjust(p, "none") == approx(p)


@pytest.mark.parametrize("interval", ["half_sampling", "subsampling", "jackknife"])
def test_the_error_of_loco_is_near_its_closed_form(interval):
    # A row's gap is b^2 + 2 b noise, which has the variance 2 + 4.
    row = rows_of(quick(linear_table(1000), methods="loco", features=["b"], interval=interval))["b"]
    assert row.std_error == approx(np.sqrt(6 / 1000), rel=0.4)


def test_folds_are_stratified_and_halves_are_not():
    sample = sample_of(np.zeros((400, 1)), np.arange(400) < 40, n_classes=2)
    assert [sample.y[split.test].sum() for split in k_folds(sample, 5, Seed((0,)))] == [8] * 5
    counts = [sample.y[divide(sample, 0.5, Seed((seed,)))[0]].sum() for seed in range(300)]
    assert np.std(counts) == approx(stats.hypergeom(400, 40, 200).std(), rel=0.15)


def test_a_very_rare_class_is_in_both_halves():
    sample = sample_of(np.zeros((100, 1)), np.arange(100) < 2, n_classes=2)
    for seed in range(30):
        assert [sample.y[half].sum() for half in divide(sample, 0.5, Seed((seed,)))] == [1, 1]


def test_ranks_and_comparisons():
    spec = Spec(target="y", learner="linear", methods="loco")
    output = run_in_turn(plan_for(linear_table(1000), spec))
    rows = {row["feature"]: row for row in output["result"]["methods"][0]["importances"]}
    bounds = [(rows[name]["rank_lower"], rows[name]["rank_upper"]) for name in "abcd"]
    assert bounds == [(1, 1), (2, 2), (3, 4), (3, 4)]
    reruns = Reruns.model_validate(output["reruns"][0])
    forward, backward = reruns.compare("a", "b"), reruns.compare("b", "a")
    assert forward.estimate == approx(rows["a"]["estimate"] - rows["b"]["estimate"])
    assert forward.lower < 3 < forward.upper
    assert (backward.upper, backward.p_value) == (-forward.lower, forward.p_value)
    assert forward.p_value == approx(2 * stats.t.sf(forward.estimate / forward.std_error, 10))
    assert reruns.compare("a", "a").p_value == 1


def test_without_an_interval_its_fields_are_null():
    row = rows_of(quick(linear_table()))["a"]
    assert {row.std_error, row.lower, row.p_value, row.p_adjusted, row.rank_lower} == {None}


@pytest.mark.parametrize(
    "spec", [{"methods": "permutation"}, {"methods": "shapley"}, {"methods": "loco", "loss": "auc"}]
)
def test_influence_is_refused_where_it_is_invalid(spec):
    table = linear_table()
    with pytest.raises(InputError, match="influence"):
        quick(table | {"y": table["y"] > 0}, interval="influence", **spec)


@pytest.mark.parametrize(
    ("rows", "positives", "clusters", "size"),
    [
        (30_000, 15_000, 30_000, 15_000),
        (100_000, 50_000, 100_000, 20_000),
        (2_000_000, 1_000_000, 2_000_000, 40_000),
        (100_000, 2000, 100_000, 25_000),
        (100_000, 50_000, 100, 50_000),
    ],
)
def test_parts_of_a_large_table_hold_enough_of_everything(rows, positives, clusters, size):
    number = np.arange(rows)
    sample = sample_of(np.zeros((rows, 1)), number < positives, None, 2, None, number % clusters)
    assert half_sampling.DESIGN.size(sample) == size
    first, second = (half_sampling.DESIGN.rows(sample, size / rows, Seed((0,)), k) for k in (0, 1))
    assert len(first) == len(second) == size == len(np.union1d(first, second)) / 2
