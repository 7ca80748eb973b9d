"""The flexible sampler's regression: ridge, a forest on its residuals, and one for their spread."""

import numpy as np

from lossgap.models.samplers import linear
from lossgap.models.samplers.locations import ConditionalFit
from lossgap.models.samplers.pool import DonorPool
from lossgap.numerics.arrays import Columns, Floats
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.neighbours import neighbours_of

TREES, MOST_IN_BAG, MOST_OUTPUTS = 24, 1000, 6  # limits of time: each column has its own forests
# benchmarks/tuning/samplers.py sets the rest.
LEAF_DIVISOR = 6  # the root of the rows over this is the least size of a leaf
SPREAD_SMOOTHING = 3  # leaves for the spread are so much larger, since deviations are noisier
LEAST_ERROR = 0.2  # the relative error, for the jitter: a forest has no formula for its own


def regress(pool: DonorPool, columns: Columns, seed: Seed) -> ConditionalFit:
    first = linear.regress(pool, columns, seed)
    donors = len(pool.donors)
    values = pool.values(columns)
    # A category with many levels is followed along the few directions in which it varies most.
    axes = np.linalg.eigh(values.T @ values)[1][:, -MOST_OUTPUTS:]
    residuals = (values - first.means[:donors]) @ axes
    means = first.means + _forest(pool, columns, residuals, TREES, 1, seed.at("mean")) @ axes.T
    numeric = [start for _, start, _ in pool.encoder.numbers(columns)]
    spreads = first.spreads
    if numeric:
        deviations = np.abs(values - means[:donors])[:, numeric]
        spreads = _forest(
            pool, columns, deviations, TREES // 2, SPREAD_SMOOTHING, seed.at("spread")
        )
    return ConditionalFit(means, spreads, max(first.relative_error, LEAST_ERROR))


def _forest(
    pool: DonorPool, columns: Columns, outcomes: Floats, trees: int, smoothing: int, seed: Seed
) -> Floats:
    """Predictions for donors and receivers; out of bag, so that both are equally accurate."""
    from lossgap.models.trees.forest import ForestSettings, grow_forest

    others = list(neighbours_of(pool.donors, columns) or pool.donors.others(columns))
    bag = min(pool.donors.n_clusters, MOST_IN_BAG)
    size = min(pool.donors.effective_size, MOST_IN_BAG)
    settings = ForestSettings(
        trees=trees,
        tries=max(min(len(others), 6), len(others) // 3),
        leaf=pool.donors.rows_worth(smoothing * max(size**0.5 / LEAF_DIVISOR, 2)),
        bag=bag,
    )
    donors, receivers = pool.bins
    forest = grow_forest(pool.donors, donors, outcomes, settings, seed, others)
    return np.vstack([forest.predict_out_of_bag(donors), forest.predict(receivers)])
