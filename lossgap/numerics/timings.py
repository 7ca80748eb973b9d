"""Rough times of work on one core. They size tasks and make forecasts, and never change a result.

benchmarks/tuning/timings.py fits the rates to jobs on real tables.
"""

RATES = {
    "additive fit": (1.6e-3, 6.3e-5, 1.3e-7, 1.6e-11),
    "boosted fit": (1.3e-3, 8.5e-6, 1.3e-7, 3e-9),
    "redundancy": (2.2e-3, 1.4e-8, 8.5e-9),
    "test": (1e-2, 3.6e-6, 1.8e-7, 2.7e-8),
    "groups": (1.2e-2, 3e-7),
    "pairs": (4.5e-2, 1.3e-6, 5.4e-4),
    "linear sampler": (2.1e-3, 6.5e-6, 2.4e-8),
    "flexible sampler": (2.3e-3, 3.2e-6, 3.9e-8),
    "own draws": (2.4e-4, 5.5e-7, 7.2e-8, 2.1e-9),
    "shared draws": (1.6e-4, 8.2e-8, 1e-9),
}
"""For each kind of work: its fixed seconds, and then those for a unit of each of its amounts."""


def rough_seconds(work: str, *amounts: float) -> float:
    return sum(rate * amount for rate, amount in zip(RATES[work], (1, *amounts), strict=True))
