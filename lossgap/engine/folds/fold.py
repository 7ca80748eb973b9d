"""The fold: a model, the rows that it is scored on, and the ways to redraw their columns."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from lossgap.engine.folds.view import FoldView, blocks_as_units, rows_as_units
from lossgap.engine.folds.whole import PartOfWhole
from lossgap.models.learners import Learner
from lossgap.models.learners.base import best_constant
from lossgap.models.learners.model import Model, Replacer, Shuffled
from lossgap.models.losses import Loss
from lossgap.models.samplers import DonorPool, Pool, fit_sampler
from lossgap.models.samplers.matching import ConditionalSampler
from lossgap.models.samplers.shuffling import draw_donors, shuffles
from lossgap.numerics.arrays import Columns, Floats, Ints
from lossgap.numerics.seeds import Seed
from lossgap.tables.sample import Sample
from lossgap.tables.splits import k_folds

# Draws come in batches, so that memory does not grow with their number. A large fold still gets
# several at a time, since trees do much of their work once per batch.
ROWS_PER_BATCH, DRAWS_PER_BATCH, MOST_PREDICTIONS, CELLS_AT_ONCE = 50_000, 10, 4_000_000, 2_000_000


@dataclass(frozen=True)
class FitSettings:
    """What the folds of one run of the estimator share."""

    learner: Learner
    views: Sequence[tuple[Loss[Any], int | None]]
    """Each loss with a segment, or None for all rows. The job's own loss comes first."""
    draws: int
    samplers: Mapping[Columns, str]
    """The name of the sampler for each set of columns."""
    groups: Ints | None = None
    """On the whole table, the random group of each cluster. Errors over rows come from those."""
    part: PartOfWhole | None = None
    """The table, if its folds and subsamples share some work on it."""
    share: range | None = None
    """The draws to make, if other tasks make the rest."""

    @cached_property
    def n_groups(self) -> int:
        return 1 if self.groups is None else int(self.groups.max()) + 1


class Draws(NamedTuple):
    """A batch of predictions for the test rows. Arrays begin (n_draws, n_rows)."""

    predictions: Floats
    donors: Ints | None = None
    """The rows of `lenders` that the replaced values came from."""
    lenders: Sample | None = None
    weight: Floats | None = None
    """The donors' weights, unless they were drawn in proportion to them."""
    moved: Ints | None = None
    """The rows that the predictions are for, if all others keep the model's own."""


class Probe(NamedTuple):
    """Some rows, their weights and predictions, and the way to predict them with other values."""

    x: Floats
    weight: Floats
    predictions: Floats
    predict_with: Replacer


@dataclass(frozen=True)
class Fold:
    """A model with its training rows and test rows: all that a measurement may use."""

    settings: FitSettings
    seed: Seed
    rows: Sample
    """The whole table or subsample."""
    train: Sample
    test: Sample
    model: Model
    mass: float
    """The fold's weight among the others: that of its test rows, or its number of trees."""
    number: int = 0
    """Its place among the folds."""
    ends: Ints | None = None
    """Where each block ends, if `test` strings together the rows of many trees or folds."""
    is_fitted: bool = False
    """The model is the caller's. Nothing varies but the rows, each as recipient and as donor."""
    borrows_from_all: bool = False
    """Shuffled values come from all rows, and not only from the test rows."""
    make_pool: Callable[[], Pool] | None = None
    """The pool of conditional draws, if that is not made of `train`."""
    model_loss: Callable[[Loss[Any], int | None], float] | None = None
    """The loss to report for the model in a segment, if that is not its loss on `test`."""
    unbinned: Callable[[], Probe] | None = None
    """Some of the test rows with their real values, if `test` holds only bins."""
    refit_blocks: Callable[[Columns], Model] | None = None
    """The model without some columns, if each block has its own training rows."""
    shuffle: Callable[[Floats, Ints], Shuffled] | None = None
    """From the test rows and the donors of a single draw, a short cut for all columns at once."""

    @cached_property
    def blocks(self) -> list[slice]:
        """Parts of the test rows that are shuffled and ranked each by itself."""
        ends = [len(self.test)] if self.ends is None else self.ends.tolist()
        return [slice(*pair) for pair in pairwise([0, *ends])]

    @cached_property
    def weight(self) -> Floats:
        """Each test row's part of the mass: shape (n_rows,). Blocks of any size count alike."""
        totals = np.add.reduceat(self.test.weight, [block.start for block in self.blocks])
        sizes = [block.stop - block.start for block in self.blocks]
        return np.asarray(self.mass * self.test.weight / np.repeat(totals * len(sizes), sizes))

    @cached_property
    def group(self) -> Ints:
        """Each test row's random group: shape (n_rows,)."""
        groups = self.settings.groups
        return 0 * self.test.cluster if groups is None else groups[self.test.cluster]

    @cached_property
    def views(self) -> dict[int, FoldView]:
        """By their position among the job's, the views whose loss is defined here."""
        views = (self._view(*each) for each in self.settings.views)
        return {at: view for at, view in enumerate(views) if view}

    @cached_property
    def predict_with(self) -> Replacer:
        """Like all predictions for the test rows, these have any offset in them."""
        replacer, outcome = self.model.replacer(self.test.x), self.test.outcome
        return lambda columns, draws: outcome.plus_offset(replacer(columns, draws))

    @cached_property
    def test_predictions(self) -> Floats:
        if self.is_fitted:  # a column that replaces itself shares the draws' costly set-up
            return np.asarray(self.predict_with((0,), self.test.x[None, :, :1])[0])
        own = self._shuffled.predictions if self._shuffled else self.model.predict(self.test.x)
        return self.test.outcome.plus_offset(own)

    @cached_property
    def training_predictions(self) -> Floats:
        return self.model.predict(self.train.x)

    @cached_property
    def constant(self) -> Model:
        """The training rows' best constant under the job's own loss."""
        return best_constant(self.train, self.settings.views[0][0])

    @cached_property
    def probe(self) -> Probe:
        """The rows on which to see how the model's predictions move."""
        if self.unbinned:
            return self.unbinned()
        return Probe(self.test.x, self.weight, self.test_predictions, self.predict_with)

    @cached_property
    def pool(self) -> Pool:
        """The donor pool for the test rows."""
        return self.make_pool() if self.make_pool else DonorPool(self.train, self.test.x, self.seed)

    @cached_property
    def training_pools(self) -> list[tuple[Ints, DonorPool]]:
        """Each half of the training rows, with the other half as its donor pool. A sampler would
        hand a row that it has seen its own value back.
        """
        halves = k_folds(self.train.unstratified(), 2, self.seed.at("halves"))
        return [
            (half.test, DonorPool(self.train.take(half.train), self.train.x[half.test], self.seed))
            for half in halves
        ]

    def refit(self, train: Sample) -> Model:
        """Fit changed rows with the full model's own randomness, so that only the change shows."""
        return self.settings.learner.fit(train, self.seed) if train.n_columns else self.constant

    def one_draw(self, predictions: Floats) -> Draws:
        """From another model's predictions for the test rows, in shape (n_rows, n_outputs)."""
        return Draws(self.test.outcome.plus_offset(predictions)[None])

    def donors_groups(self, draws: Draws) -> Ints:
        """The random group that each value came from: shape (n_draws, n_rows)."""
        assert draws.lenders
        assert self.settings.groups is not None
        return self.settings.groups[draws.lenders.cluster[draws.donors]]

    def with_settings(self, **changes: Any) -> "Fold":
        return replace(self, settings=replace(self.settings, **changes))

    def marginal_draws(self, columns: Columns) -> Iterator[Draws]:
        """With the columns as other rows have them. The donors are the same for all columns."""
        if self._shuffled and len(columns) == 1:
            yield self._moved(self._shuffled, columns[0])
            return
        lenders = self.rows if self.borrows_from_all else self.test
        at_once = max(CELLS_AT_ONCE // (len(self.test) * len(columns)), 1)
        for batch, count, wanted in self._batches():
            donors = (self._donors(batch, count) if batch else self._first_donors)[wanted]
            parts = [
                self.predict_with(columns, _values(lenders.x, donors[at : at + at_once], columns))
                for at in range(0, len(donors), at_once)
            ]
            yield Draws(parts[0] if len(parts) == 1 else np.concatenate(parts), donors, lenders)

    def conditional_draws(self, columns: Columns) -> Iterator[Draws]:
        """With the columns drawn given the others."""
        if len(columns) == self.test.n_columns:
            yield from self.marginal_draws(columns)
            return
        sampler = self._new_sampler(columns)
        sampler.skip(self.settings.share.start if self.settings.share else 0)
        for _, _, wanted in self._batches():
            donors = sampler.random_donors(wanted.stop - wanted.start)
            predictions = self.predict_with(columns, sampler.values_of(donors))
            yield Draws(predictions, donors, self.pool.donors)

    def distinct_draws(self, columns: Columns, count: int) -> Iterator[Draws]:
        """With the columns drawn given the others, from each row's `count` nearest donors."""
        sampler = self._last_sampler.get(columns) or self._new_sampler(columns)
        lenders, n_batches = self.pool.donors, math.ceil(count / DRAWS_PER_BATCH)
        for donors in np.array_split(sampler.distinct_donors(count), n_batches):
            predictions = self.predict_with(columns, sampler.values_of(donors))
            yield Draws(predictions, donors, lenders, lenders.weight[donors])

    @cached_property
    def _shuffled(self) -> Shuffled | None:
        return self.shuffle(self.test.x, self._first_donors[0]) if self.shuffle else None

    def _moved(self, shuffled: Shuffled, column: int) -> Draws:
        """Only the rows that moved, unless some loss needs the others too."""
        rows, moved = shuffled.moves(column)
        is_by_row = all(loss.is_quadratic and at is None for loss, at in self.settings.views)
        if is_by_row and not self.test.outcome.offset:
            return Draws(moved[None], moved=rows)
        predictions = shuffled.predictions.copy()
        predictions[rows] = moved
        return self.one_draw(predictions)

    def _view(self, loss: Loss[Any], segment: int | None) -> FoldView | None:
        if not len(places := self.test.rows_in(segment)):
            return None
        rows = slice(None) if segment is None else places  # a slice copies nothing
        own = self.test if segment is None else self.test.only(()).take(places)
        constant = np.tile(loss.constant(self.train.outcome, self.train.weight), (1, len(own), 1))
        n_groups, weight = self.settings.n_groups, self.weight[rows]
        if loss.is_mean or self.is_fitted:
            units = rows_as_units(loss, own, weight, self.group[rows])
        else:
            ends = np.searchsorted(places, [block.stop for block in self.blocks])
            group = (self.number * len(ends) + np.arange(len(ends))) % n_groups
            units = blocks_as_units(loss, own, ends, constant, weight.sum(), group)
        if units is None:
            return None
        full, baseline = units.score(self.test_predictions[None, rows]), units.score(constant)
        return FoldView(loss, segment, rows, units, n_groups, full[0], baseline[0])

    def _batches(self) -> Iterator[tuple[int, int, slice]]:
        """The number and size of each batch of draws, and which of its draws are wanted here."""
        draws, outputs = self.settings.draws, self.test.outcome.prediction_size
        affordable = min(MOST_PREDICTIONS // (len(self.test) * outputs), DRAWS_PER_BATCH)
        least = DRAWS_PER_BATCH if self.is_fitted else 1  # its jackknife compares a batch's draws
        n_batches = math.ceil(draws / max(ROWS_PER_BATCH // len(self.test), affordable, least))
        share = self.settings.share or range(draws)
        # Batches are of even size, so that none is left with a single draw.
        edges = [draws * batch // n_batches for batch in range(n_batches + 1)]
        for batch, (start, stop) in enumerate(pairwise(edges)):
            if (first := max(share.start, start)) < (last := min(share.stop, stop)):
                yield batch, stop - start, slice(first - start, last - start)

    def _new_sampler(self, columns: Columns) -> ConditionalSampler:
        name = self.settings.samplers.get(columns, "linear")
        sampler = fit_sampler(self.pool, columns, name, self.seed.at("conditional", *columns))
        self._last_sampler.clear()
        return self._last_sampler.setdefault(columns, sampler)

    @cached_property
    def _last_sampler(self) -> dict[Columns, ConditionalSampler]:
        return {}

    @cached_property
    def _first_donors(self) -> Ints:
        return self._donors(0, next(self._batches())[1])

    def _donors(self, batch: int, count: int) -> Ints:
        rng = self.seed.at("shuffles", batch).rng()
        if self.borrows_from_all:
            return draw_donors(self.test.cluster, self.rows.cluster, self.rows.weight, count, rng)
        return shuffles(self.test, count, rng, self.blocks)


def _values(x: Floats, donors: Ints, columns: Columns) -> Floats:
    """Shape (n_draws, n_rows, n_columns)."""
    if donors.size < len(x) / 4:
        return x[donors[..., None], columns]
    return x[:, columns].take(donors, axis=0)  # from a copy that stays in the cache
