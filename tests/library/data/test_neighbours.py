"""The neighbours by which a very wide table's columns are predicted from each other."""

import numpy as np
from pytest import approx
from scipy.stats import chi2_contingency
from scipy.stats.contingency import crosstab

from lossgap.numerics.contingency import chi_squared
from lossgap.numerics.least_squares import orthonormal
from lossgap.tables.design.neighbours import NEAREST, neighbours_of
from lossgap.tables.design.screening import Screen
from tests.helpers import sample_of


def wide():
    """Column 0 follows 100, a bend of 200, and the levels of 300."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 320))
    x[:, 300] = rng.integers(8, size=500)
    x[:, 0] += x[:, 100] + x[:, 200] ** 2 + 2 * (x[:, 300] % 2)
    return sample_of(x, x[:, 1], levels=tuple(8 * (at == 300) for at in range(320)))


def test_the_statistic_is_pearsons():
    codes = np.random.default_rng(0).integers([[3], [5], [2]], size=(3, 200)).astype(np.uint8)
    rarities = 1 / np.maximum([np.bincount(each, minlength=5) for each in codes], 1)
    tables = (crosstab(codes[0], each).count for each in codes)
    expected = [chi2_contingency(table, correction=False).statistic for table in tables]
    assert chi_squared(codes, rarities, 0) == approx(expected)


def test_a_screen_among_neighbours_finds_what_one_of_all_columns_does():
    sample = wide()
    near, screen = neighbours_of(sample, (0,)), Screen(sample, 500)
    assert (len(near), 0 in near) == (NEAREST, False)
    target = sample.x[:, :1]
    for of in ((0,), ()):
        found = {screen.components[at].column for at in screen.select(target, [], (0,), of)}
        assert found >= {100, 200, 300}
        assert len(found) <= 5


def test_a_narrow_table_has_none():
    assert neighbours_of(wide().only(range(50)), (0,)) is None


def test_more_columns_than_rows_give_the_same_principal_components():
    rng = np.random.default_rng(0)
    x, weight = rng.normal(size=(20, 60)), rng.uniform(0.5, 2, 20)
    root = np.sqrt(weight / weight.sum())[:, None]
    expected = np.linalg.svd(root * x, full_matrices=False)[0] / root
    assert np.abs(orthonormal(x, weight)) == approx(np.abs(expected))
