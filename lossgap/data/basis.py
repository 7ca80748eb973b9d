"""The basis of a sample: all its components, on which any of its rows can be fitted."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from lossgap.data.components import Component, Effect, fit_components
from lossgap.data.sample import Sample
from lossgap.data.screening import Screen
from lossgap.numerics.arrays import Floats, Ints


class Basis:
    """It never reads the outcome, so folds may share it. Nothing is worked out until asked for."""

    def __init__(self, sample: Sample) -> None:
        self.sample, self._blocks = sample, dict[int, Floats]()

    @cached_property
    def components(self) -> list[Component]:
        return fit_components(self.sample)

    @cached_property
    def width(self) -> int:
        return sum(each.width for each in self.components)

    @cached_property
    def screen(self) -> Screen:
        return Screen(self.sample, len(self.sample), self.components)

    def design(self, chosen: Sequence[int], rows: Ints) -> Floats:
        """A column of ones, and then the chosen components, scaled to be alike a priori."""
        is_all = len(chosen) == len(self.components)
        return (self._whole if is_all else self._stacked(chosen)).take(rows, axis=0)

    def effect(self, at: int, coefficients: Floats) -> Effect:
        """Of one component, from the coefficients of its part of the design."""
        each = self.components[at]
        return each.times(coefficients * _prior(each.width, each.is_curved).T)

    @cached_property
    def _whole(self) -> Floats:
        whole, self._blocks = self._stacked(range(len(self.components))), {}
        return whole

    def _stacked(self, chosen: Sequence[int]) -> Floats:
        return np.hstack([np.ones((len(self.sample), 1)), *map(self._block, chosen)])

    def _block(self, at: int) -> Floats:
        if at not in self._blocks:
            each = self.components[at]
            prior = _prior(each.width, each.is_curved)
            self._blocks[at] = each(self.sample.x[:, each.column]) * prior
        return self._blocks[at]


@cache
def _prior(width: int, is_curved: bool) -> Floats:
    """Shape (1, width). A priori, each further bend of a curve is smaller than the one before."""
    return 1 / np.arange(1.0, width + 1)[None] ** is_curved
