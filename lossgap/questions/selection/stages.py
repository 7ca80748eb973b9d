"""The stages of the search for few columns: one search for each fold, and then rounds of fits."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from lossgap.engine.crossfit import CrossFit
from lossgap.engine.stage import ItemStage, Values
from lossgap.inference.cluster_sums import ClusterSums
from lossgap.models.learners import Learner
from lossgap.models.learners.base import best_constant
from lossgap.models.learners.model import Model
from lossgap.models.losses import undefined_loss
from lossgap.numerics.arrays import Floats
from lossgap.numerics.records import Record
from lossgap.questions.selection.choice import FINAL, Trial
from lossgap.questions.selection.frontier import Frontier, Search
from lossgap.questions.selection.options import SelectSpec
from lossgap.questions.selection.surrogate import Surrogate
from lossgap.tables.sample import Sample
from lossgap.tables.splits import at_most, cross_validation, main_splits

MOST_CELLS, FEWEST_ROWS, MOST_ROWS = 1_000_000, 2000, 20_000
ROWS_FOR_RELIANCE = 1000
FREE = 1e-9  # of the dearest column, in place of a cost of nothing


class Folds:
    """The rows of each search, and the scores of fits on them."""

    def __init__(
        self, crossfit: CrossFit, learner: Learner, names: Sequence[str], asked: SelectSpec
    ) -> None:
        self.crossfit, self.learner, self.seed = crossfit, learner, crossfit.seed().at("selection")
        self.keep = tuple(sorted(map(names.index, asked.keep)))
        costs = np.array([asked.costs.get(name, 1.0) for name in names])
        self.costs: Floats = np.maximum(costs, FREE * (costs.max() or 1))

    def seconds(self, columns: int) -> float:
        sample = self.crossfit.sample
        return self.learner.seconds(len(sample), columns, sample.outcome.n_free_outputs)

    def rows(self, fold: int) -> tuple[Sample, Sample | None] | None:
        """The training and test rows; None if the fold does not exist, or has no loss."""
        sample, count = self.crossfit.sample, self.crossfit.options.folds
        if fold == FINAL:
            held_out = [] if sample.holdout is None else main_splits(sample, count, self.seed)
            return sample.for_training(), sample.take(held_out[0].test) if held_out else None
        splits = cross_validation(self._training, count, self.crossfit.seed().at("folds", 0))
        if fold >= len(splits):
            return None
        train, test = map(self._training.take, splits[fold])
        return (train, test) if self.crossfit.loss.is_defined(test.outcome) else None

    def score(self, model: Model, train: Sample, test: Sample) -> ClusterSums:
        loss = self.crossfit.loss
        constant = np.tile(loss.constant(train.outcome, train.weight), (len(test), 1))
        model = model if train.n_columns else best_constant(train, loss)
        predictions = np.array([test.outcome.plus_offset(model.predict(test.x)), constant])
        losses = (loss.influence or loss.score)(test.outcome, test.weight, predictions)
        if losses.shape[1] == len(test):
            return ClusterSums.of(list(losses), test, len(test))
        totals = len(test) * np.append(losses, 1)  # the whole fold counts as one cluster
        return ClusterSums(totals=totals, products=np.outer(totals, totals), n_clusters=1)

    @cached_property
    def _training(self) -> Sample:
        return self.crossfit.sample.for_training()


class Searched(Record):
    frontier: Frontier
    full: ClusterSums | None
    """The score of all columns, if there are test rows."""


class SearchStage(ItemStage[int, Searched | None]):
    name, part_type = "searches", Values[Searched | None]

    def __init__(self, folds: Folds) -> None:
        self._folds, crossfit = folds, folds.crossfit
        seconds = folds.seconds(crossfit.sample.n_columns) + 5e-3 * min(
            crossfit.sample.n_columns, 200
        )
        super().__init__([FINAL, *range(crossfit.options.folds)], seconds, fits_each=1)

    def compute(self, item: int) -> Searched | None:
        folds, seed = self._folds, self._folds.seed.at(item)
        if (rows := folds.rows(item)) is None:
            return None
        (train, test), keep = rows, folds.keep
        model = folds.learner.fit(train, seed)
        some = at_most(train, min(max(MOST_CELLS // train.n_columns, FEWEST_ROWS), MOST_ROWS), seed)
        some = some.net_of_offset()
        frontier = Frontier(sets=[keep], tail=train.others(keep))
        if some.outcome.varies:
            reliance = _reliance(model, at_most(some, ROWS_FOR_RELIANCE, seed))
            frontier = Search(Surrogate(some, keep), folds.costs, keep).frontier(reliance)
        return Searched(frontier=frontier, full=folds.score(model, train, test) if test else None)

    def combine(self, parts: Iterable[Values[Searched | None]]) -> Values[Searched | None]:
        searches = super().combine(parts)
        if searches.values and not any(searches.values[1:]):
            raise undefined_loss(self._folds.crossfit.views[0].loss)
        return searches


def _reliance(model: Model, rows: Sample) -> Floats:
    """How far each column moves the predictions, on about the scale of explained variance."""
    own, predict_with = model.predict(rows.x), model.replacer(rows.x)
    shifted = np.roll(rows.x, len(rows) // 2, axis=0)
    moved = (predict_with((at,), shifted[None, :, [at]])[0] - own for at in range(rows.n_columns))
    total = max(rows.targets.var(axis=0).sum(), own.var(axis=0).sum(), 1e-300)
    return np.array(
        [np.mean(rows.weight @ each**2) / len(rows) * each.shape[1] / 2 / total for each in moved]
    )


class TrialStage(ItemStage[Trial, ClusterSums]):
    """One round: the held-out score of the job's learner on some sets of columns."""

    name, part_type = "trials", Values[ClusterSums]

    def __init__(self, folds: Folds, trials: list[Trial]) -> None:
        self._folds = folds
        super().__init__(trials, folds.seconds(max(1, *(len(each) for _, each in trials))), 1)

    def compute(self, item: Trial) -> ClusterSums:
        (fold, columns), folds = item, self._folds
        train, test = (each.only(columns) for each in folds.rows(fold) or () if each)
        return folds.score(folds.learner.fit(train, folds.seed.at(fold)), train, test)
