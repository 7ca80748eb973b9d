"""The other columns' part of the mixed model, for any set of tested columns."""

from collections.abc import Collection, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from lossgap.inference.mixed import blocks
from lossgap.inference.mixed.design import Design
from lossgap.inference.mixed.model import MixedModel, WorkingResponse
from lossgap.models.learners.glm import fit_glm
from lossgap.models.learners.likelihoods import (
    Likelihood,
    Multinomial,
    Normal,
    Pinball,
    likelihood_of,
)
from lossgap.numerics.arrays import Columns, Floats, Singles
from lossgap.numerics.least_squares import Projector, side_by_side
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.screening import Screen
from lossgap.tables.sample import Sample

RIDGE = 1.0  # on standardised columns: a weak prior, which keeps separable classes finite
MOST_CURVES, MOST_INTERACTING = 15, 25  # limits of time
MOST_TREE_TARGETS = 2


class Nuisance(NamedTuple):
    """The terms of the other columns."""

    columns: list[int]
    lines: Projector
    """With a column of ones first."""
    curves: list[Singles]


class Background:
    """What all tests of one outcome share: its likelihood, and its plain fit on all columns."""

    def __init__(self, sample: Sample, quantile: float | None, seed: Seed) -> None:
        likelihood = likelihood_of(sample, with_other_causes=False)
        # Uneven weights cost precision, but leave as many rows to fit the other columns on.
        independent = sample.effective_size * (len(sample) / sample.weighted_size)
        self.screen = screen = Screen(sample, min(likelihood.size, 3 * independent))
        screen.keep_products()
        self.likelihood, self._chosen = _likelihood_and_components(screen, likelihood, quantile)
        self._curve = cache(partial(blocks.curve, sample))
        scores = _plain_fit(self.likelihood, screen.design(self._chosen))
        self.response = WorkingResponse.at(self.likelihood, scores)
        self.whole = self._nuisance(self._chosen)
        """The nuisance of all columns that neither predict the outcome nor follow others."""
        self._relevance = self._relevances(self.whole.columns, scores)
        self._surfaces = blocks.Surfaces(sample, self._relevance, seed.at("landmarks"))
        self._leaves = blocks.Leaves(sample)

    def nuisance(self, removed: Columns, tested: Floats) -> Nuisance:
        """The columns that predict the outcome or those tested (double selection: Belloni et al.
        2014). Whatever is left out predicts both weakly, so its bias is small.
        """
        screen = self.screen
        barred = set(removed)
        of_tested = screen.select(tested, screen.outside(screen.always, barred), barred, removed)
        chosen = [*screen.outside(self._chosen, barred), *of_tested]
        return self.whole if chosen == self._chosen else self._nuisance(chosen)

    def response_without(self, nuisance: Nuisance) -> WorkingResponse:
        """At the additive fit without the tested columns, where a score test has its weights.

        The curves' penalties are set without those too, which may stand in for a bend.
        """
        if self.likelihood.is_quadratic:
            return self.response
        lines, curves = nuisance.lines.design, nuisance.curves
        model = MixedModel(self.response, Design.of(lines, self.response.root, curves))
        design = side_by_side([lines, *curves])
        penalty = np.append(_ridge(self.likelihood, lines), model.penalty)
        return WorkingResponse.at(self.likelihood, _fit(self.likelihood, design, penalty))

    def surface(self, removed: Collection[int]) -> list[Singles]:
        """The block of the other columns' smooth interactions, if they can have any."""
        return self._surfaces.without(removed)

    def leaves(self, nuisance: Nuisance, left: Floats) -> list[Singles]:
        """The block of trees for `left`, which is what lines leave of the tested columns."""
        targets = left[:, :MOST_TREE_TARGETS]
        return [self._leaves.on(nuisance.columns, targets)] if nuisance.columns else []

    def _nuisance(self, chosen: Sequence[int]) -> Nuisance:
        """Lines for the columns of these components, and curves first for those that showed one."""
        screen = self.screen
        components = [screen.components[at] for at in chosen]
        columns = list(dict.fromkeys(each.column for each in components))
        can_bend = {screen.components[at].column for at in screen.of(columns, curved=True)}
        bent = [each.column for each in components if each.is_curved]
        curved = [at for at in dict.fromkeys([*bent, *columns]) if at in can_bend]
        curves = [self._curve(at) for at in curved[: max(MOST_CURVES, len(set(bent)))]]
        lines = sorted(
            {at for at in chosen if not screen.components[at].is_curved}
            | {at for at in screen.of(bent, curved=False) if screen.components[at].width == 1}
        )
        return Nuisance(columns, screen.projector(lines), curves)

    def _relevances(self, columns: list[int], scores: Floats) -> dict[int, float]:
        """Columns with large effects of their own are the likeliest to interact."""
        screen, centred = self.screen, scores - scores.mean(axis=0)
        explained = np.zeros(screen.sample.n_columns)
        for at in self._chosen:
            explained[screen.components[at].column] += np.sum((screen.block(at).T @ centred) ** 2)
        shares = explained[columns] / (explained.sum() or 1)
        leading = np.argsort(-shares, kind="stable")[:MOST_INTERACTING]
        return {columns[at]: float(np.sqrt(shares[at] + 0.02)) for at in leading}


def _likelihood_and_components(
    screen: Screen, likelihood: Likelihood, quantile: float | None
) -> tuple[Likelihood, list[int]]:
    """The likelihood to test under, and the components that clearly predict the outcome."""

    def left_by(likelihood: Likelihood) -> Floats:
        return likelihood.derivatives(_plain_fit(likelihood, screen.design(screen.always)))[0]

    if quantile is not None:
        left = left_by(Normal(screen.sample))
        likelihood = Pinball(screen.sample, left, quantile)
        # Far from the median, the columns that widen the spread must be found too.
        left = left if quantile == 0.5 else left_by(likelihood)
        return likelihood, screen.select(left, screen.always, ())
    chosen = screen.select(left_by(likelihood), screen.always, ())
    if _is_separable(likelihood, screen.design(chosen)):
        likelihood = Normal(screen.sample)
        chosen = screen.select(left_by(likelihood), screen.always, ())
    return likelihood, chosen


def _is_separable(likelihood: Likelihood, design: Floats) -> bool:
    """Whether a logistic fit leaves too few rows in doubt to test anything on. Least squares on
    the classes' indicators still has residuals then.
    """
    if not isinstance(likelihood, Multinomial):
        return False
    fitted = _plain_fit(likelihood, design)
    at_start = np.tile(likelihood.start(), (len(design), 1))
    left, whole = (likelihood.derivatives(scores)[1].sum() for scores in (fitted, at_start))
    return bool(left < min(design.shape[1] * fitted.shape[1], whole / 4))


def _plain_fit(likelihood: Likelihood, design: Floats) -> Floats:
    return _fit(likelihood, design, _ridge(likelihood, design))


def _ridge(likelihood: Likelihood, design: Floats) -> Floats:
    """Hardly any penalty, and none on the first column, which is of ones."""
    each = RIDGE if likelihood.has_known_variance else 1e-9 * len(design)
    return np.append(1e-6, np.full(design.shape[1] - 1, each))


def _fit(likelihood: Likelihood, design: Floats, penalty: Floats) -> Floats:
    """The fitted scores."""
    constant = np.tile(likelihood.start(), (len(design), 1))
    start = np.zeros((design.shape[1], constant.shape[1]))
    return constant + design @ fit_glm(likelihood, design, penalty, start, constant, tolerance=0.03)
