"""The search finds the pairs that act together, and no others."""

from dataclasses import replace

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import special

from lossgap.inference.mixed import pairs_screen
from lossgap.inference.mixed.pairs import PairSearch
from lossgap.inference.mixed.pairs_model import Additive
from lossgap.tables.outcomes import Classes, Positive, Quantile, TimeToEvent
from tests.helpers import SEED, normals, sample_of


def search_of(sample, families=(), quantile=None):
    return PairSearch(Additive(sample, quantile), families, 0.95, 0.002, SEED)


def found(sample, **options):
    search = search_of(sample, **options)
    return {pair.columns for pair in search.best(10) if search.matters(pair)}


def share_with_a_pair(make, count=20):
    return np.mean([bool(found(make(np.random.default_rng(seed)))) for seed in range(count)])


def test_two_flags_get_the_test_and_the_size_of_least_squares():
    a, b, error = normals(3, 600)
    x = 1.0 * (np.column_stack([a, b]) > 0.3)
    y = x[:, 0] + 0.8 * x.prod(axis=1) + error
    (pair,) = search_of(sample_of(x, y)).best(10)
    additive, full = (sm.OLS(y, sm.add_constant(it)).fit() for it in (x, np.c_[x, x.prod(axis=1)]))
    assert np.log(pair.p_value) == pytest.approx(np.log(full.pvalues[-1]), rel=0.05)
    assert pair.size == pytest.approx(full.rsquared_adj - additive.rsquared_adj, rel=0.02)


def test_a_weak_product_with_no_effects_of_its_own_is_found_and_its_size_covered():
    tables = np.random.default_rng(0).standard_normal((20, 500, 13))
    samples = [sample_of(x[:, :12], x[:, 0] * x[:, 1] / 4 + x[:, 12]) for x in tables]
    best = [search_of(each).best(10)[0] for each in samples]
    assert np.mean([it.columns == (0, 1) and it.p_adjusted < 0.05 for it in best]) >= 0.8
    assert np.mean([it.lower < 1 / 17 < it.upper for it in best]) >= 0.85


def test_a_large_effect_on_a_class_has_the_size_of_its_likelihood():
    a, b, error = normals(3, 600)
    x = 1.0 * (np.column_stack([a, b]) > 0)
    y = 1.0 * (2 * np.sign(a * b) + error > 0)
    (pair,) = search_of(sample_of(x, y, n_classes=2)).best(10)
    designs = (sm.add_constant(it) for it in (x, np.c_[x, x.prod(axis=1)]))
    additive, full = (sm.Logit(y, it).fit(disp=False) for it in designs)
    assert pair.size == pytest.approx(full.prsquared - additive.prsquared, rel=0.03)


def test_many_levels_each_have_a_slope_but_bound_nothing_beside_many_more():
    rng = np.random.default_rng(0)
    kinds, (z, error) = rng.integers(30, size=(2000, 2)), normals(2)
    y = (kinds[:, 0] % 2 - 0.5) * z + error
    search = replace(search_of(sample_of(np.c_[kinds, z], y, (30, 30, 0))), relevance=0.1)
    pairs = {pair.columns: pair for pair in search.best(10)}
    assert pairs[0, 2].lower < 0.2 < pairs[0, 2].upper
    assert pairs[1, 2].upper < 0.1 <= pairs[0, 1].upper


def outcomes(score, rng):
    event, end = rng.exponential([np.exp(-score), np.full(len(score), 3)])
    chances = special.softmax(np.outer(score, [-1, 0, 1]), axis=1).cumsum(axis=1)
    return {
        "class": Classes(1.0 * (rng.random(len(score)) < special.expit(score)), 2),
        "classes": Classes(1.0 * (rng.random((len(score), 1)) > chances).sum(axis=1), 3),
        "count": Positive(1.0 * rng.poisson(np.exp(score.clip(max=6))), power=1),
        "time": TimeToEvent(np.minimum(event, end), 1 * (event < end), n_causes=1),
        "median": Quantile(score + rng.standard_t(2, len(score)), 0.5),
    }


@pytest.mark.parametrize("kind", ["class", "classes", "count", "time", "median"])
def test_effects_add_up_on_the_scale_of_the_link(kind):
    x, rng = np.random.default_rng(1).uniform(-2, 2, (1500, 4)), np.random.default_rng(0)
    y = outcomes(x[:, 0] + np.abs(x[:, 1]) - 1 + 0.4 * x[:, 2] * x[:, 3], rng)[kind]
    assert found(sample_of(x, y), quantile=0.5 if kind == "median" else None) == {(2, 3)}


def bends_of_correlated_columns(rng):
    a, b, c, error = rng.standard_normal((4, 400))
    return sample_of(np.c_[a, a + b / 2, np.exp(a + c)], a**2 + 2 * (a + b / 2 > 1) + error / 2)


def an_amount_that_only_some_have(rng):
    has, area = rng.random(400) < 0.6, rng.lognormal(size=400)
    return sample_of(np.c_[has, has * area], np.log1p(has * area) + rng.standard_normal(400) / 2)


def three_odd_rows(rng):
    x, y = rng.standard_normal((200, 3)), rng.standard_normal(200)
    x[:3, :2], y[:3] = [[4, 4], [-4, -4], [4, -4]], [12, 12, -12]
    return sample_of(x, y)


def columns_that_vary_by_cluster(rng):
    cluster = np.arange(600) // 15
    x, y = rng.standard_normal((40, 4))[cluster], rng.standard_normal(40)[cluster]
    return sample_of(x, y + rng.standard_normal(600) / 2, cluster=cluster)


def uneven_weights_and_noise(rng):
    x, error = rng.standard_normal((400, 3)), rng.standard_normal(400)
    return sample_of(x, x[:, 0] + x[:, 0] * x[:, 1] * error, weight=rng.exponential(size=400))


@pytest.mark.parametrize(
    "make",
    [
        bends_of_correlated_columns,
        an_amount_that_only_some_have,
        three_odd_rows,
        columns_that_vary_by_cluster,
        uneven_weights_and_noise,
    ],
)
def test_what_only_looks_like_a_pair_makes_none(make):
    assert share_with_a_pair(make) <= 0.1


def test_weights_say_whose_pair_it_is():
    a, b, c, error = normals(4, 1000)
    counts = np.arange(1000) % 2 == 0
    sample = sample_of(np.c_[a, b, c], a * np.where(counts, b, c) + error, weight=counts + 1e-4)
    assert found(sample) == {(0, 1)}


def test_a_column_that_follows_two_partners_takes_no_credit():
    a, b, c, d, error = normals(5)
    assert found(sample_of(np.c_[a, b, c, b + c + d / 2], a * (b + c) + error)) == {(0, 1), (0, 2)}


def test_two_members_of_a_family_are_no_pair():
    a, b, c, error = normals(4, 500)
    sample = sample_of(np.c_[a, b, c], a * b + error)
    assert [it.columns for it in search_of(sample, [(0, 1)]).best(10) if 2 not in it.columns] == []
    assert search_of(sample, [(0, 1, 2)]).best(10) == []


def test_bends_levels_and_gaps_can_act_together():
    a, b, c, d, e, f, error = normals(7)
    kind, has_gap = np.digitize(c, [-1, 0, 1]), e > 0.8
    x = np.c_[a, b, kind, d, np.where(has_gap, np.nan, e), f]
    y = np.cos(2 * a) * b + (kind == 1) * d + has_gap * f + error
    assert found(sample_of(x, y, (0, 0, 4, 0, 0, 0))) == {(0, 1), (2, 3), (4, 5)}


def test_all_pairs_of_a_wide_table_are_screened_and_allowed_for():
    error, *x = normals(301, 300)
    best, *others = search_of(sample_of(np.transpose(x), x[7] * x[250] + error)).best(10)
    assert best.columns == (7, 250)
    assert best.p_adjusted >= best.p_value * 300 * 299 / 2
    assert [(it.p_adjusted > 0.05, it.lower) for it in others] == [(True, 0)] * 10


def test_a_table_that_is_too_wide_keeps_the_columns_that_predict(monkeypatch):
    monkeypatch.setattr(pairs_screen, "MOST_TERMS", 20)
    error, *x = normals(101, 300)
    search = search_of(sample_of(np.transpose(x), (1 + x[90]) * (1 + x[95]) + error))
    assert (search.screen.n_pairs, search.best(1)[0].columns) == (190, (90, 95))
