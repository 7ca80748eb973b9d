"""Linear and generalised linear models with a ridge penalty."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
from pydantic import Field

from lossgap.models.learners.base import Learner
from lossgap.models.learners.glm import fit_glm
from lossgap.models.learners.likelihoods import Pinball, likelihood_of
from lossgap.models.learners.model import Link, Model, Replacer, identity
from lossgap.models.learners.terms import Term, Terms
from lossgap.numerics.arrays import Columns, Floats
from lossgap.numerics.ridge import PENALTIES, Spectrum, best_penalty
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.encoding import Encoder, mean_and_scale
from lossgap.tables.outcomes import Numeric, Quantile, TimeToEvent
from lossgap.tables.sample import Sample

# Where least squares leaves almost no residuals, the classes may be separable, and the log odds
# would grow without limit. benchmarks/tuning/regressions.py sets it.
LEAST_PENALTY = 0.05


class Linear(Learner):
    """Least squares or the regression that suits the outcome, with a ridge penalty."""

    alpha: float | None = Field(None, ge=0, le=1e12)
    """The penalty: 0 for none, by default chosen on the training rows."""

    takes_censored_times: ClassVar[bool] = True
    takes_log_odds_offset: ClassVar[bool] = True
    seconds_per_draw: ClassVar[float] = 5e-8

    _share_of_rows: float = 1

    def for_subsample(self, share: float) -> Learner:
        """A tuned penalty shrinks fewer rows more, and so would hide how much the slopes of
        correlated columns vary. Scaled with the rows, it shrinks as it does on the whole table.
        """
        learner = self.model_copy()
        learner._share_of_rows = share
        return learner

    def _fit(self, train: Sample, seed: Seed) -> Model:
        encoder = Encoder(train)
        ridge = _Ridge(encoder.matrix, train, self._share_of_rows)
        if type(train.outcome) is not Numeric:
            return _fit_by_likelihood(encoder, ridge, self.alpha)
        alpha = ridge.tuned()[0] if self.alpha is None else self.alpha
        return LinearModel(encoder, ridge.means, ridge.coefficients(alpha), identity)

    def seconds(self, rows: int, columns: int, outputs: int) -> float:
        return 5e-4 + 3e-5 * columns + 2e-10 * rows * columns * (columns + 100 * outputs)


@dataclass(frozen=True)
class LinearModel(Model):
    """A link of a linear function of the encoded columns."""

    encoder: Encoder
    intercept: Floats
    coefficients: Floats
    """Shape (n_encoded, n_scores)."""
    link: Link

    def predict(self, x: Floats) -> Floats:
        return self.link(self._scores(x))

    def replacer(self, x: Floats) -> Replacer:
        scores = self._scores(x)

        def predict_with(columns: Columns, draws: Floats) -> Floats:
            change = self._contribution(columns, draws) - self._contribution(columns, x[:, columns])
            return self.link(scores + change)

        return predict_with

    def predict_without(self, x: Floats, columns: Columns) -> Floats:
        # The encoder centres the columns, so their origin does not matter.
        return self.link(self._scores(x) - self._contribution(columns, x[:, columns]))

    def terms(self) -> Terms:
        same, columns = np.eye(len(self.intercept)), range(self.encoder.n_columns)
        terms = [Term((at,), partial(self._contribution, (at,)), same) for at in columns]
        return Terms.under(self.link, self.intercept, terms)

    def _scores(self, x: Floats) -> Floats:
        return self.intercept + self.encoder.transform(x) @ self.coefficients

    def _contribution(self, columns: Columns, values: Floats) -> Floats:
        coefficients = self.coefficients[self.encoder.span(columns)]
        return self.encoder.transform(values, columns) @ coefficients


class _Ridge:
    """The ridge regressions of a sample's targets, for every penalty."""

    def __init__(self, matrix: Floats, train: Sample, share_of_rows: float = 1) -> None:
        self.train, self.share_of_rows = train, share_of_rows
        self.spectrum = Spectrum.of(matrix, train.weight)
        self.means = train.weight @ train.targets / train.weight.sum()
        centred = train.targets - self.means
        self.total_squares = train.weight @ (centred**2).sum(axis=1)
        self.rotated = self.spectrum.vectors.T @ (matrix.T @ (train.weight[:, None] * centred))

    def coefficients(self, alpha: float) -> Floats:
        """(X'WX + alpha I)⁻¹X'Wy: shape (n_encoded, n_targets)."""
        shrunk = self.rotated / (self.spectrum.values + alpha)[:, None]
        return np.asarray(self.spectrum.vectors @ shrunk)

    def tuned(self) -> tuple[float, float]:
        """The best penalty, scaled for a subsample, and the residual variance in each output."""
        values, alphas = self.spectrum.values, len(self.train) * PENALTIES
        shrinkage = values / (values + alphas[:, None])
        explained = (shrinkage * (2 - shrinkage)) @ ((self.rotated**2).sum(axis=1) / values)
        residual = np.maximum(self.total_squares - explained, 0)
        best = best_penalty(residual, shrinkage.sum(axis=1), self.train.effective_size)
        return alphas[best] * self.share_of_rows, residual[best] / self.train.targets.size


def _fit_by_likelihood(encoder: Encoder, ridge: _Ridge, alpha: float | None) -> LinearModel:
    """Logistic, Cox, Poisson, gamma or quantile regression, by default shrunk as least squares."""
    train, matrix = ridge.train, encoder.matrix
    tuned, variance = ridge.tuned()
    likelihood = likelihood_of(train)
    intercept = likelihood.start()
    slopes = np.zeros((matrix.shape[1], len(intercept)))
    if isinstance(train.outcome, Quantile):  # it starts from the fit to the mean
        slopes = ridge.coefficients(tuned) / mean_and_scale(train.outcome.y, train.weight)[1]
        likelihood = Pinball.around(train, matrix @ slopes, train.outcome.level)
        intercept = np.array([likelihood.shift(matrix @ slopes)])
    if alpha is None and likelihood.has_known_variance:
        # Log odds and log hazards are about the least-squares fit over its residual variance,
        # which carries the best ridge penalty over to them without a search.
        alpha = max(tuned * variance, LEAST_PENALTY)
    elif alpha is None:
        alpha = tuned * float(likelihood.derivatives(intercept + matrix @ slopes)[1].mean())

    # The solution lies in the span of the rows, which in a wide table has fewer dimensions.
    axes = ridge.spectrum.vectors if matrix.shape[1] > len(matrix) else None
    if axes is not None:
        matrix, slopes = matrix @ axes, axes.T @ slopes
    design = np.column_stack([np.ones(len(matrix)), matrix])
    penalty = np.append(0, np.full(len(slopes), alpha))
    found = fit_glm(likelihood, design, penalty, start=np.vstack([intercept, slopes]))
    if isinstance(train.outcome, TimeToEvent):
        found[0] = 0  # the baseline hazard takes the intercept's place
    slopes = found[1:] if axes is None else axes @ found[1:]
    return LinearModel(encoder, found[0], slopes, likelihood.link(design @ found))
