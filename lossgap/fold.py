"""A fitted model with the rows that judge it: all that a restriction may use."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lossgap.arrays import Floats, Ints
from lossgap.learners import Learner
from lossgap.losses import Loss
from lossgap.model import Constant, Model, Replacer
from lossgap.sample import Columns, Sample
from lossgap.samplers import Pool
from lossgap.seeds import Seed
from lossgap.shuffling import shuffles
from lossgap.splits import k_folds

# Draws come in batches, so that memory does not grow with their number. A large fold still gets
# several at a time, since trees do much of their work once per batch.
ROWS_PER_BATCH, DRAWS_PER_BATCH, MOST_PREDICTIONS = 50_000, 10, 4_000_000
CURVE_POINTS = 60  # at most, on the way to one survival prediction


@dataclass(frozen=True)
class Recipe:
    """What all folds of a fit share."""

    learner: Learner
    loss: Loss
    draws: int
    samplers: Mapping[Columns, str]
    players: Sequence[Columns]
    """Among whom Shapley's method divides the gain."""
    orderings: int
    """How many random orders of them it tries, if they are too many to enumerate."""


@dataclass(frozen=True)
class Fold:
    recipe: Recipe
    seed: Seed
    train: Sample
    test: Sample
    model: Model
    mass: float
    """How much this fold counts among the others."""
    ends: Ints | None = None
    """Where each tree's rows end, if `test` strings together the rows of many trees."""
    model_loss: Callable[[], float] | None = None
    """The loss to report for the model, if that is not its loss on `test`."""

    @cached_property
    def blocks(self) -> list[slice]:
        """Parts of the test rows that are shuffled and ranked each by itself."""
        ends = [len(self.test)] if self.ends is None else self.ends.tolist()
        return [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]

    @cached_property
    def shares(self) -> Floats:
        """Of each test row in the fold's mean. Blocks count alike, whatever their size."""
        totals = np.add.reduceat(self.test.weight, [block.start for block in self.blocks])
        sizes = [block.stop - block.start for block in self.blocks]
        shares: Floats = self.test.weight / np.repeat(totals * len(sizes), sizes)
        return shares

    @cached_property
    def predict_with(self) -> Replacer:
        return self.model.replacer(self.test.x)

    @cached_property
    def fitted(self) -> Floats:
        """The model's predictions for its own training rows."""
        return self.model.predict(self.train.x)

    @cached_property
    def constant(self) -> Model:
        return Constant(self.recipe.loss.constant(self.train))

    @cached_property
    def pool(self) -> Pool:
        """For draws in the test rows."""
        return Pool(self.train, self.test.x, self.seed)

    @cached_property
    def training_pools(self) -> list[tuple[Ints, Pool]]:
        """For draws in the training rows. Each half draws from the other, since a sampler would
        hand a row that it has seen its own value back.
        """
        halves = k_folds(self.train.with_outcome(self.train.y), 2, self.seed.at("halves"))
        return [
            (half.test, Pool(self.train.take(half.train), self.train.x[half.test], self.seed))
            for half in halves
        ]

    def refit(self, train: Sample) -> Model:
        """Fit changed rows with the full model's own randomness, so that only the change shows."""
        return self.recipe.learner.fit(train, self.seed) if train.n_columns else self.constant

    def batches(self) -> Iterator[int]:
        """How many draws to make at a time."""
        outputs = CURVE_POINTS if self.test.n_causes else max(self.test.n_classes, 1)
        affordable = min(MOST_PREDICTIONS // (len(self.test) * outputs), DRAWS_PER_BATCH)
        size = max(ROWS_PER_BATCH // len(self.test), affordable, 1)
        for done in range(0, self.recipe.draws, size):
            yield min(size, self.recipe.draws - done)

    def shuffles(self) -> Iterator[Ints]:
        """Batches of donors for the test rows, the same for every set of columns."""
        for batch, count in enumerate(self.batches()):
            yield self._shuffles(batch, count) if batch else self._first_shuffles

    @cached_property
    def _first_shuffles(self) -> Ints:
        return self._shuffles(0, next(self.batches()))

    def _shuffles(self, batch: int, count: int) -> Ints:
        return shuffles(self.test, count, self.seed.at("shuffles", batch).rng(), self.blocks)
