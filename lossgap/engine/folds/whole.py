"""What the folds of a table and of all its subsamples share."""

from typing import NamedTuple

from lossgap.models.samplers.pool import WholePool
from lossgap.numerics.arrays import Ints
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.basis import Basis
from lossgap.tables.sample import Sample

MOST_ROWS, MOST_CELLS = 50_000, 4_000_000


class Whole:
    """A table's basis and its samplers' regressions. Neither reads the outcome."""

    def __init__(self, sample: Sample, seed: Seed) -> None:
        self.basis, self.pool = Basis(sample), WholePool(sample, seed.at("whole"))

    @staticmethod
    def is_affordable(sample: Sample) -> bool:
        return len(sample) <= MOST_ROWS and sample.x.size <= MOST_CELLS


class PartOfWhole(NamedTuple):
    whole: Whole
    places: Ints
    """Where a subsample's rows stand in the table."""
