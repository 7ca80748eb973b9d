"""Samplers, which draw some columns given the others.

A regression estimates where each row's values lie, and predictive mean matching (matching.py) turns
that into real values of training rows. So draws keep the columns' levels, bounds, gaps and skew.
"""

from lossgap.models.samplers import flexible, linear
from lossgap.models.samplers.matching import ConditionalSampler
from lossgap.models.samplers.pool import DonorPool, Pool, Regression
from lossgap.numerics.arrays import Columns
from lossgap.numerics.seeds import Seed

SAMPLERS: dict[str, Regression] = {
    "linear": linear.regress,
    "flexible": flexible.regress,
}


def fit_sampler(pool: Pool, columns: Columns, name: str, seed: Seed) -> ConditionalSampler:
    located = pool.locate(SAMPLERS[name], columns, seed)
    return ConditionalSampler(pool, columns, located, seed.at("matching"))


__all__ = ["SAMPLERS", "DonorPool", "Pool", "fit_sampler"]
