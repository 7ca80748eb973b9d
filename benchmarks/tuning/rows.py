"""Sets VARIANCE in analysis/study/sampling.py, and with it the size of `auto`'s sample.

python -m benchmarks.tuning.rows [SEEDS]

The hardest tables to settle have little skill, and columns that matter somewhat less than
`relevance`. VARIANCE is the least of the candidates that leaves at most 1 in 20 of those unclear.
"""

import sys

import numpy as np

import lossgap
from benchmarks.shared import named, table
from lossgap.analysis.study import sampling
from lossgap.numerics.arrays import Floats

CANDIDATES = (1.0, 1.5, 2.0, 3.0)
RELEVANCE, COLUMNS, SEED = 0.002, 16, 7100
KINDS = ("numbers", "correlated", "classes")


def hard_table(kind: str, rows: int, seed: int) -> dict[str, Floats]:
    """The columns' true sizes are spread evenly from 0 to `relevance`."""
    rng = np.random.default_rng(seed)
    x, slopes = rng.standard_normal((rows, COLUMNS)), np.linspace(0, RELEVANCE, COLUMNS) ** 0.5
    if kind == "correlated":  # half of each column's variance is shared
        x += rng.standard_normal((rows, 1))
        slopes *= (-1) ** np.arange(COLUMNS)
    if kind == "classes":  # a slope b saves b² / 8 of the loss, which is log 2
        score = x @ slopes * (8 * np.log(2)) ** 0.5
        return named(x, y=1.0 * (score + rng.logistic(size=rows) > 0))
    return named(x, y=x @ slopes + rng.standard_normal(rows))


def unclear(variance: float, kind: str, seed: int) -> int:
    rows = sampling.rows_to_settle(RELEVANCE, 0.95, COLUMNS) * variance / sampling.VARIANCE
    data = hard_table(kind, round(rows), SEED + seed)
    result = lossgap.importance(data, "y", learner="additive", effects=0, interactions=0)
    return sum(row.verdict == "unclear" for row in result.methods[0].importances)


if __name__ == "__main__":
    seeds, lines = range(int(sys.argv[1]) if sys.argv[1:] else 2), []
    for variance in CANDIDATES:
        counts = [sum(unclear(variance, kind, seed) for seed in seeds) for kind in KINDS]
        lines.append([variance, *(f"{count} of {COLUMNS * len(seeds)}" for count in counts)])
        if sum(counts) <= COLUMNS * len(seeds) * len(KINDS) / 20:
            break
    print(table(["VARIANCE", *(f"Unclear, {kind}" for kind in KINDS)], lines))
