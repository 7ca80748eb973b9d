"""What a loss is."""

from collections.abc import Callable
from dataclasses import dataclass

from lossgap.arrays import Floats
from lossgap.model import best_constant
from lossgap.sample import Sample


@dataclass(frozen=True)
class Loss:
    score: Callable[[Sample, Floats], Floats]
    """From predictions (draws, rows, outputs) to losses: (draws, rows) for a mean over rows,
    else (draws, 1), and NaN where these rows leave the loss undefined."""
    is_mean: bool = True
    constant: Callable[[Sample], Floats] = best_constant
    """The prediction that does best on these rows without any column."""
