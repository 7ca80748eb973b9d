"""How the two columns of a pair act together: their joint effect, on a grid of real values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lossgap.inference.mixed.model import MixedModel, WorkingResponse
from lossgap.inference.mixed.pairs import PairOutcome
from lossgap.inference.mixed.pairs_model import Additive, Term
from lossgap.inference.mixed.pairs_terms import Factor, own_gap, own_levels, products
from lossgap.models.learners.likelihoods import Normal
from lossgap.numerics.arrays import Columns, Floats, Ints

ACROSS, BY = (0.05, 0.2, 0.35, 0.5, 0.65, 0.8, 0.95), (0.1, 0.5, 0.9)  # quantiles
FEW_VALUES = 5  # a number with no more is shown at each


class Axis(NamedTuple):
    """Some values of a column, in the order to show them."""

    column: int
    rows: Ints
    """A row that has each."""
    nearest: Ints
    """For every row, the position of the value that it is nearest to; -1 for a rare level."""


class Shape(NamedTuple):
    across: Axis
    by: Axis
    """The column with fewer values, which gets a line for each."""
    effects: Floats
    """Shape (n_by, n_across, n_scores): the scores less their mean, or least squares' outcome."""
    counts: Ints
    """Shape (n_by, n_across): the rows that are nearest to each point."""


def shapes(
    additive: Additive, pairs: Sequence[PairOutcome], families: Sequence[Columns]
) -> Iterator[Shape]:
    """With the other columns held fixed, though not a pair's relatives, which move with it."""
    if not pairs:
        return
    effects = additive.effects([each.columns for each in pairs])
    scores = sum((each for _, each in effects), additive.start)
    response = WorkingResponse.at(additive.likelihood, scores)
    for pair in pairs:
        related = (each for each in families if not set(each).isdisjoint(pair.columns))
        moving = {*pair.columns, *(at for family in related for at in family)}
        fixed = (each for columns, each in effects if not moving.issuperset(columns))
        yield _shape(additive, pair, response, sum(fixed, additive.start))


def _shape(
    additive: Additive, pair: PairOutcome, response: WorkingResponse, offset: Floats
) -> Shape:
    """The products are a random block, with a prior that is even over the grid. So a rare level
    is drawn towards the others, and its luck is not shown as its effect.
    """
    sample, x = additive.sample, additive.sample.x
    order = sorted(pair.columns, key=lambda at: (not sample.levels[at], len(np.unique(x[:, at]))))
    by, across = (_axis(additive, *each) for each in zip(order, (BY, ACROSS), strict=True))

    def designs(rows_by: Ints | slice, rows_across: Ints | slice) -> tuple[Floats, Floats]:
        a = Factor(*(each[rows_by] for each in additive.factor(by.column)))
        b = Factor(*(each[rows_across] for each in additive.factor(across.column)))
        joint = products(a, b).terms if pair.is_bent else products(a, b).leading
        return np.hstack([a.terms, b.terms]), joint

    own, joint = designs(slice(None), slice(None))
    grid = designs(np.repeat(by.rows, len(across.rows)), np.tile(across.rows, len(by.rows)))
    scales = np.maximum(grid[1].std(axis=0), 1) * np.sqrt(joint.shape[1])
    lines = np.hstack([additive.constant.basis, own, offset])
    model = MixedModel(response, lines, lines[:, :0], [joint / scales])
    random = Term(pair.columns, joint / scales, model.noise / model.variances[0])
    slopes = additive.slopes([additive.constant, Term(pair.columns, own), random], offset)
    centred = (grid[1] - np.average(joint, axis=0, weights=sample.weight)) / scales
    effects = grid[0] @ slopes[1] + centred @ slopes[2]
    if isinstance(additive.likelihood, Normal):  # whose scores are standardised
        link = additive.likelihood.link(offset)
        effects = link(effects) - link(0 * effects)
    counts = np.zeros((len(by.rows) + 1, len(across.rows) + 1), dtype=np.int64)
    np.add.at(counts, (by.nearest, across.nearest), 1)
    return Shape(across, by, effects.reshape(len(by.rows), len(across.rows), -1), counts[:-1, :-1])


def _axis(additive: Additive, column: int, quantiles: Sequence[float]) -> Axis:
    values = additive.sample.x[:, column]
    if additive.sample.levels[column]:
        matches = values[:, None] == own_levels(values)
        nearest = np.where(matches.any(axis=1), matches.argmax(axis=1), -1)
        return Axis(column, matches.argmax(axis=0), nearest)
    present = values[~np.isnan(values)]
    if len(shown := np.unique(present)) > FEW_VALUES:
        shown = np.unique(np.quantile(present, quantiles, method="inverted_cdf"))
        if len(shown) == 1:  # most rows have one value, so the other is typical of the rest
            other = np.quantile(present[present != shown], 0.5, method="inverted_cdf")
            shown = np.sort(np.append(shown, other))
    rows = (values[:, None] == shown).argmax(axis=0)
    nearest = np.where(np.isnan(values), -1, np.searchsorted((shown[1:] + shown[:-1]) / 2, values))
    if (is_gap := own_gap(values)).any():
        rows, nearest = np.append(rows, is_gap.argmax()), np.where(is_gap, len(rows), nearest)
    return Axis(column, rows, nearest)
