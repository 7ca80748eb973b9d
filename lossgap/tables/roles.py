"""Which column plays which part, and which rows can be used."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lossgap.errors import InputError, listing, quote
from lossgap.numerics.arrays import Floats, Ints
from lossgap.tables.coded_rows import without_codes
from lossgap.tables.codes import codes_by_column, stated_as_numbers
from lossgap.tables.identifiers import is_label, numberings
from lossgap.tables.io import Column, Table
from lossgap.tables.io.table import refuse_unusable
from lossgap.tables.options import TableOptions

FEW_CLASSES = 10
SPECIAL_FIELDS = (
    *("event", "cluster", "time_order", "weight", "offset"),
    *("holdout", "prediction", "between"),
)
NO_INPUTS = ("target", "holdout", "prediction")  # a fitted model may take the other special columns


class ModelInputs(NamedTuple):
    """How a fitted model finds its columns."""

    choose: Callable[[dict[str, str], list[Column], list[Column], list[Column]], list[Column]]
    """Takes the barred columns, each with the field that bars it, and the free columns: without
    identifiers, with those that are numbers, and with all."""
    by_name: bool


@dataclass(frozen=True)
class Roles:
    """The table's columns, sorted by the part that they play."""

    target: Column
    """In a job without one, a stand-in that has no name and tells nothing."""
    special: dict[str, Column]
    """The columns that the fields in SPECIAL_FIELDS name."""
    model: list[Column]
    identifiers: list[Column]
    """Left out although the user did not say so."""
    unused: list[Column]
    """Left out for any reason."""
    exclude: list[str]
    include: list[str]
    rows: Ints
    """The table's rows that are used, in order of time if there is one."""
    row_numbers: Ints
    """Where each of them stands in the user's table, of which this one may be a sample."""
    sampling_weight: Floats
    """For each of them, how much it counts because of its chance to be drawn."""
    n_usable: int
    """How many rows they stand for."""
    dropped: dict[str, int]
    """How many rows each column cost."""
    codes: dict[str, list[float]]
    """The values that stand for gaps, in those of the model's columns that have some."""
    dropped_codes: dict[str, list[float]]
    """Likewise in the target and the weight, where they cost their rows."""

    def as_spec_fields(self) -> dict[str, object]:
        named = {field: column.name for field, column in self.special.items()}
        return {
            "target": self.target.name or None,
            "exclude": self.exclude,
            "include": self.include,
            **named,
        }


def assign_roles(
    table: Table,
    options: TableOptions,
    fitted: ModelInputs | None = None,
    keeps_identifiers: bool = False,
    scored: Collection[str] = (),
) -> Roles:
    """Identifiers are kept for the caller's code if that picks its columns from a frame.

    Numbers that look like ids are also kept if they are to be `scored`.
    """
    target = Column("", "numeric", np.zeros(table.n_rows))
    if options.target is not None:
        target = _as_classes_if_few(table.column(options.target, "target"), options)
    if fitted and target.levels and not target.is_flag:  # it may know each spelling as a class
        target = target.as_text or target
    exclude = exact_names(table, options.exclude, "exclude")
    include = exact_names(table, options.include, "include")
    special = {
        field: table.column(name, field)
        for field in SPECIAL_FIELDS
        if (name := getattr(options, field)) is not None
    }
    taken = {"target": [target.name]} | {field: [column.name] for field, column in special.items()}
    _refuse_overlaps(taken)
    may_be_inputs = ["cluster", "time_order", *["between"] * bool(fitted)]
    also_features = {f for f in may_be_inputs if f in taken and taken[f][0] in include}
    if options.time_folds == "blocks":
        also_features.add("time_order")
    if fitted and keeps_identifiers:
        also_features.add("between")
    only = {field: names for field, names in taken.items() if field not in also_features}
    _refuse_overlaps(only | {"include": include})
    _refuse_overlaps({"target": [target.name], "exclude": exclude, "include": include})

    unavailable = {*exclude, *(names[0] for names in only.values())}
    candidates = [column for column in table.columns if column.name not in unavailable]
    wanted = {*include, *scored}
    numbered = [c for c in candidates if c.name in include or not is_label(c)]
    unwanted = numberings(numbered) - wanted
    model = [c for c in numbered if c.name not in unwanted]
    model = model or numbered  # a lone column of 1, 2, 3 is a dose or a time
    ids = {c.name for c in candidates} - {c.name for c in model}
    if keeps_identifiers:
        model = numbered = [c for c in candidates if c.name in include or not c.is_index]
    if fitted:
        barred = dict.fromkeys(exclude, "exclude") | {
            taken[f][0]: f for f in NO_INPUTS if f in taken
        }
        model = fitted.choose(barred, model, numbered, candidates)
    used, is_named = {column.name for column in model}, fitted and fitted.by_name
    identifiers = [c for c in candidates if not is_named and c.name not in used and c.name in ids]
    refuse_unusable([target, *special.values(), *model])
    if not model:
        raise InputError(
            "no_features",
            f"No column is left to predict {quote(target.name)} from. Check exclude and "
            "read.delimiter, or list in include the columns that only look like identifiers.",
        )
    stated = stated_as_numbers(table, options.read)
    special, dropped_codes = without_codes({"target": target} | special, options, stated)
    target, codes = special.pop("target"), codes_by_column(model, stated)
    _check_special(special, fitted is not None, table.row_numbers)
    sampling_weight = table.sampling_weight
    rows, lost = usable_rows(target, special, options, sampling_weight)
    if fitted and "holdout" in special:
        rows = rows[special["holdout"].values[rows] == 1]
    # A draw does not see every reason to leave a row out. Its sample shows the others.
    scale = table.drawn.n_usable / len(table.drawn.rows) if table.drawn else 1
    n_usable = round(sampling_weight[rows].sum() * scale)
    dropped = Counter({name: round(weight * scale) for name, weight in lost.items()})
    dropped.update(table.drawn.dropped if table.drawn else {})
    unused = [c for c in table.columns if c.name not in used and [c.name] not in taken.values()]
    return Roles(
        target,
        special,
        model,
        identifiers,
        unused,
        exclude,
        include,
        rows,
        table.row_numbers[rows],
        sampling_weight[rows],
        n_usable,
        dict(dropped),
        codes,
        dropped_codes,
    )


def _as_classes_if_few(target: Column, options: TableOptions) -> Column:
    """A target of a few texts such as "3 stars" holds classes, unless the spec says otherwise."""
    has_few = (
        target.as_text and len(target.as_text.levels) <= FEW_CLASSES and options.task == "auto"
    )
    is_class = options.event is None and (has_few or options.task == "classification")
    return target.as_text if target.as_text and is_class and not target.levels else target


def _check_special(special: dict[str, Column], has_model: bool, row_numbers: Ints) -> None:
    if "holdout" in special:
        _check_holdout(special["holdout"])
    if "prediction" in special:
        _check_prediction(special["prediction"], has_model)
    for field in ("time_order", "weight", "offset"):
        if field in special:
            refuse_categories(special[field], field)
    if "weight" in special:
        refuse_negative(special["weight"], "weight", "weight", row_numbers)
    if "cluster" in special and (np.abs(special["cluster"].values) >= 2**53).any():
        raise InputError(
            "ambiguous_data",
            "cluster: its numbers are too long to tell apart. Make the column categorical in "
            "read.types.",
        )


def _check_holdout(column: Column) -> None:
    seen = np.unique(column.values[~np.isnan(column.values)])
    if not (column.is_flag or (column.type == "numeric" and set(seen) <= {0, 1})) or 1 not in seen:
        raise InputError(
            "invalid_value",
            f"holdout: {quote(column.name)} must be true or 1 for the rows to score, and false or "
            f"0 for the others, but it has {listing(map(column.label, seen[:13])) or 'no value'}.",
        )


def _check_prediction(column: Column, has_model: bool) -> None:
    if not has_model:
        raise InputError(
            "missing_field", "model: prediction checks a fitted model, but there is none. Send it."
        )
    if column.missing == len(column.values) or column.type == "date":
        raise InputError("invalid_value", f"prediction: {quote(column.name)} holds no predictions.")


def usable_rows(
    target: Column, special: dict[str, Column], options: TableOptions, sampling_weight: Floats
) -> tuple[Ints, dict[str, float]]:
    """With the sampling weight of the rows that each column cost."""
    may_lack = {"prediction", "cluster", "between"}
    may_lack.update(["time_order"] * (options.time_folds == "blocks"))
    usable, dropped = sampling_weight > 0, {}
    for field, column in ({"target": target} | special).items():
        lacking = np.isnan(column.values) | ((column.values == 0) & (field == "weight"))
        lacking &= field not in may_lack
        if lost := float(sampling_weight[usable & lacking].sum()):
            dropped[column.name] = lost
        usable &= ~lacking
    rows = np.flatnonzero(usable)
    if "time_order" in special:
        rows = rows[np.argsort(special["time_order"].values[rows], kind="stable")]
    return rows, dropped


def refuse_categories(column: Column, field: str) -> None:
    if column.type == "categorical" and column.levels:
        raise InputError(
            "invalid_value",
            f"{field}: {quote(column.name)} must hold numbers, but has categories such as "
            f"{quote(column.levels[0])}. Choose another column, or set its type in read.types.",
        )


def refuse_negative(column: Column, field: str, meaning: str, row_numbers: Ints) -> None:
    if (negative := column.values < 0).any():
        row = int(negative.argmax())
        raise InputError(
            "invalid_value",
            f"{field}: {quote(column.name)} is {column.values[row]:g} in data row "
            f"{row_numbers[row] + 1}, but a {meaning} cannot be negative.",
        )


def exact_names(table: Table, names: list[str], field: str) -> list[str]:
    return list(dict.fromkeys(table.column(name, field).name for name in names))


def _refuse_overlaps(names_by_field: dict[str, list[str]]) -> None:
    seen: dict[str, str] = {}
    for field, names in names_by_field.items():
        for name in names:
            if seen.setdefault(name, field) != field:
                raise InputError(
                    "conflicting_fields",
                    f"Column {quote(name)} is in both {seen[name]} and {field}. Choose one.",
                )
