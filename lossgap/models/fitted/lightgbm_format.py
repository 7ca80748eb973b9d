"""Parse the trees of LightGBM's text format. Each field is read for all trees at once."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from lossgap.numerics.arrays import Flags, Floats, Ints

# The bits of decision_type.
IS_CATEGORY, MISSING_GOES_LEFT, ZERO_IS_MISSING, NAN_IS_MISSING = 1, 2, 4, 8


@dataclass(frozen=True)
class LightGbmTrees:
    """The nodes of all trees, numbered with the splits first and the leaves after them."""

    roots: Ints
    """Shape (n_trees,)."""
    feature: Ints
    """Shape (n_splits,), as are the next two."""
    threshold: Floats
    """Numbers up to and including it go left."""
    decision_type: Ints
    children: Ints
    """The right child and the left one: shape (n_splits, 2)."""
    leaf_values: Floats
    left_levels: tuple[Ints, Ints]
    """Pairs of a split on categories and a level that it sends left, in order of split."""

    @property
    def is_categorical(self) -> Flags:
        return self.decision_type & IS_CATEGORY > 0

    @property
    def zero_is_missing(self) -> Flags:
        return (self.decision_type & ZERO_IS_MISSING > 0) & ~self.is_categorical

    @property
    def missing_goes_left(self) -> Flags:
        """A gap in a category goes right. One in a number that had none in training counts as 0."""
        has_default = self.decision_type & (ZERO_IS_MISSING | NAN_IS_MISSING) > 0
        default = self.decision_type & MISSING_GOES_LEFT > 0
        return np.where(has_default, default, self.threshold >= 0) & ~self.is_categorical


def parse_trees(text: str) -> LightGbmTrees:
    """The trees of a model's text. Fields that contradict each other raise a ValueError."""
    text = text[: text.index("\nend of trees")]
    n_splits = read_field(text, "num_leaves", np.int64) - 1
    feature, kind, right, left = (
        read_field(text, name, np.int64)
        for name in ("split_feature", "decision_type", "right_child", "left_child")
    )
    threshold, leaf_values = read_field(text, "threshold"), read_field(text, "leaf_value")
    counts = {*map(len, (feature, kind, right, left, threshold)), len(leaf_values) - len(n_splits)}
    if counts != {sum(n_splits.tolist())} or (n_splits < 0).any():
        raise ValueError("the fields differ in length")
    tree = np.repeat(np.arange(len(n_splits)), n_splits)
    roots, children = _number_nodes(n_splits, tree, np.column_stack([right, left]))
    categorical = np.flatnonzero(kind & IS_CATEGORY)
    left_levels = _left_levels(text, categorical, tree[categorical], threshold[categorical])
    return LightGbmTrees(roots, feature, threshold, kind, children, leaf_values, left_levels)


def read_field(text: str, name: str, dtype: type = float) -> Any:
    """The numbers in one field of all trees, end to end."""
    return np.fromstring(" ".join(re.findall(rf"\n{name}=(.+)", text)), dtype, sep=" ")


def _number_nodes(n_splits: Ints, tree: Ints, children: Ints) -> tuple[Ints, Ints]:
    """The roots and the children. LightGBM counts within a tree, and writes leaf k as ~k."""
    size = n_splits[tree, None]
    if ((children >= size) | (~children > size)).any():
        raise ValueError("a child lies outside its tree")
    first_split = np.cumsum(n_splits) - n_splits
    first_leaf = len(tree) + first_split + np.arange(len(n_splits))
    numbered = np.where(
        children >= 0, first_split[tree, None] + children, first_leaf[tree, None] + ~children
    )
    return np.where(n_splits, first_split, first_leaf), numbered


def _left_levels(text: str, splits: Ints, tree: Ints, set_number: Floats) -> tuple[Ints, Ints]:
    """Each split on categories has a set of bits, whose number in its tree is its threshold."""
    if not len(splits):
        return splits, splits
    sizes = np.diff(read_field(text, "cat_boundaries", np.int64))
    sizes = sizes[sizes > 0]  # in 32-bit words; each tree counts from zero again
    words = read_field(text, "cat_threshold", np.int64).astype("<u4")
    are_in_order = (set_number == np.arange(len(tree)) - np.searchsorted(tree, tree)).all()
    if not are_in_order or len(sizes) != len(splits) or sum(sizes.tolist()) != len(words):
        raise ValueError("the sets of levels do not fit the splits")
    bits = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little"))
    owner = np.repeat(np.arange(len(sizes)), sizes)[bits // 32]
    return splits[owner], bits - 32 * (np.cumsum(sizes) - sizes)[owner]
