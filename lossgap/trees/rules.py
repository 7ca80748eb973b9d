"""Split rules. A rule gives each row of a node scores that sum to zero over the node, and the
grower takes the split that sets these scores furthest apart.
"""

from collections.abc import Callable

from numba import types

from lossgap.arrays import Floats, Ints
from lossgap.trees.compiling import compiled

Rule = Callable[[Floats, Floats, Ints, Floats], bool]
"""(outcomes, weights, the node's rows, scores to fill) -> whether a split could help."""
RULE = types.boolean(
    types.float64[:, ::1], types.float64[::1], types.int64[::1], types.float64[:, ::1]
)


@compiled(RULE)
def squared_error(outcomes: Floats, weight: Floats, rows: Ints, scores: Floats) -> bool:
    """Weighted residuals from the node's mean. On class indicators this is the Gini rule."""
    varies = False
    for k in range(outcomes.shape[1]):
        total = total_weight = 0.0
        for row in rows:
            total += weight[row] * outcomes[row, k]
            total_weight += weight[row]
            varies |= outcomes[row, k] != outcomes[rows[0], k]
        mean = total / total_weight
        for at in range(len(rows)):
            scores[at, k] = weight[rows[at]] * (outcomes[rows[at], k] - mean)
    return varies
