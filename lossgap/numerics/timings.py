"""Rough times of work on one core. They size tasks and make forecasts, and never change a result.

benchmarks/tuning/timings.py fits the rates to jobs on real tables.
"""

RATES = {
    "additive fit": (1.5e-3, 1e-4, 2e-7, 1e-10),
    "boosted fit": (2e-3, 2e-5, 4e-7, 2e-9),
    "redundancy": (2e-3, 4e-8, 1e-8),
    "test": (1e-2, 3e-6, 1.5e-7, 3e-8),
    "groups": (1e-2, 1e-6),
    "pairs": (5e-2, 2e-6, 1e-3),
    "linear sampler": (2e-3, 6e-6, 2e-8),
    "flexible sampler": (7e-3, 7e-6, 2e-7),
    "own draws": (1e-3, 2e-6, 1e-7, 2e-8),
    "shared draws": (3e-4, 6e-8, 2e-9),
}
"""For each kind of work: its fixed seconds, and then those for a unit of each of its amounts."""


def rough_seconds(work: str, *amounts: float) -> float:
    return sum(rate * amount for rate, amount in zip(RATES[work], (1, *amounts), strict=True))
