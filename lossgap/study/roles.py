"""Which column plays which part, and which rows can be used."""

from dataclasses import dataclass

import numpy as np

from lossgap.arrays import Ints
from lossgap.errors import InputError, quote
from lossgap.spec import Spec
from lossgap.table import Column, Table
from lossgap.table.model import refuse_doubts

DISTINCT_SHARE_OF_AN_IDENTIFIER = 0.95


@dataclass(frozen=True)
class Roles:
    target: Column
    model: list[Column]
    identifiers: list[Column]
    """Left out although the user did not say so."""
    exclude: list[str]
    include: list[str]
    rows: Ints
    """The table's rows that are used."""
    dropped: dict[str, int]
    """How many rows each column cost."""

    def as_spec_fields(self) -> dict[str, object]:
        return {"target": self.target.name, "exclude": self.exclude, "include": self.include}


def assign_roles(table: Table, spec: Spec) -> Roles:
    target = table.column(spec.target, "target")
    exclude = exact_names(table, spec.exclude, "exclude")
    include = exact_names(table, spec.include, "include")
    _refuse_overlaps({"target": [target.name], "exclude": exclude, "include": include})

    candidates = [c for c in table.columns if c.name != target.name and c.name not in exclude]
    identifiers = [c for c in candidates if c.name not in include and _is_identifier(c)]
    left_out = {column.name for column in identifiers}
    model = [column for column in candidates if column.name not in left_out]
    refuse_doubts([target, *model])
    if not model:
        raise InputError(
            "no_features",
            f"No column is left to predict {quote(target.name)} from. Check exclude and "
            "read.delimiter, or list in include the columns that only look like identifiers.",
        )
    rows = np.flatnonzero(~np.isnan(target.values))
    dropped = {target.name: target.missing} if target.missing else {}
    return Roles(target, model, identifiers, exclude, include, rows, dropped)


def exact_names(table: Table, names: list[str], field: str) -> list[str]:
    return list(dict.fromkeys(table.column(name, field).name for name in names))


def _refuse_overlaps(names_by_field: dict[str, list[str]]) -> None:
    seen: dict[str, str] = {}
    for field, names in names_by_field.items():
        for name in names:
            if seen.setdefault(name, field) != field:
                raise InputError(
                    "conflicting_fields",
                    f"Column {quote(name)} is in both {seen[name]} and {field}. Take it out of one.",
                )


def _is_identifier(column: Column) -> bool:
    if column.is_row_names:
        return True
    present = len(column.values) - column.missing
    is_text = column.type == "categorical" and column.doubt is None
    # A few distinct remarks in an otherwise empty column identify nothing.
    mostly_filled = 2 * present > len(column.values)
    return (
        is_text
        and mostly_filled
        and len(column.levels) >= DISTINCT_SHARE_OF_AN_IDENTIFIER * present
    )
