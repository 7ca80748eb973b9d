"""Each column's neighbours in a very wide table: the few that it is most clearly related to.

To predict every column from all the others would take time in the square of their number.
"""

import numpy as np

from lossgap.numerics.arrays import Bytes, Columns, Floats
from lossgap.numerics.scores import wilson_hilferty
from lossgap.tables.design.components import KNOTS, MOST_LEVELS
from lossgap.tables.design.encoding import common_levels
from lossgap.tables.sample import Sample

NEAREST, MOST_ROWS, WIDEST = 40, 1000, 1500  # limits of time: columns, rows and basis columns
BINS, FEWEST_IN_LEVEL = 4, 3


def neighbours_of(sample: Sample, columns: Columns) -> Columns | None:
    """The other columns to predict these from, or None if the table is narrow enough for all."""
    neighbours = sample.kept(_neighbours)
    return neighbours.of(columns) if neighbours else None


def _neighbours(sample: Sample) -> "Neighbours | None":
    width = sum(min(levels, MOST_LEVELS) or len(KNOTS) - 1 for levels in sample.levels)
    return Neighbours(sample) if width > WIDEST and sample.n_columns > 2 * NEAREST else None


class Neighbours:
    """By the chi-squared test on quartiles and levels, which sees bends and gaps too."""

    def __init__(self, sample: Sample) -> None:
        x = sample.x[:: -(-len(sample) // MOST_ROWS)]
        self._codes = np.array([_coded(*each) for each in zip(x.T, sample.levels, strict=True)])
        n_codes = int(self._codes.max()) + 1
        counts = np.array([np.bincount(each, minlength=n_codes) for each in self._codes])
        self._rarities, self._df = 1 / np.maximum(counts, 1), np.count_nonzero(counts, axis=1) - 1
        self._nearest: dict[int, dict[int, float]] = {}

    def of(self, columns: Columns) -> Columns:
        """Of a large set, those of its first members."""
        pairs = [pair for at in columns[:NEAREST] for pair in self._of_one(at).items()]
        ranked = dict.fromkeys(other for other, _ in sorted(pairs, key=lambda pair: -pair[1]))
        own = set(columns)
        return tuple(sorted([other for other in ranked if other not in own][:NEAREST]))

    def _of_one(self, column: int) -> dict[int, float]:
        from lossgap.numerics.contingency import chi_squared

        if column not in self._nearest:
            statistics = chi_squared(self._codes, self._rarities, column)
            clarity = wilson_hilferty(statistics, np.maximum(self._df * self._df[column], 1))
            nearest = np.argpartition(-clarity, NEAREST)[: NEAREST + 1]
            self._nearest[column] = {int(at): float(clarity[at]) for at in np.sort(nearest)}
        return self._nearest[column]


def _coded(values: Floats, levels: int) -> Bytes:
    """Gaps, and levels that are too rare to tell apart, share the code zero."""
    codes = np.zeros(len(values), np.uint8)
    if levels:
        for code, level in enumerate(common_levels(values, MOST_LEVELS, FEWEST_IN_LEVEL), 1):
            codes[values == level] = code
    elif len(known := np.sort(values[present := ~np.isnan(values)])):
        quartiles = known[np.arange(1, BINS) * len(known) // BINS]
        # A value that is a quartile itself, such as a heap of zeros, gets a code of its own.
        ties = quartiles[(known == quartiles[:, None]).mean(axis=1) > 1 / (2 * BINS)]
        edges = np.union1d(quartiles, np.nextafter(ties, np.inf))
        codes[present] = 1 + np.searchsorted(edges, values[present], "right")
    return codes
