"""Give each row the values of another."""

from collections.abc import Sequence

import numpy as np

from lossgap.arrays import Floats, Ints
from lossgap.sample import Sample


def shuffles(
    rows: Sample, count: int, rng: np.random.Generator, blocks: Sequence[slice] = ()
) -> Ints:
    """Draws by rows: the donor of each row, from within the row's block.

    The rows form one random cycle. A plain shuffle would leave one in n where it was, and so
    understate importance in a small fold.
    """
    blocks = blocks or [slice(0, len(rows))]
    order = np.tile(np.arange(len(rows)), (count, 1))
    following = np.arange(1, len(rows) + 1)
    for block in blocks:
        rng.permuted(order[:, block], axis=1, out=order[:, block])
        following[block.stop - 1] = block.start
    donors = np.empty_like(order)
    np.put_along_axis(donors, order, order[:, following], axis=1)
    if np.ptp(rows.weight) == 0:
        return donors
    return _by_weight(rows.weight, blocks, rng)[donors]


def _by_weight(weight: Floats, blocks: Sequence[slice], rng: np.random.Generator) -> Ints:
    """Rows repeated in proportion to their weight; each once where a block's weights are equal."""
    sizes = [block.stop - block.start for block in blocks]
    means = np.add.reduceat(weight, [block.start for block in blocks]) / sizes
    ends = np.cumsum(weight / np.repeat(means, sizes))
    return np.searchsorted(ends, np.arange(len(weight)) + rng.uniform(0.001, 0.999))
