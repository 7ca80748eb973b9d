"""Means of the sets, with the jackknife over groups of clusters.

Every figure is an array whose first axis has the figure on all rows, and then without each group.
Any function of such arrays gives another, and so its own standard error.
"""

from collections.abc import Sequence

import numpy as np

from lossgap.inference.estimates import Estimates
from lossgap.numerics.arrays import Floats
from lossgap.numerics.records import Array, Record

ROUNDING = 1e-12


class Sums(Record):
    """Weighted sums by name, each of shape (n_groups, n_sets, n_classes, n_figures).

    Numbers, two classes and losses have one "class". Each name's first figure is the weight.
    """

    by_name: dict[str, Array]

    @classmethod
    def joined(cls, blocks: Sequence["Sums"]) -> "Sums":
        """From blocks to which the groups were dealt in turn."""
        by_name = {}
        for name, first in blocks[0].by_name.items():
            n_groups = sum(len(each.by_name[name]) for each in blocks)
            by_name[name] = np.empty((n_groups, *first.shape[1:]))
            for at, each in enumerate(blocks):
                by_name[name][at :: len(blocks)] = each.by_name[name]
        return cls(by_name=by_name)

    def means(self, name: str, which: int, class_at: int = 0) -> Floats:
        """Of one set: shape (1 + n_groups, n_figures - 1)."""
        totals = replicates(self.by_name[name][:, which, class_at])
        return np.asarray(totals[:, 1:] / np.maximum(totals[:, :1], ROUNDING))


def replicates(by_group: Floats) -> Floats:
    """The total of all groups, and then the total without each."""
    total = by_group.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - by_group])


def minus(own: Floats, other: Floats) -> Floats:
    """The difference, in which rounding errors cannot pass for a change."""
    largest = max(np.abs(own).max(initial=0), np.abs(other).max(initial=0))
    return np.where(np.abs(own - other) > ROUNDING * largest, own - other, 0)


def estimates(figures: Floats) -> Estimates:
    return Estimates.by_jackknife(figures[0], figures[1:])


def two_sided(found: Estimates) -> Floats:
    return np.minimum(2 * found.replaced(value=np.abs(found.value)).p_values(), 1)
