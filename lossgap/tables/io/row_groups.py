"""A large Parquet file, which is read by row groups and never held whole."""

import hashlib
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any, Protocol

import numpy as np
import polars as pl

from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.seeds import Seed
from lossgap.tables.io.columnar import POLARS_FAILURES, from_arrow
from lossgap.tables.io.continuing import keys_of, typed_as
from lossgap.tables.io.grid import Grid, unreadable
from lossgap.tables.io.limits import SizeLimits
from lossgap.tables.io.pandas_metadata import as_pandas_wrote_it, unwritten_index
from lossgap.tables.io.reading import complete_names, table_from_grid
from lossgap.tables.io.source import Source, with_own_levels
from lossgap.tables.io.table import Column, Table
from lossgap.tables.options import ReadOptions

CELLS_AT_ONCE, ROWS_AT_ONCE, BUFFER = 4_000_000, 2**20, 2**20  # limits of memory
FIRST_ROWS = 20  # are part of an outline, so that it can show how the table begins
MOST_WORDS = 200  # of a column of text, which are enough to tell its type


class OpenFile(Protocol):
    def rewound(self) -> IO[bytes]:
        """Its stream, at the start. It stays open while this object lives."""


Readable = Path | bytes | OpenFile


class RowGroups(Source):
    """Types are those that the rows which are taken show, together with a few `Examples`."""

    def __init__(self, file: Readable, options: ReadOptions, limits: SizeLimits) -> None:
        self._file, self._options, self._limits = file, options, limits
        with _reading():
            self._stored_names: list[str] = self._parquet.schema_arrow.names
            footer = self._parquet.metadata
            sizes = [footer.row_group(at).num_rows for at in range(footer.num_row_groups)]
        self._about = (footer.metadata or {}).get(b"pandas")
        self._index = {
            name: own
            for name, own in unwritten_index(self._about, sum(sizes)).items()
            if name.strip() not in ("", *map(str.strip, self._stored_names))
        }
        self._stored_names += self._index
        self._edges = np.cumsum([0, *sizes]) - (options.skip_rows or 0)
        self.n_rows = int(self._edges[-1]) - (options.footer_rows or 0)
        self.names = complete_names(self._stored_names)
        self._taken: tuple[Table, dict[str, int]] | None = None

    def take(self, rows: Ints | None = None) -> Table:
        count = self.n_rows if rows is None else len(rows)
        self._limits.check_rows_used(count, len(self.names))
        rows = np.arange(count) if rows is None else rows
        cells, numbers, nulls = self._with_examples(rows)
        grid = Grid(self._stored_names, cells, locate=self._locator(numbers))
        grid = as_pandas_wrote_it(replace(grid, index=frozenset(self._index)), self._about)
        table = table_from_grid(grid, self._options, self._sha256)
        if len(numbers) > count:
            kept = np.searchsorted(numbers, rows)
            columns = tuple(with_own_levels(column.take(kept)) for column in table.columns)
            table, cells = replace(table, columns=columns), [each.gather(kept) for each in cells]
        missing = {
            column.name: round(in_all + (column.missing - own.null_count()) * self.n_rows / count)
            for column, own, in_all in zip(table.columns, cells, nulls, strict=False)
        }
        self._taken = table, missing
        return table

    def outline(self) -> tuple[Table, dict[str, int]]:
        """Some rows, and each column's gaps in all. Those that are not nulls are an estimate."""
        if self._taken is None:
            cells = min(CELLS_AT_ONCE, self._limits.max_body_bytes // 8)
            count = min(max(cells // len(self.names), 1), self.n_rows)
            rows = Seed(("outline",)).rng().choice(self.n_rows, count, replace=False)
            rows[:FIRST_ROWS] = np.arange(min(FIRST_ROWS, count))
            self.take(np.unique(rows))
        assert self._taken
        return self._taken

    def read(self, rows: slice, like: Sequence[Column], options: ReadOptions) -> list[Column]:
        with _reading():
            parts = [_cells(batch) for _, batch in self._batches([it.name for it in like], rows)]
            cells = [pl.concat(each, rechunk=True) for each in zip(*parts, strict=True)]
        locate = self._locator(range(rows.start, rows.stop))
        return [typed_as(*pair, options, locate) for pair in zip(like, cells, strict=True)]

    def scan(self, names: Sequence[str]) -> Iterator[list[Floats]]:
        with _reading():
            for _, batch in self._batches(names, slice(0, self.n_rows)):
                yield [keys_of(cells, self._options) for cells in _cells(batch)]

    def holds_labels(self, name: str) -> bool:
        with _reading():
            (cells,) = _cells(next(self._batches([name], slice(0, 1)))[1])
        return _are_labels(cells)

    def _with_examples(self, rows: Ints) -> tuple[list[pl.Series], Ints, Floats]:
        """The cells of these rows and the examples, their numbers, and each column's nulls."""
        taken, numbers, nulls, size = [], [], np.zeros(len(self.names)), 0
        examples = Examples(most=CELLS_AT_ONCE // len(self.names))
        with _reading():
            for first, batch in self._batches(self.names, slice(0, self.n_rows)):
                nulls += [column.null_count for column in batch.columns]
                own = rows[slice(*np.searchsorted(rows, [first, first + len(batch)]))] - first
                if len(own := np.union1d(own, examples.among(batch))):
                    taken.append(_cells(batch.take(own)))
                    numbers.append(first + own)
                    size += sum(int(cells.estimated_size()) for cells in taken[-1])
                    self._limits.check_unpacked(size)
            cells = [pl.concat(each, rechunk=True) for each in zip(*taken, strict=True)]
        return cells, np.concatenate(numbers), nulls

    def _batches(self, names: Sequence[str], rows: slice) -> Iterator[tuple[int, Any]]:
        """These columns of a range of rows, as Arrow's batches. Each has its first row's number."""
        stored = dict(zip(self.names, self._stored_names, strict=True))
        wanted = [stored[name] for name in names]
        written = [name for name in dict.fromkeys(wanted) if name not in self._index]
        size = min(max(CELLS_AT_ONCE // len(names), 1), ROWS_AT_ONCE)
        overlap = (self._edges[1:] > rows.start) & (self._edges[:-1] < rows.stop)
        for group in np.flatnonzero(overlap).tolist():
            at = int(self._edges[group])
            for batch in self._parquet.iter_batches(
                size, [group], written or self._stored_names[:1], use_threads=False
            ):
                first, last = max(rows.start, at), min(rows.stop, at + len(batch))
                if first < last:
                    part = self._with_index(batch.slice(first - at, last - first), first)
                    yield first, part.select(wanted)
                if (at := at + len(batch)) >= rows.stop:
                    return

    def _with_index(self, batch: Any, first: int) -> Any:
        from pyarrow import array

        start = first + (self._options.skip_rows or 0)
        for name, index in self._index.items():
            batch = batch.append_column(
                name, array(index[start] + index.step * np.arange(len(batch)))
            )
        return batch

    def _locator(self, rows: Ints | range) -> Callable[[int], str]:
        return lambda at: f"row {rows[at] + (self._options.skip_rows or 0) + 1}"

    @cached_property
    def _parquet(self) -> Any:
        from pyarrow.parquet import ParquetFile  # slow to import, and only large files need it

        file = self._file
        return ParquetFile(
            file if isinstance(file, Path) else _stream(file),
            buffer_size=BUFFER,
            pre_buffer=False,
            coerce_int96_timestamp_unit="us",
        )

    @cached_property
    def _sha256(self) -> str:
        digest = hashlib.sha256()
        with opened(self._file) as stream:
            while chunk := stream.read(8 * BUFFER):
                digest.update(chunk)
        return digest.hexdigest()

    def __getstate__(self) -> dict[str, Any]:
        """Another process opens the file for itself."""
        return {name: it for name, it in vars(self).items() if name != "_parquet"}


class Examples:
    """The rows in which a column of text first has each of its words.

    A sample alone may show an empty column, only one of yes and no, or only the levels that are
    numbers, and would be given a type that the other rows do not fit.
    """

    def __init__(self, most: int) -> None:
        self._room = most
        self._seen: dict[int, set[str | None]] | None = None

    def among(self, batch: Any) -> Ints:
        """Those of the next batch, by their places in it."""
        if self._seen is None:
            first = enumerate(_cells(batch.slice(0, 1)))
            self._seen = {at: set() for at, cells in first if _are_labels(cells)}
        found: set[int] = set()
        for at, seen in self._seen.items():
            if self._room and len(seen) < MOST_WORDS:
                (cells,) = _cells(batch.select([at]))
                rows = cells.arg_unique().sort().head(MOST_WORDS)
                words = dict(zip(cells.gather(rows).cast(pl.String), rows, strict=True))
                found.update(row for word, row in words.items() if word not in seen)
                seen.update(words)
        kept = sorted(found)[: self._room]
        self._room -= len(kept)
        return np.array(kept, dtype=np.int64)


def _are_labels(cells: pl.Series) -> bool:
    return cells.dtype in (pl.String, pl.Categorical, pl.Enum, pl.Boolean)


@contextmanager
def opened(file: Readable) -> Iterator[IO[bytes]]:
    with file.open("rb") if isinstance(file, Path) else nullcontext(_stream(file)) as stream:
        yield stream


def _stream(file: bytes | OpenFile) -> IO[bytes]:
    return io.BytesIO(file) if isinstance(file, bytes) else file.rewound()


def _cells(batch: Any) -> list[pl.Series]:
    from arro3.core import RecordBatch

    return [from_arrow(column) for column in RecordBatch.from_arrow(batch).columns]


@contextmanager
def _reading() -> Iterator[None]:
    from pyarrow import ArrowException

    try:
        yield
    except MemoryError:
        raise
    except (ArrowException, *POLARS_FAILURES):
        raise unreadable("The file starts like Parquet, but is damaged or cut short.") from None
