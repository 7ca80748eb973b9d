"""Exact linear relations, up to rounding: copies, sums, one-hot dummies and shares of a whole."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import connected_components

from lossgap.numerics.arrays import Flags, Floats, Ints
from lossgap.numerics.least_squares import inverse_root, residuals
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.components import Component, Gap, Levels, fit_straight
from lossgap.tables.families.family import Family
from lossgap.tables.sample import Sample
from lossgap.tables.splits import at_most

MOST_CELLS, MOST_AT_ONCE = 2_000_000, 1000  # limits of time: cells, and columns in one regression
EXACT = 1e-6  # of the variance, a convention: residuals of a thousandth of the spread are none
# benchmarks/tuning/families.py sets the rest.
ROUNDED = 0.02  # the most that it may leave through rounding to a few decimals
ROUNDING_MARGIN = 2  # times the variance that rounding adds, which is step² / 12 for each term
FEWEST_ROUNDED_VALUES = 10  # a column with fewer is a score or a count, and not a rounded number
LEAST_F = 20  # the F statistic from which a column is a term of the relation


def exact_families(sample: Sample, seed: Seed) -> list[Family]:
    """The sets of columns that are linked by relations, in which one is wholly determined."""
    sample = at_most(sample.unstratified(), max(MOST_CELLS // sample.n_columns, 2000), seed)
    straight = sample.kept(fit_straight)
    # A heap of zeros that was set apart may be real, and then a sum needs its indicator.
    components = [each for each in straight if not (_is_true_gap(each) or each.is_partial)]
    if len(components) < 2:
        return []
    blocks = [_independent(each, sample) for each in components]
    widths = [block.shape[1] for block in blocks]
    owner = np.repeat([each.column for each in components], widths)
    is_value = np.repeat([not isinstance(each, Gap) for each in components], widths)
    steps = np.zeros(sample.n_columns)
    steps[owner] = [0 if sample.levels[at] else _relative_step(sample.x[:, at]) for at in owner]
    matrix = np.hstack(blocks)
    matrix -= matrix.mean(axis=0)
    matrix /= np.linalg.norm(matrix, axis=0)

    linked = np.zeros((sample.n_columns, sample.n_columns), dtype=bool)
    for window in _windows(*matrix.shape):
        correlations = matrix[:, window].T @ matrix[:, window]
        owners, own_steps = owner[window], (steps[owner] * is_value)[window]
        for ceiling in (EXACT, ROUNDED):
            for members in _relations(correlations, own_steps, len(sample), ceiling):
                if is_value[window][members[0]]:
                    linked[owners[members[0]], owners[members]] = True
    linked[tuple(owner[is_value][_copies(matrix[:, is_value], seed)])] = True
    labels = connected_components(linked, directed=False)[1]
    sets = [np.flatnonzero(labels == at) for at in np.flatnonzero(np.bincount(labels) > 1)]
    return [family for columns in sets if (family := _family(columns, matrix, owner, is_value))]


def _is_true_gap(component: Component) -> bool:
    return isinstance(component, Gap) and component.kind == 0


def _independent(component: Component, sample: Sample) -> Floats:
    """The component's columns, less one indicator where a category's add up to one."""
    is_complete = isinstance(component, Levels) and component.shares.sum() > 1 - 1e-12
    return component(sample.x[:, component.column])[:, int(is_complete) :]


def _relative_step(values: Floats) -> float:
    """The power of ten that the values were rounded to, over their standard deviation."""
    values = values[~np.isnan(values)]
    if len(np.unique(values[:2000])) < FEWEST_ROUNDED_VALUES:
        return 0.0
    spread = values.std()
    for step in 10 ** (np.floor(np.log10(spread)) - np.arange(4)):
        if np.abs(values[:200] / step - np.rint(values[:200] / step)).max() <= 0.01:
            return float(step / spread)
    return 0.0


def _windows(rows: int, columns: int) -> list[slice]:
    """Overlapping runs of columns, since more columns than rows always have relations."""
    size = min(max(rows // 2, 2), MOST_AT_ONCE)
    return [slice(at, at + size) for at in range(0, max(columns - size // 2, 1), size // 2)]


def _copies(matrix: Floats, seed: Seed) -> Ints:
    """Pairs of equal or opposite columns, however far apart: shape (2, n_pairs).

    They are neighbours in the order of a random projection.
    """
    order = np.argsort(np.abs(seed.at("copies").rng().standard_normal(len(matrix)) @ matrix))
    agreement = np.einsum("ij,ij->j", matrix[:, order[:-1]], matrix[:, order[1:]])
    return np.array([order[:-1], order[1:]])[:, agreement**2 > 1 - EXACT]


def _relations(correlations: Floats, steps: Floats, rows: int, ceiling: float) -> Iterator[Ints]:
    """For each column that earlier ones determine: its position, and then those that it needs."""
    # The root's diagonal is one over each column's residual spread, given the earlier ones.
    root = inverse_root(correlations)
    is_free = root.diagonal() ** -2 > ceiling
    if is_free.all():
        return
    free = np.flatnonzero(is_free)
    inverse = inverse_root(correlations[np.ix_(free, free)]).T
    for column in np.flatnonzero(~is_free):
        before = free[free < column]
        part = inverse[: len(before), : len(before)]
        rotated = part @ correlations[before, column]
        slopes = rotated @ part
        unexplained = max(1 - rotated @ rotated, 0)
        cost_of_dropping = slopes**2 / np.sum(part**2, axis=0)
        is_needed = cost_of_dropping > max(LEAST_F * unexplained / rows, EXACT / 10)
        rounding = (steps[column] ** 2 + np.sum((slopes * steps[before])[is_needed] ** 2)) / 12
        if unexplained <= EXACT + ROUNDING_MARGIN * rounding and is_needed.any():
            yield np.append(column, before[is_needed])


def _family(columns: Ints, matrix: Floats, owner: Ints, is_value: Flags) -> Family | None:
    """None for categories that merely share a level, such as "no garage"."""
    for column in sorted(columns, key=lambda column: (np.sum(owner == column), -column)):
        own = matrix[:, (owner == column) & is_value]
        others = matrix[:, np.isin(owner, columns) & (owner != column)]
        if own.shape[1] == 1 or np.sum(residuals(others, own, np.ones(len(own))) ** 2) < EXACT:
            return Family(tuple(columns.tolist()), int(column), 1.0)
    return None
