"""The contributions of some rows, and the way to carry them to another scale."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from lossgap.numerics.arrays import Floats

STEP = 1e-5  # of a numerical derivative, as a share of the size of a row's contributions
POINTS_ON_THE_WAY = 4


class Contributions(NamedTuple):
    """Each row's base and values add up to its total."""

    values: Floats
    """Shape (n_rows, n_players, n_outputs)."""
    base: Floats
    """Shape (n_rows, n_outputs), as is the next."""
    total: Floats

    def through(self, g: Callable[[Floats], Floats]) -> "Contributions":
        """The same for a function of each row's totals, such as the prediction or its loss.

        The values are multiplied by the slope (g(total) - g(base)) / (total - base). With several
        scores, the slopes are g's mean gradient on the way, corrected along the way so that the
        sum is exact (a discrete gradient: Gonzalez 1996).
        """
        start, end, way = g(self.base), g(self.total), self.total - self.base
        step = STEP * np.abs(self.values).sum(axis=(1, 2))[:, None]
        step = np.where(step > 0, step, 1)
        n_points = 1 if way.shape[1] == 1 else POINTS_ON_THE_WAY
        slopes = np.zeros((*way.shape, end.shape[1]))
        for point in (self.base + way * (at + 0.5) / n_points for at in range(n_points)):
            for at, axis in enumerate(np.eye(way.shape[1])):
                slopes[:, at] += (g(point + step * axis) - g(point - step * axis)) / (2 * step)
        slopes /= n_points
        missed = end - start - np.einsum("rs,rso->ro", way, slopes)
        # Where the values cancel, the way is rounding error, and the derivative is the slope.
        length = np.sum(way**2, axis=1, keepdims=True)
        length[length <= (STEP * step) ** 2] = np.inf
        slopes += (way / length)[..., None] * missed[:, None]
        values = self.values * slopes if way.shape[1] == 1 else self.values @ slopes
        return Contributions(values, start, end)
