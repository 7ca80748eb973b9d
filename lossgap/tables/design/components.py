"""The components of an additive model: straight lines, curves, gaps and levels, each centred."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.linalg import lapack

from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.gaps import is_kind, kinds_among
from lossgap.tables.design.encoding import common_levels, mean_and_scale
from lossgap.tables.sample import Sample

# As quantiles. The penalty does the smoothing, and benchmarks/tuning/regressions.py sets the count.
KNOTS = np.array([0.01, 0.15, 0.38, 0.62, 0.85, 0.99])
# How far lines go on beyond the training values, as a share of their range, so that one outlying
# row cannot decide a fold's loss. The same script sets it.
EXTRAPOLATION = 0.5
MOST_LEVELS = 50  # a limit of time
# Conventions: if those levels cover less than this share of the rows, the column is near an
# identifier, and only levels with so many rows get an indicator.
COVERED, LEAST_IN_A_TAIL = 0.9, 10

Effect = Callable[[Floats], Floats]
"""From a column's values to what they add to a model's scores: shape (..., n_scores)."""


@dataclass(frozen=True)
class Component(ABC):
    """A function of one column, as a few basis columns."""

    column: int

    is_curved: ClassVar[bool] = False

    @abstractmethod
    def __call__(self, values: Floats) -> Floats:
        """The basis columns of these values: shape (..., width)."""

    def times(self, coefficients: Floats) -> Effect:
        """Its effect, given coefficients of shape (width, n_scores)."""
        return lambda values: self(values) * coefficients[0]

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
        scores = self.scores(values)
        scores[np.isnan(scores)] = 0
        return scores[..., None]

    def times(self, coefficients: Floats) -> "Curve":
        pieces = np.zeros((4, 1, coefficients.shape[1]))
        pieces[2] = coefficients
        return Curve(self.column, self, np.arange(2.0), pieces)

    def scores(self, values: Floats) -> Floats:
        return np.asarray((values.clip(self.low, self.high) - self.mean) / self.scale)


@dataclass(frozen=True)
class Gap(Component):
    """The indicator of one kind of gap."""

    kind: int
    share: float

    def __call__(self, values: Floats) -> Floats:
        return np.asarray(is_kind(values, self.kind)[..., None] - self.share)


@dataclass(frozen=True)
class Levels(Component):
    """An indicator for each common level of a category."""

    levels: Ints
    shares: Floats

    def __call__(self, values: Floats) -> Floats:
        return np.asarray((values[..., None] == self.levels) - self.shares)

    def times(self, coefficients: Floats) -> Effect:
        by_level = np.zeros((self.levels.max() + 2, coefficients.shape[1]))
        by_level[self.levels] = coefficients
        return lookup(by_level - self.shares @ coefficients)

    @property
    def width(self) -> int:
        return len(self.levels)

    @property
    def is_partial(self) -> bool:
        """Whether it has only a few levels with a minority of rows, and so is not its column."""
        return bool(self.shares.sum() < 0.5) and self.width < 10

    @property
    def has_tail(self) -> bool:
        """Whether many rows have levels that are too rare for an indicator."""
        return bool(self.shares.sum() < COVERED)


@dataclass(frozen=True)
class Curve(Component):
    """A natural cubic spline less its straight part, in the Demmler-Reinsch basis.

    Its columns have unit variance and no correlation, and go from a single bend to ever more.
    """

    line: Line
    breaks: Floats
    """On the line's scale: the knots, and a point beyond each end."""
    pieces: Floats
    """Shape (4, n_knots + 1, width): the cubics between the breaks, highest power first."""

    is_curved = True

    def __call__(self, values: Floats) -> Floats:
        from lossgap.numerics.splines import cubics

        line = self.line
        scaling = (line.mean, line.scale, line.low, line.high)
        return cubics(self.pieces, self.breaks, scaling, values)

    def times(self, coefficients: Floats) -> "Curve":
        return Curve(self.column, self.line, self.breaks, self.pieces @ coefficients)

    @property
    def width(self) -> int:
        return int(self.pieces.shape[2])


def lookup(by_level: Floats) -> Effect:
    """The effect of a category. The last row of the table serves all later levels."""
    return lambda values: by_level.take(values.astype(np.int64), axis=0, mode="clip")


def fit_components(sample: Sample) -> list[Component]:
    """The components of all columns that vary, learnt from these rows."""
    straight = sample.kept(fit_straight)
    return [each for own in straight for each in (own, _curve_of(own, sample)) if each]


def fit_straight(sample: Sample) -> list[Component]:
    """The same without the curves."""
    return [each for column in range(sample.n_columns) for each in _of_column(sample, column)]


def design(components: Sequence[Component], x: Floats) -> Floats:
    """The components' basis columns side by side: shape (n_rows, total width)."""
    return np.hstack([np.empty((len(x), 0)), *(each(x[:, each.column]) for each in components)])


def _of_column(sample: Sample, column: int) -> Iterator[Component]:
    values, weight = sample.x[:, column], sample.weight
    if sample.levels[column]:
        levels = common_levels(values, MOST_LEVELS, least_count=2)
        if np.bincount(values.astype(np.int64))[levels].sum() < COVERED * len(values):
            levels = common_levels(values, MOST_LEVELS, LEAST_IN_A_TAIL)
        if (values != levels[0]).any():
            shares = np.bincount(values.astype(np.int64), weight)[levels] / weight.sum()
            yield Levels(column, levels, shares)
        return
    if not (present := ~np.isnan(values)).all():
        # Where there is no number, one kind of gap follows from the others.
        for kind in kinds_among(values)[int(not present.any()) :]:
            yield Gap(column, kind, float(weight[is_kind(values, kind)].sum() / weight.sum()))
        if not present.any():
            return
        values, weight = values[present], weight[present]
    low, high = values.min(), values.max()
    if low < high:
        reach = EXTRAPOLATION * (high - low)
        yield Line(column, *mean_and_scale(values, weight), low - reach, high + reach)


def _curve_of(line: Component, sample: Sample) -> Curve | None:
    if not isinstance(line, Line):
        return None
    present = ~np.isnan(values := sample.x[:, line.column])
    return fit_curve(line, values[present], sample.weight[present], KNOTS)


def fit_curve(line: Line, values: Floats, weight: Floats, quantiles: Floats) -> Curve | None:
    """The curve with knots at these quantiles of the present values, if those allow a bend."""
    ordered = np.sort(line.scores(values))
    knots = _at_quantiles(ordered, quantiles)
    if len(knots) < len(quantiles):  # many ties
        knots = _at_quantiles(np.unique(ordered), quantiles)
    if len(knots) < 3:
        return None
    powers = _power_basis(line, knots)
    basis = powers(values) * np.sqrt(weight / weight.sum())[:, None]
    # numpy's wrappers of LAPACK cost more than this work.
    triangle = np.triu(lapack.dgeqrf(basis)[0][: len(knots)])
    if (triangle.diagonal() ** 2 < 1e-18 * (triangle**2).sum(axis=0)).any():
        return None
    # Orthonormal columns, of which the first two are the constant and the line.
    curve = powers.times(lapack.dtrtri(triangle)[0][:, 2:])
    # Second derivatives at the knots, whose weighted squares sum to the roughness.
    steps = knots[1:] - knots[:-1]
    stretches = np.concatenate([steps[:1], (steps[1:] + steps[:-1]) / 2, steps[-1:]])
    bending = curve.pieces[1, 1:] * np.sqrt(stretches)[:, None]
    return curve.times(lapack.dgesvd(bending, full_matrices=False)[2][::-1].T)


def _at_quantiles(ordered: Floats, quantiles: Floats) -> Floats:
    knots = ordered[np.rint(quantiles * (len(ordered) - 1)).astype(np.int64)]
    is_new = knots[1:] - knots[:-1] > 1e-6 * (knots[-1] - knots[0])
    return np.concatenate([knots[:1], knots[1:][is_new]])


def _power_basis(line: Line, knots: Floats) -> Curve:
    """One, the score, and cubics that go on straight beyond the outer knots."""
    breaks = np.concatenate([knots[:1] - 1, knots, knots[-1:] + 1])
    past = np.maximum(breaks[:-1, None] - knots[:-1], 0)
    has_begun = breaks[:-1, None] >= knots[:-1]
    cubics = np.array([has_begun, 3 * past, 3 * past**2, past**3]) / (knots[-1] - knots[:-1])
    pieces = np.zeros((4, len(knots) + 1, len(knots)))
    pieces[:, :, 2:] = cubics[..., :-1] - cubics[..., -1:]
    pieces[:2, -1] = 0
    pieces[3, :, 0], pieces[3, :, 1], pieces[2, :, 1] = 1, breaks[:-1], 1
    return Curve(line.column, line, breaks, pieces)
