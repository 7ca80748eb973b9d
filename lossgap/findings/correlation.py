"""Columns that stand in for each other."""

import json
from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import connected_components

from lossgap.arrays import Floats
from lossgap.encoding import common_levels
from lossgap.errors import listing
from lossgap.methods import METHODS
from lossgap.ranks import ranks
from lossgap.result import DataWarning
from lossgap.sample import Sample
from lossgap.splits import at_most
from lossgap.study import Study

STRONG = 0.8
MOST_ROWS = 5000
MOST_WARNINGS = 20
AT_ONCE = 500  # columns, so that memory does not grow with the square of their number


def correlated(study: Study) -> Iterator[DataWarning]:
    families = _families(at_most(study.sample, MOST_ROWS, study.seed().at("correlation")))
    for family in families[:MOST_WARNINGS]:
        # A set that holds the whole family, or none of it, is not misled by it.
        if any(0 < len(family & set(each.columns)) < len(family) for each in study.sets):
            names = [study.names[at] for at in sorted(family)]
            title = " + ".join(names[:3])
            title = title if len(title) <= 50 else f"{names[0][:40]} and others"
            group = json.dumps({title: names}, ensure_ascii=False)
            yield DataWarning(
                code="correlated",
                message=f"{listing(names)} are strongly correlated. {_consequences(study)}Score "
                f"them together with groups={group}.",
                columns=names,
            )
            yield from _rough_interval(study, names)


def _rough_interval(study: Study, names: list[str]) -> Iterator[DataWarning]:
    """The cells of the coverage study that miss their target."""
    methods = [
        method
        for method in ("permutation", "zero_coefficient")
        if method in study.learners and study.learners[method].name == "linear"
    ]
    if methods and study.spec.interval.method != "none":
        yield DataWarning(
            code="rough_interval",
            message=f"Under {' and '.join(methods)}, intervals for {listing(names)} may be too "
            "narrow: with the linear learner and correlated columns, 95% intervals were measured "
            "to cover as little as 89% of the time. Use loco, or raise interval.level.",
            columns=names,
        )


def _consequences(study: Study) -> str:
    methods = study.spec.methods
    conditional = [name for name in methods if METHODS[name].is_conditional]
    inflated = [
        name
        for name in methods
        if name in ("permutation", "breiman_cutler") and study.learners[name].name != "linear"
    ]
    text = ""
    if conditional:
        text += f"Under {' and '.join(conditional)} their scores split or vanish, as each can "
        text += "stand in for another. "
    if inflated:
        text += f"Under {' and '.join(inflated)} their scores are inflated, as the model is "
        text += "judged on rows that cannot occur. "
    return text


def _families(sample: Sample) -> list[set[int]]:
    """Sets of columns that are linked by strong rank correlations."""
    parts = [
        _scores(values, levels) for values, levels in zip(sample.x.T, sample.levels, strict=True)
    ]
    scores = np.column_stack([score for part in parts for score in part])
    owner = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    # Among many columns and few rows, some pairs are correlated by chance.
    by_chance = np.tanh((np.sqrt(4 * np.log(len(owner))) + 2) / np.sqrt(max(len(sample) - 3, 1)))
    linked = np.zeros((len(parts), len(parts)), dtype=bool)
    for start in range(0, len(owner), AT_ONCE):
        products = scores[:, start : start + AT_ONCE].T @ scores[:, start:]
        first, second = np.nonzero(np.abs(products) > max(STRONG, by_chance) * len(sample))
        linked[owner[start + first], owner[start + second]] = True
    count, label = connected_components(linked, directed=False)
    families = [set(np.flatnonzero(label == at).tolist()) for at in range(count)]
    return [family for family in families if len(family) > 1]


def _scores(values: Floats, levels: int) -> list[Floats]:
    if not levels:
        return [ranks(values)]
    # A rare level that two columns share says little about the rest of them.
    common = common_levels(values, most=10, least_count=max(len(values) // 10, 5))
    return [ranks((values == level).astype(float)) for level in common]
