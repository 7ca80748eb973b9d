"""Pools of donors. All samplers of one fold share one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np

from lossgap.models.samplers.locations import ConditionalFit, Locations, Number, SeenValues
from lossgap.numerics.arrays import Bytes, Columns, Floats, Ints
from lossgap.numerics.ridge import Spectrum
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.encoding import Encoder
from lossgap.tables.sample import Sample
from lossgap.tables.splits import at_most

# Limits of time: the pool's rows, one receiver's distinct donors, and a category's indicators.
MOST_DONORS, MOST_NEAR, MOST_LEVELS = 20_000, 50, 30


Regression = Callable[["DonorPool", Columns, Seed], ConditionalFit]


class Pool(ABC):
    """Donor rows, and the rows that receive their values. It never reads the outcome."""

    donors: Sample
    n_receivers: int

    @property
    @abstractmethod
    def encoder(self) -> Encoder: ...

    @abstractmethod
    def locate(self, regress: Regression, columns: Columns, seed: Seed) -> Locations: ...

    def nearest(self, points: Floats, count: int) -> Ints:
        """Each receiver's donors, from the points of all rows: shape (n_receivers, count)."""
        from lossgap.numerics.searching import nearest

        return nearest(points[: len(self.donors)], points[len(self.donors) :], count)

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

    def locate(self, regress: Regression, columns: Columns, seed: Seed) -> Locations:
        fit = regress(self, columns, seed)
        numbers = [
            Number(place, scale * fit.means[:, start], SeenValues(self.donors.x[:, columns[place]]))
            for place, start, scale in self.encoder.numbers(columns)
        ]
        return Locations(fit.points(self.values(columns), seed.at("jitter").rng()), numbers)

    def values(self, columns: Columns) -> Floats:
        """The donors' own, encoded: shape (n_donors, n_encoded)."""
        return self.encoder.matrix[:, self.encoder.span(columns)]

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
    """All rows of a table, whose regressions are kept to serve every fold and subsample."""

    leaves_rows_out = True

    def __init__(self, rows: Sample, seed: Seed) -> None:
        self.donors, self.receivers, self.n_receivers = rows, rows.x[:0], 0
        self._seed, self._kept = seed, dict[tuple[Regression, Columns], Locations]()

    def kept_locations(self, regress: Regression, columns: Columns) -> Locations:
        if (regress, columns) not in self._kept:
            self._kept[regress, columns] = self.locate(regress, columns, self._seed.at(*columns))
        return self._kept[regress, columns]


class PartPool(Pool):
    """Some rows of a whole pool as donors to others, by the whole pool's regressions."""

    def __init__(self, whole: WholePool, donors: Ints, receivers: Ints) -> None:
        self._whole, self._rows = whole, np.concatenate([donors, receivers])
        self.donors, self.n_receivers = whole.donors.take(donors), len(receivers)

    @property
    def encoder(self) -> Encoder:
        return self._whole.encoder

    def locate(self, regress: Regression, columns: Columns, seed: Seed) -> Locations:
        return self._whole.kept_locations(regress, columns).take(self._rows)


class MutualPool(PartPool):
    """Some rows of a whole pool, which are donors to each other alone.

    An estimate varies with its donors' values, so those must be the subsample's own. The error
    of a regression enters only squared.
    """

    def __init__(self, whole: WholePool, rows: Ints, folds: Sequence[slice] = ()) -> None:
        """`folds` divide the rows by whole clusters."""
        super().__init__(whole, rows, rows[:0])
        self._folds, self.n_receivers = folds, len(rows)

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
