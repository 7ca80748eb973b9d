"""Rough times of work on one core. They size tasks and make forecasts, and never change a result.

benchmarks/tuning/timings.py fits the rates to jobs on real tables.
"""

RATES = {
    "additive fit": (1.6e-3, 4.2e-5, 1.3e-7, 6.9e-12),
    "boosted fit": (1.1e-3, 6.7e-6, 4.7e-8, 2.8e-9),
    "redundancy": (2.2e-3, 1e-8, 5.7e-9),
    "test": (9.4e-3, 4.2e-6, 1.4e-7, 2.1e-8),
    "groups": (4.3e-2, 1.6e-7),
    "pairs": (4.3e-2, 1.2e-6, 4.4e-4),
    "linear sampler": (9.3e-4, 3.2e-6, 1.8e-8),
    "flexible sampler": (1.6e-3, 3.2e-6, 3e-8),
    "own draws": (1e-4, 4.5e-7, 6.8e-8, 8.3e-10),
    "shared draws": (8.9e-5, 7.8e-8, 6.8e-10),
}
"""For each kind of work: its fixed seconds, and then those for a unit of each of its amounts."""


def rough_seconds(work: str, *amounts: float) -> float:
    return sum(rate * amount for rate, amount in zip(RATES[work], (1, *amounts), strict=True))
