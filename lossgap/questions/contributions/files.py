"""A job's files of contributions, and what is read from them. Each piece is a range of rows.

`layout` says what the others hold. `contributions` has the figures as the user gets them, `values`
the rows' own values and `ids` their names, all as Parquet. `explainer` serves new rows.
"""

import io
from bisect import bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import BinaryIO

import numpy as np
import polars as pl

from lossgap.errors import InputError, listing, quote
from lossgap.numerics.arrays import Floats
from lossgap.numerics.records import Record
from lossgap.questions.contributions.options import ExplainSpec
from lossgap.questions.contributions.players import Players
from lossgap.questions.contributions.result import Cell, Reason, Reasons, ScaleName
from lossgap.questions.importance.tidy import NEGATIVE_NUMBER, plain_texts
from lossgap.tables.io import Column
from lossgap.tables.io.coding import canonical
from lossgap.validation import one_of

PREFIX = "contribution:"
CSV_CELLS_AT_ONCE, ROWS_IN_A_GROUP = 200_000, 10_000


class Layout(Record):
    options: ExplainSpec
    players: Players
    columns: list[str]
    classes: list[str | None]
    """Each row has a line for each."""
    scale: ScaleName
    edges: list[int]
    """The first row of each piece, and then the number of rows."""

    def reasons(
        self, lines: pl.DataFrame, cells: Sequence[Cell], label: str | None, top: int | None
    ) -> Reasons:
        """From one row's lines and values. Of many classes, by default for the likeliest."""
        if label is not None and self.classes == [None]:
            raise InputError("conflicting_fields", "class: this job has no classes. Leave it out.")
        if label is not None:
            lines = lines.filter(lines["class"] == one_of(label, lines["class"], "class"))
        line = lines.row(lines["prediction"].arg_max() or 0, named=True)
        if line["score"] is None:
            raise InputError("cannot_explain", "The job left this row out of your own estimator.")
        found = {name: line.pop(PREFIX + name) for name in self.players}
        order = sorted(found, key=lambda name: -abs(found[name]))
        count = top or self.options.top

        def value(name: str) -> Cell | dict[str, Cell]:
            own = {self.columns[at]: cells[at] for at in self.players[name]}
            return own[name] if list(own) == [name] else own

        reasons = [
            Reason(feature=it, value=value(it), contribution=found[it]) for it in order[:count]
        ]
        others = sum(found[name] for name in order[count:])
        return Reasons(**line, scale=self.scale, reasons=reasons, others=others)


class RowFiles:
    """The files of a finished job."""

    def __init__(self, read: Callable[[str, int], bytes]) -> None:
        """`read` gives a piece of a file, by its name and number."""
        self._read = read
        self.layout = Layout.model_validate_json(read("layout", 0))

    def pieces(self, name: str = "contributions") -> Iterator[pl.DataFrame]:
        for at in range(len(self.layout.edges) - 1):
            yield pl.read_parquet(self._read(name, at)).cast({pl.Float32: pl.Float64})

    def write_parquet(self, file: BinaryIO) -> None:
        """Not by polars, whose sink would hold up its shared threads for a slow reader."""
        from arro3.core import RecordBatchReader
        from arro3.io import read_parquet, write_parquet

        buffer = io.BytesIO()  # since arro3 panics if a write fails, as when a reader goes away

        def pass_on() -> None:
            file.write(buffer.getvalue())
            buffer.seek(buffer.truncate(0))

        def piece(number: int) -> RecordBatchReader:
            pass_on()
            return read_parquet(io.BytesIO(self._read("contributions", number)))

        first, others = piece(0), map(piece, range(1, len(self.layout.edges) - 1))
        batches = chain(first, chain.from_iterable(others))
        stream = RecordBatchReader.from_batches(first.schema, batches)
        write_parquet(stream, buffer, compression="snappy", max_row_group_size=ROWS_IN_A_GROUP)
        pass_on()

    def write_csv(self, file: BinaryIO) -> None:
        """An apostrophe stands before text that a spreadsheet would run."""
        is_first = True
        for piece in self.pieces():
            ids = piece["id"]
            ids = ids.zip_with(ids.str.contains(NEGATIVE_NUMBER).fill_null(True), plain_texts(ids))
            piece = piece.with_columns(ids, plain_texts(piece["class"]))
            piece.columns = plain_texts(pl.Series(piece.columns)).to_list()
            for part in piece.iter_slices(1 + CSV_CELLS_AT_ONCE // piece.width):
                text = part.write_csv(include_header=is_first)
                file.write(text.encode())
                is_first = False

    def _find(self, wanted: str) -> int:
        """The row with this id. A number also finds its other spellings."""
        if (column := self.layout.options.id) is None:
            raise InputError("conflicting_fields", "id: the job has none. Set explain.id.")
        number, exact, alike = canonical(wanted), list[int](), list[int]()
        for start, piece in zip(self.layout.edges, self.pieces("ids"), strict=False):
            ids = piece.to_series()
            exact += (start + row for row in (ids == wanted).arg_true())
            if piece["is_number"][0] and isinstance(number, float):
                alike += (start + row for row in (ids.cast(pl.Float64) == number).arg_true())
        if not (rows := exact or alike):
            raise InputError("unknown_row", f"id: no row has {quote(wanted)} in {quote(column)}.")
        if len(rows) > 1:
            raise InputError(
                "repeated_id",
                f"id: {len(rows)} rows have {quote(wanted)} in {quote(column)}. Ask for one by its "
                f"number: {listing(rows)}.",
            )
        return rows[0]

    def reasons(
        self, row: int | None, name: str | None, label: str | None, top: int | None = None
    ) -> Reasons:
        """Of the row with this number, or else with this id."""
        if (row is None) == (name is None):
            raise InputError("missing_field", "Give either the row's number or its id.")
        row = self._find(str(name)) if row is None else row
        edges, count = self.layout.edges, len(self.layout.classes)
        if not 0 <= row < edges[-1]:
            raise InputError("unknown_row", f"row: the table's rows go from 0 to {edges[-1] - 1}.")
        piece = bisect_right(edges, row) - 1

        def lines(name: str, size: int) -> pl.DataFrame:
            scan = pl.scan_parquet(io.BytesIO(self._read(name, piece)))
            return scan.slice((row - edges[piece]) * size, size).collect()

        cells = lines("values", 1).row(0)
        return self.layout.reasons(lines("contributions", count), cells, label, top)


def lines_of(
    first_row: int,
    ids: Sequence[str | None] | pl.Series,
    classes: Sequence[str | None],
    figures: Mapping[str, Floats],
) -> pl.DataFrame:
    """A line for each row and class. Each of the figures has shape (n_rows, n_classes)."""
    row, output = np.divmod(np.arange(len(ids) * len(classes)), len(classes))
    return pl.DataFrame(
        [
            pl.Series("row", first_row + row),
            pl.Series("id", ids, pl.String).gather(row),
            pl.Series("class", classes, pl.String).gather(output),
            *(pl.Series(name, each.ravel(), nan_to_null=True) for name, each in figures.items()),
        ]
    )


def cells_of(column: Column, values: Floats, as_text: bool = False) -> pl.Series:
    """Numbers as they are, in single precision if that is exact, and anything else by its label."""
    if column.type == "numeric" and not as_text:
        cells = pl.Series(values, nan_to_null=True)
        return short if (short := cells.cast(pl.Float32)).cast(pl.Float64).equals(cells) else cells
    if column.levels and as_text:
        return pl.Series(column.levels).gather(pl.Series(values, nan_to_null=True).cast(pl.Int64))
    if column.type == "numeric" and np.all((values == values.round()) & (np.abs(values) < 1e15)):
        return pl.Series(values.astype(np.int64)).cast(pl.String)
    distinct, places = np.unique(values, return_inverse=True)
    spell = _whole_label if as_text else Column.shown
    return pl.Series([spell(column, it) for it in distinct.tolist()], dtype=pl.String).gather(
        places
    )


def _whole_label(column: Column, value: float) -> str | None:
    """With every digit of a number, since it is a name."""
    if np.isnan(value):
        return None
    return repr(value).removesuffix(".0") if column.type == "numeric" else column.label(value)
