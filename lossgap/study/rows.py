"""From typed columns to the numbers that are fitted."""

import numpy as np

from lossgap.arrays import Floats, Ints
from lossgap.errors import InputError, quote
from lossgap.sample import Sample
from lossgap.spec import Spec, Task
from lossgap.study.roles import Roles
from lossgap.table import Column

FEWEST_ROWS = 10
MOST_CLASSES = 100


def decide_task(roles: Roles, spec: Spec) -> Task:
    target, name = roles.target, quote(roles.target.name)
    if len(roles.rows) < FEWEST_ROWS:
        raise InputError(
            "too_few_rows",
            f"Only {len(roles.rows)} rows have a value of {name}; at least {FEWEST_ROWS} must.",
        )
    distinct = len(np.unique(target.values[roles.rows]))
    if distinct == 1:
        raise InputError("invalid_target", f"target: {name} is the same in every row.")
    is_text = target.type == "categorical"
    if spec.task == "regression" and is_text and not target.is_flag:
        raise InputError(
            "invalid_target",
            f"task: regression needs numbers, but {name} holds categories such as "
            f"{quote(target.levels[0])}. Use classification, or set its type in read.types.",
        )
    if spec.task == "regression" or (spec.task == "auto" and not is_text and distinct > 2):
        return "regression"
    if distinct > min(MOST_CLASSES, len(roles.rows) // 2):
        raise InputError(
            "invalid_target",
            f"target: {name} has {distinct} different values in {len(roles.rows)} rows, too many "
            "for classes. Merge some, or make it numeric for regression.",
        )
    return "classification"


def build_sample(roles: Roles, task: Task) -> tuple[Sample, tuple[str, ...]]:
    """The sample, and the labels of its classes."""
    rows = roles.rows
    x = np.empty((len(rows), len(roles.model)))
    levels = []
    for at, column in enumerate(roles.model):
        x[:, at], count = _as_numbers(column, rows)
        levels.append(count)

    y = roles.target.values[rows]
    classes: tuple[str, ...] = ()
    if task == "classification":
        codes, values = by_appearance(y)
        y, classes = codes.astype(float), tuple(map(roles.target.label, values))
    sample = Sample(x, tuple(levels), y, len(classes), np.ones(len(rows)), np.arange(len(rows)))
    return sample, classes


def by_appearance(values: Floats) -> tuple[Ints, Floats]:
    """Number values as they first appear, so that their spelling cannot change a result."""
    distinct, first, codes = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[codes], distinct[order]


def _as_numbers(column: Column, rows: Ints) -> tuple[Floats | Ints, int]:
    """The values, and the number of levels if they are categories."""
    values = column.values[rows]
    if column.type != "categorical" or column.is_flag:
        return values, 0
    codes, levels = by_appearance(values)
    return codes, len(levels)
