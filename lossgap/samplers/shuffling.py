"""The marginal sampler, which gives each row the values of another."""

from collections.abc import Sequence

import numpy as np

from lossgap.data.sample import Sample
from lossgap.numerics.arrays import Floats, Ints


def shuffles(
    rows: Sample, count: int, rng: np.random.Generator, blocks: Sequence[slice] = ()
) -> Ints:
    """The donor of each row, from within the row's block: shape (count, n_rows).

    No row keeps its own value. A plain shuffle would leave one in n where it was, and so
    understate importance in a small fold.
    """
    blocks = blocks or [slice(0, len(rows))]
    donors = (_cycles if rows.period is None else _shifts)(len(rows), count, rng, blocks)
    return donors if rows.has_equal_weights else _by_weight(rows.weight, blocks, rng)[donors]


def _cycles(size: int, count: int, rng: np.random.Generator, blocks: Sequence[slice]) -> Ints:
    donors = np.empty((count, size), dtype=np.int64)
    following = np.arange(1, size + 1)
    following[[block.stop - 1 for block in blocks]] = [block.start for block in blocks]
    for draw in donors:
        order = np.arange(size)
        for block in blocks:
            rng.shuffle(order[block])
        draw[order] = order[following]
    return donors


def _shifts(size: int, count: int, rng: np.random.Generator, blocks: Sequence[slice]) -> Ints:
    """Rows in time are rotated, which keeps each value beside its neighbours."""
    donors = np.empty((count, size), dtype=np.int64)
    for block in blocks:
        length = block.stop - block.start
        shifts = rng.integers(1, max(length, 2), size=(count, 1))
        donors[:, block] = block.start + (np.arange(length) + shifts) % length
    return donors


def _by_weight(weight: Floats, blocks: Sequence[slice], rng: np.random.Generator) -> Ints:
    """Rows repeated in proportion to their weight; each once where a block's weights are equal."""
    sizes = [block.stop - block.start for block in blocks]
    means = np.add.reduceat(weight, [block.start for block in blocks]) / sizes
    ends = np.cumsum(weight / np.repeat(means, sizes))
    return np.searchsorted(ends, np.arange(len(weight)) + rng.uniform(0.001, 0.999))
