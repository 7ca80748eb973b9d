"""Gradient-boosted trees."""

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from lossgap.models.learners.base import Learner, clip
from lossgap.models.learners.model import Model
from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.seeds import Seed
from lossgap.numerics.timings import rough_seconds
from lossgap.tables.design.basis import Basis
from lossgap.tables.sample import Sample

if TYPE_CHECKING:
    from lossgap.models.learners.booster import Booster, Problem
    from lossgap.models.trees.boosted import TreeSettings

# LightGBM's defaults (31 leaves of 20 rows, `cat_smooth` 10, 255 bins, no penalty) suit large
# tables. These scale them to the rows, and benchmarks/tuning/trees.py sets them.
LEAVES_PER_ROOT = 0.25  # leaves, per square root of the rows
LEAF_DIVISOR = 30  # the rows over this is the least size of a leaf
SMOOTHING_DIVISOR = 40  # the rows over this is `cat_smooth`
FEW_BINS = 63  # below 5,000 rows
LEAF_PENALTY = 1.0


class Target(NamedTuple):
    """What trees fit: some rows' outcome, beyond another model's scores if there are any."""

    rows: Sample
    offset: Floats | None = None


class GradientBoosting(Learner):
    """Boosted trees by LightGBM's rules, whose size is set by the number of rows."""

    n_estimators: int | None = Field(None, ge=1, le=10_000)
    """By default chosen by cross-validation within the training rows."""
    learning_rate: float = Field(0.1, gt=0, le=1)
    num_leaves: int | None = Field(None, ge=2, le=4096)
    max_depth: int | None = Field(None, ge=1, le=64)
    min_samples_leaf: int | None = Field(None, ge=1, le=10**9)
    max_bin: int | None = Field(None, ge=2, le=1024)

    takes_log_odds_offset: ClassVar[bool] = True
    selects_columns: ClassVar[bool] = True
    ways_to_shrink: ClassVar[str] = "a smaller num_leaves, max_bin or n_estimators"

    def _fit(self, train: Sample, seed: Seed) -> Model:
        return self._boost(Target(train), self.n_estimators, seed)

    def _fit_folds(self, basis: Basis, trains: Sequence[Ints], seed: Seed) -> Sequence[Model]:
        return self._boost_folds(lambda _, rows: Target(basis.sample.take(rows)), trains, seed)

    def _boost(self, target: Target, rounds: int | None, seed: Seed) -> "Booster":
        from lossgap.models.learners.booster import Booster

        return Booster(self._problem(target), rounds, seed)

    def _problem(self, target: Target) -> "Problem":
        from lossgap.models.learners.booster import Problem

        return Problem(target.rows, self._settings(target.rows), target.offset)

    def _boost_folds(
        self, target_of: Callable[[int, Ints], Target], trains: Sequence[Ints], seed: Seed
    ) -> list[Model]:
        """A model for each fold, all with one number of trees. `target_of` takes a fold's number.

        That number is the best for the rows that the last few folds leave out. In time order it is
        the best within the last fold, which has the most rows.
        """
        from lossgap.models.learners.booster import ROWS_TO_TUNE_ON, grow_together

        targets = [target_of(at, rows) for at, rows in enumerate(trains)]
        last, every_row = targets[-1].rows, np.unique(np.concatenate(trains))
        if self.n_estimators or len(trains) == 1 or last.period is not None:
            tuned = [self._boost(targets[-1], self.n_estimators, seed)]
        else:
            count = math.ceil(ROWS_TO_TUNE_ON * (len(trains) - 1) / last.effective_size)
            folds = range(len(trains))[-count:]
            held_out = [target_of(at, np.setdiff1d(every_row, trains[at])) for at in folds]
            tuned = grow_together([self._problem(targets[at]) for at in folds], held_out, seed)
        others = targets[: -len(tuned)]
        return [*(self._boost(each, tuned[0].rounds, seed) for each in others), *tuned]

    def _settings(self, train: Sample) -> "TreeSettings":
        from lossgap.models.trees.boosted import TreeSettings

        size = train.effective_size
        return TreeSettings(
            rate=self.learning_rate,
            leaves=self._leaves(size),
            least_rows=self.min_samples_leaf or train.rows_worth(clip(size / LEAF_DIVISOR, 3, 20)),
            penalty=LEAF_PENALTY,
            smoothing=clip(size / SMOOTHING_DIVISOR, 2, 10),
            bins=self.max_bin or self._bins(size),
            depth=self.max_depth,
        )

    def _bins(self, rows: float) -> int:
        return FEW_BINS if rows < 5000 else 255

    def _leaves(self, rows: float) -> int:
        return self.num_leaves or clip(LEAVES_PER_ROOT * rows**0.5, 4, 63)

    def seconds(self, rows: int, columns: int, outputs: int) -> float:
        trees = (self.n_estimators or 400) * outputs
        splitting, passing = self._leaves(rows) * (columns + 5), rows * (columns + 15)
        return rough_seconds("boosted fit", trees, trees * splitting, trees * passing)

    def memory(self, rows: int, columns: int, outputs: int) -> float:
        # A histogram is set aside for every leaf that a tree may have, reached or not.
        leaves = min(self._leaves(rows), 2 ** (self.max_depth or 12))
        histograms = 16 * leaves * columns * min(self.max_bin or 255, rows)
        return histograms + 300 * min(leaves, rows) * outputs * (self.n_estimators or 400)
