"""The stage that settles `learner=auto` by cross-validation, once for the whole job."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from lossgap.engine.stage import SHORTEST_TASK, Cost, Stage, Values
from lossgap.inference.cluster_sums import ClusterSums
from lossgap.models.learners import CANDIDATES, LEARNERS
from lossgap.models.learners.base import best_constant
from lossgap.models.learners.model import Model
from lossgap.models.losses import Loss
from lossgap.numerics.records import Array, Record
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.basis import Basis
from lossgap.tables.sample import Sample
from lossgap.tables.splits import Split, at_most, cross_validation

FOLDS, MOST_ROWS = 5, 20_000
HEATS = [("additive", "additive_boosting"), ("gradient_boosting",)]
"""The candidates by task. Those that start from the same fits share one."""
WORTHWHILE = 0.001  # of the baseline's loss: half the default `relevance`
RIVALS_ERRORS = (3, 0)
"""A runner-up wins if the leads are off by two standard errors one way, or by one the other. A
costlier learner that is behind seldom gets a whole standard error ahead."""


class HeldOutLosses(Record):
    by_fold: list[Array]


class Winner(Record):
    name: str
    runner_up: str | None = None
    """A learner that might well win on another table like this one."""


class RaceStage(Stage[Values[HeldOutLosses], Winner]):
    """A race of the candidates. The cheapest within one standard error of the best wins."""

    name, part_type, output_type = "learners", Values[HeldOutLosses], Winner

    def __init__(self, sample: Sample, loss: Loss[Any], seed: Seed, is_open: bool) -> None:
        """`loss` is the one that they all fit, since others tell them apart less clearly."""
        self._sample, self._loss, self._seed = sample, loss, seed.at("learners")
        shape = (min(len(sample), MOST_ROWS), sample.n_columns, sample.outcome.n_free_outputs)
        times = {name: LEARNERS[name]().folds_seconds(FOLDS, *shape) for name in CANDIDATES}
        total = sum(times.values()) - times["additive"]
        self._heats = HEATS if total > 2 * SHORTEST_TASK else [sum(HEATS, ())]
        longest = max(sum(times[name] for name in heat) for heat in self._heats)
        self.cost = Cost(len(self._heats), total, longest, FOLDS * len(CANDIDATES))
        self.cost = self.cost if is_open else Cost(0, 0, 0)

    def run(self, task: int) -> Values[HeldOutLosses]:
        basis, trains = Basis(self._rows), [split.train for split in self._splits]
        fits = (LEARNERS[name]().fit_folds(basis, trains, self._seed) for name in self._heats[task])
        return self.part_type(values=list(map(self._losses, fits)))

    def combine(self, parts: Iterable[Values[HeldOutLosses]]) -> Winner:
        if not (self.cost.n_tasks and self._splits):
            return self.placeholder()
        rows = self._rows
        baseline = self._losses(best_constant(rows.take(it.train)) for it in self._splits)
        by_name = dict(zip(chain(*HEATS), chain(*(part.values for part in parts)), strict=False))
        runners = [*(by_name[name] for name in CANDIDATES), baseline]
        folds = zip(self._splits, *(each.by_fold for each in runners), strict=True)
        sums = ClusterSums.pooled(
            [
                ClusterSums.of(losses, rows.take(split.test), rows.weight[split.test].sum())
                for split, *losses in folds
            ]
        )
        one_hot = np.eye(len(sums.means))
        leads = one_hot - one_hot[np.argmin(sums.means[:-1])]

        def cheapest_within(errors: float) -> str:
            return next(
                name
                for name, lead in zip(CANDIDATES, leads, strict=False)
                if lead @ sums.means
                <= max(errors * sums.std_error(lead), WORTHWHILE * sums.means[-1])
            )

        winner, others = cheapest_within(1), map(cheapest_within, RIVALS_ERRORS)
        return Winner(name=winner, runner_up=next((it for it in others if it != winner), None))

    def placeholder(self) -> Winner:
        """The usual winner at this size."""
        return Winner(name=CANDIDATES[0 if len(self._sample) < MOST_ROWS / 2 else -1])

    def _losses(self, models: Iterable[Model]) -> HeldOutLosses:
        loss, by_fold = self._loss, []
        for model, split in zip(models, self._splits, strict=True):
            test = self._rows.take(split.test)
            predictions = test.outcome.plus_offset(model.predict(test.x))
            by_fold += [*loss.score(test.outcome, test.weight, predictions[None])]
        return HeldOutLosses(by_fold=by_fold)

    @cached_property
    def _rows(self) -> Sample:
        return at_most(self._sample.for_training(), MOST_ROWS, self._seed.at("rows"))

    @cached_property
    def _splits(self) -> list[Split]:
        return cross_validation(self._rows, FOLDS, self._seed)
