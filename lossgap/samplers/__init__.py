"""Samplers, which draw some columns given the others.

A regression estimates where each row's values lie, and predictive mean matching (matching.py) turns
that into real values of training rows. So draws keep the columns' levels, bounds, gaps and skew.
"""

from typing import TYPE_CHECKING

from lossgap.data.seeds import Seed
from lossgap.numerics.arrays import Columns
from lossgap.samplers import flexible, linear
from lossgap.samplers.pool import DonorPool, Pool, Regression

if TYPE_CHECKING:
    from lossgap.samplers.matching import ConditionalSampler

SAMPLERS: dict[str, Regression] = {
    "linear": linear.regress,
    "flexible": flexible.regress,
}


def fit_sampler(pool: Pool, columns: Columns, name: str, seed: Seed) -> "ConditionalSampler":
    from lossgap.samplers.matching import ConditionalSampler

    fit = pool.fit(SAMPLERS[name], columns, seed)
    return ConditionalSampler(pool, columns, fit, seed.at("matching"))


__all__ = ["SAMPLERS", "DonorPool", "Pool", "fit_sampler"]
