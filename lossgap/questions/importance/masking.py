"""Groups of columns that hide each other: each adds little, though together they are needed.

The drivers are clustered by how well they predict each other, which never reads the outcome. The
tree's nodes are then tested from the top, each at a level in proportion to its drivers, which holds
the familywise error (Meinshausen 2008).
"""

from collections.abc import Callable, Collection, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from lossgap.inference.mixed import Tester, TestOutcome
from lossgap.numerics.arrays import Columns, Floats
from lossgap.numerics.least_squares import orthonormal
from lossgap.tables.design.neighbours import neighbours_of
from lossgap.tables.design.screening import Screen

GROUPS_SHARE = 0.1
"""Of the level, in a table with related columns. A masked effect is strong, and needs little."""
RELATED = 0.3  # the correlation that is conventionally called moderate
# These four say what is worth reporting as one driver. They bear on no error rate.
MOSTLY_HIDDEN, NEARLY_ALL, OWN_PART = 1 / 3, 0.8, 0.15  # of the group's size
OWN_FINDING = 0.02  # of the baseline's loss: two drivers that each add so much stay apart


class Node(NamedTuple):
    columns: Columns
    drivers: frozenset[Columns]
    children: tuple["Node", ...] = ()


class MaskedGroup(NamedTuple):
    columns: Columns
    outcome: TestOutcome
    multiplicity: float
    """What its p-value is multiplied by, for the search."""


def related_trees(screen: Screen, drivers: Sequence[Columns]) -> list[Node]:
    """Average linkage, up to where drivers are no longer related, or are so only by chance."""
    if len(drivers) < 2:
        return []
    by_chance = (np.sqrt(4 * np.log(len(drivers))) + 2) / np.sqrt(len(screen.sample))
    distances = squareform(1 - _correlations(screen, drivers), checks=False)
    nodes = {at: Node(each, frozenset([each])) for at, each in enumerate(drivers)}
    is_any_related = distances.min() < 1 - RELATED
    merges = hierarchy.linkage(distances.clip(0), "average") if is_any_related else np.empty((0, 4))
    for at, (a, b, distance, _) in enumerate(merges, len(drivers)):
        if 1 - distance < max(RELATED, np.tanh(by_chance)):
            break
        first, second = nodes.pop(int(a)), nodes.pop(int(b))
        columns = tuple(sorted(first.columns + second.columns))
        nodes[at] = Node(columns, first.drivers | second.drivers, (first, second))
    return [node for node in nodes.values() if node.children]


def _correlations(screen: Screen, drivers: Sequence[Columns]) -> Floats:
    """The root of the share of one's variance that the other predicts, for the narrower of two."""
    weight, blocks = screen.sample.weight, []
    for columns in drivers:
        own = screen.design(screen.of(columns, curved=False))[:, 1:]
        # Columns of a family tell much the same, and that is what others may be related to.
        own = orthonormal(own, weight)[:, : 1 if len(columns) > 1 else None] if own.size else own
        blocks.append(own if own.size else np.zeros((len(weight), 1)))
    root = np.sqrt(weight / weight.sum())[:, None]
    blocks = [(root * block).astype(np.float32) for block in blocks]
    nearest = [neighbours_of(screen.sample, columns) for columns in drivers]
    if nearest[0] is None:
        return _between(blocks, blocks)
    # In a very wide table only neighbours count as related.
    driver_of = {column: at for at, columns in enumerate(drivers) for column in columns}
    found = np.zeros((len(drivers), len(drivers)), np.float32)
    for at, near in enumerate(nearest):
        others = sorted({at, *(driver_of[each] for each in near or () if each in driver_of)})
        (found[at, others],) = _between([blocks[at]], [blocks[each] for each in others])
    return np.asarray(np.maximum(found, found.T))


def _between(first: Sequence[Floats], second: Sequence[Floats]) -> Floats:
    """From orthonormal blocks: shape (len(first), len(second))."""
    sums = (np.vstack([each.T for each in first]) @ np.vstack([each.T for each in second]).T) ** 2
    widths = [np.array([block.shape[1] for block in blocks]) for blocks in (first, second)]
    for axis, each in enumerate(widths):
        sums = np.add.reduceat(sums, np.cumsum(each) - each, axis=axis)
    return np.asarray(np.sqrt(sums / np.minimum.outer(*widths)))


class GroupSearch:
    """Finds the nodes that matter as a whole, while their drivers show little of that."""

    def __init__(
        self, tester: Tester, trees: Sequence[Node], significant: Collection[Columns], level: float
    ) -> None:
        self._tester, self._trees = tester, trees
        self._significant, self._level = significant, level
        self._n_drivers = sum(len(tree.drivers) for tree in trees)
        self._rough: Callable[[Columns], tuple[float, float]] = cache(tester.rough)

    def groups(self) -> list[MaskedGroup]:
        return [group for tree in self._trees for group in self._within(tree)]

    def _within(self, node: Node) -> list[MaskedGroup]:
        """The rough test guides the descent. If the full one confirms nothing below, it goes up."""
        if not node.children or node.drivers <= set(self._significant) or not self._passes(node):
            return []
        if not self._is_one_driver(node):
            found = [group for child in node.children for group in self._within(child)]
            if found or not node.drivers.isdisjoint(self._significant):
                return found
        group = MaskedGroup(node.columns, self._tester.test(node.columns), self._multiplicity(node))
        return [group] if group.outcome.p_value() * group.multiplicity < 1 - self._level else []

    def _is_one_driver(self, node: Node) -> bool:
        """Whether most of it is hidden from what is significant below, and it is of one piece."""
        if not (below := [each for child in node.children for each in self._smallest(child)]):
            return True
        if sum(self._size(each) >= OWN_FINDING for each in below) > 1:
            return False
        size, halves = self._size(node), [self._size(child) for child in node.children]
        has_parts = sum(halves) >= NEARLY_ALL * size or min(halves) >= OWN_PART * size
        # The more findings a group would swallow, the more it must add to them.
        return not has_parts and sum(map(self._size, below)) < MOSTLY_HIDDEN * size / len(below)

    def _smallest(self, node: Node) -> list[Node]:
        """The smallest significant nodes within it."""
        if not node.children:
            return [node] if node.columns in self._significant else []
        has_any = not node.drivers.isdisjoint(self._significant)
        if not (has_any or self._passes(node)):
            return []
        return [each for child in node.children for each in self._smallest(child)] or [node]

    def _passes(self, node: Node) -> bool:
        return self._rough(node.columns)[0] * self._multiplicity(node) < 1 - self._level

    def _size(self, node: Node) -> float:
        return self._rough(node.columns)[1]

    def _multiplicity(self, node: Node) -> float:
        return self._n_drivers / len(node.drivers) / GROUPS_SHARE
