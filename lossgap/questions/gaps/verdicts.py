"""The rule for the verdicts of a gap's parts.

Through interactions, correlation and the link, a change in one column spills onto the parts of
others. So a significant part matters only if it is a fair part of the movement.
"""

from collections.abc import Sequence

import numpy as np

from lossgap.numerics.arrays import Flags
from lossgap.questions.gaps.result import Difference, Gap, Verdict

FAIR_PART = 0.1  # of the largest part; a convention
FAIR_PART_IF_SAME = 0.8  # for a column whose values are the same; see benchmarks/tuning/gaps.py


def verdicts(
    parts: Sequence[Difference], is_clear: Flags, differs: Flags, gap: Gap, tolerance: float
) -> list[Verdict]:
    """A column whose own values are the same can matter only to the loss, by how it goes with the
    outcome. Its part must then lead, in the gap's direction, and be beyond the loss's tolerance.
    """
    sizes, lower, upper = np.array([(it.estimate, it.lower, it.upper) for it in parts]).T
    bounds = np.where(is_clear, np.abs(sizes), np.maximum(-lower, upper))
    is_small = bounds <= FAIR_PART * np.abs(sizes).max()
    along = -sizes if gap.upper < 0 else sizes
    least = max(FAIR_PART_IF_SAME * along[is_clear].max(initial=0), tolerance * gap.versus_mean)
    matters = is_clear & (differs | ((along >= least) & (gap.of == "loss")))
    return [
        "negligible" if small else "matters" if large else "unclear"
        for small, large in zip(is_small, matters, strict=True)
    ]
