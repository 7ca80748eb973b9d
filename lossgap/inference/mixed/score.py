"""Score tests of directions that are added to a mixed model.

With x a direction, y the working response and d = V⁻¹(x less its lines), the score is d·y. Its
variance is the noise's part, plus a caution times the squared bias that the blocks' prior expects.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from lossgap.inference.mixed.model import MixedModel
from lossgap.models.learners.glm import fit_glm
from lossgap.models.learners.likelihoods import Cox, Multinomial
from lossgap.numerics.arrays import Floats
from lossgap.numerics.least_squares import row_squares
from lossgap.numerics.seeds import Seed

CAUTION, EVIDENCE = 4.0, 15.0
"""With a caution of 1, the test would be exact for truths drawn from the prior. Real ones have
steps and kinks where it expects none, and the more so the further they are from straight. So the
caution is CAUTION * log √(1 + (evidence / EVIDENCE)²), next to none for a straight outcome.
benchmarks/tuning/caution.py sets both."""
LEAST_LEFT = 1e-7  # of a direction's variance; less is rounding error
MANY = 1e9  # degrees of freedom
HEAVY_ROW, NOTABLE_ROW, MOST_HEAVY_ROWS, DRAWS = 0.15, 0.02, 60, 10_000


class Directions(NamedTuple):
    """Tested directions, made uncorrelated with each other and with those tested before."""

    d: Floats
    """Shape (n_rows, n_directions), such that d'x is the identity."""
    x: Floats

    @property
    def width(self) -> int:
        return int(self.d.shape[1])


class Statistic(NamedTuple):
    """A chi-squared statistic, and what it says about the size of an effect."""

    p_value: float = 1
    chi_squared: float = 0
    df: int = 0
    unit: float = 0
    """The share of the baseline's loss that one unit of noncentrality stands for."""


class Variance(NamedTuple):
    """Of the scores of some directions. Matrices have the shape (n_directions, n_directions)."""

    of_noise: Floats
    """As the likelihood has it."""
    whole: Floats
    df: float


def directions(model: MixedModel, basis: Floats, *before: Directions) -> Directions:
    """The part of a basis, of shape (n_rows, n_columns), that is new beside the model's lines."""
    x = model.response.root * basis
    x = x / np.maximum(np.linalg.norm(x, axis=0), 1e-150)
    for each in before:
        x = x - each.x @ (each.d.T @ x)
    d = model.residuals(x)
    information, axes = np.linalg.eigh((x.T @ d + d.T @ x) / 2)
    kept = information > LEAST_LEFT
    to_unit = axes[:, kept] / np.sqrt(information[kept])
    return Directions(d @ to_unit, x @ to_unit)


def caution_for(model: MixedModel, least_doubt: float = 0) -> float:
    """`least_doubt` is the share of CAUTION to use even if the outcome looks straight.

    A bend that shows only without the tested columns may be their own effect, so it raises the
    caution no further than CAUTION. Or else the larger an effect, the more it would be doubted.
    """
    doubt, hidden = (
        float(np.log(np.hypot(1, max(evidence, 0) / EVIDENCE)))
        for evidence in (model.evidence, model.evidence_without_tested)
    )
    return CAUTION * max(doubt, min(hidden, 1), least_doubt)


class ScoreTests:
    """Tests within one model. The noise is judged once the directions in `fitted` are in it."""

    def __init__(
        self, model: MixedModel, fitted: list[Directions], seed: Seed, caution: float
    ) -> None:
        self._caution = caution
        self._model, self._seed, self._likelihood = model, seed, model.response.likelihood
        self._sample, values = self._likelihood.sample, model.response.values
        self._own = np.hstack([each.d for each in fitted])
        self._null_residuals = model.residuals(values)
        self.residuals = self._null_residuals - self._own @ (self._own.T @ values)
        self._spare = len(values) - model.df - self._own.shape[1]

    def test(self, tested: Directions) -> Statistic:
        """Whether some mix of the directions improves the fit."""
        if not self._can_test(tested):
            return Statistic()
        scores, variance = tested.d.T @ self._model.response.values, self.variance(tested)
        found = self._statistic(scores, variance)
        if found.chi_squared > found.df and not self._likelihood.is_quadratic:
            found = self._statistic(scores, variance, self._likelihood_ratio_over_score(tested))
        if found.p_value < 0.1 and not self._is_clustered:
            tail = self._tail_of_few_rows(tested, scores, variance.of_noise)
            found = found._replace(p_value=max(found.p_value, tail))
        return found

    def wald(self, tested: Directions) -> Statistic:
        """The same without the corrections for small samples."""
        if not self._can_test(tested):
            return Statistic()
        return self._statistic(tested.d.T @ self._model.response.values, self.variance(tested))

    def variance(self, tested: Directions) -> Variance:
        """The noise's part is the likelihood's, or a sandwich estimate if that is larger."""
        d, likelihood = tested.d, self._likelihood
        of_noise = self._dispersion * (d.T @ (self._sample.weight[:, None] * d))
        df, excess = MANY if likelihood.has_known_variance else max(self._spare, 1), 0.0
        if self._is_clustered or not likelihood.has_known_variance:
            excess, df_of_excess = self._excess(d, float(np.trace(of_noise)))
            df = min(df, df_of_excess)
        bias = self._model.noise * (np.eye(tested.width) - d.T @ d)
        noise, whole = (1 + excess) * of_noise, (1 + excess) * of_noise + self._caution * bias
        return Variance(of_noise, whole, df * min(np.trace(whole) / np.trace(noise), 2))

    def _can_test(self, tested: Directions) -> bool:
        is_exact = np.mean(self._null_residuals**2) < 1e-13
        return bool(tested.width and self._spare >= 1 and not is_exact)

    def _statistic(self, scores: Floats, variance: Variance, factor: float = 1) -> Statistic:
        chi_squared = float(np.sum(scores * np.linalg.solve(variance.whole, scores)))
        per_unit = np.sum(scores**2) / chi_squared if chi_squared else np.trace(variance.whole)
        chi_squared, df = factor * chi_squared, scores.size
        p_value = float(special.fdtrc(df, variance.df, chi_squared / df))
        return Statistic(p_value, chi_squared, df, float(per_unit) / 2 / self._likelihood.baseline)

    @property
    def _is_clustered(self) -> bool:
        return self._sample.n_clusters < len(self._sample)

    @cached_property
    def _kept(self) -> Floats:
        """The share of each row's noise that is left in its residual."""
        left: Floats = 1 - self._model.leverage - np.sum(self._own**2, axis=1)
        return np.clip(left, 0.05, 1)

    @cached_property
    def _dispersion(self) -> float:
        """The variance of a row's noise, over its weight."""
        if self._likelihood.has_known_variance:  # which a fit of many terms understates
            return len(self._sample) / max(self._spare, 1)
        squares = float(np.mean(np.sum(self.residuals**2, axis=0)))
        return max(squares / float(self._sample.weight @ self._kept), 1e-20)

    def _excess(self, d: Floats, expected: float) -> tuple[float, float]:
        """By what share the sandwich estimate exceeds the expected variance, and its degrees of
        freedom. It is corrected for leverage as by Bell and McCaffrey (2002).
        """
        squares, sizes, by_others, by_own = self._by_cluster(d)
        kept = np.clip(1 - (by_others + by_own) / np.maximum(sizes, 1e-300), 0.05, 1)
        df = max(sizes.sum() * (sizes @ kept) / (sizes @ sizes), 1)
        # A cluster's pull on the whole fit is corrected for twice, as in the jackknife; a single
        # row's only on the tested slopes.
        again = kept if self._is_clustered else 1 - by_own / np.maximum(sizes, 1e-300)
        excess = max(np.sum(squares / kept / np.clip(again, 0.05, 1)) / expected - 1, 0)
        if self._is_clustered or self._likelihood.is_often_wrong:
            return float(excess), df
        # Among independent rows a small excess is mostly chance, so it is shrunk as by James and
        # Stein. Only what is left has the sandwich's few degrees of freedom.
        evidence = max(np.sum(squares / kept) / expected - 1, 1e-9)
        excess *= max(1 - 2 / df / evidence**2, 0)
        return float(excess), df * (1 + excess) / max(excess, 1e-9)

    def _by_cluster(self, d: Floats) -> Floats:
        """Summed over the directions, for each cluster: its squared score, its squared length, and
        how much of that the model's and the tested terms' leverage take. Shape (4, n_clusters).
        """
        sample, n_outputs = self._sample, self.residuals.shape[1]
        if not self._is_clustered:
            by_row = [
                row_squares(self.residuals) / n_outputs,
                np.ones(len(d)),
                self._model.leverage,
            ]
            return np.array([*by_row, row_squares(self._own)]) * row_squares(d)
        sums = np.zeros((4, sample.n_clusters))
        for direction in d.T:
            entries = (direction, sample.cluster_codes, np.arange(len(sample) + 1))
            summing = sparse.csc_array(entries, (sample.n_clusters, len(sample)))
            sums[0] += row_squares(summing @ self.residuals) / n_outputs
            sums[1] += summing @ direction
            sums[2] += sum(row_squares(summing @ part) for part in self._model.basis)
            sums[3] += row_squares(summing @ self._own)
        return sums

    def _likelihood_ratio_over_score(self, tested: Directions) -> float:
        """At most 1. With rare events, each of the two statistics is too large in one tail."""
        likelihood, response = self._likelihood, self._model.response
        design = np.linalg.qr(tested.d)[0] / response.root
        start = np.zeros((tested.width, response.scores.shape[1]))
        slopes = fit_glm(
            likelihood, design, np.full(len(start), 1e-6), start, response.scores, 0.01
        )
        gain = likelihood.loss(response.scores) - likelihood.loss(response.scores + design @ slopes)
        score = float(np.sum(((design * response.root).T @ response.residuals) ** 2))
        return float(np.clip(2 * gain / max(score, 1e-300), 0, 1))

    def _tail_of_few_rows(self, tested: Directions, scores: Floats, variance: Floats) -> float:
        """Where a few rows carry the directions, the p-value from the residuals' own distribution.

        Those rows draw their noise from all rows' residuals, and the others' sum is normal. With k
        such rows of n, no p-value is below n⁻ᵏ, the chance that each has the most extreme residual.
        """
        to_unit = np.linalg.inv(np.linalg.cholesky(variance))
        root_weight = np.sqrt(self._sample.weight)[:, None]
        loadings = root_weight * tested.d @ to_unit.T * np.sqrt(self._dispersion)
        shares = row_squares(loadings)
        if shares.max() < HEAVY_ROW:
            return 0.0
        heavy = np.argsort(-shares)[: min(int(np.sum(shares > NOTABLE_ROW)), MOST_HEAVY_ROWS)]
        least = float(len(shares) ** -min(shares.sum() ** 2 / (shares @ shares), len(heavy)))
        if isinstance(self._likelihood, Multinomial | Cox):
            return least  # their residuals' shape differs by row, and the likelihood knows it
        kept = np.clip(1 - self._model.leverage, 0.05, 1)[:, None]
        pool = self._null_residuals / root_weight / np.sqrt(self._dispersion * kept)
        rng = self._seed.rng()
        rest, axes = np.linalg.eigh(np.eye(tested.width) - loadings[heavy].T @ loadings[heavy])
        drawn = pool[rng.integers(len(pool), size=(len(heavy), DRAWS))].reshape(len(heavy), -1)
        normal = rng.standard_normal((tested.width, drawn.shape[1]))
        simulated = loadings[heavy].T @ drawn + axes * np.sqrt(np.maximum(rest, 0)) @ normal
        statistics = np.sum(simulated**2, axis=0).reshape(DRAWS, -1).sum(axis=1)
        beyond = np.mean(statistics >= 0.98 * np.sum((to_unit @ scores) ** 2))
        return float(max(beyond, least))
