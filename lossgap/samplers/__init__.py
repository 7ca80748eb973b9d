"""Draw some columns given the others.

A sampler only guesses where each row's values lie. The draws are real values of training rows
with a like guess (see matching.py), so they keep the columns' levels, bounds, gaps and skew.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from lossgap.sample import Columns
from lossgap.samplers import flexible, linear
from lossgap.samplers.pool import Guess, Pool
from lossgap.seeds import Seed

if TYPE_CHECKING:
    from lossgap.samplers.matching import Matches

SAMPLERS: dict[str, Callable[[Pool, Columns, Seed], Guess]] = {
    "linear": linear.guess,
    "flexible": flexible.guess,
}


def match(pool: Pool, columns: Columns, sampler: str, seed: Seed) -> "Matches":
    from lossgap.samplers.matching import Matches

    return Matches(pool, columns, SAMPLERS[sampler](pool, columns, seed), seed.at("matching"))


__all__ = ["SAMPLERS", "Pool", "match"]
