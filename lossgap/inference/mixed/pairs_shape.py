"""How the two columns of a pair act together: their joint effect, on a grid of real values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lossgap.inference.mixed.design import Design
from lossgap.inference.mixed.model import MixedModel, WorkingResponse
from lossgap.inference.mixed.pairs_model import Additive, Term
from lossgap.inference.mixed.pairs_terms import (
    FEW_LEVELS,
    Factor,
    Pair,
    own_gap,
    own_levels,
    products,
)
from lossgap.models.learners.likelihoods import Normal
from lossgap.numerics.arrays import Columns, Floats, Ints
from lossgap.numerics.least_squares import Projector
from lossgap.tables.sample import Sample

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
    additive: Additive, pairs: Sequence[Pair], families: Sequence[Columns]
) -> Iterator[Shape]:
    """With the other columns held fixed. A column's relatives move with it, as in real rows, since
    the model may have put any part of their joint effect on any of them.
    """
    if not pairs:
        return
    effects, start = additive.effects(pairs), additive.start
    response = WorkingResponse.at(additive.likelihood, sum((it for _, it in effects), start))
    for pair in pairs:
        kin = {at for family in families if not set(family).isdisjoint(pair) for at in family}
        relatives = [(at,) for at in kin.difference(pair)]
        offset = sum((it for columns, it in effects if not set(columns) <= set(pair)), start)
        moving = sum((it for columns, it in effects if columns in relatives), 0 * start)
        yield _shape(additive, pair, response, offset, moving)


def _shape(
    additive: Additive, pair: Pair, response: WorkingResponse, offset: Floats, moving: Floats
) -> Shape:
    """`offset` is what the other columns add to the scores, and `moving` the relatives' part."""
    sample, x = additive.sample, additive.sample.x
    order = sorted(pair, key=lambda at: (not sample.levels[at], len(np.unique(x[:, at]))))
    by, across = _axis(sample, order[0], BY), _axis(sample, order[1], ACROSS, FEW_LEVELS)

    def designs(rows_by: Ints | slice, rows_across: Ints | slice) -> list[Floats]:
        a = Factor(*(each[rows_by] for each in additive.factor(by.column)))
        b = Factor(*(each[rows_across] for each in additive.factor(across.column)))
        return [np.hstack([a.terms, b.terms]), *(each for each in products(a, b) if each.size)]

    on_rows = designs(slice(None), slice(None))
    on_grid = designs(np.repeat(by.rows, len(across.rows)), np.tile(across.rows, len(by.rows)))
    slopes = _shrunk_slopes(additive, on_rows, on_grid, response, offset)
    slopes[0] = slopes[0] + Projector(on_rows[0], sample.weight).slopes(moving)
    centred = np.hstack(on_grid) - np.average(np.hstack(on_rows), axis=0, weights=sample.weight)
    effects = centred @ np.vstack(slopes)
    if isinstance(additive.likelihood, Normal):  # whose scores are standardised
        link = additive.likelihood.link(offset)
        effects = link(effects) - link(0 * effects)
    counts = np.zeros((len(by.rows) + 1, len(across.rows) + 1), dtype=np.int64)
    np.add.at(counts, (by.nearest, across.nearest), 1)
    return Shape(across, by, effects.reshape(len(by.rows), len(across.rows), -1), counts[:-1, :-1])


def _shrunk_slopes(
    additive: Additive,
    on_rows: Sequence[Floats],
    on_grid: Sequence[Floats],
    response: WorkingResponse,
    offset: Floats,
) -> list[Floats]:
    """Of the columns' own terms, and then of each block of products.

    The products are random, with a prior that is even over the grid. So a rare level is drawn
    towards the others, and its luck is not shown as its effect.
    """
    own, *joint = on_rows
    scales = [np.maximum(each.std(axis=0), 1) * np.sqrt(each.shape[1]) for each in on_grid[1:]]
    blocks = [each / scale for each, scale in zip(joint, scales, strict=True)]
    lines = np.hstack([additive.constant.basis, own, offset])
    model = MixedModel(response, Design.of(lines, response.root, blocks))
    random = [Term((), *each) for each in zip(blocks, model.noise / model.variances, strict=True)]
    _, first, *others = additive.slopes([additive.constant, Term((), own), *random], offset)
    return [first, *(each / scale[:, None] for each, scale in zip(others, scales, strict=True))]


def _axis(
    sample: Sample, column: int, quantiles: Sequence[float], most_levels: int | None = None
) -> Axis:
    values = sample.x[:, column]
    if sample.levels[column]:
        matches = values[:, None] == own_levels(values)[:most_levels]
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
