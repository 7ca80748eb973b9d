"""LightGBM's text format. It holds only the trees up to the best iteration."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from lossgap.errors import quote
from lossgap.models.fitted.base import Signature, model_mismatch, unreadable_model
from lossgap.models.fitted.ensemble import LEAF, Ensemble, Nodes, refusing_damage, require
from lossgap.models.fitted.known_fields import check_lightgbm, unknown_field
from lossgap.models.fitted.lightgbm_format import LightGbmTrees, parse_trees, read_field
from lossgap.models.fitted.links import sigmoid
from lossgap.models.fitted.tree_file import TreeFile, codes_of
from lossgap.models.learners.model import Link, exponential, identity, probabilities_from
from lossgap.numerics.arrays import Floats
from lossgap.tables.io import Column
from lossgap.tables.io.coding import as_category, as_numbers

DECISION_TYPES = range(12)  # two flags, and one of three kinds of missing value
CLASSIFIERS = ("binary", "multiclass", "multiclassova")
IDENTITY_OBJECTIVES = ("regression", "regression_l1", "huber", "fair", "quantile", "mape", "custom")
LINKS: dict[str, Link] = {
    **dict.fromkeys(IDENTITY_OBJECTIVES, identity),
    **dict.fromkeys(("poisson", "gamma", "tweedie"), exponential),
    **dict.fromkeys(("binary", "multiclass"), probabilities_from),
    **dict.fromkeys(("cross_entropy", "multiclassova"), sigmoid),
    "cross_entropy_lambda": partial(np.logaddexp, 0),
}


@dataclass
class LightGbmFile(TreeFile):
    label_lists: list[list[str]]
    """One for each column of pandas categories, in order. The file does not say whose they are."""
    ranges: list[str]
    """What each column held in training: codes as 0:1:2, numbers as [low:high], or none."""

    format = "lightgbm"

    def ranges_in_training(self) -> Floats:
        ends = [it[1:-1].split(":") if it.startswith("[") else ["nan"] * 2 for it in self.ranges]
        with refusing_damage("LightGBM"):
            return np.array(ends, dtype=float).reshape(len(ends), 2)

    def labels(self, columns: Sequence[Column]) -> dict[int, list[str]]:
        """Give each list to the next column that it could label.

        The result is trusted only if going backwards through both gives the same.
        """
        if not self.label_lists:
            return {}
        typed = [at for at, each in enumerate(columns) if each.levels and not each.is_flag]
        certain = [at for at, each in enumerate(columns) if self._is_category(at, each)]
        # Wider sets of columns are tried in turn: ordered categories are stored as numbers, and
        # a column of plain codes has no list.
        for places in (certain, typed, sorted({*certain, *typed}), range(len(columns))):
            forwards = self._assign(columns, places, self.label_lists)
            backwards = self._assign(columns, places[::-1], self.label_lists[::-1])
            if forwards == backwards and len(forwards) == len(self.label_lists):
                return forwards
        if len(certain) == len(self.label_lists):  # even if most of their levels are new
            return dict(zip(certain, self.label_lists, strict=True))
        raise model_mismatch(
            "its lists of categories cannot be matched to the table's columns. Check their levels, "
            "or make the columns that were categories in training categorical in read.types."
        )

    def _is_category(self, at: int, column: Column) -> bool:
        has_codes = ":" in self.ranges[at] and not self.ranges[at].startswith("[")
        return has_codes or (bool(column.levels) and as_numbers(column) is None)

    def _assign(
        self, columns: Sequence[Column], places: Iterable[int], lists: list[list[str]]
    ) -> dict[int, list[str]]:
        assigned: dict[int, list[str]] = {}
        for at in places:
            if len(assigned) < len(lists) and self._could_label(
                at, columns[at], lists[len(assigned)]
            ):
                assigned[at] = lists[len(assigned)]
        return assigned

    def _could_label(self, at: int, column: Column, labels: list[str]) -> bool:
        """Whether the list covers the codes seen in training, and half of the column's levels."""
        codes = {str(code) for code in range(-1, len(labels))}
        if not set(self.ranges[at].strip("[]").split(":")) <= {*codes, "none"}:
            return False
        levels = as_category(column).levels
        return bool(2 * np.isnan(codes_of(levels, labels)).sum() <= len(levels))


def read_lightgbm(data: bytes) -> LightGbmFile:
    text = data.decode("utf-8-sig").replace("\r\n", "\n")
    header, tail = _header_and_tail(text)
    names, ranges = header["feature_names"].split(" "), header["feature_infos"].split(" ")
    n_outputs, trees = int(header["num_tree_per_iteration"]), parse_trees(text)
    n_trees = len(trees.roots)
    require(len(names) == len(ranges) and n_trees % n_outputs == 0)
    require("tree_sizes" not in header or n_trees == len(header["tree_sizes"].split()))
    objective, *options = header.get("objective", "custom").split()
    if objective not in LINKS or (n_outputs > 1 and objective not in (*CLASSIFIERS, "custom")):
        raise unreadable_model(f"its objective {quote(objective)} predicts no number or class.")
    scale = float(dict(each.partition(":")[::2] for each in options).get("sigmoid", 1))
    scale *= n_outputs / n_trees if "average_output" in header else 1  # a random forest
    ensemble = Ensemble.checked(
        _nodes(trees, scale), trees.roots, np.arange(n_trees) % n_outputs, len(names), n_outputs
    )
    is_nameless = names == [f"Column_{at}" for at in range(len(names))]
    is_classifier = objective in CLASSIFIERS or n_outputs > 1
    signature = Signature(
        task="classification" if is_classifier else "regression",
        columns=None if is_nameless else names,
        n_columns=len(names),
        n_classes=max(n_outputs, 2) if is_classifier else None,
    )
    link = _signed_square if "sqrt" in options else LINKS[objective]
    return LightGbmFile(signature, ensemble, np.zeros(n_outputs), link, _label_lists(tail), ranges)


def _header_and_tail(text: str) -> tuple[dict[str, str], str]:
    """The fields before the trees and the text after them, if we know all that the file holds."""
    body, tail = text.split("\nend of trees\n")
    head, trees = body.split("\nTree=", 1)
    header = dict(line.partition("=")[::2] for line in head.strip().split("\n") if line)
    require("\nend of parameters" in tail or "\nparameters:" not in tail)
    if read_field(trees, "is_linear").any():
        raise unreadable_model("linear trees are not read from a file. Pass the model in Python.")
    check_lightgbm(header, trees, tail)
    return header, tail


def _label_lists(tail: str) -> list[list[str]]:
    found = re.search(r"\npandas_categorical:(.*)", tail)
    return [list(map(str, labels)) for labels in (found and json.loads(found[1])) or []]


def _nodes(trees: LightGbmTrees, scale: float) -> Nodes:
    if unknown := set(trees.decision_type.tolist()) - set(DECISION_TYPES):
        raise unknown_field(f"decision_type={min(unknown)}")
    require((trees.feature >= 0).all())
    n_splits, n_leaves = len(trees.feature), len(trees.leaf_values)
    codes, (splits, levels) = np.full(n_splits + n_leaves, None), trees.left_levels
    for at in np.flatnonzero(trees.is_categorical):
        codes[at] = levels[slice(*np.searchsorted(splits, [at, at + 1]))]
    pad = partial(np.pad, pad_width=(0, n_leaves))
    return Nodes(
        feature=pad(trees.feature, constant_values=LEAF),
        left=pad(trees.children[:, 1]),
        right=pad(trees.children[:, 0]),
        threshold=pad(trees.threshold),
        missing_left=pad(trees.missing_goes_left),
        zero_is_missing=pad(trees.zero_is_missing),
        codes=codes,
        value=np.append(np.zeros(n_splits), scale * trees.leaf_values),
    )


def _signed_square(scores: Floats) -> Floats:
    return scores * np.abs(scores)
