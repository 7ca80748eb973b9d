"""Choose a sampler for some columns, once for the whole job."""

from typing import TypedDict

import numpy as np

from lossgap.arrays import Floats
from lossgap.sample import Columns, Sample
from lossgap.samplers import Pool, match
from lossgap.seeds import Seed
from lossgap.splits import at_most, k_folds

MOST_ROWS = 3000
FOLDS = 3
DRAWS = 20


class Choice(TypedDict):
    sampler: str


class Audition:
    """Lets samplers draw for rows that they have not seen."""

    def __init__(self, sample: Sample, seed: Seed) -> None:
        sample = at_most(sample, MOST_ROWS, seed.at("rows"))
        self._seed = seed
        self._pools = [
            Pool(sample.take(split.train), sample.x[split.test], seed)
            for split in k_folds(sample.with_outcome(sample.y), FOLDS, seed)
        ]

    def choose(self, columns: Columns) -> Choice:
        """Flexible must win clearly: by more than chance, and by enough to be worth its time."""
        linear, flexible = (self._errors(columns, name) for name in ("linear", "flexible"))
        gain = linear - flexible
        chance = 2 * gain.std() / np.sqrt(len(gain))
        wins = gain.mean() > max(chance, 0.02 * linear.mean(), 1e-3)
        return Choice(sampler="flexible" if wins else "linear")

    def _errors(self, columns: Columns, sampler: str) -> Floats:
        """Each row's energy score, which is least for draws with the right mean and spread."""
        errors = []
        for fold, pool in enumerate(self._pools):
            draws = match(pool, columns, sampler, self._seed.at(fold, *columns)).draw(DRAWS)
            drawn = pool.encoder.transform(draws, columns)
            actual = pool.encoder.transform(pool.receivers[:, columns], columns)
            miss = np.linalg.norm(drawn - actual, axis=-1)
            scatter = np.linalg.norm(drawn - np.roll(drawn, 1, axis=0), axis=-1)
            errors.append((miss - scatter / 2).mean(axis=0))
        return np.concatenate(errors)
