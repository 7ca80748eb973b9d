"""Gradient-boosted trees."""

from typing import ClassVar

from pydantic import Field

from lossgap.data.sample import Sample
from lossgap.data.seeds import Seed
from lossgap.learners.base import Learner, clip
from lossgap.learners.model import Model


class GradientBoosting(Learner):
    """LightGBM, with the size of its trees set by the number of rows."""

    n_estimators: int | None = Field(None, ge=1, le=10_000)
    """By default chosen by cross-validation within the training rows."""
    learning_rate: float = Field(0.1, gt=0, le=1)
    num_leaves: int | None = Field(None, ge=2, le=4096)
    max_depth: int | None = Field(None, ge=1, le=64)
    min_samples_leaf: int | None = Field(None, ge=1, le=10**9)
    max_bin: int | None = Field(None, ge=2, le=1024)

    ways_to_shrink: ClassVar[str] = "a smaller num_leaves, max_bin or n_estimators"

    def _fit(self, train: Sample, seed: Seed) -> Model:
        from lossgap.learners.lightgbm import Booster

        return Booster(train, self._params(train), self.n_estimators, seed)

    def _params(self, train: Sample) -> dict[str, float]:
        size = train.effective_size
        leaf = self.min_samples_leaf or train.rows_worth(clip(size / 30, 3, 20))
        return {
            "learning_rate": self.learning_rate,
            "num_leaves": self._leaves(size),
            "max_depth": self.max_depth or -1,
            "min_data_in_leaf": leaf,
            "min_data_per_group": leaf,
            "cat_smooth": clip(size / 40, 2, 10),
            "max_bin": self.max_bin or (63 if size < 5000 else 255),
            "lambda_l2": 1.0,
        }

    def _leaves(self, rows: float) -> int:
        return self.num_leaves or clip(rows**0.5 / 4, 4, 63)

    def seconds(self, rows: int, columns: int, outputs: int) -> float:
        per_tree = 2e-5 + 4e-7 * self._leaves(rows) * (columns + 5) + 2e-9 * rows * (columns + 15)
        return 2e-3 + (self.n_estimators or 400) * outputs * per_tree

    def memory(self, rows: int, columns: int, outputs: int) -> float:
        # LightGBM sets a histogram aside for every leaf that a tree may have, reached or not.
        leaves = min(self._leaves(rows), 2 ** (self.max_depth or 12))
        histograms = 16 * leaves * columns * min(self.max_bin or 255, rows)
        return histograms + 300 * min(leaves, rows) * outputs * (self.n_estimators or 400)
