"""How a tested column follows the others beyond their lines, which is where false alarms start.

A test is biased only as far as the outcome follows that same function. So the function gets a
coefficient of its own, as the propensity score does in Hahn, Murray and Carvalho (2020).
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from lossgap.inference.mixed.blocks import Surfaces, normalised
from lossgap.inference.mixed.design import Design
from lossgap.inference.mixed.model import MixedModel, WorkingResponse
from lossgap.numerics.arrays import Floats, Singles
from lossgap.numerics.least_squares import inverse_root, row_squares, side_by_side
from lossgap.numerics.seeds import Seed
from lossgap.tables.sample import Sample

PAIR_LEVEL = 0.05
NONLINEAR = 0.1  # of what lines leave of a column; below it, the other blocks are guard enough
ROWS_TO_JUDGE = 1000  # a limit of time
SUSPICION, FEW_ROWS = 0.3, 150
"""The least prior variance of the propensity's coefficient, over the noise's, for a column that the
others determine. Few rows cannot tell a follower from its cause, so the outcome alone must not
clear it. Beyond FEW_ROWS it fades, with the square of the rows.
Both were chosen on the followers of benchmarks/power_designs.py, with other seeds."""


class Propensity(NamedTuple):
    """The others' prediction of a column, as a block."""

    block: Singles
    least_variance: float
    doubt: float
    """The least share of the score test's caution: all of it up to FEW_ROWS, and then less."""


def pair_blocks(
    sample: Sample, left: Floats, factors: Mapping[int, Floats], seed: Seed
) -> list[Singles]:
    """The product and the surface of the two columns whose product clearly predicts `left`."""
    owner = [column for column, each in factors.items() for _ in each.T]
    if len(set(owner)) < 2:
        return []
    both = side_by_side([*factors.values()]).astype(np.float32)
    squared, scaled = both**2, (left / np.sqrt(np.mean(left**2))).astype(np.float32)
    gains = ((both.T * scaled) @ both) ** 2 / np.maximum(squared.T @ squared, 1e-20)
    gains[np.equal.outer(owner, owner)] = 0
    a, b = np.unravel_index(gains.argmax(), gains.shape)
    if special.chdtrc(1, float(gains[a, b])) * max(np.count_nonzero(gains) / 2, 1) > PAIR_LEVEL:
        return []
    surface = Surfaces(sample, {owner[a]: 1, owner[b]: 1}, seed).without(())
    return [normalised(both[:, [a]] * both[:, [b]]), *surface]


def is_nonlinear(left: Floats, smooth: Sequence[Singles]) -> bool:
    """Whether the blocks predict a column's residuals, each row's from the other rows'."""
    if not smooth:
        return False
    stride = 1 + len(left) // ROWS_TO_JUDGE
    design, left = np.hstack([each[::stride] for each in smooth]), left[::stride]
    basis = design @ inverse_root((design.T @ design).astype(float), 1.0).astype(np.float32)
    errors = (left - basis @ (basis.T @ left.astype(np.float32))) / (1 - row_squares(basis))
    return bool(errors @ errors < (1 - NONLINEAR) * (left @ left))


def propensity(sample: Sample, left: Floats, smooth: Design) -> Propensity:
    """By a mixed model of the column's residuals, with the outcome's lines and smooth blocks."""
    response = WorkingResponse.of_column(sample, left)
    model = MixedModel(response, smooth)
    fitted = response.values - model.residuals(response.values)
    predicted = fitted / np.maximum(response.root, 1e-150)
    share = float(predicted.var() / left.var())
    doubt = min(FEW_ROWS / sample.effective_size, 1)
    return Propensity(normalised(predicted), SUSPICION * (share * doubt) ** 2, doubt)
