"""The model that a pair is tested in: every column's own effect, and the pairs found so far."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from lossgap.inference.mixed import blocks
from lossgap.inference.mixed.design import Design
from lossgap.inference.mixed.model import MixedModel, WorkingResponse
from lossgap.inference.mixed.pairs_terms import Factor, Pair, products
from lossgap.models.learners.glm import fit_glm
from lossgap.models.learners.likelihoods import Likelihood, Normal, Pinball, likelihood_of
from lossgap.numerics.arrays import Columns, Floats
from lossgap.numerics.least_squares import side_by_side
from lossgap.tables.design.screening import Screen
from lossgap.tables.sample import Sample

SPLINE = 0.5  # its weight beside the waves'; benchmarks/tuning/pairs.py compares its values
RIDGE = 1.0  # on standardised terms: a weak prior, which keeps separable classes finite
MOST_CURVES = 15  # a limit of time, beyond the columns that clearly bend


class Term(NamedTuple):
    """Part of a design, and the columns that it is a function of."""

    columns: Columns
    basis: Floats
    penalty: float | None = None
    """None for a fixed effect."""


@dataclass(frozen=True)
class Fit:
    """What a mixed model is made from."""

    response: WorkingResponse
    design: Design

    @cached_property
    def model(self) -> MixedModel:
        return MixedModel(self.response, self.design)

    def model_for(self, tested: Floats) -> MixedModel:
        return MixedModel(self.response, self.design, tested)


class Additive:
    """Lines for the columns that predict the outcome, or for all of a few, and random curves."""

    def __init__(self, sample: Sample, quantile: float | None) -> None:
        self.sample, self.likelihood = sample, likelihood_of(sample, with_other_causes=False)
        independent = sample.effective_size * (len(sample) / sample.weighted_size)
        self._screen = screen = Screen(sample, min(self.likelihood.size, 3 * independent))
        self.factor = cache(lambda column: Factor.of(sample, column))
        self.constant = Term((), np.ones((len(sample), 1)), 1e-6)
        if quantile is not None:
            self.likelihood = Pinball(sample, self._left_by_lines(Normal(sample)), quantile)
        chosen = screen.select(self._left_by_lines(self.likelihood), screen.always, ())
        bent = [screen.components[at].column for at in chosen if screen.components[at].is_curved]
        self.columns = list(
            dict.fromkeys([*bent, *(screen.components[at].column for at in chosen)])
        )
        self._lines = self._components(screen.of(self.columns, curved=False))
        can_bend = [at for at in self.columns if screen.of([at], curved=True)]
        curved = can_bend[: max(MOST_CURVES, len(bent))]
        self._curves = [Term((at,), self._curve(at)) for at in curved]
        self._covered = {*self.columns} - {*can_bend} | {*curved}
        self._response = WorkingResponse.at(self.likelihood, self._scores(self._lines))
        model = self._fit(self._response, self._lines).model
        self._curves = [
            each._replace(penalty=model.noise / variance)
            for each, variance in zip(self._curves, model.variances, strict=True)
        ]

    def with_pairs(self, pairs: Sequence[Pair]) -> Fit:
        """Fitted anew, since a likelihood's weights and the curves' variances change with them."""
        fixed, response = self._fixed(pairs), self._response
        if not self.likelihood.is_quadratic:
            response = WorkingResponse.at(self.likelihood, self._scores([*fixed, *self._curves]))
        return self._fit(response, fixed)

    def effects(self, pairs: Sequence[Pair]) -> list[tuple[Columns, Floats]]:
        """What each term of that model adds to the scores."""
        terms = [*self._fixed(pairs), *self._curves]
        slopes = self.slopes(terms, self.start)
        return [(it.columns, it.basis @ own) for it, own in zip(terms, slopes, strict=True)]

    def gain_over_score(self, model: MixedModel, d: Floats) -> float:
        """The loss that a fit along these directions saves, over what their scores promise."""
        if self.likelihood.is_quadratic or not d.size:
            return 1.0
        response, basis = model.response, np.linalg.qr(d)[0]
        term = Term((), basis / response.root, 1e-3)
        fitted = response.scores + term.basis @ self.slopes([term], response.scores)[0]
        gain = self.likelihood.loss(response.scores) - self.likelihood.loss(fitted)
        return float(2 * gain / np.sum((basis.T @ response.residuals) ** 2))

    def own_terms(self, columns: Collection[int]) -> list[Term]:
        """Lines and bends for those of the columns that the model does not fit in full."""
        lacking = [at for at in columns if at not in self._covered]
        own = [*self._screen.of(lacking, curved=False), *self._screen.of(lacking, curved=True)]
        return self._components(own)[1:]

    @property
    def start(self) -> Floats:
        """The best constant scores."""
        return np.tile(self.likelihood.start(), (len(self.sample), 1))

    def slopes(
        self, terms: Sequence[Term], offset: Floats, likelihood: Likelihood | None = None
    ) -> list[Floats]:
        """Each term's coefficients, of shape (n_terms, n_scores)."""
        likelihood, widths = likelihood or self.likelihood, [it.basis.shape[1] for it in terms]
        ridge = RIDGE if likelihood.has_known_variance else 1e-6 * len(offset)
        penalty = np.repeat([it.penalty or ridge for it in terms], widths)
        design, zeros = side_by_side([it.basis for it in terms]), np.zeros(offset.shape[1])
        found = fit_glm(likelihood, design, penalty, np.tile(zeros, (sum(widths), 1)), offset, 0.05)
        return np.split(found, np.cumsum(widths)[:-1])

    def _curve(self, column: int) -> Floats:
        """Waves level off at the ends, where products do not. A spline's bends stand in there."""
        (spline,) = map(self._screen.block, self._screen.of([column], curved=True))
        bends = blocks.normalised(spline / np.arange(1, spline.shape[1] + 1) ** 2)
        both = np.hstack([blocks.curve(self.sample, column), SPLINE * bends])
        return blocks.normalised(both).astype(float)

    def _scores(self, terms: Sequence[Term], likelihood: Likelihood | None = None) -> Floats:
        start = np.tile((likelihood or self.likelihood).start(), (len(self.sample), 1))
        slopes = self.slopes(terms, start, likelihood)
        return sum((it.basis @ own for it, own in zip(terms, slopes, strict=True)), start)

    def _left_by_lines(self, likelihood: Likelihood) -> Floats:
        scores = self._scores(self._components(self._screen.always), likelihood)
        return likelihood.derivatives(scores)[0]

    def _components(self, chosen: Sequence[int]) -> list[Term]:
        screen = self._screen
        return [
            self.constant,
            *(Term((screen.components[at].column,), screen.block(at)) for at in chosen),
        ]

    def _fixed(self, pairs: Sequence[Pair]) -> list[Term]:
        joint = [Term(pair, products(*map(self.factor, pair)).terms) for pair in pairs]
        return [*self._lines, *self.own_terms({at for pair in pairs for at in pair}), *joint]

    def _fit(self, response: WorkingResponse, fixed: Sequence[Term]) -> Fit:
        lines = side_by_side([each.basis for each in fixed])
        return Fit(response, Design.of(lines, response.root, [each.basis for each in self._curves]))
