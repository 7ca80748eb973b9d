"""The target as a fitted model predicts it: a number, or classes in the order of its outputs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lossgap.errors import InputError, listing, quote
from lossgap.models.fitted.base import FittedModel, Label, model_mismatch
from lossgap.tables.io import Column
from lossgap.tables.io.coding import as_numbers, canonical
from lossgap.tables.options import TableOptions
from lossgap.tables.outcomes import Classes, Numeric
from lossgap.tables.roles import Roles
from lossgap.tables.target import FEWEST_ROWS, Target, read_target


def read_target_for(model: FittedModel, roles: Roles, options: TableOptions) -> Target:
    signature, name = model.signature, quote(roles.target.name)
    task, y = signature.task or options.task, roles.target.values[roles.rows]
    distinct = len(np.unique(y))
    advice = f" If that is log odds, {model.advice(link='logit')}" if distinct == 2 else ""
    advice = "" if model.link_name else advice
    if options.task not in ("auto", task):
        advice = advice if task == "regression" else ""
        raise model_mismatch(f"it is for {task}, but task is {options.task}.{advice}")
    if task == "regression" and roles.target.levels and not roles.target.is_flag:
        raise model_mismatch(f"it predicts a number, but {name} holds classes.{advice}")
    if distinct > (signature.n_classes or distinct):
        raise model_mismatch(
            f"it tells {signature.n_classes} classes apart, but {name} has {distinct} values."
        )
    target = read_target(roles, options.model_copy(update={"task": task}))
    if not isinstance(target.outcome, Classes):
        if model.options.link == "logit" and (y.min() < 0 or y.max() > 1):
            raise model_mismatch(
                f"with the link logit it predicts from 0 to 1, but {name} runs from {y.min():g} "
                f"to {y.max():g}."
            )
        return target
    labels = _class_order(model, target.labels, roles.target)
    places = np.array([labels.index(label) for label in target.labels], dtype=float)
    outcome = replace(target.outcome, y=places[target.outcome.codes], n_classes=len(labels))
    return replace(target, outcome=outcome, labels=tuple(labels))


def stand_in_target(
    model: FittedModel, roles: Roles, options: TableOptions
) -> tuple[Roles, Target]:
    """For a job without a target: the model's own task and classes, and an outcome of zeros."""
    signature, zeros = model.signature, np.zeros(len(roles.rows))
    if len(zeros) < FEWEST_ROWS:
        raise InputError(
            "too_few_rows",
            f"Rows are explained against the table's others, so it needs {FEWEST_ROWS}; it has "
            f"{len(zeros)}. A service explains single rows against a finished job.",
        )
    task = signature.task or ("classification" if model.link_name == "logit" else options.task)
    if options.task not in ("auto", task):
        raise model_mismatch(f"it is for {task}, but task is {options.task}.")
    if task != "classification":
        return roles, Target("regression", Numeric(zeros))
    labels = tuple(map(str, signature.classes or range(signature.n_classes or 2)))
    values = np.zeros(len(roles.target.values))
    values[roles.rows] = np.arange(len(zeros)) % len(labels)  # so that `positive` finds its class
    column = replace(roles.target, type="categorical", values=values, levels=labels)
    return replace(roles, target=column), Target(task, Classes(zeros, len(labels)), labels)


def in_sorted_order(labels: Sequence[str]) -> list[str]:
    are_numbers = not any(isinstance(canonical(label), str) for label in labels)
    return sorted(labels, key=canonical if are_numbers else str)


def later_class(labels: Sequence[str]) -> int:
    """The position of the last in sorted order: of two classes, the one that a score is about."""
    return labels.index(in_sorted_order(labels)[-1])


def _class_order(model: FittedModel, seen: Sequence[str], column: Column) -> list[str]:
    """The model's classes, spelt as the table spells them. Some may have no row.

    A model that stores none, or only 0, 1, ... for a target of text, is taken to have been
    trained on the positions of the classes in sorted order.
    """
    signature, is_given = model.signature, model.options.classes is not None
    count = signature.n_classes or len(seen)
    are_positions = signature.classes == list(range(count)) and as_numbers(column) is None
    if not is_given and (signature.classes is None or are_positions) and count == len(seen):
        return in_sorted_order(seen)
    own: Sequence[Label] = signature.classes or range(count)
    if column.is_flag and {canonical(label) for label in own} == {0, 1}:
        return [column.levels[int(canonical(label))] for label in own]
    spelling = {canonical(label): label for label in seen}
    labels = [
        str(label) if label in seen else spelling.get(canonical(label), str(label)) for label in own
    ]
    if not set(seen) <= set(labels) or len(set(labels)) < len(labels):
        raise model_mismatch(
            f"its classes are {listing(own)}, but {quote(column.name)} has "
            f"{listing(in_sorted_order(seen))}. In model_options.classes, list all of the model's "
            "classes, in its order and as the table spells them."
        )
    return labels
