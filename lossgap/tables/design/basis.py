"""The basis of a sample: all its components, on which any of its rows can be fitted."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from lossgap.numerics.arrays import Floats, Ints
from lossgap.tables.design.components import Component, Effect, fit_components
from lossgap.tables.design.screening import Screen
from lossgap.tables.sample import Sample


class Basis:
    """It never reads the outcome, so folds may share it. Nothing is worked out until asked for."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self._blocks: dict[int, Floats] = {}
        self.last_fits: tuple[Sequence[Ints], list[Any]] = [], []
        """Some folds and their additive models, from which a second learner may start."""

    @cached_property
    def components(self) -> list[Component]:
        return self.sample.kept(fit_components)

    @cached_property
    def width(self) -> int:
        return sum(each.width for each in self.components)

    @cached_property
    def screen(self) -> Screen:
        return Screen(self.sample, len(self.sample))

    def design(self, chosen: Sequence[int], rows: Ints) -> Floats:
        """A column of ones, and then the chosen components, each scaled by its prior spread."""
        is_all = len(chosen) == len(self.components)
        matrix = self._whole if is_all else self._stacked(chosen, self._kept_block)
        are_all = np.array_equal(rows, np.arange(len(matrix)))
        return matrix if are_all else matrix.take(rows, axis=0)

    def effect(self, at: int, coefficients: Floats) -> Effect:
        """Of one component, from the coefficients of its part of the design."""
        each = self.components[at]
        return each.times(coefficients * _prior(each.width, each.is_curved).T)

    @cached_property
    def _whole(self) -> Floats:
        return self._stacked(range(len(self.components)), self._block)

    def _stacked(self, chosen: Sequence[int], block: Callable[[int], Floats]) -> Floats:
        ends = list(accumulate((self.components[at].width for at in chosen), initial=1))
        matrix = np.ones((len(self.sample), ends[-1]))
        for at, (start, stop) in zip(chosen, pairwise(ends), strict=True):
            matrix[:, start:stop] = block(at)
        return matrix

    def _kept_block(self, at: int) -> Floats:
        if at not in self._blocks:
            self._blocks[at] = self._block(at)
        return self._blocks[at]

    def _block(self, at: int) -> Floats:
        each = self.components[at]
        return each(self.sample.x[:, each.column]) * _prior(each.width, each.is_curved)


@cache
def _prior(width: int, is_curved: bool) -> Floats:
    """Prior standard deviations, in shape (1, width): 1 / k for the k-th bend of a curve."""
    return 1 / np.arange(1.0, width + 1)[None] if is_curved else np.ones((1, width))
