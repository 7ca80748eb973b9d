"""The donor pool, which all samplers of one fold share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lossgap.data.encoding import Encoder
from lossgap.data.sample import Sample
from lossgap.data.seeds import Seed
from lossgap.data.splits import at_most
from lossgap.numerics.arrays import Bytes, Floats
from lossgap.numerics.ridge import Spectrum

MOST_DONORS, MOST_NEAR = 20_000, 50


@dataclass(frozen=True)
class ConditionalFit:
    """A regression of some columns on the others, for the donors and then the receivers."""

    means: Floats
    """Shape (n_donors + n_receivers, n_encoded), in the encoder's units."""
    spreads: Floats
    """The numeric columns' mean absolute deviations; no columns if those are not modelled."""
    relative_error: float
    """The regression's own error, relative to what it leaves unexplained."""


class DonorPool:
    """Training rows that lend their values, and the rows that receive them. Never reads y."""

    def __init__(self, train: Sample, receivers: Floats, seed: Seed) -> None:
        self.donors = at_most(train, MOST_DONORS, seed.at("donors"))
        self.receivers = receivers
        self.encoder = Encoder(self.donors, most_levels=30, least_count=3)

    def n_near(self, wanted: int) -> int:
        """How many different donors a row may have. More would no longer be near it."""
        return min(wanted, max(len(self.donors) // 8, 4), MOST_NEAR, len(self.donors))

    @cached_property
    def encoded(self) -> Floats:
        """The donors and then the receivers: shape (n_donors + n_receivers, n_encoded)."""
        return np.vstack([self.encoder.matrix, self.encoder.transform(self.receivers)])

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum.of(self.encoder.matrix, self.donors.weight)

    @cached_property
    def bins(self) -> tuple[Bytes, Bytes]:
        from lossgap.trees.binning import Binning

        binning = Binning.learn(self.donors)
        return binning.transform(self.donors.x), binning.transform(self.receivers)
