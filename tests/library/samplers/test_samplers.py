import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from lossgap.models.samplers import SAMPLERS, DonorPool, fit_sampler, linear
from lossgap.models.samplers.pool import MutualPool, PartPool, WholePool
from lossgap.models.samplers.selection import SamplerSelector
from lossgap.numerics.ridge import PENALTIES
from tests.helpers import (
    SEED,
    estimates,
    normals,
    quick,
    sample_of,
    warned,
)

ROWS = 2000


BOOSTER = {"name": "gradient_boosting", "params": {"n_estimators": 60}}


def draws_for(columns, wanted, sampler, levels=None):
    """The second half of the rows, and draws for them from the first half."""
    x = np.column_stack(columns)
    pool = DonorPool(sample_of(x[: ROWS // 2], np.zeros(ROWS // 2), levels), x[ROWS // 2 :], SEED)
    return x[ROWS // 2 :], fit_sampler(pool, wanted, sampler, SEED).draw(10)


@pytest.mark.parametrize("sampler", SAMPLERS)
class TestEverySampler:
    def test_normal_columns_get_their_conditional_law(self, sampler):
        a, b, error = normals(3)
        x, draws = draws_for([a, b, a - b + 0.5 * error], (2,), sampler)
        residuals = draws[..., 0] - (x[:, 0] - x[:, 1])
        assert [residuals.mean(), residuals.std()] == approx([0, 0.5], abs=0.06)

    def test_draws_are_values_that_the_column_takes(self, sampler):
        a, error = normals(2)
        counts = np.where(a > 1, np.nan, np.maximum(np.round(2 * a + error), 0))
        x, draws = draws_for([a, counts], (1,), sampler)
        assert set(draws[~np.isnan(draws)]) <= set(counts)
        assert np.isnan(draws[:, x[:, 0] > 1.3]).mean() > 0.85
        assert np.isnan(draws[:, x[:, 0] < 0.5]).mean() < 0.03

    def test_categories_follow_their_conditional_shares(self, sampler):
        rng = np.random.default_rng(0)
        first = rng.integers(4, size=ROWS)
        second = np.where(rng.random(ROWS) < 0.8, first, rng.integers(4, size=ROWS))
        x, draws = draws_for([first, second], (1,), sampler, (4, 4))
        assert np.mean(draws[..., 0] == x[:, 0]) == approx(0.85, abs=0.04)

    def test_a_group_moves_as_one_block(self, sampler):
        a, other = normals(2)
        _, draws = draws_for([other, a, a**2], (1, 2), sampler)
        assert np.corrcoef(draws[..., 0].ravel() ** 2, draws[..., 1].ravel())[0, 1] > 0.97


def test_flexible_draws_follow_a_changing_spread():
    a, error = normals(2)
    x, draws = draws_for([a, np.abs(a) * error], (1,), "flexible")
    assert draws[:, np.abs(x[:, 0]) < 0.3].std() < 0.3
    assert draws[:, np.abs(x[:, 0]) > 1.5].std() > 1.5


def test_auto_is_flexible_only_where_that_pays():
    a, b, first, second = normals(4)
    selector = SamplerSelector(
        sample_of(np.column_stack([a, b, a**2 + 0.3 * first, b + second]), a), SEED
    )
    assert selector.choose((2,), "auto") == ("flexible", False)
    assert selector.choose((3,), "auto") == ("linear", False)


def test_a_useless_curve_of_another_column_fools_only_the_linear_sampler():
    a, b, c, first, second = normals(5)
    table = {"a": a, "b": b, "curve": a**2 + 0.3 * first, "c": b + c, "y": a**2 + b + 0.5 * second}
    table["curve"] += b
    linear, auto = (
        quick(table, learner=BOOSTER, features=["curve"], sampler=s) for s in ("linear", "auto")
    )
    assert estimates(auto)["curve"] < 0.1 * estimates(linear)["curve"]
    assert (warned(linear, "poor_sampler"), warned(auto, "poor_sampler")) == ([["curve"]], [])


def test_equal_weights_draw_as_the_weighted_way_does():
    x, y = normals(2, 200).T, np.zeros(100)
    plain, weighted = (
        fit_sampler(
            DonorPool(sample_of(x[:100], y, weight=weight), x[100:], SEED), (0,), "linear", SEED
        )
        for weight in (None, 1 + 1e-12 * np.arange(100))
    )
    assert np.array_equal(plain.draw(10), weighted.draw(10))


def test_the_parts_of_a_whole_pool_draw_only_their_donors_levels():
    a, rows = normals(1)[0], np.arange(ROWS)
    whole = WholePool(sample_of(np.column_stack([rows % 4, a]), a, levels=(4, 0)), SEED)
    for pool in (MutualPool(whole, rows[::2]), PartPool(whole, rows[::2], rows[1::2])):
        assert set(fit_sampler(pool, (0,), "linear", SEED).draw(3).ravel()) == {0, 2}


def test_a_product_of_other_columns_is_sign_enough_to_try_trees():
    a, b = normals(2) > 0
    x = np.column_stack([a, b, a ^ b]).astype(float)
    selector = SamplerSelector(sample_of(x, x[:, 0], levels=(2, 2, 2)), SEED)
    assert selector.choose((2,), "auto").sampler == "flexible"


def test_a_whole_pool_predicts_each_row_as_a_ridge_fit_without_it_would(monkeypatch):
    monkeypatch.setattr(linear, "best_penalty", lambda *_: 10)
    x = normals(4, 40).T @ np.triu(np.ones((4, 4)))
    pool = WholePool(sample_of(x, x[:, 0]), SEED)
    own, others = np.hsplit(pool.encoded, [1])
    ridge = Ridge(40 * PENALTIES[10], fit_intercept=False)
    expected = cross_val_predict(ridge, others, own[:, 0], cv=LeaveOneOut())
    assert linear.regress(pool, (0,), SEED).means[:, 0] == approx(expected)


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_a_subsample_draws_real_values_with_the_conditional_spread(sampler):
    a, e = normals(2)
    x, rows = np.column_stack([0.8 * a + 0.6 * e, a]), np.arange(0, ROWS, 2)
    pool = MutualPool(WholePool(sample_of(x, a), SEED), rows)
    draws = fit_sampler(pool, (0,), sampler, SEED).draw(10)[..., 0]
    assert np.isin(draws, x[:, 0]).all()
    assert np.mean((draws - x[rows, 0]) ** 2) == approx(2 * 0.6**2, rel=0.12)


def test_in_a_subsample_of_clusters_no_row_gets_its_own_copys_value():
    a, e = (np.repeat(each[:200], 10) for each in normals(2))
    x, cluster = np.column_stack([0.8 * a + 0.6 * e, a]), np.arange(ROWS) // 10
    whole = WholePool(sample_of(x, a, cluster=cluster), SEED)
    pool = MutualPool(whole, np.arange(1000), [slice(0, 500), slice(500, 1000)])
    donors = fit_sampler(pool, (0,), "linear", SEED).distinct_donors(10)
    assert (cluster[donors] != cluster[:1000]).all()
    assert np.corrcoef(a[donors].mean(axis=0), a[:1000])[0, 1] > 0.95
