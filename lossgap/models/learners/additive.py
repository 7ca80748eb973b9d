"""The additive model: a line and a curve for each number, and an effect for each level."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise
from typing import ClassVar

import numpy as np

from lossgap.models.learners.base import Learner
from lossgap.models.learners.empirical_bayes import EmpiricalBayes
from lossgap.models.learners.likelihoods import Likelihood, Normal, Pinball, likelihood_of
from lossgap.models.learners.model import Link, Model, Replacer
from lossgap.models.learners.terms import Term, Terms
from lossgap.numerics.arrays import Columns, Floats, Ints
from lossgap.numerics.seeds import Seed
from lossgap.numerics.timings import rough_seconds
from lossgap.tables.design.basis import Basis
from lossgap.tables.design.components import Effect, lookup
from lossgap.tables.design.screening import usual_width
from lossgap.tables.outcomes import Quantile
from lossgap.tables.sample import Sample
from lossgap.tables.splits import some_of

# Limits of time: the table's cells, as more rows would hardly change so few coefficients, and the
# design's columns, beyond which they are screened.
MOST_CELLS, WIDEST = 4_000_000, 600
LEAST_Z = 3  # the usual three standard errors, by which rare levels must differ to get effects


class Additive(Learner):
    """A line and a spline for each number, each shrunk by as much as the data call for."""

    takes_censored_times: ClassVar[bool] = True
    seconds_per_draw: ClassVar[float] = 3e-8
    takes_log_odds_offset: ClassVar[bool] = True
    selects_columns: ClassVar[bool] = True

    def _fit(self, train: Sample, seed: Seed) -> Model:
        return fit_additive(train, seed)

    def _fit_folds(self, basis: Basis, trains: Sequence[Ints], seed: Seed) -> Sequence[Model]:
        return fit_additive_folds(basis, trains, seed)

    def seconds(self, rows: int, columns: int, outputs: int) -> float:
        rows, width = min(rows, _most_rows(columns)), 5 * usual_width(rows, columns)
        solving = min(width, WIDEST) ** 2 * (rows + 3 * width) * outputs
        return rough_seconds("additive fit", columns, columns * rows, solving)


@dataclass(frozen=True)
class AdditiveModel(Model):
    """A link of a sum of one function for each column."""

    intercept: Floats
    effects: dict[int, list[Effect]]
    """By column. Those that have vanished have none."""
    link: Link

    def predict(self, x: Floats) -> Floats:
        return self.link(self.scores(x))

    def uses(self, columns: Columns) -> bool:
        return any(column in self.effects for column in columns)

    def replacer(self, x: Floats) -> Replacer:
        own = {at: self._sum((at,), x[:, at, None]) for at in self.effects}
        scores = sum(own.values(), np.tile(self.intercept, (len(x), 1)))

        def predict_with(columns: Columns, draws: Floats) -> Floats:
            change = self._sum(columns, draws)
            for at in own.keys() & columns:
                change -= own[at]
            change += scores
            return self.link(change)

        return predict_with

    def terms(self) -> Terms:
        same = np.eye(len(self.intercept))
        terms = [Term((at,), partial(self._sum, (at,)), same) for at in self.effects]
        return Terms.under(self.link, self.intercept, terms)

    def scores(self, x: Floats) -> Floats:
        parts = (self._sum((at,), x[:, at, None]) for at in self.effects)
        return sum(parts, np.tile(self.intercept, (len(x), 1)))

    def _sum(self, columns: Columns, values: Floats) -> Floats:
        parts = [
            effect(values[..., place])
            for place, column in enumerate(columns)
            for effect in self.effects.get(column, ())
        ]
        if not parts:
            return np.zeros((*values.shape[:-1], len(self.intercept)))
        return sum(parts[1:], parts[0])


def fit_additive(train: Sample, seed: Seed) -> AdditiveModel:
    return _fit_some(train, np.arange(len(train)), seed)


def fit_additive_folds(basis: Basis, trains: Sequence[Ints], seed: Seed) -> list[AdditiveModel]:
    """Folds share the basis, unless it would be too large, or would show them the future."""
    sample = basis.sample
    if len(sample) <= _most_rows(sample.n_columns) and sample.period is None:
        if basis.last_fits[0] is not trains:
            basis.last_fits = trains, [_fit_rows(basis, rows) for rows in trains]
        return basis.last_fits[1]
    return [_fit_some(sample, rows, seed.at(at)) for at, rows in enumerate(trains)]


def _fit_some(sample: Sample, rows: Ints, seed: Seed) -> AdditiveModel:
    train = some_of(sample, rows, _most_rows(sample.n_columns), seed.at("additive"))
    return _fit_rows(Basis(train), np.arange(len(train)))


def _fit_rows(basis: Basis, rows: Ints) -> AdditiveModel:
    train = basis.sample.take(rows)
    likelihood = likelihood_of(train)
    chosen = _screened(basis, rows, likelihood)
    matrix = basis.design(chosen, rows)
    widths = [1, *(basis.components[at].width for at in chosen)]
    likelihood, coefficients = _fit_penalised(likelihood, matrix, widths)

    effects, scores = defaultdict(list), matrix @ coefficients
    for at, (start, stop) in zip(chosen, pairwise(accumulate(widths)), strict=True):
        if (own := coefficients[start:stop]).any():
            effects[basis.components[at].column].append(basis.effect(at, own))
    for column in (each.column for each in basis.components if each.has_tail):
        if (by_level := _random_effects(likelihood, scores, column)).any():
            effect = lookup(np.vstack([by_level, 0 * by_level[:1]]))  # none for unseen levels
            effects[column].append(effect)
            scores = scores + effect(train.x[:, column])
    return AdditiveModel(coefficients[0], dict(effects), likelihood.link(scores))


def _screened(basis: Basis, rows: Ints, likelihood: Likelihood) -> Sequence[int]:
    """All components, or in a wide table those of the columns that a screen finds."""
    if basis.width <= min(WIDEST, max(2 * len(rows), 100)):
        return range(len(basis.components))
    screen = basis.screen if len(rows) == len(basis.sample) else basis.screen.take(rows)
    residuals = likelihood.derivatives(np.tile(likelihood.start(), (len(rows), 1)))[0]
    found = {basis.components[at].column for at in screen.select(residuals, [], ())}
    return sorted({*screen.always, *screen.of(found, False), *screen.of(found, True)})


def _fit_penalised(
    likelihood: Likelihood, matrix: Floats, widths: list[int]
) -> tuple[Likelihood, Floats]:
    """The likelihood that was fitted, and the coefficients."""
    train, start = likelihood.sample, None
    if isinstance(train.outcome, Quantile):
        # The fit to the mean is the start, and its residuals set the smoothed loss's bandwidth.
        start = EmpiricalBayes(Normal(train), matrix, widths).fit()
        likelihood = Pinball.around(train, matrix @ start, train.outcome.level)
        start[0] += likelihood.shift(matrix @ start)
    return likelihood, EmpiricalBayes(likelihood, matrix, widths).fit(start)


def _random_effects(likelihood: Likelihood, scores: Floats, column: int) -> Floats:
    """Each level's best linear unbiased predictor, in shape (n_levels, n_scores).

    It is v * sum(residuals) / (v * sum(curvature) + noise), where the variance v between levels is
    estimated by the method of moments.
    """
    sample, weight = likelihood.sample, likelihood.weight[:, None]
    residuals, curvature = (weight * each for each in likelihood.derivatives(scores))
    sums, squares, sizes, squared_sizes = np.zeros((4, sample.levels[column], scores.shape[1]))
    parts = (residuals, residuals**2, curvature, curvature**2)
    for total, part in zip((sums, squares, sizes, squared_sizes), parts, strict=True):
        np.add.at(total, sample.x[:, column].astype(np.int64), part)
    # The products of two rows in one level have the levels' variance as their mean.
    products = sums**2 - squares
    variance = products.sum(axis=0) / np.maximum(np.sum(sizes**2 - squared_sizes, axis=0), 1e-300)
    variance *= products.sum(axis=0) > LEAST_Z * np.linalg.norm(products, axis=0)
    noise = np.ones_like(variance)
    if not likelihood.has_known_variance:
        total_variance = squares.sum(axis=0) / squared_sizes.sum(axis=0)
        noise = np.maximum(total_variance - variance, variance / 100)
    return np.asarray(variance * sums / np.maximum(variance * sizes + noise, 1e-300))


def _most_rows(columns: int) -> int:
    return min(max(MOST_CELLS // columns, 2000), 100_000)
