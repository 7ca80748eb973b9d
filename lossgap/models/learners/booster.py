"""Fit boosted trees, choose their number, and refit them without some columns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special

from lossgap.models.learners.model import (
    Link,
    Model,
    OnColumns,
    Replacer,
    exponential,
    identity,
    probabilities_from,
)
from lossgap.models.learners.terms import Rescaled, Terms
from lossgap.models.learners.tree_model import TreeModel
from lossgap.models.trees import objectives
from lossgap.models.trees.binning import Binning, NumberBins, even_bins
from lossgap.models.trees.boosted import BinnedRows, Growth, TreeSettings
from lossgap.models.trees.walking import Trees
from lossgap.numerics.arrays import Columns, Floats
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.encoding import mean_and_scale
from lossgap.tables.outcomes import Classes, Positive, Quantile
from lossgap.tables.sample import Sample
from lossgap.tables.splits import tuning_splits

MOST_ROUNDS, ROWS_TO_TUNE_ON = 1000, 500  # limits of time
# benchmarks/tuning/trees.py sets the rest.
# Early stopping ignores gains below this share of the first loss, which are chance and cost trees.
LEAST_IMPROVEMENT = 3e-4
PATIENCE = 1  # it waits for so many rounds over the learning rate, and a fifth of those so far
# A column passes the screen if its best split beats that of all the random decoys by this factor.
# Without the margin, one in DECOYS + 1 useless columns would pass.
DECOYS, DECOY_MARGIN = 5, 1.2
ONE_BIN = NumberBins(np.empty(0))


class Problem:
    """Binned training rows, and the way from the trees' sums to predictions.

    With an offset, which holds another model's scores, trees predict what to add to those.
    """

    def __init__(self, train: Sample, settings: TreeSettings, offset: Floats | None) -> None:
        self.train, self.settings = train, settings
        self._objective, self._labels, self._start, self._link = _objective(train)
        self._is_added = offset is not None
        parts = [
            (at, bins)
            for at, (values, levels) in enumerate(zip(train.x.T, train.levels, strict=True))
            for bins in even_bins(values, levels, settings.bins, settings.smoothing)
        ]
        self.sources: Columns = tuple(at for at, _ in parts)
        """The table's column for each column of bins."""
        self._binning = Binning([bins for _, bins in parts])
        self.rows = self.binned(train, offset)

    def binned(self, rows: Sample, offset: Floats | None) -> BinnedRows:
        labels = np.array(np.atleast_2d(self._labels(rows.outcome.y)), order="C")
        scores = np.zeros_like(labels) + (self._start[:, None] if offset is None else offset.T)
        if rows.outcome.offset and isinstance(rows.outcome, Classes):
            scores += rows.outcome.offset.values
        x = rows.x if len(self.sources) == rows.n_columns else rows.x[:, self.sources]
        weight = np.ones(len(rows)) if rows.has_equal_weights else rows.weight
        return BinnedRows(self._binning.transform(x), weight, labels, scores)

    def growth(
        self, train: BinnedRows, held_out: BinnedRows | None = None, barred: Columns = ()
    ) -> Growth:
        given = (self._binning.columns, train, held_out, self.places(barred))
        return Growth(self._objective, self.settings, *given)

    def places(self, columns: Columns) -> Columns:
        """Among the columns of bins."""
        return tuple(at for at, source in enumerate(self.sources) if source in columns)

    def inner_growths(self, seed: Seed, enough: int, barred: Columns = ()) -> list[Growth]:
        """One for each inner fold."""
        splits, take = tuning_splits(self.train, seed, enough), self.rows.take
        return [self.growth(take(each.train), take(each.test), barred) for each in splits]

    def best_gains(self, growths: Sequence[Growth]) -> Floats:
        """That of the best split on each of the table's columns."""
        gains = np.zeros(self.train.n_columns)
        np.maximum.at(gains, list(self.sources), np.max([it.best_gains for it in growths], axis=0))
        return gains

    def tree_model(self, trees: Trees) -> TreeModel:
        """It takes the columns in `sources`."""
        is_used = np.bincount(trees.feature + 1, minlength=len(self.sources) + 1)[1:] > 0
        pairs = zip(self._binning.columns, is_used, strict=True)
        binning = Binning([bins if used else ONE_BIN for bins, used in pairs])
        link = identity if self._is_added else self._link
        return TreeModel(trees, binning, len(self._start), link)

    def model(self, trees: TreeModel) -> Model:
        is_plain = len(self.sources) == self.train.n_columns
        return trees if is_plain else OnColumns(trees, self.sources)


class Booster(Model):
    """Boosted trees. They keep their binned rows, so that refits need not bin them."""

    def __init__(
        self, problem: Problem, rounds: int | None, seed: Seed, grown: Growth | None = None
    ) -> None:
        """Without `rounds`, inner folds choose their number."""
        self._problem, self._seed = problem, seed
        self.rounds, self._used_in_tuning = (rounds, set[int]()) if rounds else self._tune(())
        grown = grown or problem.growth(problem.rows).advance(self.rounds)
        self.trees = problem.tree_model(grown.trees(self.rounds))

    def predict(self, x: Floats) -> Floats:
        return self._model.predict(x)

    def uses(self, columns: Columns) -> bool:
        return self._model.uses(columns)

    def replacer(self, x: Floats) -> Replacer:
        return self._model.replacer(x)

    def terms(self) -> Terms | None:
        return self._model.terms()

    def refit_without(self, columns: Columns) -> Model:
        """Refit on the same bins, with no split on these columns. The trees before their first
        split would come out the same, so those are kept.
        """
        problem, outputs = self._problem, self.trees.outputs
        rounds = self._tune(columns)[0] if self._used_in_tuning & set(columns) else self.rounds
        kept = min(self.trees.trees_before(problem.places(columns)) // outputs, rounds)
        growth = problem.growth(problem.rows, barred=columns)
        growth.begin_with(self.trees.trees, kept).advance(rounds - kept)
        return problem.model(problem.tree_model(growth.trees(rounds)))

    @cached_property
    def _model(self) -> Model:
        return self._problem.model(self.trees)

    def _tune(self, barred: Columns) -> tuple[int, set[int]]:
        """The best number of rounds, and the columns that the tuning fits split on."""
        growths = self._problem.inner_growths(self._seed, ROWS_TO_TUNE_ON, barred)
        rounds = _best_rounds(growths, PATIENCE / self._problem.settings.rate)
        return rounds, set(np.flatnonzero(self._problem.best_gains(growths)).tolist())


def grow_together(
    problems: Sequence[Problem], held_out: Sequence[tuple[Sample, Floats | None]], seed: Seed
) -> list[Booster]:
    """Boosters with the one number of rounds that is best for their held-out rows."""
    pairs = zip(problems, held_out, strict=True)
    growths = [each.growth(each.rows, each.binned(*rows)) for each, rows in pairs]
    rounds = _best_rounds(growths, PATIENCE / problems[0].settings.rate)
    return [Booster(each, rounds, seed, it) for each, it in zip(problems, growths, strict=True)]


def columns_beating_decoys(
    train: Sample, settings: TreeSettings, seed: Seed, offset: Floats | None
) -> Columns:
    """The columns whose best split in a pilot fit beats those of random columns; at least one."""
    n_real = train.n_columns
    decoys = seed.at("decoys").rng().random((len(train), DECOYS))
    train = replace(train, x=np.hstack([train.x, decoys]), levels=train.levels + (0,) * DECOYS)
    problem = Problem(train, settings, offset)
    pilot = problem.inner_growths(seed, 1)
    _best_rounds(pilot, 3 * PATIENCE / settings.rate)
    best = problem.best_gains(pilot)
    threshold = min(DECOY_MARGIN * best[n_real:].max(), best[:n_real].max())
    return tuple(np.flatnonzero(best[:n_real] >= threshold).tolist())


def _objective(train: Sample) -> tuple[objectives.Objective, Link, Floats, Link]:
    """The objective, the way from outcomes to its labels, the scores before any tree, and the way
    from the trees' sums to predictions.
    """
    outcome, weight = train.outcome, train.weight
    if isinstance(outcome, Classes) and outcome.n_classes == 2:
        plain = special.logit(train.constant[1:])
        start = np.array([outcome.intercept(weight)]) if outcome.offset else plain
        return objectives.Logistic(), identity, start, Rescaled(start, 1, probabilities_from)
    if isinstance(outcome, Classes):
        start, codes = np.log(train.constant), np.arange(outcome.n_classes)[:, None]
        link = Rescaled(start, 1, probabilities_from)
        return objectives.Softmax(), lambda y: 1.0 * (y == codes), start, link
    level, start = train.constant[0], np.zeros(1)
    if isinstance(outcome, Positive):
        law = objectives.Poisson() if outcome.power == 1 else objectives.Gamma()
        return law, lambda y: y / level, start, Rescaled(np.log(level), 1, exponential)
    loss: objectives.Objective = objectives.Squares()
    if isinstance(outcome, Quantile):
        loss = objectives.Pinball(outcome.level)
    scale = mean_and_scale(outcome.y, weight)[1]  # so that the penalties have no unit
    return loss, lambda y: (y - level) / scale, start, Rescaled(level, scale, identity)


def _best_rounds(growths: Sequence[Growth], patience: float) -> int:
    def loss_after(more: int) -> float:
        return sum(each.advance(more).held_out_loss() for each in growths)

    rounds = best_rounds = 1
    best = loss_after(1)
    least_gain = LEAST_IMPROVEMENT * abs(best)
    while rounds < min(1.2 * best_rounds + patience, MOST_ROUNDS):
        step = 2 + rounds // 8
        rounds += step
        if (loss := loss_after(step)) < best - least_gain:
            best, best_rounds = loss, rounds
    return best_rounds
