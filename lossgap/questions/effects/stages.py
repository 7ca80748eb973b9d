"""The work of effect curves: the stage that lays out their grids, and the moves along those."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from lossgap.engine.crossfit import CrossFit
from lossgap.engine.folds.fold import Fold
from lossgap.engine.measurement import Fits, Key, Measurement, Work
from lossgap.engine.stage import ItemStage, Values
from lossgap.numerics.arrays import Floats
from lossgap.questions.effects.grid import Grid, category_grid, number_grid
from lossgap.tables.design.encoding import Encoder
from lossgap.tables.design.neighbours import neighbours_of
from lossgap.tables.outcomes import Classes, Outcome
from lossgap.tables.sample import Sample
from lossgap.tables.splits import at_most, main_splits

ROWS_FOR_ORDER = 2000


def curve_outputs(outcome: Outcome) -> list[int]:
    """The outputs that have curves: the positive of two classes, all of more, or the first."""
    if not isinstance(outcome, Classes):
        return [0]
    return [outcome.positive] if outcome.n_classes == 2 else list(range(outcome.n_classes))


class GridStage(ItemStage[int, Grid | None]):
    name, part_type = "grids", Values[Grid | None]

    def __init__(self, crossfit: CrossFit, columns: Sequence[int], is_held_out: bool) -> None:
        self._crossfit, self._is_held_out = crossfit, is_held_out
        super().__init__(columns, 2e-4 + 1e-7 * len(crossfit.sample))

    def compute(self, item: int) -> Grid | None:
        sample = self._scored
        if not sample.levels[item]:
            return number_grid(sample, item)
        some, encoder = self._encoded
        near = neighbours_of(some, (item,))
        others = (
            encoder.matrix[:, encoder.span(near)]
            if near
            else np.delete(encoder.matrix, encoder.span((item,)), axis=1)
        )
        return category_grid(sample, item, some.x[:, item], others)

    @cached_property
    def _scored(self) -> Sample:
        """The rows that models are scored on, since a curve is known only where those lie."""
        crossfit, sample = self._crossfit, self._crossfit.sample
        if not self._is_held_out or (sample.holdout is None and sample.period is None):
            return sample
        splits = main_splits(sample, crossfit.options.folds, crossfit.seed().at("folds", 0))
        return sample.take(np.concatenate([split.test for split in splits]))

    @cached_property
    def _encoded(self) -> tuple[Sample, Encoder]:
        seed = self._crossfit.seed().at("grids")
        some = at_most(self._scored.unstratified(), ROWS_FOR_ORDER, seed)
        return some, Encoder(some, most_levels=10)


class LocalEffects(Measurement[int]):
    """How predictions change along each step of some columns' grids."""

    def __init__(
        self, fits: Fits, columns: Sequence[int], grids: Mapping[int, Grid], by_group: bool
    ) -> None:
        self.grids, self.by_group, self._columns = grids, by_group, columns
        self.outputs = curve_outputs(fits.crossfit.sample.outcome)
        seconds = len(columns) * (1e-4 + fits.drawing_seconds(2))
        super().__init__(fits, Work(len(columns), seconds, draws=2 * len(columns)))

    def items(self, fold: Fold) -> Sequence[int]:
        return [column for column in self._columns if column in self.grids]

    def measure(self, fold: Fold, item: int) -> Iterator[tuple[Key, Floats]]:
        if fold.views:
            groups = fold.group if self.by_group else None
            yield (item,), self.grids[item].totals(fold.probe, self.outputs, groups)

    def totals_of(self, column: int) -> Floats:
        """`Grid.totals`, with a first axis for the groups or the subsamples. Zero if none moved."""
        shape = (self.grids[column].n_steps, len(self.outputs) + 1)
        nothing = np.zeros((len(self.fits.replicates), *shape))
        return self.totals.get((column,), nothing).reshape(-1, *shape)
