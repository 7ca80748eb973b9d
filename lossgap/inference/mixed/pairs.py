"""The search for pairs of columns whose effects do not add up, on the scale of the link.

All pairs are screened on an additive model's residuals, and the likeliest get a score test. A pair
that matters joins the model, so that no pair which is merely correlated with it takes the credit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from lossgap.inference.mixed.model import MixedModel
from lossgap.inference.mixed.pairs_model import Additive, Fit
from lossgap.inference.mixed.pairs_screen import PairScreen
from lossgap.inference.mixed.pairs_terms import Pair, is_covered, is_nearly_additive, products
from lossgap.inference.mixed.score import Directions, ScoreTests, Statistic, directions
from lossgap.inference.mixed.tester import sizes
from lossgap.numerics.arrays import Columns, Floats
from lossgap.numerics.least_squares import side_by_side
from lossgap.numerics.records import Record
from lossgap.numerics.seeds import Seed
from lossgap.tables.sample import Sample

PAIRS_SHARE = 0.5
"""Of the level, for all pairs together. A false pair would also make false columns."""
LEADING = 0.9
"""The share of a pair's level for the product of its leading terms: a choice of what to find."""
CAUTION, BENT = 2.0, 10.0
"""The caution of score.py, for an outcome with more evidence of bends than BENT, and else 1. It
need not grow any further, as the curves are made for just such bends.
benchmarks/tuning/pairs.py compares its values."""
ODD_ROWS, PER_ROW = 5, 0.5
"""However odd a row is, it falls on the pair's side by chance half of the time. So each of the rows
that do most for a pair may at most halve its adjusted p-value."""
NEARLY = 0.9  # of a pair's size
SEARCHED, AT_A_TIME = 10, 2  # pairs: the fewest that are looked for, and those tested together


class PairOutcome(Record):
    """Sizes are the loss that the pair saves beside the others, as shares of the baseline's."""

    columns: Pair
    p_value: float = 1
    p_adjusted: float = 1
    """By Bonferroni's bound, for all pairs that were screened, and allowing for odd rows."""
    size: float = 0
    lower: float = 0
    upper: float = 0


@dataclass(frozen=True)
class PairSearch:
    additive: Additive
    families: Sequence[Columns]
    level: float
    relevance: float
    seed: Seed
    confirmed: Callable[[PairOutcome], PairOutcome] = lambda outcome: outcome
    """A further check of each significant pair."""

    @cached_property
    def screen(self) -> PairScreen:
        additive = self.additive
        columns = dict.fromkeys([*additive.columns, *range(additive.sample.n_columns)])
        return PairScreen(list(columns), additive.factor, self.families)

    def matters(self, pair: PairOutcome) -> bool:
        """By the rule for columns."""
        is_significant = pair.p_adjusted < 1 - self.level and pair.size > 0
        return is_significant and pair.upper >= self.relevance

    def best(self, count: int) -> list[PairOutcome]:
        """The pairs that matter, each tested beside the others, and then the likeliest of the rest.

        This is forward selection, and then backward elimination.
        """
        most, found, others = max(count, SEARCHED), list[PairOutcome](), list[PairOutcome]()
        while len(found) < min(most, self.screen.n_pairs):
            known = [each.columns for each in found]
            fit = self.additive.with_pairs(known)
            others = self._tested_until_one_matters(fit, known, most)
            if not any(map(self.matters, others)):
                break
            best = min(filter(self.matters, others), key=_doubt)
            found, others = [*found, self._with_known_relative(fit, best, known)], []
        kept, dropped = self._retested(found)
        return [*sorted(kept, key=_doubt), *sorted([*dropped, *others], key=_doubt)]

    def test(self, fit: Fit, pair: Pair) -> PairOutcome:
        """Whether the pair's products add anything to the model, and how much."""
        model, parts, beside = self._directions(fit, pair)
        caution = CAUTION if model.evidence > BENT else 1
        tests = ScoreTests(model, [*parts, *beside], self.seed.at(*pair), caution=caution)
        found = [tests.test(each) for each in parts]
        shares = np.array([LEADING, 1 - LEADING] if found[1].df else [1, 1])
        p_values = np.array([each.p_value for each in found]) / shares
        multiplicity = self.screen.n_pairs / PAIRS_SHARE
        floors = [_floor_for_odd_rows(model, *each) for each in zip(parts, found, strict=True)]
        p_adjusted = min(*np.maximum(p_values, floors / shares) * multiplicity, 1)
        # The further products count only if they are clear, or their noise would swamp the size.
        n_sized = 1 + bool(p_values[1] < 1 - self.level)
        lower, size, upper = sizes(found[:n_sized], (1 + self.level) / 2)
        if is_significant := p_adjusted < 1 - self.level:
            lower, size, upper = self._refined(model, parts[:n_sized], lower, size, upper)
        else:  # it was picked for looking large, which its lower limit does not allow for
            lower, upper = 0, max(upper, sizes(found, (1 + self.level) / 2)[2])
        if not is_covered(self.additive.sample, pair, *map(self.additive.factor, pair)):
            upper = max(upper, self.relevance)
        outcome = PairOutcome(
            columns=pair,
            p_value=min(*p_values, 1),
            p_adjusted=p_adjusted,
            size=size,
            lower=lower,
            upper=upper,
        )
        return self.confirmed(outcome) if is_significant else outcome

    def _refined(
        self, model: MixedModel, parts: list[Directions], lower: float, size: float, upper: float
    ) -> tuple[float, float, float]:
        """A score statistic falls short of a large effect's gain, and its limits hold the rows
        fixed, though other rows would show more or less of the effect.
        """
        factor = max(self.additive.gain_over_score(model, np.hstack([it.d for it in parts])), 1)
        lower, size, upper = factor * lower, factor * size, factor * upper
        effect = np.sum([_fitted(model, each) for each in parts], axis=0)
        error = _relative_error(np.sum(effect**2, axis=1), self.additive.sample)
        margin = special.ndtri((1 + self.level) / 2) * error * size * max(1 - size, 0)
        below, above = np.hypot([size - lower, upper - size], margin).tolist()
        return float(np.clip(size - below, 0, 1)), min(size, 1), min(size + above, 1)

    def _directions(
        self, fit: Fit, pair: Pair
    ) -> tuple[MixedModel, list[Directions], list[Directions]]:
        """The model, the leading and the further products in it, and the columns' own terms.

        A product's factors are not quite straight. They come first where it could pass off such a
        bend as an interaction: if the outcome bends, or the product is little more than they are.
        """
        a, b = map(self.additive.factor, pair)
        terms, lacking = products(a, b), [it.basis for it in self.additive.own_terms(pair)]
        model = fit.model_for(terms.leading)
        own = side_by_side([a.leading, b.leading])
        weight = self.additive.sample.weight
        come_first = model.evidence > BENT or is_nearly_additive(terms.leading, own, weight)
        lines = directions(model, side_by_side([own if come_first else own[:, :0], *lacking]))
        leading = directions(model, terms.leading, lines)
        bends = directions(model, side_by_side([a.terms, b.terms]), lines, leading)
        further = directions(model, terms.further, lines, leading, bends)
        return model, [leading, further], [lines, bends]

    def _tested_until_one_matters(
        self, fit: Fit, known: Sequence[Pair], most: int
    ) -> list[PairOutcome]:
        pairs, tested = self.screen.likeliest(fit.model, known, most), list[PairOutcome]()
        while len(tested) < len(pairs) and not any(map(self.matters, tested)):
            tested += [self.test(fit, pair) for pair in pairs[len(tested) :][:AT_A_TIME]]
        return tested

    def _with_known_relative(
        self, fit: Fit, best: PairOutcome, known: Sequence[Pair]
    ) -> PairOutcome:
        """A family keeps to the member that is in a pair already, if that does nearly as well."""
        paired = {at for pair in known for at in pair}
        named = {at: own for it in self.families for own in it if own in paired for at in it}
        a, b = sorted(named.get(at, at) for at in best.columns)
        if (a, b) in (best.columns, *known):
            return best
        other = self.test(fit, (a, b))
        return other if self.matters(other) and other.size >= NEARLY * best.size else best

    def _retested(self, found: list[PairOutcome]) -> tuple[list[PairOutcome], list[PairOutcome]]:
        """Those that matter beside all the others, and those that do not."""
        pairs, dropped = [each.columns for each in found], list[PairOutcome]()
        while True:
            tested = [
                found[-1]
                if pair == pairs[-1] and not dropped  # as it was tested on entering
                else self.test(self.additive.with_pairs([it for it in pairs if it != pair]), pair)
                for pair in pairs
            ]
            if all(map(self.matters, tested)):
                return tested, dropped
            dropped.append(max((it for it in tested if not self.matters(it)), key=_doubt))
            pairs.remove(dropped[-1].columns)


def _fitted(model: MixedModel, tested: Directions) -> Floats:
    return tested.d @ (tested.d.T @ model.response.values)


def _floor_for_odd_rows(model: MixedModel, tested: Directions, found: Statistic) -> float:
    """The largest p-value without the k rows that add most to the score, times PER_ROW^k.

    To leave out a row is to give it a coefficient of its own, so nothing needs refitting.
    """
    if found.p_value > PER_ROW**ODD_ROWS:
        return found.p_value
    values, identity, floors = model.response.values, np.eye(tested.width), []
    residuals, scores = model.residuals(values), tested.d.T @ values
    odd = np.argsort(-np.sum(_fitted(model, tested) * residuals, axis=1))[:ODD_ROWS]
    among = model.residuals(1.0 * (np.arange(len(values))[:, None] == odd))[odd]
    for k in range(1, len(odd) + 1):
        pull = tested.d[odd[:k]].T @ np.linalg.pinv(among[:k, :k], 1e-6, hermitian=True)
        left, information = scores - pull @ residuals[odd[:k]], identity - pull @ tested.d[odd[:k]]
        explained = np.sum(left * np.linalg.solve(information + 1e-6 * identity, left))
        chi_squared = found.chi_squared * max(explained, 0) / np.sum(scores**2)
        floors.append(special.chdtrc(found.df, chi_squared) * PER_ROW**k)
    return float(max(floors))


def _relative_error(by_row: Floats, sample: Sample) -> float:
    """The standard error of a weighted mean, over that mean."""
    shares = by_row / by_row.sum() - sample.weight / sample.weight.sum()
    return float(np.linalg.norm(np.bincount(sample.cluster_codes, shares)))


def _doubt(pair: PairOutcome) -> tuple[float, ...]:
    """The clearest pair has the least."""
    return pair.p_adjusted, pair.p_value, -pair.size
