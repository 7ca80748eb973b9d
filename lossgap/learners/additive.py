"""The additive model: a line and a curve for each number, and an effect for each level.

Each component has a ridge penalty of its own, set by empirical Bayes with MacKay's update. So those
of noise vanish, and no inner cross-validation is needed.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.linalg import lapack

from lossgap.data.components import Component, Lookup, design, fit_components
from lossgap.data.outcomes import Quantile
from lossgap.data.sample import Sample
from lossgap.data.screening import Screen
from lossgap.data.seeds import Seed
from lossgap.data.splits import at_most
from lossgap.learners.base import Learner
from lossgap.learners.likelihoods import Likelihood, Normal, Pinball, descend, likelihood_of
from lossgap.learners.model import Link, Model, Replacer
from lossgap.numerics.arrays import Columns, Floats, Ints
from lossgap.numerics.least_squares import gram

MOST_CELLS = 4_000_000  # of the table; more rows would hardly change so few coefficients
WIDEST = 600
STEPS, ROUNDS = 6, 3  # Newton steps, and updates of the penalties within each
VANISHED = 0.01  # degrees of freedom
CROWDING = 4
CLEAR = 3  # standard errors


class Additive(Learner):
    """A line and a spline for each number, each shrunk by as much as the data call for."""

    takes_censored_times: ClassVar[bool] = True
    seconds_per_draw: ClassVar[float] = 1.5e-7

    def _fit(self, train: Sample, seed: Seed) -> Model:
        return fit_additive(train, seed)

    def seconds(self, rows: int, columns: int, outputs: int) -> float:
        rows, width = min(rows, _most_rows(columns)), min(5 * columns, WIDEST)
        solving = 1e-10 * width**2 * (rows + 3 * width) * outputs
        return 2e-3 + columns * (2e-4 + 3e-7 * rows) + solving


@dataclass(frozen=True)
class AdditiveModel(Model):
    """A link of a sum of one function for each column."""

    intercept: Floats
    effects: dict[int, list[tuple[Component, Floats]]]
    """By column: its components, each with coefficients of shape (width, n_scores)."""
    link: Link

    def predict(self, x: Floats) -> Floats:
        return self.link(self.scores(x))

    def replacer(self, x: Floats) -> Replacer:
        scores = self.scores(x)

        def predict_with(columns: Columns, draws: Floats) -> Floats:
            return self.link(scores - self._sum(columns, x[:, columns]) + self._sum(columns, draws))

        return predict_with

    def scores(self, x: Floats) -> Floats:
        return self.intercept + self._sum(tuple(range(x.shape[1])), x)

    def _sum(self, columns: Columns, values: Floats) -> Floats:
        total = np.zeros((*values.shape[:-1], len(self.intercept)))
        for place, column in enumerate(columns):
            for component, coefficients in self.effects.get(column, ()):
                total += component(values[..., place]) @ coefficients
        return total


def fit_additive(train: Sample, seed: Seed) -> AdditiveModel:
    train = at_most(train, _most_rows(train.n_columns), seed.at("additive"))
    likelihood = likelihood_of(train)
    every = fit_components(train)
    components = _screened(every, likelihood)
    # A priori, each further bend of a curve is smaller than the one before.
    sizes = [1 / np.arange(1, each.width + 1) ** each.is_curved for each in components]
    prior = np.concatenate([[1.0], *sizes])
    matrix = np.column_stack([np.ones(len(train)), design(components, train.x)]) * prior
    widths = [1, *(each.width for each in components)]
    start = None
    if isinstance(train.outcome, Quantile):
        # The mean's fit is the start, and tells how finely the loss can be followed.
        start = _EmpiricalBayes(Normal(train), matrix, widths).fit()
        likelihood = Pinball.around(train, matrix @ start, train.outcome.level)
        start[0] += likelihood.shift(matrix @ start)
    coefficients = _EmpiricalBayes(likelihood, matrix, widths).fit(start)

    intercept, *blocks = np.split(prior[:, None] * coefficients, np.cumsum(widths)[:-1])
    effects = defaultdict(list)
    for component, block in zip(components, blocks, strict=True):
        if block.any():
            effects[component.column].append((component, block))
    scores = matrix @ coefficients
    for column in (each.column for each in every if each.has_tail):
        if (lookup := _random_effects(likelihood, scores, column)).scores.any():
            effects[column].append((lookup, np.eye(scores.shape[1])))
            scores = scores + lookup(train.x[:, column])
    return AdditiveModel(intercept[0], dict(effects), likelihood.link(scores))


def _random_effects(likelihood: Likelihood, scores: Floats, column: int) -> Lookup:
    """What is left in each of a category's many levels, shrunk by a variance from moments."""
    sample, weight = likelihood.sample, likelihood.weight[:, None]
    residuals, curvature = (weight * each for each in likelihood.derivatives(scores))
    sums, squares, sizes, own = np.zeros((4, sample.levels[column], scores.shape[1]))
    parts = (residuals, residuals**2, curvature, curvature**2)
    for total, part in zip((sums, squares, sizes, own), parts, strict=True):
        np.add.at(total, sample.x[:, column].astype(np.int64), part)
    # The products of two rows in one level have the levels' variance as their mean.
    products = sums**2 - squares
    variance = products.sum(axis=0) / np.maximum(np.sum(sizes**2 - own, axis=0), 1e-300)
    variance *= products.sum(axis=0) > CLEAR * np.linalg.norm(products, axis=0)
    noise = np.ones_like(variance)
    if not likelihood.has_known_variance:
        noise = np.maximum(squares.sum(axis=0) / own.sum(axis=0) - variance, variance / 100)
    return Lookup(column, variance * sums / np.maximum(variance * sizes + noise, 1e-300))


def _most_rows(columns: int) -> int:
    return min(max(MOST_CELLS // columns, 2000), 100_000)


def _screened(components: list[Component], likelihood: Likelihood) -> list[Component]:
    """All components, or in a wide table those of the columns that a screen finds."""
    train = likelihood.sample
    room = min(WIDEST, max(2 * len(train), 100))
    if sum(each.width for each in components) <= room:
        return components
    screen = Screen(train, len(train))
    residuals = likelihood.derivatives(np.tile(likelihood.start(), (len(train), 1)))[0]
    chosen = [*screen.select(residuals, [], ()), *screen.always]
    columns = {screen.components[at].column for at in chosen[: len(chosen) - len(screen.always)]}
    return [each for at, each in enumerate(components) if each.column in columns or at in chosen]


class _EmpiricalBayes:
    """Newton's method for the coefficients, in turns with MacKay's updates of the penalties."""

    def __init__(self, likelihood: Likelihood, matrix: Floats, widths: list[int]) -> None:
        self._likelihood, self._matrix, self._weight = likelihood, matrix, likelihood.weight
        self._owner = np.repeat(np.arange(len(widths)), widths)
        # The more components there are for the rows, the more of them look useful by chance.
        self._caution = 1 + np.log1p(CROWDING * len(widths) / likelihood.size)
        self._least = 1e-8 * len(matrix) if likelihood.is_quadratic else 0.02

    def fit(self, start: Floats | None = None) -> Floats:
        """The coefficients, in shape (total width, n_scores)."""
        likelihood, matrix, weight = self._likelihood, self._matrix, self._weight
        coefficients = np.zeros((matrix.shape[1], len(likelihood.start())))
        coefficients[0] = likelihood.start()
        coefficients = coefficients if start is None else start
        penalties, products = np.empty_like(coefficients), []
        for step in range(STEPS):
            scores = matrix @ coefficients
            residuals, curvature = likelihood.derivatives(scores)
            if not step:
                penalties[:] = curvature.mean(axis=0) * len(self._owner) / 4
                penalties[0] = 1e-9
            is_kept = np.isfinite(penalties).any(axis=1)
            if not (step and likelihood.is_quadratic):
                kept, part = np.flatnonzero(is_kept), matrix[:, is_kept]
                products = [gram(part, weight * each) for each in curvature.T]
            targets = part.T @ (weight[:, None] * (curvature * scores + residuals))
            proposal, noise = np.zeros_like(coefficients), self._noise(residuals, curvature, step)
            for k, product in enumerate(products):
                solution = self._solve(product, targets[:, k], penalties[kept, k], kept, noise)
                proposal[kept, k], penalties[kept, k] = solution
            coefficients = self._step(coefficients, proposal, penalties)
        return coefficients

    def _noise(self, residuals: Floats, curvature: Floats, step: int) -> float:
        """The variance that the penalties are relative to."""
        noise = self._caution * self._likelihood.sample.variance_inflation(residuals[:, 0])
        if self._likelihood.has_known_variance:
            return float(noise)
        # Before the first step the residuals are the outcome, which would prune too much.
        variance = float(self._weight @ residuals[:, 0] ** 2 / (self._weight @ curvature[:, 0]))
        variance = variance if step else 0.1 * min(variance, 1)
        return float(noise * variance / max(1 - self._freedom / len(residuals), 0.1))

    _freedom = 0.0

    def _solve(
        self, product: Floats, target: Floats, penalty: Floats, kept: Ints, noise: float
    ) -> tuple[Floats, Floats]:
        """One score's coefficients and penalties. A penalty of infinity drops its component."""
        owner, solution = self._owner[kept], np.zeros(len(target))
        for is_last in np.arange(ROUNDS) == ROUNDS - 1:
            active = np.flatnonzero(np.isfinite(penalty))
            inverse = _inverse(product[np.ix_(active, active)] + np.diag(penalty[active]))
            solution = np.zeros(len(target))
            solution[active] = inverse @ target[active]
            freedom = np.bincount(
                owner[active], 1 - penalty[active] * np.diag(inverse), owner[-1] + 1
            )
            self._freedom = float(freedom.sum())
            if not is_last:
                squares = np.maximum(np.bincount(owner, solution**2), 1e-200)
                updated = np.maximum(noise * freedom / squares, self._least)
                updated[freedom < VANISHED], updated[0] = np.inf, 1e-9
                penalty = updated[owner]
        return solution, penalty

    def _step(self, coefficients: Floats, proposal: Floats, penalties: Floats) -> Floats:
        if self._likelihood.is_quadratic:
            return proposal
        is_kept = np.isfinite(penalties)

        def objective(candidate: Floats) -> float:
            ridge = float(penalties[is_kept] @ candidate[is_kept] ** 2)
            return self._likelihood.loss(self._matrix @ candidate) + ridge / 2

        return descend(objective, coefficients * is_kept, proposal)[0]


def _inverse(matrix: Floats) -> Floats:
    root = lapack.dtrtri(np.linalg.cholesky(matrix), lower=True)[0]
    return np.asarray(root.T @ root)
