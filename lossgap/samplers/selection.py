"""The choice between samplers, by cross-validation."""

from typing import NamedTuple

import numpy as np

from lossgap.data.sample import Sample
from lossgap.data.seeds import Seed
from lossgap.data.splits import at_most, k_folds
from lossgap.numerics.arrays import Columns, Floats
from lossgap.numerics.ranks import bin_indicators
from lossgap.samplers import DonorPool, fit_sampler

MOST_ROWS = 1500
FOLDS = 3
DRAWS = 16
BINS = 6


class SamplerChoice(NamedTuple):
    """The sampler for one set of columns."""

    sampler: str
    is_poor: bool
    """Its draws miss some dependence on the other columns."""


class _Trial(NamedTuple):
    errors: Floats
    """Each row's energy score, which is least for draws with the right mean and spread."""
    misses: Floats
    """Shape (n_rows, 2 * n_encoded): each value and its size, less the mean of their draws."""


class SamplerSelector:
    """Compares samplers by their draws for held-out rows."""

    def __init__(self, sample: Sample, seed: Seed) -> None:
        sample = at_most(sample.unstratified(), MOST_ROWS, seed.at("rows"))
        splits = k_folds(sample, FOLDS, seed)
        self._seed = seed
        self._pools = [
            DonorPool(sample.take(split.train), sample.x[split.test], seed) for split in splits
        ]
        self._rows = sample.take(np.concatenate([split.test for split in splits]))
        self._bins = bin_indicators(self._rows.x, self._rows.levels, BINS)

    def choose(self, columns: Columns, asked: str) -> SamplerChoice:
        sampler = "linear" if asked == "auto" else asked
        trial = self._try(columns, sampler)
        if asked == "auto":
            rival = self._try(columns, "flexible")
            gain = trial.errors - rival.errors
            # It must win by more than chance, and by enough to be worth its time.
            chance = 2 * gain.std() / np.sqrt(len(gain))
            if gain.mean() > max(chance, 0.02 * trial.errors.mean(), 1e-3):
                sampler, trial = "flexible", rival
        return SamplerChoice(sampler=sampler, is_poor=self._is_poor(columns, trial))

    def _try(self, columns: Columns, sampler: str) -> _Trial:
        errors, misses = [], []
        encoder = self._pools[0].encoder
        for fold, pool in enumerate(self._pools):
            draws = fit_sampler(pool, columns, sampler, self._seed.at(fold, *columns)).draw(DRAWS)
            drawn = encoder.transform(draws, columns)
            real = encoder.transform(pool.receivers[:, columns], columns)
            distance = np.linalg.norm(drawn - real, axis=-1)
            scatter = np.linalg.norm(drawn - np.roll(drawn, 1, axis=0), axis=-1)
            errors.append((distance - scatter / 2).mean(axis=0))
            sizes = np.abs(real) - np.abs(drawn).mean(axis=0)
            misses.append(np.hstack([real - drawn.mean(axis=0), sizes]))
        return _Trial(np.concatenate(errors), np.vstack(misses))

    def _is_poor(self, columns: Columns, trial: _Trial) -> bool:
        """Whether some other column still predicts where the draws go wrong."""
        size = self._rows.effective_size
        sums = (self._bins @ trial.misses) ** 2
        explained = sums.sum(axis=(1, 2))[self._rows.others(columns)].max()
        total = np.sum(trial.misses**2)
        return bool(explained > max((0.1 + 40 / size) * total, 0.01 * len(self._rows)))


def selection_seconds(sample: Sample, asked: str) -> float:
    """A rough time to choose for one set of columns."""
    cells = min(len(sample), MOST_ROWS) * (sample.n_columns + 10)
    return 2e-3 + 5e-8 * cells if asked == "linear" else 0.01 + 1e-6 * cells
