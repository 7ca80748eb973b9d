"""Ranks, for measures of dependence that outliers and skew cannot sway."""

import numpy as np

from lossgap.numerics.arrays import Floats, Nodes


def ranks(values: Floats) -> Floats:
    """Standardised ranks. Ties share a rank, and missing values take the middle one."""
    present = ~np.isnan(values)
    _, position, counts = np.unique(values[present], return_inverse=True, return_counts=True)
    centred = np.zeros(len(values))
    centred[present] = (np.cumsum(counts) - counts / 2)[position] - present.sum() / 2
    return centred / (centred.std() or 1)


def quantiles_by_group(
    values: Floats, weight: Floats, group: Nodes, level: float
) -> tuple[Nodes, Floats]:
    """The groups that occur, and the least value of each with this share of its weight up to it."""
    order = np.argsort(values)
    small = (group - group.min()).astype(np.min_scalar_type(np.ptp(group)))  # which sorts quickest
    order = order[np.argsort(small[order], kind="stable")]
    starts = np.flatnonzero(np.diff(group[order], prepend=-1))
    ends = np.append(0, np.cumsum(weight[order]))
    wanted = ends[starts] + level * np.diff(ends[np.append(starts, len(order))])
    return group[order[starts]], values[order[np.searchsorted(ends[1:-1], wanted)]]


def bin_indicators(x: Floats, levels: tuple[int, ...], count: int) -> Floats:
    """Indicators of each column's quantile bins, with unit norm: (n_columns, count, n_rows)."""

    def bins_of(values: Floats, n_levels: int) -> Floats:
        if n_levels:
            return values % count
        shares = ranks(values) / 12**0.5 + 0.5  # a uniform variable has the variance 1 / 12
        return np.clip(shares * count, 0, count - 1)

    quantile_bins = [bins_of(*column) for column in zip(x.T, levels, strict=True)]
    members = np.floor(quantile_bins)[:, None, :] == np.arange(count)[:, None]
    indicators: Floats = members / np.sqrt(np.maximum(members.sum(axis=2, keepdims=True), 1))
    return indicators
