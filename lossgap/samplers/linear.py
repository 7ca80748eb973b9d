"""The linear sampler's regression: ridge, of some columns on the others.

With P the inverse of the penalised cross-product of all columns, the residuals of columns s are
Z P[:, s] / P[s, s]. So one decomposition serves every set of columns and every penalty.
"""

import numpy as np

from lossgap.data.seeds import Seed
from lossgap.numerics.arrays import Columns
from lossgap.numerics.ridge import PENALTIES, best_penalty
from lossgap.samplers.pool import ConditionalFit, DonorPool


def regress(pool: DonorPool, columns: Columns, seed: Seed) -> ConditionalFit:
    span = pool.encoder.span(columns)
    values, vectors = pool.spectrum.values, pool.spectrum.vectors
    own = vectors[span]
    penalties = len(pool.donors) * PENALTIES[:, None, None]
    kept = values / (values + penalties)

    # Each of these has one entry per penalty, and P is scaled by the penalty.
    inverse_block = np.linalg.inv(np.eye(len(span)) - (own * kept) @ own.T)
    solved = inverse_block @ own
    residual_squares = ((solved * (1 - kept)) ** 2 * values).sum(axis=(1, 2))
    freedom = kept.sum(axis=(1, 2)) - (solved * own * kept * (1 - kept)).sum(axis=(1, 2))

    best = best_penalty(residual_squares, freedom, pool.donors.effective_size)
    coefficients = vectors @ (solved[best] * kept[best]).T
    coefficients[span] = 0
    relative_error = np.sqrt(max(freedom[best], 0) / pool.donors.effective_size)
    return ConditionalFit(
        pool.encoded @ coefficients, np.empty((len(pool.encoded), 0)), relative_error
    )
