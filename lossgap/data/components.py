"""The components of an additive model: straight lines, curves, gaps and levels, each centred."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lossgap.data.encoding import common_levels, mean_and_scale
from lossgap.data.sample import Sample
from lossgap.numerics.arrays import Floats, Ints

KNOTS = np.array([0.01, 0.15, 0.38, 0.62, 0.85, 0.99])  # as quantiles
MOST_LEVELS = 50
# Where those cover too few rows, the column is near an identifier, and only large levels count.
COVERED, LEAST_IN_A_TAIL = 0.9, 10
REACH = 0.5  # how far lines go on beyond the training values, as a share of their range


@dataclass(frozen=True)
class Component(ABC):
    """A function of one column, as a few basis columns."""

    column: int

    is_curved: ClassVar[bool] = False

    @abstractmethod
    def __call__(self, values: Floats) -> Floats:
        """The basis columns of these values: shape (..., width)."""

    @property
    def width(self) -> int:
        return 1

    @property
    def is_partial(self) -> bool:
        return False

    @property
    def has_tail(self) -> bool:
        return False


@dataclass(frozen=True)
class Line(Component):
    """The standardised value, and zero where it is missing."""

    mean: float
    scale: float
    low: float
    high: float

    def __call__(self, values: Floats) -> Floats:
        scores = (np.clip(values, self.low, self.high) - self.mean) / self.scale
        return np.where(np.isnan(scores), 0.0, scores)[..., None]


@dataclass(frozen=True)
class Gap(Component):
    """The indicator of a missing value."""

    share: float

    def __call__(self, values: Floats) -> Floats:
        return np.isnan(values)[..., None] - self.share


@dataclass(frozen=True)
class Levels(Component):
    """An indicator for each common level of a category."""

    levels: Ints
    shares: Floats

    def __call__(self, values: Floats) -> Floats:
        return np.asarray((values[..., None] == self.levels) - self.shares)

    @property
    def width(self) -> int:
        return len(self.levels)

    @property
    def is_partial(self) -> bool:
        """Whether it holds so little of its column that predicting it shows nothing."""
        return bool(self.shares.sum() < 0.5) and self.width < 10

    @property
    def has_tail(self) -> bool:
        """Whether many rows have levels that are too rare for an indicator."""
        return bool(self.shares.sum() < COVERED)


@dataclass(frozen=True)
class Lookup(Component):
    """A fitted score for every level of a category."""

    scores: Floats
    """Shape (n_levels, n_scores)."""

    def __call__(self, values: Floats) -> Floats:
        return self.scores[values.astype(np.int64)]


@dataclass(frozen=True)
class Curve(Component):
    """A natural cubic spline less its straight part, in the Demmler-Reinsch basis.

    Its columns have unit variance and no correlation, and go from a single bend to ever more.
    """

    line: Line
    knots: Floats
    """On the line's scale."""
    rotation: Floats
    """Shape (n_knots, width): from the truncated power basis to this one."""

    is_curved = True

    def __call__(self, values: Floats) -> Floats:
        basis = _power_basis(self.line(values), self.knots) @ self.rotation
        basis[np.isnan(values)] = 0
        return np.asarray(basis)

    @property
    def width(self) -> int:
        return int(self.rotation.shape[1])


def fit_components(sample: Sample, with_curves: bool = True) -> list[Component]:
    """The components of all columns that vary, learnt from these rows."""
    return [
        each
        for column in range(sample.n_columns)
        for each in _of_column(sample, column, with_curves)
    ]


def design(components: Sequence[Component], x: Floats) -> Floats:
    """The components' basis columns side by side: shape (n_rows, total width)."""
    return np.hstack([np.empty((len(x), 0)), *(each(x[:, each.column]) for each in components)])


def _of_column(sample: Sample, column: int, with_curves: bool) -> Iterator[Component]:
    values, weight = sample.x[:, column], sample.weight
    if sample.levels[column]:
        levels = common_levels(values, MOST_LEVELS, least_count=2)
        if np.isin(values, levels).mean() < COVERED:
            levels = common_levels(values, MOST_LEVELS, LEAST_IN_A_TAIL)
        if (values != levels[0]).any():
            shares = np.bincount(values.astype(np.int64), weight)[levels] / weight.sum()
            yield Levels(column, levels, shares)
        return
    if not (present := ~np.isnan(values)).all():
        if not present.any():
            return
        yield Gap(column, float(weight[~present].sum() / weight.sum()))
        values, weight = values[present], weight[present]
    low, high = values.min(), values.max()
    if low < high:
        reach = REACH * (high - low)
        line = Line(column, *mean_and_scale(values, weight), low - reach, high + reach)
        yield line
        if with_curves and (curve := fit_curve(line, values, weight, KNOTS)):
            yield curve


def fit_curve(line: Line, values: Floats, weight: Floats, quantiles: Floats) -> Curve | None:
    """The curve with knots at these quantiles of the present values, if those allow a bend."""
    scores = line(values)
    ordered = np.sort(scores[:, 0])
    knots = _at_quantiles(ordered, quantiles)
    if len(knots) < len(quantiles):  # many ties
        knots = _at_quantiles(np.unique(ordered), quantiles)
    if len(knots) < 3:
        return None
    basis = _power_basis(scores, knots) * np.sqrt(weight / weight.sum())[:, None]
    triangle = np.linalg.qr(basis, mode="r")
    if (np.abs(np.diag(triangle)) < 1e-9 * np.linalg.norm(triangle, axis=0)).any():
        return None
    orthonormal = np.linalg.inv(triangle)[:, 2:]
    # Second derivatives at the knots, whose weighted squares sum to the roughness.
    bending = np.maximum(knots[:, None] - knots[:-1], 0) / (knots[-1] - knots[:-1])
    bending = (bending[:, :-1] - bending[:, -1:]) * np.sqrt(np.gradient(knots))[:, None]
    smoothest_first = np.linalg.svd(bending @ orthonormal[2:], full_matrices=False)[2][::-1]
    return Curve(line.column, line, knots, orthonormal @ smoothest_first.T)


def _at_quantiles(ordered: Floats, quantiles: Floats) -> Floats:
    knots = ordered[np.rint(quantiles * (len(ordered) - 1)).astype(np.int64)]
    return np.asarray(knots[np.diff(knots, prepend=-np.inf) > 1e-6 * (knots[-1] - knots[0])])


def _power_basis(scores: Floats, knots: Floats) -> Floats:
    """One, the score, and cubics that go on straight beyond the outer knots."""
    spans = knots[-1] - knots[:-1]
    inside = np.clip(scores - knots[:-1], 0, spans)
    cubics = inside * inside * inside / spans + 3 * spans * np.maximum(scores - knots[-1], 0)
    return np.concatenate([np.ones_like(scores), scores, cubics[..., :-1] - cubics[..., -1:]], -1)
