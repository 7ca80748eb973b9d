"""XGBoost's JSON and UBJSON formats."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import special

from lossgap.errors import quote
from lossgap.models.fitted.base import Signature, model_mismatch, unreadable_model
from lossgap.models.fitted.ensemble import LEAF, MOST_OUTPUTS, Ensemble, Nodes, join_trees, require
from lossgap.models.fitted.known_fields import check_xgboost, unknown_field
from lossgap.models.fitted.links import sigmoid
from lossgap.models.fitted.tree_file import TreeFile, codes_of
from lossgap.models.fitted.ubjson import UbjsonReader
from lossgap.models.learners.model import Link, exponential, identity, probabilities_from
from lossgap.numerics.arrays import Floats
from lossgap.tables.io import Column

IDENTITY_LOSSES = ("squared", "squaredlog", "pseudohuber", "absolute", "quantile", "expectile")
OBJECTIVES: dict[str, tuple[Link, Link]] = {
    **{f"reg:{loss}error": (identity, identity) for loss in IDENTITY_LOSSES},
    "reg:linear": (identity, identity),
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), (exponential, np.log)),
    "reg:logistic": (sigmoid, special.logit),
    "binary:logistic": (probabilities_from, special.logit),
    **dict.fromkeys(
        ("binary:logitraw", "multi:softprob", "multi:softmax"), (probabilities_from, identity)
    ),
}
"""By objective, its inverse link, and the function that turns `base_score` into a raw score."""
UBJSON = re.compile(rb"\{[iUIlL]")
LOST = "\0"  # stands for a character that XGBoost cut off a label
INTEGER_TYPES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"), start=9))
"""By XGBoost's number for the type of a category's labels, numpy's name for it."""
NUMERICAL, CATEGORICAL = 0, 1  # the values of split_type


@dataclass
class XgboostFile(TreeFile):
    spellings: dict[int, list[list[str]]]
    """For each column with labels, the ways in which those can be read."""

    format = "xgboost"

    @property
    def has_whole_labels(self) -> bool:
        is_unmistakable = all(len(ways) == 1 for ways in self.spellings.values())
        return is_unmistakable and self.coded <= self.spellings.keys()

    def learnt_gaps(self) -> set[int]:
        feature, is_left = self.ensemble.nodes.feature, self.ensemble.nodes.missing_left
        return (set(feature[is_left].tolist()) & set(feature[~is_left].tolist())) - {LEAF}

    def labels(self, columns: Sequence[Column]) -> dict[int, list[str]]:
        return {at: _best_reading(ways, columns[at]) for at, ways in self.spellings.items()}


def read_xgboost(data: bytes, stops_early: bool = True) -> XgboostFile:
    """With `stops_early`, the trees after the best iteration are left out."""
    document = UbjsonReader(data).value() if UBJSON.match(data) else json.loads(data)
    learner = document["learner"]
    booster, sizes = learner["gradient_booster"], learner["learner_model_param"]
    objective, model = learner["objective"]["name"], booster.get("gbtree", booster)["model"]
    if objective not in OBJECTIVES or int(sizes.get("num_target", 1)) > 1:
        raise unreadable_model(
            f"with the objective {quote(objective)} it predicts neither one number nor "
            "probabilities of classes."
        )
    _check_booster(booster["name"], model)
    check_xgboost(document)
    n_columns, n_outputs = int(sizes["num_feature"]), max(int(sizes["num_class"]), 1)
    is_custom = n_outputs > 1 and objective == "reg:squarederror"  # the default objective
    require(n_outputs <= MOST_OUTPUTS)
    require(is_custom or (n_outputs > 1) == objective.startswith("multi"))
    kept = slice(_trees_used(learner, model, n_outputs) if stops_early else None)
    # Dart's weights stand beside the model up to version 3.3, and in it from 3.4.
    weights = model.get("weight_drop", booster.get("weight_drop", np.ones(len(model["trees"]))))
    trees = [_tree(*each) for each in zip(model["trees"][kept], weights[kept], strict=True)]
    output = np.array(model["tree_info"][kept], dtype=np.int64)
    link, to_score = OBJECTIVES[objective]
    if objective == "binary:logitraw" and tuple(document["version"]) < (1, 3, 1):
        to_score = special.logit  # its base_score was a probability then
    base = to_score(
        np.array(sizes["base_score"].strip("[]").split(","), dtype=np.float32).astype(float)
    )
    names, spellings = list(map(str, learner.get("feature_names", []))), _spellings(model)
    require(np.isfinite(base).all() and len(names) in (0, n_columns))
    require(max(spellings, default=0) < n_columns)
    is_classifier = link is probabilities_from or is_custom
    signature = Signature(
        task="classification" if is_classifier else "regression",
        columns=names or None,
        n_columns=n_columns,
        n_classes=max(n_outputs, 2) if is_classifier else None,
    )
    ensemble = Ensemble.checked(*join_trees(trees), output, n_columns, n_outputs)
    return XgboostFile(signature, ensemble, base + np.zeros(n_outputs), link, spellings)


def _check_booster(name: str, model: Any) -> None:
    if name == "gblinear":
        raise unreadable_model("linear boosters are not read from a file. Pass it in Python.")
    if name not in ("gbtree", "dart"):
        raise unknown_field(f"gradient_booster.name={name}")
    if any(int(tree["tree_param"].get("size_leaf_vector", 1)) > 1 for tree in model["trees"]):
        raise unreadable_model("leaves of vectors are not read from a file. Pass it in Python.")


def _trees_used(learner: Any, model: Any, n_outputs: int) -> int | None:
    """The number of trees up to the best iteration, or None for all of them."""
    attributes, sizes = learner.get("attributes", {}), model["gbtree_model_param"]
    if "best_iteration" not in attributes:
        return None
    rounds = int(attributes["best_iteration"]) + 1
    if "iteration_indptr" in model:  # where each round's trees begin; from version 2.0
        return int(model["iteration_indptr"][: rounds + 1][-1])
    if "num_parallel_tree" in sizes:  # from version 1.6
        return rounds * int(sizes["num_parallel_tree"]) * n_outputs
    return int(attributes.get("best_ntree_limit", rounds)) * n_outputs


def _tree(tree: Any, weight: float) -> Nodes:
    if unknown := set(map(int, tree.get("split_type", []))) - {NUMERICAL, CATEGORICAL}:
        raise unknown_field(f"split_type={min(unknown)}")
    feature, left, right = (
        np.array(tree[name], dtype=np.int64)
        for name in ("split_indices", "left_children", "right_children")
    )
    conditions = np.array(tree["split_conditions"], dtype=np.float32)
    missing_left, codes = np.array(tree["default_left"], dtype=bool), np.full(len(left), None)
    threshold = _largest_below(conditions)
    spans = (tree.get(f"categories_{name}", []) for name in ("nodes", "segments", "sizes"))
    for at, start, size in zip(*spans, strict=True):
        codes[at] = np.array(tree["categories"][start : start + size], dtype=np.int64)
        # XGBoost sends the listed categories right, and `Nodes` sends them left.
        left[at], right[at], missing_left[at] = right[at], left[at], not missing_left[at]
        threshold[at] = 0
    require((feature >= 0).all())
    return Nodes(
        feature=np.where(left < 0, LEAF, feature),
        left=left,
        right=right,
        threshold=threshold,
        missing_left=missing_left,
        zero_is_missing=np.zeros(len(left), dtype=bool),
        codes=codes,
        value=float(weight) * conditions.astype(float),
    )


def _largest_below(conditions: Any) -> Floats:
    """The largest doubles that are still below the conditions once rounded to single precision."""
    between = (conditions.astype(float) + np.nextafter(conditions, -np.inf)) / 2
    is_below = between.astype(np.float32) < conditions
    return np.asarray(np.where(is_below, between, np.nextafter(between, -np.inf)))


def _spellings(model: Any) -> dict[int, list[list[str]]]:
    """By column, the possible readings of its labels, which are stored since XGBoost 3.1.

    For pandas, version 3.2 counts characters where it should count bytes, and so cuts the last
    labels short if any is not ASCII. The file does not tell which way its offsets were counted.
    """
    found = {}
    for at, stored in enumerate(model.get("cats", {}).get("enc", [])):
        if len(stored["values"]) and "offsets" not in stored:
            found[at] = [list(map(str, _whole_numbers(stored)))]
        elif len(stored["values"]):
            data = np.array(stored["values"]).astype(np.uint8).tobytes()
            text = data.decode(errors="ignore").ljust(len(data), LOST)
            spans = [slice(*ends) for ends in pairwise(stored["offsets"])]
            by_bytes = [data[span].decode(errors="replace") for span in spans]
            found[at] = [by_bytes] if data.isascii() else [by_bytes, [text[s] for s in spans]]
    return found


def _whole_numbers(stored: Any) -> list[int]:
    """UBJSON has no wide unsigned types, so XGBoost writes their bits as signed numbers."""
    if stored["type"] not in INTEGER_TYPES:
        raise unknown_field(f"cats.enc.type={stored['type']}")
    return list(np.array(stored["values"]).astype(INTEGER_TYPES[stored["type"]]).tolist())


def _best_reading(ways: list[list[str]], column: Column) -> list[str]:
    """The reading that knows most of the column's levels, with labels that were cut completed."""
    completed = [_completed(labels, column.levels) for labels in ways]
    best = min(completed, key=lambda labels: np.isnan(codes_of(column.levels, labels)).sum())
    if any(LOST in label for label in best) and not set(column.levels) <= set(best):
        raise model_mismatch(
            f"XGBoost cut short the labels of {quote(column.name)} when it saved them, as some are "
            "not ASCII. Train it on ASCII labels or on codes, or pass it in Python."
        )
    return best


def _completed(labels: list[str], levels: Sequence[str]) -> list[str]:
    others = set(levels) - set(labels)

    def complete(label: str) -> str:
        start = label.rstrip(LOST)
        fitting = [each for each in others if len(each) == len(label) and each.startswith(start)]
        return fitting[0] if len(fitting) == 1 == labels.count(label) else label

    return [complete(label) if LOST in label else label for label in labels]
