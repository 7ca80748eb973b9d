"""The random blocks: features of the other columns, whose coefficients share one prior variance.

Each has the shape (n_rows, n_features), is centred, and has rows of mean squared length one.
"""

from collections.abc import Collection, Mapping
from functools import cache, cached_property

import numpy as np

from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.gaps import for_trees
from lossgap.numerics.ranks import ranks
from lossgap.numerics.seeds import Seed
from lossgap.tables.sample import Sample

# These bound the time, which grows with the square of the features.
WAVES, LANDMARKS, TREES, LEAVES = 10, 80, 16, 6
TREE_SETTINGS = {
    "num_leaves": LEAVES,
    "learning_rate": 0.3,
    "max_bin": 63,
    "min_data_in_bin": 1,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


def position(values: Floats) -> Floats:
    """From 0 to 1, half by rank and half by range, so that the crowded part and the tail both get
    resolution. A gap lies at the mean.
    """
    present = ~np.isnan(values)
    places = np.zeros(len(values))
    for each in (ranks(values)[present], values[present]) if present.any() else ():
        places[present] += (each - each.min()) / (np.ptp(each) or 1) / 2
    places[~present] = places[present].mean() if present.any() else 0
    return places


def curve(values: Floats) -> Floats:
    """Brownian motion along a number's position, by its cosine series: cos(πkp) / k."""
    count = min(WAVES, 2 * len(np.unique(values[:2000])) - 4)
    frequencies = np.arange(1, count + 1)
    return normalised(np.cos(np.pi * frequencies * position(values)[:, None]) / frequencies)


class Surfaces:
    """Smooth functions of many columns at once, which stand for interactions of any order.

    The kernel is Laplace's, exp(-Σ relevance * distance), and the features are Nyström's: its
    values at some landmark rows, made uncorrelated a priori (Williams and Seeger 2001).
    """

    def __init__(self, sample: Sample, relevance: Mapping[int, float], seed: Seed) -> None:
        self._sample, self._relevance = sample, relevance
        self._position = cache(lambda column: position(sample.x[:, column]))
        self._landmarks: Ints = seed.rng().permutation(len(sample))[:LANDMARKS]

    def without(self, columns: Collection[int]) -> list[Floats]:
        """One block, or none unless two columns are left to interact."""
        kept = [share for at, share in self._relevance.items() if at not in columns]
        if len(kept) < 2:
            return []
        removed = (self._distances(at) for at in columns if at in self._relevance)
        kernel = np.exp((sum(removed) - self._all_distances) / sum(kept))
        values, vectors = np.linalg.eigh(kernel[self._landmarks])
        is_kept = values > 1e-6 * values[-1]
        return [normalised(kernel @ (vectors[:, is_kept] / np.sqrt(values[is_kept])))]

    @cached_property
    def _all_distances(self) -> Floats:
        return np.asarray(sum(map(self._distances, self._relevance)))

    def _distances(self, column: int) -> Floats:
        """From each row to each landmark, with the column's relevance as their mean."""
        values = self._sample.x[:, column]
        if self._sample.levels[column]:
            apart = 1.0 * (values[:, None] != values[self._landmarks])
        else:
            places = self._position(column)
            apart = np.abs(places[:, None] - places[self._landmarks])
        return np.asarray(apart * (self._relevance[column] / (apart.mean() or 1)))


def leaves(others: Sample, targets: Floats) -> Floats:
    """Indicators of the leaves of small boosted trees that predict the tested columns.

    A confounder must predict those, so this is where it can hide. The trees never see the outcome.
    """
    import lightgbm  # slow to import

    x, is_category = for_trees(others.x), np.flatnonzero(others.levels).tolist()
    least = others.rows_worth(min(10, max(others.effective_size / 10, 2)))
    settings = TREE_SETTINGS | {"min_data_in_leaf": least, "min_data_per_group": least}
    data = lightgbm.Dataset(x, targets[:, 0], categorical_feature=is_category, params=settings)
    found = []
    for target in targets.T:
        booster = lightgbm.Booster(settings, data.construct().set_label(target))
        for _ in range(TREES // targets.shape[1]):
            booster.update()
        reached = np.asarray(booster.predict(x, pred_leaf=True, num_threads=1))
        found.append(reached.reshape(len(x), -1))
    indicators = (np.hstack(found)[..., None] == np.arange(LEAVES)).reshape(len(x), -1)
    return normalised(1.0 * indicators[:, indicators.any(axis=0)])


def normalised(features: Floats) -> Floats:
    """The features as a block. They are changed in place."""
    features -= features.mean(axis=0)
    features /= np.linalg.norm(features) / np.sqrt(len(features)) or 1
    return features
