"""Random forests."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field, StrictInt

from lossgap.models.learners.base import Learner
from lossgap.models.learners.model import Model
from lossgap.models.learners.terms import Rescaled
from lossgap.numerics.seeds import Seed
from lossgap.tables.outcomes import Numeric, Quantile, TimeToEvent
from lossgap.tables.sample import Sample

if TYPE_CHECKING:
    from lossgap.models.learners.fitted_forest import FittedForest

# The least size of a leaf, in independent rows. benchmarks/tuning/trees.py sets these.
LEAF_PER_ROOT = 0.5  # per cube root of the rows: small leaves fit noise
CENSORED_FACTOR = 2  # a survival leaf estimates a whole curve, from rows that are partly censored
ROWS_IN_TAIL = 1.5  # a leaf needs some rows beyond its quantile

Count = Annotated[StrictInt, Field(ge=1)]
Share = Annotated[float, Field(gt=0, le=1)]


class RandomForest(Learner):
    """Breiman's forest on binned columns; for censored times, with log-rank splits."""

    n_estimators: int = Field(250, ge=1, le=10_000)
    max_depth: int | None = Field(None, ge=1, le=1000)
    min_samples_leaf: int | None = Field(None, ge=1, le=10**9)
    max_features: Count | Share | Literal["sqrt"] | None = None
    """Columns tried at each split: a number, a share or `sqrt`. By default a third of them for
    regression, and the square root otherwise, as is the convention."""

    takes_censored_times: ClassVar[bool] = True
    ways_to_shrink: ClassVar[str] = "fewer trees, or a larger min_samples_leaf"

    def _fit(self, train: Sample, seed: Seed) -> Model:
        return self.grow(train, seed).model()

    def grow(self, train: Sample, seed: Seed) -> "FittedForest":
        from lossgap.models.learners.fitted_forest import FittedForest
        from lossgap.models.trees.forest import ForestSettings

        leaf = self.min_samples_leaf or train.rows_worth(_leaf_size(train))
        settings = ForestSettings(self.n_estimators, self._tries(train), leaf, self.max_depth)
        return FittedForest(train, settings, seed)

    def thinned(self, model: Model, count: int) -> Model:
        """A rougher and quicker form of one of its models, with only so many trees."""
        from lossgap.models.learners.tree_model import TreeModel

        if not isinstance(model, TreeModel) or count >= self.n_estimators:
            return model
        assert isinstance(model.link, Rescaled)
        return replace(model.first(count), link=replace(model.link, scale=1 / count))

    def _tries(self, train: Sample) -> int:
        wanted = self.max_features or (1 / 3 if isinstance(train.outcome, Numeric) else "sqrt")
        if wanted == "sqrt":
            return math.ceil(math.sqrt(train.n_columns))
        if isinstance(wanted, int):
            return min(wanted, train.n_columns)
        return math.ceil(wanted * train.n_columns - 1e-9)

    def seconds(self, rows: int, columns: int, outputs: int) -> float:
        per_tree = 1e-5 + 1.2e-8 * rows * (columns + 10) * math.sqrt(outputs)
        return 1e-3 + self.n_estimators * per_tree

    def memory(self, rows: int, columns: int, outputs: int) -> float:
        leaves = 0.4 * rows / (self.min_samples_leaf or max(LEAF_PER_ROOT * rows ** (1 / 3), 2))
        nodes = 2 * min(leaves, 2 ** min(self.max_depth or 40, 40))
        return float(self.n_estimators * (rows + nodes * (60 + 16 * outputs)))


def _leaf_size(train: Sample) -> float:
    size: float = max(LEAF_PER_ROOT * train.effective_size ** (1 / 3), 2)
    if isinstance(train.outcome, TimeToEvent):
        return CENSORED_FACTOR * size
    if isinstance(train.outcome, Quantile):
        return max(size, ROWS_IN_TAIL / min(train.outcome.level, 1 - train.outcome.level))
    return size
