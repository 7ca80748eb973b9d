"""The stage that finds what each feature predicts with no other column."""

from itertools import product

import numpy as np

from lossgap.engine.stage import ItemStage, Values
from lossgap.models.learners.additive import Additive
from lossgap.questions.importance.scope import Scope
from lossgap.questions.importance.significance import ByCause, rows_for_tests
from lossgap.tables.design.basis import Basis
from lossgap.tables.splits import at_most, main_splits

ROWS_FOR_HALVES = 50  # for each coefficient; with so many, two folds do about as well as more


class AloneStage(ItemStage[ByCause, float | None]):
    """For each feature: the held-out skill of an additive model of its columns alone."""

    name, part_type = "alone", Values[float | None]

    def __init__(self, scope: Scope) -> None:
        self._crossfit = crossfit = scope.crossfit
        is_wanted = crossfit.has_interval and not scope.model
        sets = scope.column_sets(scope.methods) if is_wanted else []
        self._n_rows, outputs = (
            rows_for_tests(crossfit.sample),
            crossfit.sample.outcome.n_free_outputs,
        )
        seconds = Additive().folds_seconds(crossfit.options.folds, self._n_rows, 1, outputs)
        super().__init__(list(product(crossfit.causes, sets)), seconds)

    def compute(self, item: ByCause) -> float | None:
        (cause, columns), crossfit = item, self._crossfit
        seed, loss, totals = crossfit.seed(), crossfit.loss, np.zeros(2)
        sample = at_most(crossfit.rows(cause).only(columns), self._n_rows, seed.at("tests"))
        basis = Basis(sample)
        is_ample = sample.period is None and len(sample) >= ROWS_FOR_HALVES * basis.width
        splits = main_splits(sample, 2 if is_ample else crossfit.options.folds, seed.at("folds", 0))
        models = Additive().fit_folds(basis, [split.train for split in splits], seed)
        for split, model in zip(splits, models, strict=True):
            train, test = map(sample.take, split)
            constant = np.tile(loss.constant(train.outcome, train.weight), (len(test), 1))
            losses = loss.mean(
                test.outcome,
                test.weight,
                np.array([test.outcome.plus_offset(model.predict(test.x)), constant]),
            )
            totals += np.nan_to_num(losses) * sample.weight[split.test].sum()
        return float(1 - totals[0] / totals[1]) if totals[1] else None
