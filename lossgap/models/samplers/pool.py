"""Pools of donors. All samplers of one fold share one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from lossgap.numerics.arrays import Bytes, Columns, Floats, Ints
from lossgap.numerics.ridge import Spectrum
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.encoding import Encoder
from lossgap.tables.sample import Sample
from lossgap.tables.splits import at_most

# Limits of time: the pool's rows, one receiver's distinct donors, and a category's indicators.
MOST_DONORS, MOST_NEAR, MOST_LEVELS = 20_000, 50, 30


@dataclass(frozen=True)
class ConditionalFit:
    """A regression of some columns on the others, for the donors and then the receivers."""

    means: Floats
    """Shape (n_donors + n_receivers, n_encoded), in the encoder's units."""
    spreads: Floats
    """The numeric columns' mean absolute deviations; no columns if those are not modelled."""
    relative_error: float
    """The means' standard error over the residuals' spread: sqrt(df / n) for a linear fit."""


Regression = Callable[["DonorPool", Columns, Seed], ConditionalFit]


class Pool(ABC):
    """Donor rows, and the rows that receive their values. It never reads the outcome."""

    donors: Sample
    n_receivers: int

    @property
    @abstractmethod
    def encoder(self) -> Encoder: ...

    @abstractmethod
    def fit(self, regress: Regression, columns: Columns, seed: Seed) -> ConditionalFit: ...

    @abstractmethod
    def values(self, columns: Columns) -> Floats:
        """The donors' own, encoded: shape (n_donors, n_encoded)."""

    @abstractmethod
    def nearest(self, points: Floats, count: int) -> Ints:
        """Each receiver's donors, from the points of all rows: shape (n_receivers, count)."""

    def n_near(self, wanted: int) -> int:
        """How many different donors a row may have. Beyond an eighth of all, they are not near."""
        return min(wanted, max(len(self.donors) // 8, 4), MOST_NEAR, len(self.donors))


class DonorPool(Pool):
    """Training rows as donors to other rows, with the work that all regressions on them share."""

    leaves_rows_out: ClassVar[bool] = False
    """Each donor is to be predicted as if the regression had not seen it."""

    def __init__(self, train: Sample, receivers: Floats, seed: Seed) -> None:
        self.donors = at_most(train, MOST_DONORS, seed.at("donors"))
        self.receivers, self.n_receivers = receivers, len(receivers)

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.donors, MOST_LEVELS, least_count=3)

    def fit(self, regress: Regression, columns: Columns, seed: Seed) -> ConditionalFit:
        return regress(self, columns, seed)

    def values(self, columns: Columns) -> Floats:
        return self.encoder.matrix[:, self.encoder.span(columns)]

    def nearest(self, points: Floats, count: int) -> Ints:
        from lossgap.numerics.searching import nearest

        return nearest(points[: len(self.donors)], points[len(self.donors) :], count)

    @cached_property
    def encoded(self) -> Floats:
        """The donors and then the receivers: shape (n_donors + n_receivers, n_encoded)."""
        own = self.encoder.matrix
        return np.vstack([own, self.encoder.transform(self.receivers)]) if self.n_receivers else own

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum.of(self.encoder.matrix, self.donors.weight)

    @cached_property
    def scores(self) -> Floats:
        """The encoded rows on the spectrum's axes."""
        return self.encoded @ self.spectrum.vectors

    @cached_property
    def squared_scores(self) -> Floats:
        """A row's leverage is the sum of these over (eigenvalue + penalty)."""
        return self.scores**2

    @cached_property
    def bins(self) -> tuple[Bytes, Bytes]:
        from lossgap.models.trees.binning import Binning

        binning = Binning.learn(self.donors)
        return binning.transform(self.donors.x), binning.transform(self.receivers)


class WholePool(DonorPool):
    """All rows of a table, whose regressions are kept to serve every subsample."""

    leaves_rows_out = True

    def __init__(self, rows: Sample, seed: Seed) -> None:
        self.donors, self.receivers, self.n_receivers = rows, rows.x[:0], 0
        self._seed, self._fits = seed, dict[tuple[Regression, Columns], ConditionalFit]()

    def kept_fit(self, regress: Regression, columns: Columns) -> ConditionalFit:
        if (regress, columns) not in self._fits:
            self._fits[regress, columns] = regress(self, columns, self._seed.at(*columns))
        return self._fits[regress, columns]


class MutualPool(Pool):
    """Some rows of a whole pool, which are donors to each other alone.

    An estimate varies with its donors' values, so those must be the subsample's own. The error
    of a regression enters only squared.
    """

    def __init__(self, whole: WholePool, rows: Ints, folds: Sequence[slice] = ()) -> None:
        """`folds` divide the rows by whole clusters."""
        self._whole, self._rows, self._folds = whole, rows, folds
        self.donors, self.n_receivers = whole.donors.take(rows), len(rows)

    @property
    def encoder(self) -> Encoder:
        return self._whole.encoder

    def fit(self, regress: Regression, columns: Columns, seed: Seed) -> ConditionalFit:
        fit = self._whole.kept_fit(regress, columns)
        means, spreads = (each.take(self._rows, axis=0) for each in (fit.means, fit.spreads))
        return ConditionalFit(means, spreads, fit.relative_error)

    def values(self, columns: Columns) -> Floats:
        return self._whole.values(columns).take(self._rows, axis=0)

    def nearest(self, points: Floats, count: int) -> Ints:
        from lossgap.numerics.cells import cell_mates
        from lossgap.numerics.searching import nearest

        if self.donors.n_clusters == len(points):
            return cell_mates(points, count)
        # A row's own cluster would hand its own value back, so donors come from the other folds.
        found = []
        for fold in self._folds:
            others = np.delete(np.arange(len(points)), fold)
            others = np.resize(others, max(len(others), count))  # too few serve twice
            found.append(others[nearest(points[others], points[fold], count)])
        return np.vstack(found)
