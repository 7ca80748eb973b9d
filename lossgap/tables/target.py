"""From the target's column to an outcome."""

from dataclasses import dataclass

import numpy as np

from lossgap.errors import InputError, listing, quote
from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.units import unit_of
from lossgap.tables.column_names import names_no_event
from lossgap.tables.io import Column
from lossgap.tables.options import EventValue, PredictionTask, TableOptions
from lossgap.tables.outcomes import Classes, Numeric, Outcome, TimeToEvent
from lossgap.tables.roles import Roles, refuse_categories, refuse_negative

FEWEST_ROWS = 10
MOST_CLASSES = 100
OUTCOMES: dict[PredictionTask, type[Outcome]] = {
    "regression": Numeric,
    "classification": Classes,
    "survival": TimeToEvent,
    "competing_risks": TimeToEvent,
}


@dataclass(frozen=True)
class Target:
    """The outcome, with the names that the user knows it by."""

    task: PredictionTask
    outcome: Outcome
    labels: tuple[str, ...] = ()
    """Of the classes, or of the values that are events."""
    event_values: list[EventValue] | None = None
    unit: float = 1
    """What one of a numeric outcome's is in the table."""
    positive: str | None = None
    """Of two classes, the label of the one that the answer speaks of."""


def read_target(roles: Roles, options: TableOptions) -> Target:
    target, name, y = roles.target, quote(roles.target.name), roles.target.values[roles.rows]
    if len(y) < FEWEST_ROWS:
        raise InputError(
            "too_few_rows", f"Only {len(y)} rows have a value of {name}; {FEWEST_ROWS} must."
        )
    if y.min() == y.max():
        raise InputError("invalid_target", f"target: {name} is the same in every row.")
    if "event" in roles.special:
        return _censored(roles, options)
    if options.task in ("survival", "competing_risks") or options.event_values is not None:
        raise InputError("missing_field", "event: name the status column for a survival task.")

    codes, values = by_appearance(y)
    is_text = target.type == "categorical"
    if options.task == "regression" and not target.is_flag:
        refuse_categories(target, "target")
    if options.task == "regression" or (options.task == "auto" and not is_text and len(values) > 2):
        return Target("regression", Numeric(y / unit_of(y)), unit=unit_of(y))
    if len(values) > min(MOST_CLASSES, len(y) // 2):
        raise InputError(
            "invalid_target",
            f"target: {name} has {len(values)} different values in {len(y)} rows, too many for "
            "classes. Merge some, or make it numeric for regression.",
        )
    classes = Classes(codes.astype(float), len(values))
    return Target("classification", classes, tuple(map(target.label, values)))


def by_appearance(values: Floats) -> tuple[Ints, Floats]:
    """Number values as they first appear, so that their spelling cannot change a result."""
    distinct, first, codes = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return np.argsort(order)[codes], distinct[order]


def _censored(roles: Roles, options: TableOptions) -> Target:
    times, status = roles.target.values[roles.rows], roles.special["event"]
    if options.task in ("regression", "classification"):
        raise InputError("conflicting_fields", f"event: {options.task} takes no status column.")
    if roles.target.type != "numeric":
        raise InputError(
            "invalid_target",
            f"target: {quote(roles.target.name)} must be the time until the event as a number, "
            f"but it is {roles.target.type}.",
        )
    refuse_negative(roles.target.take(roles.rows), "target", "time", roles.row_numbers)

    values = status.values[roles.rows]
    events = _event_codes(status, np.unique(values), options.event_values)
    if options.task == "competing_risks" and len(events) == 1:
        raise InputError("conflicting_fields", "event_values: competing risks need two or more.")
    is_competing = len(events) > 1 and options.task != "survival"
    event = np.zeros(len(values), dtype=np.int64)
    for cause, value in enumerate(events, 1):
        event[values == value] = cause if is_competing else 1
    labels = tuple(map(status.label, events))
    echoed: list[EventValue] = [int(value) if value.is_integer() else value for value in events]
    task: PredictionTask = "competing_risks" if is_competing else "survival"
    outcome = TimeToEvent(times / unit_of(times), event, n_causes=int(event.max()))
    return Target(task, outcome, labels, list(labels) if status.levels else echoed)


def _event_codes(status: Column, seen: Floats, wanted: list[EventValue] | None) -> list[float]:
    described = f"{quote(status.name)} has the values {listing(map(status.label, seen))}"
    is_binary = status.is_flag or (not status.levels and set(seen) <= {0, 1})
    if wanted is None and not is_binary:
        raise InputError(
            "ambiguous_event",
            f"event_values: {described}. List those that are events; the others are censored.",
        )
    if wanted is None and names_no_event(status.name):
        raise InputError(
            "ambiguous_event",
            f"event_values: by its name, {quote(status.label(1))} in {quote(status.name)} may mean "
            f"that there was no event. Give {quote(status.label(0))} if so, and otherwise "
            f"{quote(status.label(1))}.",
        )
    codes = []
    for value in wanted or [1]:
        matching = [float(code) for code in seen if spells(value, code, status)]
        if not matching:
            raise InputError(
                "no_events", f"event_values: no row has the event {quote(value)}; {described}."
            )
        codes.append(matching[0])
    return list(dict.fromkeys(codes))


def spells(value: EventValue, code: float, status: Column) -> bool:
    """Whether a value in the spec means this one of the column. 1, true and yes are alike."""
    text = str(value).strip()
    if text in status.spellings(code):
        return True
    if status.levels and not status.is_flag:
        return False
    truths = {"true": 1, "yes": 1, "false": 0, "no": 0}
    try:
        return float(truths.get(text.lower(), text)) == code
    except ValueError:
        return False
