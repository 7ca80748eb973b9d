"""The warning about strongly correlated columns."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import connected_components

from lossgap.answer import DataWarning
from lossgap.errors import listing
from lossgap.numerics.arrays import Floats
from lossgap.numerics.ranks import ranks
from lossgap.questions.importance.methods import METHODS
from lossgap.questions.importance.scope import Scope
from lossgap.questions.importance.warnings.redundancy import about_related, is_split
from lossgap.tables.design.encoding import common_levels
from lossgap.tables.sample import Sample
from lossgap.tables.splits import at_most

STRONG = 0.8
MOST_ROWS = 5000
MOST_WARNINGS = 20
AT_ONCE = 500  # columns, so that memory does not grow with the square of their number


def correlated(scope: Scope) -> Iterator[DataWarning]:
    components = _components(
        at_most(scope.crossfit.sample, MOST_ROWS, scope.crossfit.seed().at("correlation"))
    )
    for component in components[:MOST_WARNINGS]:
        if is_split(scope, component):
            names = [scope.labels.columns[at] for at in sorted(component)]
            text = f"{listing(names)} are strongly correlated. {_consequences(scope)}".strip()
            warning = about_related(scope, "correlated", tuple(sorted(component)), text)
            yield warning.model_copy(update={"handled": warning.handled or _is_searched(scope)})
            yield from _rough_interval(scope, names)


def _is_searched(scope: Scope) -> bool:
    """Whether correlation can only hide columns, and the job looks for those that it hides."""
    return scope.searches_groups and scope.tested_methods == scope.methods


def _rough_interval(scope: Scope, names: list[str]) -> Iterator[DataWarning]:
    """The warning for marginal methods and a linear model, whose intervals cover too seldom."""
    methods = _marginal_methods(scope, is_linear=True)
    if methods and scope.crossfit.has_interval:
        yield DataWarning(
            code="rough_interval",
            message=f"Under {' and '.join(methods)}, intervals for {listing(names)} may be too "
            "narrow: with the linear learner and correlated columns, they can cover too seldom. "
            "Use loco, or raise interval.level.",
            columns=names,
        )


def _marginal_methods(scope: Scope, is_linear: bool) -> list[str]:
    return [
        method
        for method, learner in scope.learners.items()
        if METHODS[method].is_marginal and (learner.name == "linear") == is_linear
    ]


def _consequences(scope: Scope) -> str:
    conditional = [name for name in scope.methods if METHODS[name].is_conditional]
    inflated = _marginal_methods(scope, is_linear=False)
    text = ""
    if conditional:
        text += f"Under {' and '.join(conditional)} their scores split or vanish, as each can "
        text += "stand in for another. "
    if scope.searches_groups:
        text += "If that hides a clear effect, they become one driver. "
    if inflated:
        text += f"Under {' and '.join(inflated)} their scores are inflated, as the model is "
        text += "judged on rows that cannot occur. "
    return text


def _components(sample: Sample) -> list[set[int]]:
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
    components = [set(np.flatnonzero(label == at).tolist()) for at in range(count)]
    return [component for component in components if len(component) > 1]


def _scores(values: Floats, levels: int) -> list[Floats]:
    if not levels:
        return [ranks(values)]
    # A rare level that two columns share says little about the rest of them.
    common = common_levels(values, most=10, least_count=max(len(values) // 10, 5))
    return [ranks((values == level).astype(float)) for level in common]
