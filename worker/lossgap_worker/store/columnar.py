"""A table or its sample in columnar form, as it is cached so that nobody need parse its file again.

A form is numpy's archive of arrays, which has checksums. The first array holds the rest, as JSON.
A column is a run of arrays, each of a block of rows, so a range of rows is read without the others.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np

from lossgap.answer import DataWarning
from lossgap.errors import InputError
from lossgap.numerics.arrays import Floats, Ints
from lossgap.tables.io import Column, Table
from lossgap.tables.io.source import TypedSource
from lossgap.tables.io.table import Drawn
from lossgap.tables.options import ReadOptions
from lossgap_worker.store.build import build
from lossgap_worker.store.files import File, using_temporary_files

BLOCK = 2**17  # rows


def form_name(read: ReadOptions, sample: str = "") -> str:
    """Another build may read the same file otherwise, so it has a form of its own."""
    options = json.dumps([build(), read.model_dump(mode="json"), sample], sort_keys=True)
    return f"form-{hashlib.sha256(options.encode()).hexdigest()[:16]}"


def write_form(table: Table, file: File) -> None:
    arrays: list[Any] = []

    def stored(values: Floats) -> int:
        """The number of its first array."""
        first = len(arrays) + 1
        with np.errstate(all="ignore"):
            short = values.astype(np.float32)
        kept = short if np.array_equal(short, values, True) else values
        arrays.extend(np.split(kept, range(BLOCK, len(values), BLOCK)))
        return first

    def described(column: Column) -> dict[str, Any]:
        return {each.name: getattr(column, each.name) for each in fields(column)} | {
            "values": stored(column.values),
            "error": column.error and column.error.args,
            "as_text": column.as_text and described(column.as_text),
        }

    drawn = table.drawn
    head = {
        "n_rows": table.n_rows,
        "columns": [described(column) for column in table.columns],
        "sha256": table.sha256,
        "read": table.read.model_dump(mode="json"),
        "warnings": [each.model_dump(mode="json") for each in table.warnings],
        "drawn": drawn and [stored(drawn.rows.astype(float)), stored(drawn.weight), *drawn[2:]],
    }
    with using_temporary_files():
        np.savez(file.stream, np.frombuffer(json.dumps(head).encode(), np.uint8), *arrays)
        file.stream.flush()


class Form(TypedSource):
    def __init__(self, file: File) -> None:
        self._file = file  # which closes once nobody holds it
        self._arrays = np.load(file.rewound(), allow_pickle=False)
        self._head = json.loads(self._arrays["arr_0"].tobytes())
        self._columns = {each["name"]: each for each in self._head["columns"]}
        self.names, self.n_rows = list(self._columns), self._head["n_rows"]

    def column(self, name: str, rows: slice | Ints) -> Column:
        def built(given: dict[str, Any]) -> Column:
            return replace(
                Column(**given),
                values=self._values(given["values"], rows),
                levels=tuple(given["levels"]),
                gap_words=tuple(given["gap_words"]),
                error=given["error"] and InputError(*given["error"]),
                as_text=given["as_text"] and built(given["as_text"]),
            )

        return built(self._columns[name])

    def table_of(self, columns: Sequence[Column]) -> Table:
        head, drawn = self._head, None
        if head["drawn"]:
            rows, weight = (self._values(first, slice(None)) for first in head["drawn"][:2])
            drawn = Drawn(rows.astype(np.int64), weight, *head["drawn"][2:])
        warnings = tuple(map(DataWarning.model_validate, head["warnings"]))
        read = ReadOptions.model_validate(head["read"])
        return Table(tuple(columns), head["sha256"], read, warnings, drawn)

    def _values(self, first: int, rows: slice | Ints) -> Floats:
        rows = np.arange(*rows.indices(self.n_rows)) if isinstance(rows, slice) else rows
        blocks = range(rows[0] // BLOCK, rows[-1] // BLOCK + 1)
        parts = np.split(rows % BLOCK, np.searchsorted(rows, BLOCK * np.array(blocks[1:])))
        found = (
            self._arrays[f"arr_{first + at}"][own] for at, own in zip(blocks, parts, strict=True)
        )
        return np.concatenate(list(found), dtype=float)
