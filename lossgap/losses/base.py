"""What a loss is."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lossgap.arrays import Floats
from lossgap.model import best_constant
from lossgap.sample import Sample

Scorer = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Loss:
    score: Callable[[Sample, Floats], Floats]
    """From predictions (draws, rows, outputs) to losses: (draws, rows) for a mean over rows,
    else (draws, 1), and NaN where these rows leave the loss undefined."""
    is_mean: bool = True
    constant: Callable[[Sample], Floats] = best_constant
    """The prediction that does best on these rows without any column."""
    is_defined: Callable[[Sample], bool] = lambda rows: True
    horizons: Callable[[Sample], tuple[float, ...]] = lambda rows: ()
    """The times at which it needs a predicted incidence."""
    by_block: Callable[[Sample, Sequence[slice]], Scorer] | None = None
    """A faster way to score many blocks of rows than one at a time."""

    def scorer(self, rows: Sample, blocks: Sequence[slice]) -> Scorer:
        """From predictions to the loss of each row, or else of each block."""
        if self.is_mean:
            return lambda predictions: self.score(rows, predictions)
        if self.by_block:
            return self.by_block(rows, blocks)
        parts = [(rows.take(np.arange(len(rows))[block]), block) for block in blocks]
        return lambda predictions: np.hstack(
            [self.score(part, predictions[:, block]) for part, block in parts]
        )
