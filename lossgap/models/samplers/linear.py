"""The linear sampler's regression: ridge, of some columns on the others.

With P the inverse of the penalised cross-product of all columns, the residuals of columns s are
Z P[:, s] / P[s, s]. So one decomposition serves every set of columns and every penalty.
"""

import numpy as np

from lossgap.models.samplers.locations import ConditionalFit
from lossgap.models.samplers.pool import DonorPool
from lossgap.numerics.arrays import Columns
from lossgap.numerics.ridge import PENALTIES, best_penalty
from lossgap.numerics.seeds import Seed


def regress(pool: DonorPool, columns: Columns, seed: Seed) -> ConditionalFit:
    span = pool.encoder.span(columns)
    values, vectors = pool.spectrum.values, pool.spectrum.vectors
    loadings = vectors[span]
    penalties = len(pool.donors) * PENALTIES[:, None, None]
    shrinkage = values / (values + penalties)

    # Each of these has one entry per penalty, and P is scaled by the penalty.
    block = np.eye(len(span)) - (loadings * shrinkage) @ loadings.T
    solved = np.linalg.inv(block) @ loadings
    residual_squares = ((solved * (1 - shrinkage)) ** 2 * values).sum(axis=(1, 2))
    df = shrinkage.sum(axis=(1, 2)) - (solved * loadings * shrinkage * (1 - shrinkage)).sum(
        axis=(1, 2)
    )

    best = best_penalty(residual_squares, df, pool.donors.effective_size)
    # Along the axes, so that the time does not grow with the columns of a wide table.
    slopes = (solved[best] * shrinkage[best]).T
    given = pool.encoded[:, span]
    means = pool.scores @ slopes - given @ (loadings @ slopes)
    if pool.leaves_rows_out:
        residuals = given - means
        # A row's leverage in all columns, less what these columns add to it.
        leverage = pool.squared_scores @ (1 / (values + penalties[best, 0]))
        leverage -= np.einsum("rk,rk->r", residuals @ block[best], residuals) / penalties[best, 0]
        leverage *= pool.donors.weight
        means -= residuals * (leverage / np.maximum(1 - leverage, 1e-6))[:, None]
    relative_error = np.sqrt(max(df[best], 0) / pool.donors.effective_size)
    return ConditionalFit(means, np.empty((len(means), 0)), relative_error)
