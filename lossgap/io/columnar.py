"""Grids from Parquet and Arrow files."""

import io
from collections.abc import Callable

import polars as pl

from lossgap.io.frames import grid_from_object
from lossgap.io.grid import Grid, unreadable
from lossgap.io.limits import SizeLimits

Scan = Callable[[io.BytesIO], pl.LazyFrame]

COLUMNAR: dict[bytes, tuple[str, Scan]] = {
    b"PAR1\x15": ("Parquet", pl.scan_parquet),
    b"ARROW1\x00": ("Arrow", pl.scan_ipc),
    b"\xff\xff\xff\xff": ("an Arrow stream", lambda file: pl.read_ipc_stream(file).lazy()),
}


def grid_from_columnar(data: bytes, name: str, scan: Scan, limits: SizeLimits) -> Grid:
    try:
        lazy = scan(io.BytesIO(data))
        # The footer tells the shape before anything is unpacked.
        rows, columns = lazy.select(pl.len()).collect().item(), len(lazy.collect_schema())
        limits.check_shape(rows, columns)
        limits.check_unpacked(8 * rows * columns)
        frame = lazy.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise unreadable(f"The file starts like {name}, but is damaged or cut short.") from None
    limits.check_unpacked(int(frame.estimated_size()))
    return grid_from_object(frame, limits)
