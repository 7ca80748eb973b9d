"""Rows that a finished job has not seen, explained against its model and background."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from lossgap.answer import DataWarning
from lossgap.errors import InputError, listing, quote, suggestion
from lossgap.models.fitted.base import FittedModel
from lossgap.numerics.arrays import Floats
from lossgap.questions.contributions.files import Layout, lines_of
from lossgap.questions.contributions.result import NewReasons
from lossgap.questions.contributions.setting import Setting
from lossgap.tables.io import Column
from lossgap.tables.io.coding import canonical
from lossgap.tables.io.table import loosely

Row = Mapping[str, Any]
LARGEST = 1e100


class NewRows:
    """Its first answer is slow, since that takes in the background."""

    def __init__(
        self, layout: Layout, stored: bytes, open_model: Callable[[list[Column]], FittedModel]
    ) -> None:
        """`open_model` gives the caller's model for these columns, if the job had one."""
        self._layout, (self._setting, model) = layout, Setting.load(stored)
        self._columns = [each.column for each in self._setting.codings]
        self._readers = list(map(_Reader, self._columns))
        self._fitted: FittedModel | None = None
        if model is None:
            self._fitted = open_model(self._columns)
            model = self._setting.bind(self._fitted)
        self._explainer = self._setting.explainer(model)

    def explain(
        self, rows: Sequence[Row], label: str | None = None, top: int | None = None
    ) -> NewReasons:
        setting, explainer, layout = self._setting, self._explainer, self._layout
        self._check_names(rows)
        columns = [reader.read(rows) for reader in self._readers]
        pairs = list(zip(columns, self._columns, strict=True))
        unseen = {new.name: new.levels[len(old.levels) :] for new, old in pairs}
        if any(unseen.values()):
            codings = [
                replace(it, column=new) for it, new in zip(setting.codings, columns, strict=True)
            ]
            setting = replace(setting, codings=codings)
        if self._fitted and any(unseen.values()):  # it may know levels that the table lacked
            setting = replace(setting, codings=[each.complete() for each in setting.codings])
            explainer = setting.explainer(setting.bind(self._fitted))
        x = setting.encode([column.values for column in columns])
        figures = setting.named(setting.figures(explainer, x, self._offsets(rows)))
        ids = [row.get(layout.options.id or "") if layout.options.id else None for row in rows]
        lines = lines_of(
            0, [None if it is None else str(it) for it in ids], layout.classes, figures
        )
        items = [
            layout.reasons(own, [it.shown(it.values[at]) for it in columns], label, top)
            for at, own in enumerate(lines.iter_slices(len(layout.classes)))
        ]
        warnings = [
            DataWarning(
                code="unseen_levels",
                message=f"The job's table has no {listing(levels)} in {quote(name)}. If they are "
                "known levels under another spelling, mend them.",
                columns=[name],
            )
            for name, levels in unseen.items()
            if levels
        ]
        return NewReasons(items=items, warnings=warnings)

    def _check_names(self, rows: Sequence[Row]) -> None:
        """A row may also have the table's other columns, such as its id."""
        offset = self._setting.offset
        needed = dict.fromkeys([*self._layout.columns, *([offset.column] if offset else [])])
        known = {*needed, *self._setting.other_columns}
        for at, row in enumerate(rows):
            missing = [name for name in needed if name not in row]
            if unknown := [name for name in row if name not in known]:
                raise InputError(
                    "unknown_column",
                    f"rows.{at}: the job's table has no column {listing(unknown)}. "
                    f"{suggestion(unknown[0], missing or needed)}",
                )
            if odd := [name for name, cell in row.items() if not _is_cell(cell)]:
                raise InputError(
                    "invalid_value", f"rows.{at}: {listing(odd)} must be text, a number or null."
                )
            if missing:
                raise InputError(
                    "missing_column",
                    f"rows.{at}: it lacks {listing(missing)}. Send null for a gap.",
                )

    def _offsets(self, rows: Sequence[Row]) -> Floats:
        if not (offset := self._setting.offset):
            return np.zeros(len(rows))
        values = _Reader(Column(offset.column, "numeric", np.empty(0))).read(rows).values
        if (is_bad := ~(np.abs(values) <= (LARGEST if offset.link == "identity" else 100))).any():
            raise InputError(
                "invalid_value",
                f"rows.{is_bad.argmax()}: the offset {quote(offset.column)} must be a number on "
                f"the {offset.link} scale.",
            )
        return values


class _Reader:
    """Reads cells as the job's column has them. Types are known, so nothing is guessed."""

    def __init__(self, column: Column) -> None:
        self._column, levels = column, list(enumerate(column.levels))[::-1]
        self._exact = {level: at for at, level in levels}
        self._alike = {_alike(level): at for at, level in levels}
        if column.is_flag:
            self._alike |= {0.0: 0, "no": 0, 1.0: 1, "yes": 1}

    def read(self, rows: Sequence[Row]) -> Column:
        """The column of these rows, with any new levels after its own."""
        column, new = self._column, dict[str, int]()
        values = np.full(len(rows), np.nan)
        for at, cell in enumerate(row[column.name] for row in rows):
            is_gap = cell is None or (isinstance(cell, float) and np.isnan(cell))
            text = "" if is_gap else str(cell).strip()
            if text not in self._exact and (not text or text in column.gap_words):
                continue
            try:
                values[at] = self._value(text, new)
            except ValueError:
                kinds = {"numeric": "a number", "date": "a date such as 2024-12-31"}
                wanted = kinds.get(column.type, f"one of {listing(column.levels)}")
                raise InputError(
                    "invalid_value",
                    f"rows.{at}: {quote(column.name)} must be {wanted} or null; got {quote(cell)}.",
                ) from None
        return replace(column, values=values, levels=(*column.levels, *new))

    def _value(self, text: str, new: dict[str, int]) -> float:
        column = self._column
        if column.type == "date":
            moment = datetime.fromisoformat(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400
        if column.type == "numeric" and abs(number := float(text)) < LARGEST:
            return number
        if (level := self._exact.get(text, self._alike.get(_alike(text)))) is not None:
            return level
        if column.type == "numeric" or column.is_flag:
            raise ValueError(text)
        return len(column.levels) + new.setdefault(text, len(new))


def _is_cell(value: object) -> bool:
    if isinstance(value, str):  # half of a surrogate pair could not be sent back
        return value.isascii() or value.encode(errors="ignore").decode() == value
    return value is None or isinstance(value, int | float)


def _alike(label: str) -> str | float:
    return loosely(found) if isinstance(found := canonical(label), str) else found
