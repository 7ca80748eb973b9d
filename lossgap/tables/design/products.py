"""Products of two columns' components, which stand for interactions."""

from collections.abc import Callable, Collection
from functools import cached_property

import numpy as np
from scipy import special

from lossgap.numerics.arrays import Columns, Floats, Singles
from lossgap.numerics.least_squares import Projector, residuals
from lossgap.tables.design.screening import Screen

MOST_FACTORS, MOST_PRODUCTS = 150, 6
BENDS, SHORTLIST = 2, 200

Product = tuple[int, int]
"""The positions of two factors."""


class Factors:
    """The basis columns whose products stand for interactions: straight ones first, then bends."""

    def __init__(self, screen: Screen, leading: list[int]) -> None:
        straight = [at for at, each in enumerate(screen.components) if not each.is_curved]
        order = dict.fromkeys([*leading, *straight, *range(len(screen.components))])
        found = [
            (each.column, each.is_curved, values)
            for at in order
            if (each := screen.components[at])
            for values in screen.block(at).T[: BENDS if each.is_curved else 5]
        ][:MOST_FACTORS]
        self._sample = screen.sample
        self.columns = np.array([column for column, _, _ in found])
        self.is_curved = np.array([is_curved for _, is_curved, _ in found], dtype=bool)
        self.values = np.array([values for _, _, values in found]).reshape(-1, len(screen.sample)).T

    def design(self, products: Collection[Product]) -> Floats:
        first, second = np.array(list(products), dtype=np.int64).reshape(-1, 2).T
        return np.asarray(self.values[:, first] * self.values[:, second])

    def outside(self, products: Collection[Product], columns: Columns) -> list[Product]:
        return [pair for pair in products if not set(self.columns[list(pair)]) & set(columns)]

    def select(self, target: Floats, projector: Projector, barred: Columns) -> list[Product]:
        """The products, of columns that are not barred, that clearly add to the projector's."""
        if not len(self.columns):
            return []
        is_open, weight = ~np.isin(self.columns, barred), self._sample.weight
        is_pair = np.outer(is_open, is_open) & (self.columns[:, None] < self.columns)
        bar = special.chdtri(1, 0.05 / max(is_pair.sum() * target.shape[1], 1))
        left = target = projector.residuals(target)
        gains = is_pair * self._gains(left, self._sums, self._squares)
        # Later passes look only at those that were likeliest at first.
        likeliest = np.argpartition(-gains, min(SHORTLIST, gains.size - 1), axis=None)[:SHORTLIST]
        likeliest = np.sort(likeliest[gains.flat[likeliest] > 0])
        first, second = np.unravel_index(likeliest, gains.shape)
        gains, places = gains[first, second], list[int]()
        while gains.max(initial=0) >= bar and len(places) < min(MOST_PRODUCTS, len(weight) // 25):
            if not places:
                products = self._short[:, first] * self._short[:, second]
            places.append(int(gains.argmax()))
            left = residuals(projector.residuals(products[:, places].astype(float)), target, weight)
            gains = self._gains(left, products.T.dot, self._squares[first, second])
            gains[places] = 0
        return [(int(first[at]), int(second[at])) for at in places]

    def _gains(self, left: Floats, sums: Callable[[Singles], Singles], squares: Floats) -> Floats:
        """Each product's largest chi-squared statistic, given a function from weighted residuals
        to the products' sums, and the products' own sums of squares.
        """
        weight, gains = self._sample.weight, np.zeros_like(squares)
        for residual in left.T[weight @ left**2 > 1e-8 * len(left)]:
            scaled = residual / np.sqrt(np.average(residual**2, weights=weight))
            found = sums((weight * scaled).astype(np.float32)) ** 2 / squares
            gains = np.maximum(gains, found / self._sample.variance_inflation(scaled))
        return gains

    def _sums(self, weighted: Singles) -> Singles:
        """Of all products: shape (n_factors, n_factors)."""
        return (self._short.T * weighted) @ self._short

    @cached_property
    def _short(self) -> Singles:
        """Single precision is twice as fast, and enough to choose by."""
        return self.values.astype(np.float32)

    @cached_property
    def _squares(self) -> Floats:
        rooted = self._short**2 * np.sqrt(self._sample.weight, dtype=np.float32)[:, None]
        return np.asarray(np.maximum(rooted.T @ rooted, 1e-9), dtype=float)
