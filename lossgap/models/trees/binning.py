"""Columns as small whole numbers, so that any split is a set of bins."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from lossgap.numerics.arrays import Bytes, Floats, Ints
from lossgap.numerics.gaps import BEYOND, for_trees, kinds_among
from lossgap.numerics.searching import search_sorted
from lossgap.tables.design.encoding import common_levels
from lossgap.tables.sample import Sample

BINS = 128  # two machine words of bits, which the compiled loops rely on
LEAST_COUNT = 5  # splits on rarer levels would fit noise; benchmarks/tuning/trees.py sets it
MOST_BINS = 256  # a bin is one byte
MOST_LEVELS = 8 * (MOST_BINS - 1)  # for boosted trees: a limit of time
OTHER = 0
"""The bin of missing numbers, and of rare and unseen levels."""


@dataclass(frozen=True)
class NumberBins:
    edges: Floats
    """Bin 1 holds the values up to and including the first edge."""

    @property
    def size(self) -> int:
        return len(self.edges) + 2

    def of(self, values: Floats) -> Bytes:
        values = for_trees(values)
        if not len(self.edges):
            return (~np.isnan(values)).view(np.uint8)
        bins = np.where(np.isnan(values), OTHER, search_sorted(self.edges, values) + 1)
        return bins.astype(np.uint8)


@dataclass(frozen=True)
class LevelBins:
    by_level: Bytes

    @property
    def size(self) -> int:
        return int(self.by_level.max()) + 1

    @classmethod
    def for_levels(cls, named: Ints, levels: int) -> "LevelBins":
        by_level = np.full(levels + 1, OTHER, dtype=np.uint8)  # the last is any unseen one
        by_level[named] = np.arange(1, len(named) + 1)
        return cls(by_level)

    def of(self, values: Floats) -> Bytes:
        return self.by_level[values.astype(np.int64)]


@dataclass(frozen=True)
class Binning:
    """The bins of every column."""

    columns: Sequence[NumberBins | LevelBins]

    @classmethod
    def learn(cls, train: Sample) -> "Binning":
        return cls(
            [
                LevelBins.for_levels(common_levels(values, BINS - 1, LEAST_COUNT), levels)
                if levels
                else NumberBins(_edges(values, BINS, _number_edges))
                for values, levels in zip(train.x.T, train.levels, strict=True)
            ]
        )

    def transform(self, x: Floats, columns: Sequence[int] | None = None) -> Bytes:
        """Bin all columns, or the values of just these."""
        bins = np.empty(x.shape, dtype=np.uint8)
        for place, at in enumerate(range(len(self.columns)) if columns is None else columns):
            bins[..., place] = self.columns[at].of(x[..., place])
        return bins


def even_bins(
    values: Floats, levels: int, count: int, least_rows: float
) -> Sequence[NumberBins | LevelBins]:
    """A bin for each level, or up to `count` bins with like numbers of rows.

    Bins beyond one byte's go into further columns, for levels only if they have `least_rows`.
    """
    if levels:
        named = common_levels(values, MOST_LEVELS, 1 if levels < MOST_BINS else int(least_rows))
        return [LevelBins.for_levels(each, levels) for each in _parts(named, MOST_BINS - 1)]
    return [NumberBins(each) for each in _parts(_edges(values, count, _even_edges), MOST_BINS - 2)]


def _parts(items: Any, size: int) -> list[Any]:
    return [items[at : at + size] for at in range(0, max(len(items), 1), size)]


def _edges(values: Floats, bins: int, choose: Callable[[Floats, int], Floats]) -> Floats:
    """Those of the numbers, and then one before each kind of gap that is not in the bin of gaps."""
    ordered = np.sort(values)
    if not np.isnan(ordered[-1]):
        return choose(ordered, bins)
    further = BEYOND * (np.array([kind for kind in kinds_among(values) if kind > 1]) - 0.5)
    return np.append(choose(ordered[~np.isnan(ordered)], max(bins - len(further), 1)), further)


def _even_edges(ordered: Floats, bins: int) -> Floats:
    """A value with the rows of two bins gets its own, and the rest share the other bins evenly."""
    steps = np.flatnonzero(ordered[1:] > ordered[:-1])
    if len(steps) >= bins:
        counts = np.diff(np.concatenate([[-1], steps, [len(ordered) - 1]]))
        is_heap = counts * bins >= 2 * len(ordered)
        is_cut, below = is_heap[:-1] | is_heap[1:], np.cumsum(counts * ~is_heap)
        share = below * max(bins - np.count_nonzero(is_cut), 0) // below[-1]
        steps = steps[is_cut | (share[:-1] > np.append(0, share[:-2]))]
    return (ordered[steps] + ordered[steps + 1]) / 2


def _number_edges(ordered: Floats, bins: int) -> Floats:
    """Bin edges at quantiles, denser in the tails, and at even steps, so skew costs little."""
    distinct = np.concatenate([ordered[:1], ordered[1:][ordered[1:] > ordered[:-1]]])
    between = (distinct[:-1] + distinct[1:]) / 2
    if len(distinct) < bins:
        return between
    quantiles = ordered[_quantile_positions(len(ordered))]
    evenly = distinct[0] + (distinct[-1] - distinct[0]) * _steps(max(bins - 2 - len(quantiles), 0))
    below = distinct[1:-1].searchsorted(np.concatenate([quantiles, evenly]), side="right")
    edges: Floats = between[np.bincount(below, minlength=len(between)) > 0]
    return edges


@lru_cache
def _steps(count: int) -> Floats:
    return np.linspace(0, 1, count)


@lru_cache
def _quantile_positions(count: int) -> Ints:
    """Three quarters of the edges: 55 evenly through the middle, and 21 in each tail."""
    tail = np.geomspace(1 / count, 0.06, 21)
    shares = np.concatenate([tail, np.linspace(0.08, 0.92, 55), 1 - tail])
    return (shares * (count - 1)).astype(np.int64)
