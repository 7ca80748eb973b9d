"""Grids from Parquet and Arrow files."""

import io
import os
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import polars as pl

from lossgap.errors import InputError
from lossgap.tables.io.extensions import plain_cells
from lossgap.tables.io.frames import nested_cells
from lossgap.tables.io.grid import Grid, unreadable
from lossgap.tables.io.limits import SizeLimits
from lossgap.tables.io.pandas_metadata import as_pandas_wrote_it

# Otherwise polars panics at a zone such as +05:30. Times count in UTC, so no zone is ever needed.
os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

PARQUET = b"PAR1\x15"
Reader = Callable[[bytes, SizeLimits], Grid]
POLARS_FAILURES = (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError)


def grid_from_columnar(data: bytes, name: str, read: Reader, limits: SizeLimits) -> Grid:
    try:
        grid = read(data, limits)
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # arro3 has no exception of its own, and may panic
        raise unreadable(f"The file starts like {name}, but is damaged or cut short.") from None
    limits.check_unpacked(sum(int(cells.estimated_size()) for cells in grid.cells))
    return grid


def _read_parquet(data: bytes, limits: SizeLimits) -> Grid:
    try:
        lazy = pl.scan_parquet(io.BytesIO(data))
        # The footer tells the shape before anything is unpacked.
        _check_size(lazy.select(pl.len()).collect().item(), len(lazy.collect_schema()), limits)
        frame = lazy.collect()
        if overflowed := _beyond_nanoseconds(frame):
            frame = pl.read_parquet(io.BytesIO(data), schema=dict(frame.schema) | overflowed)
        metadata = pl.read_parquet_metadata(io.BytesIO(data))
    except POLARS_FAILURES:  # one column of a type that polars lacks fails the whole file
        return _read_with_arro3("read_parquet", data, limits)
    grid = Grid(frame.columns, [plain_cells(cells) for cells in frame])
    return as_pandas_wrote_it(grid, metadata.get("pandas"))


def _beyond_nanoseconds(frame: pl.DataFrame) -> dict[str, pl.Datetime]:
    """A coarser type for Spark's INT96 times before 1677 or after 2262, which polars clamps."""
    return {
        cells.name: pl.Datetime("us")
        for cells in frame
        if cells.dtype == pl.Datetime("ns")
        and cells.to_physical().is_in([2**63 - 1, -(2**63)]).any()
    }


def _read_with_arro3(reader: str, data: bytes, limits: SizeLimits) -> Grid:
    """For Arrow, polars's own reader refuses the gaps in pandas's categories."""
    import arro3.core
    import arro3.io

    stream = getattr(arro3.io, reader)(io.BytesIO(data))
    schema, batches, rows = stream.schema, [], 0
    for batch in stream:
        batches.append(batch)
        rows += batch.num_rows
        _check_size(rows, len(schema), limits)
    table = arro3.core.Table.from_batches(batches, schema=schema)
    grid = Grid(table.column_names, [from_arrow(column) for column in table.columns])
    return as_pandas_wrote_it(grid, schema.metadata.get(b"pandas"))


def from_arrow(column: Any) -> pl.Series:
    """The cells in a type that polars has."""
    from arro3.core import DataType

    if not DataType.is_decimal256(column.type):  # at which polars would panic
        with suppress(ValueError, *POLARS_FAILURES):
            return plain_cells(pl.Series(column))
    if DataType.is_decimal(column.type):  # of 256 bits, or with a negative scale
        return pl.Series(column.cast(DataType.float64()))
    if DataType.is_nested(column.type) or column.type.value_type is None:
        return nested_cells(len(column))
    return from_arrow(column.cast(column.type.value_type))  # runs of equal values


def _check_size(rows: int, columns: int, limits: SizeLimits) -> None:
    limits.check_shape(rows, columns)
    limits.check_unpacked(8 * rows * columns)


COLUMNAR: dict[bytes, tuple[str, Reader]] = {
    PARQUET: ("Parquet", _read_parquet),
    b"ARROW1\x00": ("Arrow", partial(_read_with_arro3, "read_ipc")),
    b"\xff\xff\xff\xff": ("an Arrow stream", partial(_read_with_arro3, "read_ipc_stream")),
}
"""By how each file starts, its name and its reader."""
