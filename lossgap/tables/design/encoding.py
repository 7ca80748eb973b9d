"""Columns as a complete, centred matrix, for models that take neither gaps nor categories."""

from dataclasses import dataclass

import numpy as np

from lossgap.numerics.arrays import Columns, Floats, Ints
from lossgap.numerics.gaps import kinds_among, kinds_of
from lossgap.tables.sample import Sample


@dataclass(frozen=True)
class _Number:
    """The value, its mean where missing, and a flag for each kind of gap in the training rows."""

    mean: float
    scale: float
    kinds: list[int]

    @property
    def width(self) -> int:
        return 1 + len(self.kinds)

    def encode(self, values: Floats) -> Floats:
        scores = np.where(np.isnan(values), 0.0, (values - self.mean) / self.scale)[..., None]
        if not self.kinds:
            return scores
        return np.concatenate([scores, kinds_of(values)[..., None] == self.kinds], -1)


@dataclass(frozen=True)
class _Category:
    """An indicator for each common level; rare and unseen levels have none."""

    common: Ints

    @property
    def width(self) -> int:
        return len(self.common)

    def encode(self, values: Floats) -> Floats:
        indicators: Floats = (values[..., None] == self.common).astype(float)
        return indicators


class Encoder:
    """A standardising and one-hot encoder, fitted to the training rows alone."""

    def __init__(self, train: Sample, most_levels: int = 100, least_count: int = 1) -> None:
        self._coders = [
            _Category(common_levels(values, most_levels, least_count))
            if levels
            else _fit_number(values, train.weight)
            for values, levels in zip(train.x.T, train.levels, strict=True)
        ]
        self.n_columns = train.n_columns
        self._ends = np.cumsum([0, *(coder.width for coder in self._coders)])
        self.matrix = self._encode(train.x, range(train.n_columns))
        """The training rows, encoded: shape (n_rows, n_encoded)."""
        self._centre: Floats = train.weight @ self.matrix / train.weight.sum()
        self.matrix -= self._centre

    def span(self, columns: Columns) -> Ints:
        """Where these columns are in the matrix."""
        return np.concatenate([np.arange(self._ends[at], self._ends[at + 1]) for at in columns])

    def transform(self, x: Floats, columns: Columns | None = None) -> Floats:
        """Encode all columns, or the values of just these."""
        if columns is None:
            return self._encode(x, range(len(self._coders))) - self._centre
        return self._encode(x, columns) - self._centre[self.span(columns)]

    def in_own_units(self, x: Floats) -> Floats:
        """The same matrix, with numbers and indicators as the user knows them."""
        matrix = self._encode(x, range(len(self._coders)))
        for coder, start, values in zip(self._coders, self._ends, x.T, strict=False):
            if isinstance(coder, _Number):
                matrix[:, start] = np.where(np.isnan(values), coder.mean, values)
        return matrix

    def numbers(self, columns: Columns) -> list[tuple[int, int, float]]:
        """For each numeric column among these: (position in `columns`, in their span, scale)."""
        coders = [self._coders[at] for at in columns]
        starts = np.cumsum([0, *(coder.width for coder in coders)])
        return [
            (place, int(starts[place]), coder.scale)
            for place, coder in enumerate(coders)
            if isinstance(coder, _Number)
        ]

    def _encode(self, x: Floats, columns: Columns | range) -> Floats:
        blocks = [self._coders[at].encode(x[..., place]) for place, at in enumerate(columns)]
        return np.concatenate(blocks, axis=-1)


def common_levels(values: Floats, most: int, least_count: int) -> Ints:
    """The most frequent levels; always at least one."""
    counts = np.bincount(values.astype(np.int64))
    order = np.argsort(-counts, kind="stable")[:most]
    return order[: max(1, int((counts[order] >= least_count).sum()))]


def _fit_number(values: Floats, weight: Floats) -> _Number:
    present = ~np.isnan(values)
    kinds = [] if present.all() else kinds_among(values)
    if kinds:
        values, weight = values[present], weight[present]
    if not len(values) or values.min() == values.max():
        return _Number(values[0] if len(values) else 0.0, 1.0, kinds)
    return _Number(*mean_and_scale(values, weight), kinds)


def mean_and_scale(values: Floats, weight: Floats) -> tuple[float, float]:
    total = weight.sum()
    mean = float(weight @ values / total)
    return mean, float(np.sqrt(weight @ (values - mean) ** 2 / total)) or 1.0
