"""The additive model, with boosted trees on what it leaves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from lossgap.models.learners.additive import (
    Additive,
    AdditiveModel,
    fit_additive,
    fit_additive_folds,
)
from lossgap.models.learners.base import clip
from lossgap.models.learners.boosting import GradientBoosting, Target
from lossgap.models.learners.model import Link, Model, OnColumns, Replacer, identity
from lossgap.models.learners.terms import Terms
from lossgap.numerics.arrays import Columns, Floats, Ints
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.basis import Basis
from lossgap.tables.outcomes import Classes, Outcome, Positive
from lossgap.tables.sample import Sample
from lossgap.tables.splits import some_of

# Limits of time: the size of table from which a pilot fit screens the columns, and the pilot's own.
MANY_ROWS, MANY_COLUMNS = 5000, 12
PILOT_ROWS, PILOT_BINS = 100_000, 63
# The residuals hold a weak signal, which fine bins overfit. benchmarks/tuning/trees.py sets it.
ROWS_PER_BIN = 16


class AdditiveBoosting(GradientBoosting):
    """The additive learner, and then boosted trees on its residuals, for interactions and steps."""

    seconds_per_draw: ClassVar[float] = 1.5e-7

    def _fit(self, train: Sample, seed: Seed) -> Model:
        additive, rows = fit_additive(train, seed), np.arange(len(train))
        return self._with_trees([additive], train, [rows], seed)[0]

    def _fit_folds(self, basis: Basis, trains: Sequence[Ints], seed: Seed) -> Sequence[Model]:
        return self._with_trees(fit_additive_folds(basis, trains, seed), basis.sample, trains, seed)

    def _with_trees(
        self, models: Sequence[AdditiveModel], sample: Sample, trains: Sequence[Ints], seed: Seed
    ) -> list[Model]:
        pilot = some_of(sample, trains[-1], PILOT_ROWS, seed.at("pilot"))
        columns = self._screened(models[-1], pilot, seed)
        narrow = sample.only(columns) if columns else sample
        scores = [model.scores(sample.x) for model in models]
        boosted = self._boost_folds(
            lambda at, rows: _remainder(models[at], scores[at][rows], narrow.take(rows)),
            trains,
            seed,
        )
        trees = [OnColumns(each, columns) for each in boosted] if columns else boosted
        return [_sum(*pair, sample.outcome) for pair in zip(models, trees, strict=True)]

    def _screened(self, additive: AdditiveModel, pilot: Sample, seed: Seed) -> Columns | None:
        """The columns that trees need, if a pilot fit has rows enough to tell."""
        from lossgap.models.learners.booster import columns_beating_decoys

        if self.n_estimators or not _is_screened(pilot.effective_size, pilot.n_columns):
            return None
        remainder, offset = _remainder(additive, additive.scores(pilot.x), pilot)
        # A higher learning rate would be quicker, but miss interactions that have a proxy.
        settings = self._settings(remainder)._replace(bins=PILOT_BINS)
        return columns_beating_decoys(remainder, settings, seed, offset)

    def _bins(self, rows: float) -> int:
        return min(super()._bins(rows), clip(rows / ROWS_PER_BIN, 15, 255))

    def seconds(self, rows: int, columns: int, outputs: int) -> float:
        trees = super().seconds(rows, columns, outputs) / 2
        if _is_screened(rows, columns):
            pilot = super().seconds(min(rows, PILOT_ROWS), columns, outputs) / 2
            trees = pilot + super().seconds(rows, 5, outputs)
        return Additive().seconds(rows, columns, outputs) + trees


def _is_screened(rows: float, columns: int) -> bool:
    return rows >= MANY_ROWS and columns >= MANY_COLUMNS


def _remainder(additive: AdditiveModel, scores: Floats, train: Sample) -> Target:
    """The outcome with an offset under a link, or else the residuals."""
    if isinstance(train.outcome, Classes | Positive):
        return Target(train, scores)
    remainder = replace(train.outcome, y=train.outcome.y - additive.link(scores)[:, 0])
    return Target(train.with_outcome(remainder))


def _sum(additive: AdditiveModel, trees: Model, outcome: Outcome) -> Model:
    if isinstance(outcome, Classes | Positive):
        return _Sum(replace(additive, link=identity), trees, additive.link)
    return _Sum(additive, trees, identity)


@dataclass(frozen=True)
class _Sum(Model):
    """A link of the sum of two models' scores."""

    first: Model
    second: Model
    link: Link

    def predict(self, x: Floats) -> Floats:
        return self.link(self.first.predict(x) + self.second.predict(x))

    def uses(self, columns: Columns) -> bool:
        return self.first.uses(columns) or self.second.uses(columns)

    def terms(self) -> Terms:
        first, second = self.first.terms(), self.second.terms()
        assert first
        assert second
        terms = [*first.terms, *second.terms]
        return Terms.under(self.link, first.constant + second.constant, terms)

    def replacer(self, x: Floats) -> Replacer:
        first, second = self.first.replacer(x), self.second.replacer(x)
        return lambda columns, draws: self.link(first(columns, draws) + second(columns, draws))
