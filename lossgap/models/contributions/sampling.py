"""The contributions of a function that can only be asked for its values."""

import numpy as np

from lossgap.models.learners.model import CELLS_AT_ONCE
from lossgap.models.learners.terms import Function
from lossgap.numerics.arrays import Floats, Ints, Masks
from lossgap.numerics.seeds import Seed

ORDERS = 256  # the random orders that rows choose from


class SampledShapley:
    """Unbiased values, from a few background rows b for each row x.

    Let d(x, b) be the players' mean steps on the way from b to x, in a random order and in its
    reverse (Mitchell et al. 2022). The estimate is the mean of d(x, b) + c(b), where the control
    variate c(b) is d(b, a typical row) less its mean over the background. So the values add up
    exactly, and an additive function has no error at all.
    """

    def __init__(
        self, function: Function, player_of: Ints, n_players: int, draws: int, seed: Seed
    ) -> None:
        self._function, self._n_players, self._draws = function, n_players, draws
        self._players, self._place_of = np.unique(player_of, return_inverse=True)
        rng, count = seed.at("orders").rng(), len(self._players)
        self._ranks = rng.permuted(np.tile(np.arange(count), (ORDERS, 1)), axis=1)
        self._salt = rng.integers(2**64, size=len(player_of), dtype=np.uint64)

    def fit(self, background: Floats, weight: Floats) -> Floats:
        outputs = self._function(background)
        # In order of output, so that each row's draws are spread over low and high ones.
        order = np.argsort(outputs[:, -1], kind="stable")
        self._rows, self._outputs = background[order], outputs[order]
        self._ends = np.cumsum(weight[order])[:-1]
        typical = np.sort(background, axis=0)[None, len(background) // 2]
        shape, count = background.shape, len(background)
        steps = self._steps(
            (np.broadcast_to(typical, shape), np.tile(self._function(typical), (count, 1))),
            (self._rows, self._outputs),
            np.arange(count),
        )
        self._control = steps - np.tensordot(weight[order], steps, 1)
        return np.asarray(weight @ outputs)

    def values(self, x: Floats) -> Floats:
        own, hashes = (x, self._function(x)), self._hashes(x)
        values = np.zeros((len(x), self._n_players, own[1].shape[1]))
        for draw in range(self._draws):
            chance = (_mixed(hashes + np.uint64(draw)) >> np.uint64(32)).astype(np.int64)
            drawn = np.searchsorted(self._ends, (draw + chance / 2**32) / self._draws, side="right")
            steps = self._steps((self._rows[drawn], self._outputs[drawn]), own, chance)
            values[:, self._players] += steps + self._control[drawn]
        return values / self._draws

    def _hashes(self, x: Floats) -> Masks:
        """Random bits from each row's values, so that no other row changes its draws."""
        words = np.where(np.isnan(x), np.nan, x + 0.0).view(np.uint64) ^ self._salt
        return np.asarray(_mixed(words).sum(axis=1))

    def _steps(
        self, start: tuple[Floats, Floats], end: tuple[Floats, Floats], orders: Ints
    ) -> Floats:
        """d(end, start) for pairs of rows, each with its outputs: (n_rows, n_used, n_outputs)."""
        count, parts = len(self._players), []
        size = max(CELLS_AT_ONCE // (2 * count * len(self._place_of)), 1)
        for rows in (slice(at, at + size) for at in range(0, len(orders), size)):
            (x0, y0), (x1, y1) = ([each[rows] for each in pair] for pair in (start, end))
            ranks = self._ranks[orders[rows] % ORDERS]
            has_turned = ranks[:, self._place_of] < np.arange(1, count)[:, None, None]
            mixed = np.where(np.stack([has_turned, ~has_turned]), x1, x0).reshape(-1, x0.shape[1])
            forth, back = self._function(mixed).reshape(2, count - 1, *y0.shape)
            steps = np.diff([y0, *forth, y1], axis=0) - np.diff([y1, *back, y0], axis=0)
            parts.append(np.take_along_axis(steps.swapaxes(0, 1), ranks[..., None], axis=1) / 2)
        return np.concatenate(parts)


def _mixed(words: Masks) -> Masks:
    """A multiplicative hash of each word."""
    for _ in range(3):
        words = (words ^ (words >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
    return words
