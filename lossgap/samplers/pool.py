"""What all samplers of one fold share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lossgap.arrays import Bytes, Floats
from lossgap.encoding import Encoder
from lossgap.ridge import Spectrum
from lossgap.sample import Sample
from lossgap.seeds import Seed
from lossgap.splits import at_most

MOST_DONORS = 20_000


@dataclass(frozen=True)
class Guess:
    """For the donors and then the receivers, in the encoder's units."""

    means: Floats
    spreads: Floats
    """How far the numeric columns stray from their means; no columns if that is not modelled."""
    vagueness: float
    """The guess's own error, relative to what it leaves unexplained."""


class Pool:
    """Training rows that lend their values, and the rows that receive them. Never reads y."""

    def __init__(self, train: Sample, receivers: Floats, seed: Seed) -> None:
        self.donors = at_most(train, MOST_DONORS, seed.at("donors"))
        self.receivers = receivers
        self.encoder = Encoder(self.donors, most_levels=30, least_count=3)

    @cached_property
    def encoded(self) -> Floats:
        """The donors and then the receivers."""
        return np.vstack([self.encoder.matrix, self.encoder.transform(self.receivers)])

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum.of(self.encoder.matrix, self.donors.weight)

    @cached_property
    def bins(self) -> tuple[Bytes, Bytes]:
        from lossgap.trees.binning import Binning

        binning = Binning.learn(self.donors)
        return binning.transform(self.donors.x), binning.transform(self.receivers)
