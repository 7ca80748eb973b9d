"""The directions in which a set of columns is tested, and their combination."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from lossgap.inference.mixed import blocks, following
from lossgap.inference.mixed.contrasts import column_contrasts, contrast_scale
from lossgap.inference.mixed.design import Design
from lossgap.inference.mixed.model import MixedModel, WorkingResponse
from lossgap.inference.mixed.nuisance import Background, Nuisance
from lossgap.inference.mixed.outcome import TestOutcome
from lossgap.inference.mixed.score import Directions, ScoreTests, Statistic, caution_for, directions
from lossgap.numerics.arrays import Columns, Floats
from lossgap.numerics.least_squares import Projector, orthonormal, side_by_side, slopes
from lossgap.numerics.seeds import Seed
from lossgap.tables.families.growth import REDUNDANT
from lossgap.tables.sample import Sample

# The directions' shares of the level. They are a choice of what to find: mostly slopes, as a
# regression does, at a small price for bends and for products with another column.
STRAIGHT, BEND, WAVE, PRODUCT = 0.70, 0.26, 0.02, 0.02
MOST_PARTNERS = 60  # a limit of time
WIDE, WORTH_GUARDING = 30, 0.2


class Guard(NamedTuple):
    """The mixed model of one test."""

    model: MixedModel
    is_nonlinear: bool
    doubt: float = 0


class Tested(NamedTuple):
    """The columns of one test. Arrays have the shape (n_rows, n_terms)."""

    columns: Columns
    straight: Floats
    bends: list[Floats]
    left: Floats
    """What the others' lines leave of `straight`, the main part first."""

    @property
    def main_terms(self) -> Floats:
        return side_by_side([self.straight, self.bends[0]])


class Null(NamedTuple):
    """The additive model without the tested columns."""

    nuisance: Nuisance
    response: WorkingResponse
    design: Design


class Tester:
    """Tests sets of columns of one sample, about the outcome's mean or else a quantile."""

    __test__ = False  # for pytest, which goes by the name

    def __init__(self, sample: Sample, quantile: float | None, level: float, seed: Seed) -> None:
        self._sample, self._level, self._seed = sample, level, seed
        self._background = Background(sample, quantile, seed)
        self.screen, self._kept_factors = self._background.screen, dict[int, Floats]()

    def test(self, columns: Columns, ignored: Columns = ()) -> TestOutcome:
        """Whether the columns tell anything beyond the others that are not ignored."""
        straight, bends = self._bases(columns)
        if not straight.size:
            return TestOutcome()
        removed = (*columns, *ignored)
        nuisance = self._background.nuisance(removed, side_by_side([straight, bends[0]]))
        left, weight = nuisance.lines.residuals(straight), self._sample.weight
        share_left = float(np.mean(weight @ left**2) / weight.sum())
        is_bounded = not self._has_untested_part(columns, straight)
        facts = {"is_bounded": is_bounded, "is_redundant": share_left <= 1 - REDUNDANT}
        if share_left < 1e-7:  # the others determine these, and so every function of them
            return TestOutcome().model_copy(update=facts)
        tested = Tested(columns, straight, bends, _led_by_slope(left, self._background.response))
        is_unrelated = nuisance is self._background.whole
        null = self._whole_null if is_unrelated else self._null(nuisance)
        # Interactions guard against false alarms. Most of many columns raise none to begin with.
        if self._sample.n_columns > WIDE:
            model = (
                self._whole_model
                if is_unrelated
                else MixedModel(null.response, null.design, tested.main_terms)
            )
            is_nonlinear = following.is_nonlinear(tested.left[:, 0], nuisance.curves)
            additive = self._test(tested, nuisance, Guard(model, is_nonlinear))
            if additive.own_p_value > WORTH_GUARDING:
                return additive.model_copy(update=facts)
        guarded = self._test(tested, nuisance, self._guard(tested, null, removed))
        return guarded.model_copy(update=facts)

    def rough(self, columns: Columns) -> tuple[float, float]:
        """A quick p-value and size of the columns' lines beside the others' lines, to search by."""
        straight = self._bases(columns)[0]
        if not straight.size:
            return 1.0, 0.0
        lines = self._background.nuisance(columns, straight[:, :1]).lines
        response = self._background.response
        model = MixedModel(response, _design(lines, response), straight)
        tested = directions(model, straight)
        found = ScoreTests(model, [tested], self._seed, caution=0).wald(tested)
        return found.p_value, max(found.chi_squared - found.df, 0) * found.unit

    def _null(self, nuisance: Nuisance) -> Null:
        response = self._background.response_without(nuisance)
        design = _design(nuisance.lines, response).with_blocks(nuisance.curves)
        return Null(nuisance, response, design)

    @cached_property
    def _whole_null(self) -> Null:
        return self._null(self._background.whole)

    @cached_property
    def _whole_model(self) -> MixedModel:
        """One for all columns that are unrelated to its own, whose effects it cannot take up."""
        return MixedModel(self._whole_null.response, self._whole_null.design)

    def _bases(self, columns: Columns) -> tuple[Floats, list[Floats]]:
        """The columns' lines and levels as principal components, and their first two bends."""
        screen, weight = self.screen, self._sample.weight
        own = screen.design(screen.of(columns, curved=False))[:, 1:]
        curves = [screen.block(at) for at in screen.of(columns, curved=True)]
        most = max(int(screen.most_columns), own.shape[1] * (len(columns) == 1))
        is_crowded = own.shape[1] + 2 * len(curves) > most and len(columns) > 1
        bends = [
            np.hstack([own[:, :0], *(each[:, k : k + 1] for each in curves if not is_crowded)])
            for k in range(2)
        ]
        return (orthonormal(own, weight)[:, :most] if own.size else own), bends

    def _test(self, tested: Tested, nuisance: Nuisance, guard: Guard) -> TestOutcome:
        (columns, straight, bends, _), model = tested, guard.model
        line = directions(model, straight)
        bend = directions(model, bends[0], line)
        wave = directions(model, bends[1], line, bend)
        caution = caution_for(model, guard.doubt)
        tests = ScoreTests(model, [line, bend, wave], self._seed.at(*columns), caution)
        parts = [tests.test(each) for each in (line, bend, wave)]
        parts.append(self._best_product(tested, nuisance, model, tests, line))
        shares = [STRAIGHT, BEND, WAVE, PRODUCT]
        if len(columns) > 1 and line.width > 1:  # columns that stand in for each other act alike
            parts.append(tests.test(directions(model, straight[:, :1])))
            shares = [STRAIGHT / 2, *shares[1:], STRAIGHT / 2]
        # The best of many products looks large by chance, so it counts only if it is significant.
        sized = parts[: 3 + (parts[3].p_value < PRODUCT * (1 - self._level))]
        lower, size, upper = sizes(sized, self._level)
        is_bent = parts[1].p_value < BEND * (1 - self._level)
        return TestOutcome(
            own_p_value=_combined(parts, shares),
            size=size,
            lower_size=lower,
            upper_size=upper,
            depends_nonlinearly=guard.is_nonlinear,
            contrasts=column_contrasts(self.screen, columns, model, tests, is_bent),
            scale=contrast_scale(model.response.likelihood),
        )

    def _guard(self, tested: Tested, null: Null, removed: Columns) -> Guard:
        """The null model with interactions of the columns that are not removed."""
        sample, background, nuisance = self._sample, self._background, null.nuisance
        main, terms = tested.left[:, 0], tested.main_terms
        factors = {at: self._factor(at) for at in nuisance.columns[:MOST_PARTNERS]}
        pair = following.pair_blocks(sample, main, factors, self._seed.at("pair"))
        surfaces = [*background.surface(removed), *pair]
        leaves = background.leaves(nuisance, tested.left)
        if not pair and not following.is_nonlinear(main, [*nuisance.curves, *surfaces]):
            design = null.design.with_blocks([*surfaces, *leaves])
            return Guard(MixedModel(null.response, design, terms), False)
        smooth = of_column = null.design.with_blocks(surfaces)
        if not background.likelihood.is_quadratic:  # whose weights are not the column's
            of_column = Design(nuisance.lines).with_blocks([*nuisance.curves, *surfaces])
        predicted, least_variance, doubt = following.propensity(sample, main, of_column)
        design = smooth.with_blocks([*leaves, predicted])
        return Guard(MixedModel(null.response, design, terms, least_variance), True, doubt)

    def _has_untested_part(self, columns: Columns, straight: Floats) -> bool:
        """Nothing bounds the effects of levels too rare to test, or of more columns than fit."""
        screen = self.screen
        has_tail = any(screen.components[at].has_tail for at in screen.of(columns, curved=False))
        return has_tail or (len(columns) > 1 and straight.shape[1] >= int(screen.most_columns))

    def _best_product(
        self,
        tested: Tested,
        nuisance: Nuisance,
        model: MixedModel,
        tests: ScoreTests,
        line: Directions,
    ) -> Statistic:
        """The likeliest product with another column, adjusted for all by Bonferroni's bound.

        Its first factor is what lines leave of the columns. The columns themselves would be
        credited with any interaction of one that they are correlated with.
        """
        partners = [*nuisance.columns, *(tested.columns if len(tested.columns) > 1 else ())]
        first, second = tested.left[:, :5], self._factors(partners)[:, :MOST_PARTNERS]
        if not second.size:
            return Statistic()
        root = model.response.root
        sums = np.einsum("ra,rk->akr", root * first, tests.residuals) @ second
        gains = np.sum(sums**2, axis=1) / np.maximum((root * first).T ** 2 @ second**2, 1e-300)
        a, b = np.unravel_index(gains.argmax(), gains.shape)
        found = tests.test(directions(model, first[:, [a]] * second[:, [b]], line))
        return found._replace(p_value=min(found.p_value * gains.size, 1))

    def _factors(self, columns: Sequence[int]) -> Floats:
        """Centred positions, which have no long tails, and the main axes of categories."""
        parts = [np.empty((len(self._sample), 0)), *map(self._factor, columns[:MOST_PARTNERS])]
        return side_by_side(parts)

    def _factor(self, column: int) -> Floats:
        if column not in self._kept_factors:
            if self._sample.levels[column]:
                factor = self.screen.design(self.screen.of([column], curved=False))[:, 1:5]
            else:
                places = blocks.position(self._sample, column)[:, None]
                factor = places - places.mean()
            self._kept_factors[column] = factor
        return self._kept_factors[column]


def _design(lines: Projector, response: WorkingResponse) -> Design:
    """Least squares has the rows' own weights, by which the lines are decomposed already."""
    is_same = response.likelihood.is_quadratic
    return Design(lines) if is_same else Design.of(lines.design, response.root, [])


def _led_by_slope(left: Floats, response: WorkingResponse) -> Floats:
    """Several directions, turned so that the first is the one that goes with the outcome.

    A false alarm would come from that one, so it is the one to guard.
    """
    if left.shape[1] == 1:
        return left
    root = response.root
    turn = np.linalg.svd(slopes(root * left, response.values, np.ones(len(left))))[0]
    return np.asarray(left @ turn)


def _combined(parts: Sequence[Statistic], shares: Sequence[float]) -> float:
    """The least of 1 - (1 - p)^(1 / share), by Šidák (1967). Absent parts give up their share."""
    tested = [(part.p_value, share) for part, share in zip(parts, shares, strict=True) if part.df]
    total = sum(share for _, share in tested)
    weighted = (-special.expm1(special.log1p(-p) * total / share) for p, share in tested)
    return float(min(weighted, default=1))


def sizes(parts: Sequence[Statistic], level: float) -> tuple[float, float, float]:
    """The parts' summed noncentrality between its one-sided confidence limits, in their unit."""
    if not (df := sum(part.df for part in parts)):
        return 0.0, 0.0, 0.0
    unit = max(part.unit for part in parts)
    total = sum(part.chi_squared * part.unit for part in parts) / unit

    clear = [part for part in parts if part.p_value < 1 - level]

    def limit(statistic: float, below: float) -> float:
        if statistic > 1e4:  # where the exact routine is slow, and the root is normal
            return float((np.sqrt(statistic - df) - special.ndtri(below)) ** 2)
        is_central = special.chdtr(df, statistic) <= below
        return 0.0 if is_central else float(special.chndtrinc(statistic, df, below))

    # A total below its median would give an upper limit near zero, which no sample can show.
    level, typical = max(level, 0.5), float(special.chdtri(df, 0.5))
    lower, upper = limit(total, level), limit(max(total, typical), 1 - level)
    # The sum must not drown one clear direction among many idle ones.
    size = max(total - df, lower, *((it.chi_squared - it.df) * it.unit / unit for it in clear), 0)
    return unit * lower, unit * size, unit * max(upper, size)
