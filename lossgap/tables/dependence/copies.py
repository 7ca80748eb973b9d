"""Rows that repeat exactly, beyond those that columns of few values produce by chance."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.seeds import Seed
from lossgap.tables.sample import Sample

Hashes = NDArray[np.uint64]

FEWEST_REPEATED, LEAST_SHARE = 8, 0.02
FEWEST_DISTINCT = 20
HEAP = 20  # times the usual number of copies; such a row is a common case, like all zeros
BY_CHANCE = 0.2  # of a row's copies, the most that its near misses may account for


def exact_originals(sample: Sample, seed: Seed) -> Ints | None:
    """For each row the first one that it is a copy of, or None if rows repeat only by chance."""
    columns = [sample.outcome.y, *sample.x.T]
    if sample.outcome.strata is not None:
        columns.append(sample.outcome.strata.astype(float))
    least = max(FEWEST_REPEATED, LEAST_SHARE * len(sample))
    if not _may_repeat(columns, least):
        return None
    hashes = row_hashes(columns)
    _, first, group, sizes = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    repeated = sizes > 1
    if len(sizes) < FEWEST_DISTINCT or repeated.sum() < FEWEST_REPEATED:
        return None
    copied = repeated & (sizes < HEAP * np.median(sizes[repeated]))
    copied &= _expected_copies(columns, hashes[first], first, sizes) <= BY_CHANCE * (sizes - 1)
    originals = _of_stacked_table(group, int(np.gcd.reduce(sizes)))
    are_most = copied.sum() >= max(FEWEST_REPEATED, repeated.sum() * 2 / 3)
    if are_most and np.sum(sizes[copied] - 1) >= least:
        rng = seed.rng()
        shuffled = np.unique(row_hashes([rng.permutation(c) for c in columns]), return_counts=True)
        if repeated.sum() > 2 * np.sum(shuffled[1] > 1):
            originals = np.where(copied[group], first[group], originals)
    return originals if (originals != np.arange(len(sample))).any() else None


def _of_stacked_table(group: Ints, times: int) -> Ints:
    """If every row's count is a multiple of `times`, the whole table was copied so often."""
    order = np.argsort(group, kind="stable")
    first = np.empty_like(order)
    first[order] = np.repeat(order[::times], times)
    return first


def _may_repeat(columns: Sequence[Floats], least: float) -> bool:
    """A quick look, which most tables fail after a few columns."""
    rows, hashes = np.arange(len(columns[0])), np.zeros(len(columns[0]), np.uint64)
    for at, values in enumerate(columns):
        hashes += _hashes(values[rows], at)
        if at & (at + 1) == 0:  # after 1, 2, 4, ... columns
            repeats = pl.Series(hashes).is_duplicated().to_numpy()
            rows, hashes = rows[repeats], hashes[repeats]
            if len(rows) < least:
                return False
    return True


def _expected_copies(columns: Sequence[Floats], hashes: Hashes, first: Ints, sizes: Ints) -> Floats:
    """How often each distinct row would repeat by chance, judged by its near misses.

    If m rows differ from it in one column alone, and a share f of all other rows have its value
    there, about m f / (1 - f) would match it in that column too. This is summed over the columns.
    Unlike a shuffle of all columns, it allows for their correlation.
    """
    expected, others = np.zeros(len(sizes)), sizes.sum() - sizes
    for at, values in enumerate(columns):
        own = _hashes(values[first], at)
        if not pl.Series(own).is_duplicated().any():
            continue
        misses, alike = (_rows_sharing(key, sizes) - sizes for key in (hashes - own, own))
        expected += misses * alike / np.maximum(others - alike, 1)
    return expected


def _rows_sharing(keys: Hashes, sizes: Ints) -> Ints:
    frame = pl.DataFrame({"key": keys, "size": sizes})
    return frame.select(pl.col("size").sum().over("key")).to_series().to_numpy()


def row_hashes(columns: Sequence[Floats]) -> Hashes:
    """The sum of the cells' hashes, so that one column can be taken out again."""
    total = np.zeros(len(columns[0]), np.uint64)
    for at, values in enumerate(columns):
        total += _hashes(values, at)
    return total


def _hashes(values: Floats, column: int) -> Hashes:
    return (pl.Series(values).hash() ^ pl.Series([column], dtype=pl.UInt64)).hash().to_numpy()
