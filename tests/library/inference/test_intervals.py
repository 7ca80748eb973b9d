import numpy as np
import pytest
from pytest import approx
from scipy import stats

from lossgap import InputError
from lossgap.inference.estimates import Estimates
from lossgap.inference.interval_maker import IntervalMaker
from lossgap.inference.intervals import half_sampling
from lossgap.inference.options import IntervalSpec
from lossgap.models.learners.linear import Linear
from lossgap.numerics.seeds import Seed
from tests.helpers import (
    linear_table,
    quick,
    rows_of,
    sample_of,
)

RERUNS = np.array([1.3, 0.7, 1.0, 1.6, 1.4, 0.9])
HALVES_ERROR = np.sqrt(np.mean(np.array([0.6, 0.6, 0.5]) ** 2) / 4)


def infer(method, size, reruns=RERUNS, estimate=1.1, over_rows=0.0, **options):
    interval = IntervalSpec(method=method, subsamples=len(reruns), subsample_size=size)
    fixed = Estimates.independent(*np.array([[estimate], [over_rows], [np.inf]]), "linear")
    return IntervalMaker(interval, 100, 100).estimates(fixed, reruns[:, None], **options)


def test_half_sampling():
    found = infer("half_sampling", 50)
    assert found.std_error == approx([HALVES_ERROR])
    assert np.ravel(found.limits(0.95)) == approx(stats.t.interval(0.95, 3, 1.1, HALVES_ERROR))
    assert found.p_values() == approx([stats.t.sf(1.1 / HALVES_ERROR, 3)])
    assert infer("half_sampling", 10).std_error == approx([HALVES_ERROR / np.sqrt(5)])


@pytest.mark.parametrize("expected", [0.04, 0.16])
def test_a_known_multiple_of_the_variance_over_rows_is_pooled_in_if_it_is_larger(expected):
    found = infer("half_sampling", 50, over_rows=np.sqrt(expected / 4), variance_ratio=4)
    prior = half_sampling.PRIOR_PAIRS
    pooled = (3 * HALVES_ERROR**2 + prior * expected) / (3 + prior)
    assert found.std_error**2 == approx([max(pooled, HALVES_ERROR**2)])
    assert found.df == [3 + prior]


def test_subsampling_intervals():
    factor = 20 / 80
    assert infer("subsampling", 20).std_error ** 2 == approx([factor * RERUNS.var(ddof=1)])
    assert infer("jackknife", 20).std_error ** 2 == approx([factor * np.mean((RERUNS - 1.1) ** 2)])


@pytest.mark.parametrize("options", [{}, {"are_squared_effects": True, "variance_ratio": 1.2}])
def test_no_error_is_below_that_over_rows(options):
    assert infer("half_sampling", 50, np.zeros(6), over_rows=1.0, **options).std_error == approx(
        [1]
    )
    assert infer("half_sampling", 50, np.zeros(6), estimate=0, **options).p_values() == [1]


def test_a_pair_with_an_undefined_half_is_dropped():
    with_gap = infer("half_sampling", 50, np.append(RERUNS, [np.nan, 50]))
    assert with_gap.records(0.95) == infer("half_sampling", 50).records(0.95)


@pytest.mark.parametrize("interval", ["half_sampling", "subsampling", "jackknife"])
def test_the_error_of_loco_is_near_its_closed_form(interval):
    # A row's gap is b^2 + 2 b noise, which has the variance 2 + 4.
    row = rows_of(quick(linear_table(1000), methods="loco", features=["b"], interval=interval))["b"]
    assert row.std_error == approx(np.sqrt(6 / 1000), rel=0.4)


def test_subsamples_shrink_correlated_slopes_no_more_than_the_table_does(monkeypatch):
    """Halves with a penalty of their own would hide a part of how those slopes vary."""

    def rows():
        tables = (linear_table(100, seed, rho=0.95, noise=3) for seed in range(5))
        spec = {"methods": "permutation", "features": ["a"], "interval": "half_sampling"}
        found = [rows_of(quick(table, **spec, effects=0))["a"] for table in tables]
        return np.array([(row.estimate, row.std_error) for row in found]).T

    estimates, errors = rows()
    monkeypatch.setattr(Linear, "for_subsample", lambda self, _: self)
    plain_estimates, plain_errors = rows()
    assert estimates == approx(plain_estimates)
    assert errors.mean() > 1.1 * plain_errors.mean()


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
