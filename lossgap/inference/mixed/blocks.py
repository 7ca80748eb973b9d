"""The random blocks: features of the other columns, whose coefficients share one prior variance.

Each has the shape (n_rows, n_features), is centred, and has rows of mean squared length one.
"""

from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

import numpy as np

from lossgap.numerics.arrays import Bytes, Flags, Floats, Ints, Singles
from lossgap.numerics.least_squares import inverse_root
from lossgap.numerics.ranks import ranks
from lossgap.numerics.seeds import Seed
from lossgap.tables.sample import Sample

if TYPE_CHECKING:
    from lossgap.models.trees.binning import LevelBins, NumberBins

# These bound the time, which grows with the square of the features.
WAVES, LANDMARKS, TREES, LEAVES = 10, 80, 16, 6
NUGGET = 1e-3  # added to the landmarks' kernel, since some of them may be alike
TREE_RATE, TREE_BINS, LEVEL_SMOOTHING = 0.3, 63, 10


def position(sample: Sample, column: int) -> Floats:
    """From 0 to 1, half by rank and half by range, so that the crowded part and the tail both get
    resolution. A gap lies at the mean.
    """
    if column in (known := sample.kept(_positions)):
        return known[column]
    values = sample.x[:, column]
    present, places = ~np.isnan(values), np.zeros(len(values))
    for each in (ranks(values)[present], values[present]) if present.any() else ():
        places[present] += (each - each.min()) / (np.ptp(each) or 1) / 2
    places[~present] = places[present].mean() if present.any() else 0
    places.flags.writeable = False
    return known.setdefault(column, places)


def _positions(sample: Sample) -> dict[int, Floats]:
    return {}


def curve(sample: Sample, column: int) -> Singles:
    """Brownian motion along a number's position, by its cosine series: cos(πkp) / k."""
    count = min(WAVES, 2 * len(np.unique(sample.x[:2000, column])) - 4)
    frequencies = np.arange(1, count + 1)
    return normalised(np.cos(np.pi * frequencies * position(sample, column)[:, None]) / frequencies)


class Surfaces:
    """Smooth functions of many columns at once, which stand for interactions of any order.

    The kernel is Laplace's, exp(-Σ relevance * distance), and the features are Nyström's: its
    values at some landmark rows, made uncorrelated a priori (Williams and Seeger 2001).
    """

    def __init__(self, sample: Sample, relevance: Mapping[int, float], seed: Seed) -> None:
        self._sample, self._relevance = sample, relevance
        self._landmarks: Ints = seed.rng().permutation(len(sample))[:LANDMARKS]

    def without(self, columns: Collection[int]) -> list[Singles]:
        """One block, or none unless two columns are left to interact."""
        kept = [share for at, share in self._relevance.items() if at not in columns]
        if len(kept) < 2:
            return []
        removed = (self._distances(at) for at in columns if at in self._relevance)
        kernel = np.exp((sum(removed) - self._all_distances) / sum(kept))
        root = inverse_root(kernel[self._landmarks].astype(float), NUGGET).astype(np.float32)
        return [normalised((root.T @ kernel.T).T)]

    @cached_property
    def _all_distances(self) -> Singles:
        return np.asarray(sum(map(self._distances, self._relevance)))

    def _distances(self, column: int) -> Singles:
        """From each row to each landmark, with the column's relevance as their mean."""
        values = self._sample.x[:, column]
        if self._sample.levels[column]:
            apart = (values[self._landmarks, None] != values).astype(np.float32)
        else:
            places = position(self._sample, column).astype(np.float32)
            apart = np.abs(places[self._landmarks, None] - places)
        apart *= self._relevance[column] / (float(apart.mean()) or 1)
        return np.asarray(apart.T)


class Leaves:
    """Indicators of the leaves of small boosted trees that predict the tested columns.

    A confounder must predict those, so this is where it can hide. The trees never see the outcome.
    """

    def __init__(self, sample: Sample) -> None:
        self._sample, self._binned = sample, cache(self._bin)

    def on(self, columns: Sequence[int], targets: Floats) -> Singles:
        from lossgap.models.trees.boosted import TreeSettings, leaves_reached  # slow to load

        others, (count, n_targets) = self._sample.only(columns), targets.shape
        least = others.rows_worth(min(10, max(others.effective_size / 10, 2)))
        settings = TreeSettings(TREE_RATE, LEAVES, least, 0, LEVEL_SMOOTHING, TREE_BINS)
        binning, bins = zip(*(part for at in columns for part in self._binned(at)), strict=True)
        by_row, indicators = np.array(bins).T.copy(), []
        for target in targets.T:
            leaves = leaves_reached(binning, by_row, target, settings, TREES // n_targets)
            is_in = np.zeros((leaves.max() + 1, count), bool)
            is_in[leaves, np.arange(count)] = True
            indicators.append(is_in[is_in.any(axis=1)])
        return normalised(np.vstack(indicators).T)

    def _bin(self, column: int) -> "list[tuple[NumberBins | LevelBins, Bytes]]":
        from lossgap.models.trees.binning import even_bins

        values, levels = self._sample.x[:, column], self._sample.levels[column]
        parts = even_bins(values, levels, TREE_BINS, LEVEL_SMOOTHING)
        return [(each, each.of(values)) for each in parts]


def normalised(features: Floats | Singles | Flags) -> Singles:
    """The features as a block."""
    block = np.array(features, dtype=np.float32, order="F")
    block -= block.mean(axis=0)
    block /= float(np.linalg.norm(block)) / len(block) ** 0.5 or 1
    return block
