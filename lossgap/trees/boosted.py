"""Read LightGBM's text form of a booster into our trees."""

import re
from collections.abc import Sequence

import numpy as np

from lossgap.arrays import Flags, Floats, Ints
from lossgap.trees.binning import OTHER, Binning, LevelBins, NumberBins
from lossgap.trees.walking import Trees

BINS = 256
# The bits of LightGBM's decision_type.
IS_CATEGORY, MISSING_GOES_LEFT, KNOWS_MISSING = 1, 2, 8


def read_booster(text: str, levels: Sequence[int]) -> tuple[Trees, Binning] | None:
    """Trees that give the booster's raw scores, unless some column needs too many bins."""
    text = text[: text.index("end of trees")]
    inner = _integers(text, "num_leaves") - 1
    feature, kind = _integers(text, "split_feature"), _integers(text, "decision_type")
    threshold = _numbers(text, "threshold")
    level_sets = _level_sets(text) if (kind & IS_CATEGORY).any() else []
    set_of_split = np.cumsum(kind & IS_CATEGORY) - 1

    goes_left = np.zeros((len(feature), BINS), dtype=bool)
    columns: list[NumberBins | LevelBins] = []
    for column, n_levels in enumerate(levels):
        at = np.flatnonzero(feature == column)
        binned = (
            _bin_levels([level_sets[i] for i in set_of_split[at]], n_levels)
            if n_levels
            else _bin_numbers(threshold[at], kind[at])
        )
        if binned is None:
            return None
        columns.append(binned[0])
        goes_left[at] = binned[1]
    return _link_nodes(text, inner, feature, goes_left), Binning(columns)


def _numbers(text: str, field: str) -> Floats:
    """One field of all trees, end to end."""
    return np.array(" ".join(re.findall(rf"\n{field}=(.*)", text)).split(), dtype=float)


def _integers(text: str, field: str) -> Ints:
    return _numbers(text, field).astype(np.int64)


def _level_sets(text: str) -> list[Ints]:
    """The levels that go left in each split on a category, from bit sets in 32-bit words."""
    sets = []
    for ends, words in re.findall(r"\ncat_boundaries=(.*)\ncat_threshold=(.*)", text):
        bits = np.unpackbits(np.array(words.split(), "<u4").view(np.uint8), bitorder="little")
        parts = np.split(bits, [32 * int(end) for end in ends.split()[1:-1]])
        sets += [np.flatnonzero(part) for part in parts]
    return sets


def _bin_numbers(threshold: Floats, kind: Ints) -> tuple[NumberBins, Flags] | None:
    edges, rank = np.unique(threshold, return_inverse=True)
    if len(edges) + 2 > BINS:
        return None
    goes_left = np.arange(BINS) <= rank[:, None] + 1
    # A column without gaps in training treats a missing value as zero.
    goes_left[:, OTHER] = np.where(kind & KNOWS_MISSING, kind & MISSING_GOES_LEFT, threshold >= 0)
    return NumberBins(edges), goes_left


def _bin_levels(sets: list[Ints], levels: int) -> tuple[LevelBins, Flags] | None:
    named = np.unique(np.concatenate([np.empty(0, dtype=np.int64), *sets]))
    if len(named) + 1 > BINS:
        return None
    bins = LevelBins.for_levels(named, levels)
    goes_left = np.zeros((len(sets), BINS), dtype=bool)
    for split, left in zip(goes_left, sets, strict=True):
        split[bins.by_level[left]] = True
    return bins, goes_left


def _link_nodes(text: str, inner: Ints, feature: Ints, goes_left: Flags) -> Trees:
    """Lay out all splits, and then all leaves. LightGBM writes leaf k as the child ~k."""
    splits, leaf_values = len(feature), _numbers(text, "leaf_value")
    first_split = np.cumsum(inner) - inner
    first_leaf = splits + first_split + np.arange(len(inner))
    tree = np.repeat(np.arange(len(inner)), inner)[:, None]
    child = np.column_stack([_integers(text, "right_child"), _integers(text, "left_child")])
    child = np.where(child >= 0, first_split[tree] + child, first_leaf[tree] + ~child)
    masks = np.packbits(goes_left, axis=1, bitorder="little").view("<u8")
    outputs = int(_numbers(text, "num_tree_per_iteration")[0])
    return Trees(
        roots=np.where(inner, first_split, first_leaf).astype(np.int32),
        feature=np.append(feature, np.full(len(leaf_values), -1)).astype(np.int32),
        children=np.vstack([child, np.zeros((len(leaf_values), 2))]).astype(np.int32),
        masks=np.vstack([masks, np.zeros((len(leaf_values), BINS // 64), dtype=np.uint64)]),
        values=np.append(np.zeros(splits), leaf_values)[:, None].copy(),
        first_output=(np.arange(len(inner)) % outputs).astype(np.int32),
    )
