"""Each driver's share of the skill: the mean of its contributions to the rows' losses, negated."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from lossgap.engine.folds.fold import Fold
from lossgap.engine.measurement import Fits, Key, Measurement, Work
from lossgap.inference.estimates import Estimates
from lossgap.models.contributions import Contributions, Explainer
from lossgap.models.learners.forest import RandomForest
from lossgap.models.learners.model import FoldByFold, Model
from lossgap.numerics.arrays import Floats, Ints, ratio
from lossgap.questions.contributions.cost import opaque_scale, way_of
from lossgap.questions.contributions.players import Players, players_of
from lossgap.questions.contributions.profiles import Profiler
from lossgap.questions.contributions.scores import Scores
from lossgap.questions.importance.scope import Scope

# Limits of time: how many of a table's rows are explained, unless its model is additive.
FEWEST_ROWS, PART_OF_ROWS, MOST_ROWS = 2000, 1 / 8, 50_000
# And the background's fewest rows. With few, profiles show how the folds' bases differ by chance.
IF_SAMPLED, IN_SUBSAMPLES, OTHERWISE = 30, 100, 2000
TREES_IN_SUBSAMPLES = 16  # of a forest. Their noise can only widen the interval.


def rows_to_explain(scope: Scope, method: str) -> int:
    rows = len(scope.crossfit.sample)
    wanted = rows if way_of(scope, method, 1).is_additive else max(FEWEST_ROWS, PART_OF_ROWS * rows)
    return round(min(rows, wanted, MOST_ROWS))


class Shares(Measurement[None]):
    """The contributions of a random part of each fold's test rows, added up.

    Subsamples take the same part of theirs, so that the interval allows for it. So it does for a
    background that is a sample too, and for sampled contributions.
    """

    def __init__(self, fits: Fits, scope: Scope, method: str, has_outcome: bool) -> None:
        self.players: Players = players_of(scope, method)
        self._scope, self._has_outcome = scope, has_outcome
        whole = fits.n_rows if fits.most_rows else len(scope.crossfit.sample)
        self._part = min(rows_to_explain(scope, method) / whole, 1)
        way, rows = way_of(scope, method, len(self.players)), fits.scheme.drawn_rows(fits.n_rows, 1)
        self._way = way
        preparing = max(fits.scheme.n_models, 1) * (3e-4 + 3e-5 * len(self.players))
        per_row = way.seconds if way.predictions else min(way.seconds, 1e-4)  # forests are sampled
        seconds = preparing + 2 * per_row * self._part * rows
        super().__init__(fits, Work(1, seconds, draws=2 * way.predictions + 3))

    def items(self, fold: Fold) -> Sequence[None]:
        return [None]

    def measure(self, fold: Fold, item: None) -> Iterator[tuple[Key, Floats]]:
        if self._has_outcome and 0 not in fold.views:
            return
        rng, places = fold.seed.at("shares").rng(), np.arange(len(fold.test))
        models: Sequence[tuple[Model, slice]] = [(fold.model, slice(None))]
        if isinstance(fold.model, FoldByFold):
            models = list(zip(fold.model.models, fold.model.blocks, strict=True))
        for model, block in models:
            count = max(round(self._part * len(places[block])), 1)
            rows = rng.choice(places[block], count, replace=False)
            explainer = self._explainer(fold, model, count, rng)
            found = explainer.explain(fold.test.x[rows])
            weight = fold.weight[rows] * fold.weight[block].sum() / fold.weight[rows].sum()
            if self._has_outcome:
                gains = weight[:, None] * self._gains(fold, rows, explainer, found)
                totals = np.zeros((fold.settings.n_groups, 1 + len(self.players)))
                np.add.at(totals, fold.group[rows], np.column_stack([weight, gains]))
                yield ("gains",), totals
            # Further repeats would count the same rows again.
            if not self.fits.on_subsamples and fold.number < self.fits.scheme.n_folds:
                yield from self.profiler.sums(fold.test.x[rows], weight, explainer, found)
        if self._has_outcome:
            view = fold.views[0]
            parts = (np.ones(len(view.full)), view.baseline, view.full)
            yield ("losses",), np.column_stack([view.totals(each) for each in parts])

    @cached_property
    def profiler(self) -> Profiler:
        labels, sample = self._scope.labels, self.fits.crossfit.sample
        scores = Scores.of(labels.target, labels.target.unit)
        return Profiler(sample, labels.codings, self.players, scores, self._part * self.fits.n_rows)

    def estimates(self, subsamples: "Shares | None", skill: float) -> Estimates:
        """Of the players, which add up to `skill`."""
        gains, losses = self.totals["gains",][0], self.totals["losses",][0]
        counts = (gains[:, 0] > 0) | (losses[:, 0] > 0)
        gains, losses = gains[counts], losses[counts]
        whole = gains.sum(axis=0, keepdims=True), losses.sum(axis=0, keepdims=True)
        left_out = self._shares(whole[0] - gains, whole[1] - losses)
        over_rows = Estimates.by_jackknife(self._shares(*whole)[0], left_out)
        over_rows = over_rows.replaced(value=self._shares(*whole, skill)[0])
        runs = np.full((2, len(self.players)), np.nan)
        if subsamples and subsamples.totals:
            totals = subsamples.totals
            runs = self._shares(totals["gains",][:, 0], totals["losses",][:, 0])
        return self.fits.crossfit.interval_maker.estimates(over_rows, runs)

    def _shares(self, gains: Floats, losses: Floats, skill: float | None = None) -> Floats:
        """From rows of totals. What the means leave of the skill, which is chiefly what the base
        loses against the best constant, is spread over the players in proportion to their sizes.
        """
        skills = 1 - ratio(losses[:, 2:], losses[:, 1:2]) if skill is None else np.array(skill)
        means = ratio(ratio(gains[:, 1:], gains[:, :1]), ratio(losses[:, 1:2], losses[:, :1]))
        sizes = np.abs(means).sum(axis=1, keepdims=True)
        parts = np.where(sizes == 0, 1 / means.shape[1], ratio(np.abs(means), sizes))
        if not self._splits_the_loss:
            means = np.sign(means) * parts * np.abs(skills)
        return np.asarray(means + parts * (skills - means.sum(axis=1, keepdims=True)))

    @property
    def _splits_the_loss(self) -> bool:
        """A loss that goes by ranks, or by the likeliest class, has no slope in a row's score."""
        crossfit = self.fits.crossfit
        return crossfit.loss.is_mean and next(iter(crossfit.losses)) != "error_rate"

    def _gains(self, fold: Fold, rows: Ints, explainer: Explainer, found: Contributions) -> Floats:
        """What each player saves of each row's loss, or else its part in the covariance of
        prediction and outcome (Pratt 1987). Shape (n_rows, n_players).
        """
        test, own = fold.test, fold.test.take(rows)
        if self._splits_the_loss:
            return -explainer.on_loss(found, self.fits.crossfit.loss, own).values[..., 0]
        targets = test.targets[rows] - np.average(test.targets, axis=0, weights=test.weight)
        values = explainer.on_predictions(found, own.outcome).values[..., : targets.shape[1]]
        return np.asarray(np.einsum("rpo,ro->rp", values, targets))

    def _explainer(
        self, fold: Fold, model: Model, count: int, rng: np.random.Generator
    ) -> Explainer:
        """One draw a row is enough for a mean, and for a forest far quicker than exact values."""
        whole, learner = fold.rows, fold.settings.learner
        if isinstance(learner, RandomForest) and self.fits.on_subsamples:
            model = learner.thinned(model, TREES_IN_SUBSAMPLES)
        is_sampled = self._way.predictions or isinstance(learner, RandomForest)
        fewest = (
            IF_SAMPLED if is_sampled else IN_SUBSAMPLES if self.fits.on_subsamples else OTHERWISE
        )
        rows = rng.choice(len(whole), min(max(count, fewest), len(whole)), replace=False)
        return Explainer(
            model,
            list(self.players.values()),
            whole.x[rows],
            whole.weight[rows],
            fold.seed,
            opaque_scale(self._scope),
            draws=1,
            samples_trees=isinstance(learner, RandomForest),
        )
