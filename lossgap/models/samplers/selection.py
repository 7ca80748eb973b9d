"""The choice between samplers, by cross-validation."""

from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from scipy import special

from lossgap.models.samplers import fit_sampler
from lossgap.models.samplers.pool import MutualPool, WholePool
from lossgap.numerics.arrays import Columns, Floats, Singles
from lossgap.numerics.ranks import bin_indicators
from lossgap.numerics.seeds import Seed
from lossgap.numerics.timings import rough_seconds
from lossgap.tables.design.neighbours import neighbours_of
from lossgap.tables.design.screening import design_cells
from lossgap.tables.sample import Sample
from lossgap.tables.splits import at_most, k_folds

MOST_ROWS, FOLDS, DRAWS = 1500, 3, 16  # limits of time
WIDE = 30  # columns, beyond which forests take too long to try without a sign of misfit
# benchmarks/tuning/samplers.py sets the rest.
# The flexible sampler is slower, so it must lower the energy score by this share and this amount.
LEAST_RELATIVE_GAIN, LEAST_GAIN = 0.02, 1e-3
BINS = 6  # of another column, whose means predict the draws' errors
POOR_SHARE = 0.05  # a sampler is poor if they predict this share of the errors, beyond chance
LEAST_BIAS = 0.01  # a squared bias below this share of a column's variance does not count


class SamplerChoice(NamedTuple):
    """The sampler for one set of columns."""

    sampler: str
    is_poor: bool
    """Its draws miss some dependence on the other columns."""


class _Trial(NamedTuple):
    errors: Floats
    """Each row's energy score, E|X - x| - E|X - X'| / 2 for draws X and X' of the value x. Draws
    from the true distribution do best on average (Gneiting and Raftery 2007)."""
    residuals: Floats
    """Shape (n_rows, 2 * n_encoded): each value and its absolute value, less their draws' mean."""
    misfit: float
    """The largest R² of those residuals on the bins of one other column."""
    is_biased: bool
    """That is a notable share of the columns' own variance too."""


class SamplerSelector:
    """Compares samplers by their draws, for each row from regressions that have not seen it."""

    def __init__(self, sample: Sample, seed: Seed, whole: WholePool | None = None) -> None:
        """`whole` is the sample's own pool, if it has one already."""
        if whole is None or len(sample) > MOST_ROWS:
            whole = WholePool(at_most(sample.unstratified(), MOST_ROWS, seed.at("rows")), seed)
        tests = [split.test for split in k_folds(whole.donors.unstratified(), FOLDS, seed)]
        folds = [slice(*pair) for pair in pairwise(accumulate(map(len, tests), initial=0))]
        self._seed, self._pool = seed, MutualPool(whole, np.concatenate(tests), folds)
        self._rows = rows = self._pool.donors
        self._table = whole.donors
        self._bins = bin_indicators(rows.x, rows.levels, BINS).astype(np.float32)
        # Without any misfit, n R² is about chi-squared. This is Bonferroni's bound for all pairs.
        self._chance_bound = float(special.chdtri(BINS, 0.5 / sample.n_columns**2))

    def choose(self, columns: Columns, asked: str) -> SamplerChoice:
        sampler = "linear" if asked == "auto" else asked
        trial = self._try(columns, sampler)
        if asked == "auto" and self._is_worth_trees(columns, trial):
            flexible = self._try(columns, "flexible")
            if _is_better(flexible, trial):
                sampler, trial = "flexible", flexible
        is_poor = trial.misfit > POOR_SHARE + self._chance_bound / self._rows.effective_size
        return SamplerChoice(sampler=sampler, is_poor=is_poor and trial.is_biased)

    def _is_worth_trees(self, columns: Columns, linear: _Trial) -> bool:
        """Whether the linear draws show a sign of misfit."""
        rows = self._rows
        if linear.errors.mean() < LEAST_GAIN:
            return False
        # Among many columns, trees find only what one of them shows by itself.
        if rows.n_columns > WIDE:
            by_chance = self._chance_bound / len(rows)
            return linear.is_biased and linear.misfit > max(by_chance, LEAST_RELATIVE_GAIN)
        return linear.misfit > LEAST_RELATIVE_GAIN + 2 * BINS / len(rows) or self._misses_a_product(
            columns, linear
        )

    def _misses_a_product(self, columns: Columns, trial: _Trial) -> bool:
        """Whether the product of two other columns predicts the draws' errors, beyond chance."""
        encoder, errors = self._pool.encoder, trial.residuals[:, 0].astype(np.float32)
        others = [encoder.span((at,))[0] for at in self._rows.others(columns)]
        factors = self._encoded[:, others]
        sums, squares = (factors.T * errors) @ factors, (factors.T**2 * errors**2) @ factors**2
        bound = special.chdtri(1, 0.1 / len(others) ** 2)
        return bool(np.any(sums**2 > max(bound, LEAST_RELATIVE_GAIN * len(errors)) * squares))

    @cached_property
    def _encoded(self) -> Singles:
        return self._pool.encoder.transform(self._rows.x).astype(np.float32)

    def _try(self, columns: Columns, sampler: str) -> _Trial:
        pool = self._pool
        draws = fit_sampler(pool, columns, sampler, self._seed.at(*columns)).draw(DRAWS)
        drawn = pool.encoder.transform(draws, columns)
        real = pool.encoder.transform(self._rows.x[:, columns], columns)
        distance, scatter = _lengths(drawn - real), _lengths(drawn - np.roll(drawn, 1, axis=0))
        sizes = np.abs(real) - np.abs(drawn).mean(axis=0)
        residuals = np.hstack([real - drawn.mean(axis=0), sizes])
        bins = self._bins[list(neighbours_of(self._table, columns) or self._rows.others(columns))]
        sums = bins.reshape(-1, len(residuals)) @ residuals.astype(np.float32)
        explained = float(np.sum(sums.reshape(len(bins), -1) ** 2, axis=1).max())
        return _Trial(
            errors=(distance - scatter / 2).mean(axis=0),
            residuals=residuals,
            misfit=float(explained / (np.sum(residuals**2) or 1)),
            is_biased=bool(explained > LEAST_BIAS * len(residuals)),
        )


def _is_better(flexible: _Trial, linear: _Trial) -> bool:
    """Whether it wins by more than chance, and by enough to be worth its time."""
    gain = linear.errors - flexible.errors
    std_error = gain.std() / np.sqrt(len(gain))
    needed = max(2 * std_error, LEAST_RELATIVE_GAIN * linear.errors.mean(), LEAST_GAIN)
    return bool(gain.mean() > needed)


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("...k,...k->...", vectors, vectors)))


def selection_seconds(sample: Sample, asked: str) -> float:
    """A rough time to choose for one set of columns."""
    rows, columns = min(len(sample), MOST_ROWS), sample.n_columns
    if asked == "linear" or (asked == "auto" and columns > WIDE):
        return rough_seconds("linear sampler", rows, design_cells(sample, rows))
    return rough_seconds("flexible sampler", rows, design_cells(sample, rows))
