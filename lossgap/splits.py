"""Ways to divide rows. All of them take whole clusters."""

from typing import NamedTuple

import numpy as np

from lossgap.arrays import Flags, Ints
from lossgap.sample import Sample
from lossgap.seeds import Seed


class Split(NamedTuple):
    train: Ints
    test: Ints


def k_folds(sample: Sample, count: int, seed: Seed) -> list[Split]:
    """Folds with every class spread evenly; fewer than `count` if the rows are too few."""
    count = max(2, min(count, sample.n_units // 2))
    order = seed.rng().permutation(sample.n_units)
    order = order[np.argsort(_strata(sample)[order], kind="stable")]
    fold = np.empty_like(order)
    fold[order] = np.arange(len(order)) % count
    by_row = fold[sample.units]
    return [Split(np.flatnonzero(by_row != k), np.flatnonzero(by_row == k)) for k in range(count)]


def bootstrap(sample: Sample, seed: Seed) -> Split:
    """Train on a bootstrap sample, and test on the rows that it left out."""
    rng = seed.rng()
    while True:
        counts = bootstrap_counts(sample, rng)
        if not counts.all():
            return Split(np.repeat(np.arange(len(sample)), counts), np.flatnonzero(counts == 0))


def bootstrap_counts(sample: Sample, rng: np.random.Generator, size: int | None = None) -> Ints:
    """How often each row is drawn, when clusters are drawn with replacement."""
    drawn = rng.integers(sample.n_units, size=size or sample.n_units)
    return np.bincount(drawn, minlength=sample.n_units)[sample.units]


def divide(sample: Sample, share: float, seed: Seed) -> tuple[Ints, Ints]:
    """A random share of the rows, and the rest.

    Not stratified: fixed class counts would hide how much the prevalence varies.
    """
    rng = seed.rng()
    size = min(max(round(share * sample.n_units), 2), sample.n_units - 1)
    chosen = rng.permutation(sample.n_units) < size
    if sample.n_classes:
        _bring_in_absent_classes(chosen, _strata(sample), rng)
    by_row = chosen[sample.units]
    return np.flatnonzero(by_row), np.flatnonzero(~by_row)


def at_most(sample: Sample, rows: int, seed: Seed) -> Sample:
    """A random part of a sample that is larger than needed."""
    if len(sample) <= rows or sample.n_units < 4:
        return sample
    return sample.take(divide(sample, rows / len(sample), seed)[0])


def _strata(sample: Sample) -> Ints:
    """Each cluster's rarest class, as its place from the commonest."""
    strata = np.zeros(sample.n_units, dtype=np.int64)
    if sample.n_classes:
        rarity = np.argsort(np.argsort(-np.bincount(sample.classes), kind="stable"))
        np.maximum.at(strata, sample.units, rarity[sample.classes])
    return strata


def _bring_in_absent_classes(chosen: Flags, strata: Ints, rng: np.random.Generator) -> None:
    """Where one side lacks a class, move a single member over."""
    totals = np.bincount(strata)
    inside = np.bincount(strata[chosen], minlength=len(totals))
    for stratum in np.flatnonzero((inside == 0) | ((inside == totals) & (totals > 1))):
        if totals[stratum]:
            chosen[rng.choice(np.flatnonzero(strata == stratum))] ^= True
