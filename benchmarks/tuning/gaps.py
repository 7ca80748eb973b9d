"""Compares FAIR_PART_IF_SAME, on tables and seeds that no report uses.

    python -m benchmarks.tuning.gaps

The best is the least with which, beside a planted fault, another column matters in at most 10%.
"""

from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.gaps_tables import TUNING, dealt, harmful_faults
from lossgap.questions.gaps import verdicts
from lossgap.questions.gaps.shifts import SAME

SEEDS = range(1000, 1004)


def spill(gap, column: str) -> float:
    """The largest other part that matters, over the largest of its sign; 1 if it has shifted."""
    clear = [part for part in gap.parts if part.verdict == "matters"]
    others = [part for part in clear if column not in part.columns]
    largest = {part.estimate > 0: part.estimate for part in reversed(clear)}
    shares = (it.estimate / largest[it.estimate > 0] if it.shift == SAME else 1 for it in others)
    return max(shares, default=0)


if __name__ == "__main__":
    verdicts.FAIR_PART_IF_SAME, spills, named = 0, [], []
    for seed, table in product(SEEDS, TUNING):
        for _, column, months in harmful_faults(dealt(table, Path(), seed)):
            result = months.run()
            spills.append(max(spill(gap, column) for gap in result.gaps))
            named.append([alert.feature for alert in result.alerts[:1]] == [column])
    print(f"{len(spills)} faults, of which {np.mean(named):.1%} are named first")
    for share in (0.1, 0.2, 0.3, 0.5, 0.8, 1):
        print(f"{share}: another column matters in {np.mean(np.array(spills) >= share):.1%}")
