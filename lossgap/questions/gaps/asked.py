"""What a job's gaps are made from: the sets, the drivers, the model, and the jackknife's groups."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from lossgap.models.learners import Learner
from lossgap.models.losses import Loss
from lossgap.numerics.arrays import Columns, Ints
from lossgap.numerics.seeds import Seed
from lossgap.questions.gaps.options import GapOptions
from lossgap.questions.gaps.result import Quantity
from lossgap.questions.gaps.sets import Sets
from lossgap.questions.importance.features import family_name

if TYPE_CHECKING:
    from lossgap.models.contributions.explainer import OpaqueScale

DRAWS = 4  # where contributions are sampled. Means over many rows need few
GROUPS, FEWEST_GROUPS = 100, 20
MOST_SUMS = 60_000  # of groups, sets, classes and columns; a limit of what tasks pass on


@dataclass(frozen=True)
class Asked:
    sets: Sets
    drivers: Mapping[str, Columns]
    """By name; together they have every column. An offset is a last one, without columns."""
    learner: Learner
    is_fitted: bool
    """The learner only stands for the caller's model."""
    explaining: tuple[float, int]
    """The seconds that it takes to explain all rows, and the most predictions."""
    opaque_scale: "OpaqueScale"
    folds: int
    loss_name: str
    loss: Loss[Any]
    options: GapOptions
    level: float
    adjust: str
    seed: Seed

    @property
    def families(self) -> list[Columns]:
        return [columns for columns in self.drivers.values() if len(columns) > 1]

    def with_apart(self, columns: Sequence[int]) -> "Asked":
        """With each of these columns as a driver by itself."""
        names, drivers = self.sets.labels.columns, dict[str, Columns]()
        for driver, own in self.drivers.items():
            rest = tuple(at for at in own if at not in columns)
            drivers |= {names[at]: (at,) for at in own if at in columns}
            if rest or not own:
                drivers[driver if rest == own else family_name([names[at] for at in rest])] = rest
        return replace(self, drivers=drivers)

    @property
    def threshold(self) -> float | None:
        return self.options.threshold

    @cached_property
    def classes(self) -> dict[str | None, int]:
        """The outputs that get gaps, by label: a number, the positive of two classes, or all."""
        target = self.sets.labels.target
        places: dict[str | None, int] = {label: at for at, label in enumerate(target.labels)}
        if target.positive is not None:
            return {target.positive: places[target.positive]}
        return places or {None: 0}

    def unit(self, quantity: Quantity) -> float:
        """What one of the sums' is in the user's units."""
        return self.sets.labels.target.unit ** (self.loss.degree if quantity == "loss" else 1)

    @cached_property
    def between_at(self) -> int | None:
        """The place among the drivers of the column that parts the sets, if the model takes it."""
        names = list(self.drivers)
        return names.index(self.sets.between) if self.sets.between in names else None

    @cached_property
    def n_groups(self) -> int:
        sample = self.sets.sample
        each = len(self.sets.labels.segments) * len(self.classes) * sample.n_columns
        return min(max(MOST_SUMS // each, FEWEST_GROUPS), GROUPS, len(self._dealt))

    @property
    def n_folds(self) -> int:
        return 1 if self.is_fitted else min(self.folds, self.n_groups)

    @cached_property
    def group(self) -> Ints:
        """Each row's group. A cluster with rows in two sets stays whole, which pairs them."""
        groups = np.zeros(self.sets.sample.n_clusters, dtype=np.int64)
        groups[self._dealt] = np.arange(len(self._dealt)) % self.n_groups
        return groups[self.sets.sample.cluster_codes]

    @cached_property
    def _dealt(self) -> Ints:
        """The clusters of the sets that take part, set by set, and in random order within each."""
        sets, dealt = self.sets, np.zeros(0, dtype=np.int64)
        for which in (sets.versus, *sets.compared):
            own = np.setdiff1d(sets.sample.cluster_codes[sets.rows(which)], dealt)
            dealt = np.append(dealt, self.seed.at("groups", which).rng().permutation(own))
        return dealt
