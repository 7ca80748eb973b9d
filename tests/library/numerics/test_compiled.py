import os
import subprocess
import sys

import numpy as np
import pytest
from numba import TypingError
from pytest import approx
from scipy.interpolate import PPoly
from scipy.spatial import KDTree

from lossgap.numerics.cells import cell_mates
from lossgap.numerics.compiling import compiled, trailing_zeros
from lossgap.numerics.concordance import discordant_shares
from lossgap.numerics.inner_products import RoundedColumns
from lossgap.numerics.least_squares import inverse_cholesky, inverse_root, rough_inverse_root
from lossgap.numerics.mackay import penalised, solve_and_update
from lossgap.numerics.searching import nearest, search_sorted
from lossgap.numerics.splines import cubics
from tests.helpers import normals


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


@pytest.mark.parametrize("size", [0, 1, 2, 7, 64, 65])
def test_the_compiled_search_equals_numpys(size):
    ordered, values = np.sort(normals(1, size)[0]).round(1), normals(3, 50).round(1)
    assert (search_sorted(ordered, values) == np.searchsorted(ordered, values)).all()


@pytest.mark.parametrize("count", [1, 3, 30])
def test_neighbours_on_a_line_equal_a_kd_trees(count):
    known, wanted = normals(2, 30)[..., None]
    expected = KDTree(known).query(2 * wanted, range(1, count + 1))[1]
    assert (nearest(known, 2 * wanted, count) == expected).all()


def test_numbas_private_parts_count_zeros_and_switch_allocation_off():
    assert compiled("uint64(uint64)", inner=True)(_zeros)(np.uint64(40)) == 3
    assert compiled("int64(int64)")(_allocate)(2) == 2
    with pytest.raises(TypingError):
        compiled("int64(int64)", inner=True)(_allocate_too)


def _zeros(word):
    return trailing_zeros(word)


def _allocate(size):
    return len(np.zeros(size))


def _allocate_too(size):
    return len(np.ones(size))


READ_ONLY = """
import errno, tempfile
from numba.core.caching import _CacheLocator as Locator

def ensure(self, make=Locator.ensure_cache_path):
    if not self.get_cache_path().startswith(tempfile.gettempdir() + "/lossgap-"):
        raise OSError(errno.EROFS, "Read-only file system")
    make(self)

Locator.ensure_cache_path = ensure
import numpy as np
from lossgap.numerics.searching import search_sorted
assert search_sorted(np.arange(3.0), np.array([1.5])) == 2
"""


def test_an_install_that_cannot_be_written_to_still_compiles():
    subprocess.run([sys.executable, "-c", READ_ONLY], check=True)


@pytest.mark.parametrize("axes", [1, 3])
def test_cell_mates_are_other_points_nearby_and_each_lends_equally_often(axes):
    points = normals(axes, 1003).T
    mates = cell_mates(points, 10)
    assert all(len({at, *row}) == 11 for at, row in enumerate(mates))
    assert set(np.bincount(mates.ravel())) == {10}
    distance = np.linalg.norm(points[mates] - points[:, None], axis=-1).mean()
    assert distance < 2.2 * KDTree(points).query(points, range(2, 12))[0].mean()


def test_cubics_are_scipys_within_the_limits_and_zero_at_gaps():
    pieces, breaks = normals(4, 9).reshape(4, 3, 3), np.array([-1, -0.2, 0.5, 1])
    values = np.append(5 * normals(1, 98), [0.6, np.nan]).reshape(4, 25)
    expected = PPoly(pieces, breaks)((values.clip(-4, 6) - 1) / 2)
    assert cubics(pieces, breaks, (1, 2, -4, 6), values) == approx(np.nan_to_num(expected))


def test_mackays_update_sets_each_penalty_to_noise_times_freedom_over_squared_size():
    *x, error = normals(7, 80)
    x, owner = np.transpose(x), np.array([0, 1, 1, 2, 3, 3])
    product, target = x.T @ x, x.T @ (x.sum(axis=1) + error)
    penalty, kept = np.array([1e-9, 2, 2, np.inf, 30, 30]), [0, 1, 2, 4, 5]
    inverse = np.linalg.inv(product[np.ix_(kept, kept)] + np.diag(penalty[kept]))
    slopes, shares = inverse @ target[kept], 1 - penalty[kept] * inverse.diagonal()
    first, second = (0.7 * shares[own].sum() / np.sum(slopes[own] ** 2) for own in ([1, 2], [3, 4]))

    root = inverse_cholesky(penalised(product, penalty))
    solution, df = solve_and_update(root, target, penalty, owner, 0.7, 0, False)
    assert solution == approx(np.insert(slopes, 3, 0))
    assert df == approx(shares.sum())
    assert penalty == approx([1e-9, first, first, np.inf, second, second])


@pytest.mark.parametrize("rows", [3, 40, 1003])
def test_rounded_columns_give_the_matrix_products_even_with_an_outlier(rows):
    rng = np.random.default_rng(0)
    matrix, vectors = rng.standard_normal((rows, 9)), rng.standard_normal((rows, 4))
    matrix[0, 0], matrix[:, 1], matrix[:, 2], vectors[0] = -100, 0, 1e-9 * matrix[:, 2], 0
    rounded, part, scales = RoundedColumns.of(matrix), np.arange(1, rows), np.arange(1.0, 10)
    expected = np.sum((matrix.T @ vectors) ** 2, axis=1)
    assert rounded.squared_products(vectors) == approx(expected, rel=0.01, abs=0)
    assert rounded.take(part, scales).squared_products(vectors[part]) == approx(
        expected / scales**2, rel=0.01, abs=0
    )


def test_a_read_only_cache_is_copied_to_where_numba_can_use_it(tmp_path):
    (tmp_path / "numba").mkdir()
    (tmp_path / "numba" / "compiled.nbi").touch()
    script = """
import os, numba
from lossgap.numerics import compiling
def refuse(**_): raise RuntimeError("no locator available")
compiling.njit = refuse
assert compiling.has_cache() and os.listdir(numba.config.CACHE_DIR) == ["compiled.nbi"]
"""
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", script], env=environment, check=True)


def test_the_rough_inverse_root_is_the_exact_one_up_to_single_precision():
    design = np.random.default_rng(0).standard_normal((60, 20))
    product, penalty = design.T @ design, np.geomspace(1e-3, 1e9, 20)
    assert rough_inverse_root(product, penalty) == approx(inverse_root(product, penalty), abs=1e-6)
    singular = np.ones((3, 3)), np.full(3, 1e-9)
    assert rough_inverse_root(*singular) == approx(inverse_root(*singular))
