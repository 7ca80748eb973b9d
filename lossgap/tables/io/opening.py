"""Open a table for a job: by row groups if it is large and Parquet, and otherwise whole."""

import os
from contextlib import suppress
from pathlib import Path
from typing import IO

import polars as pl

from lossgap.tables.io.columnar import PARQUET, POLARS_FAILURES
from lossgap.tables.io.limits import SizeLimits
from lossgap.tables.io.reading import read_table
from lossgap.tables.io.row_groups import Readable, RowGroups, opened
from lossgap.tables.io.source import HeldTable, Source
from lossgap.tables.options import ReadOptions

MOST_CELLS_HELD = 20_000_000


def open_table(
    data: object, options: ReadOptions | None = None, limits: SizeLimits | None = None
) -> Source:
    """Of whatever `read_table` takes."""
    options, limits = options or ReadOptions(), limits or SizeLimits()
    if isinstance(data, str | os.PathLike) and Path(data).is_file():  # and no pipe
        return open_file(Path(data).absolute(), options, limits)
    if isinstance(data, bytes):
        return open_file(data, options, limits)
    return HeldTable(read_table(data, options, limits))


def open_file(file: Readable, options: ReadOptions, limits: SizeLimits) -> Source:
    with opened(file) as stream:
        is_parquet, size = stream.read(len(PARQUET)) == PARQUET, stream.seek(0, os.SEEK_END)
        if is_parquet and options.header is not False and _is_large(stream, size, limits):
            source = RowGroups(file, options, limits)
            limits.check_shape(source.n_rows, len(source.names))
            if source.n_rows > 0:
                return source
        limits.check_held(size)
        stream.seek(0)
        return HeldTable(read_table(stream.read(), options, limits))


def _is_large(stream: IO[bytes], size: int, limits: SizeLimits) -> bool:
    """By its footer, which ends in its own length and four letters."""
    most = min(8 * MOST_CELLS_HELD, limits.max_body_bytes)
    if size > most:
        return True
    stream.seek(max(size - 8, 0))
    stream.seek(max(size - 8 - int.from_bytes(stream.read(4), "little"), 0))
    with suppress(*POLARS_FAILURES):  # then the reader of whole files has another way, or says why
        lazy = pl.scan_parquet(PARQUET + stream.read())
        return bool(8 * lazy.select(pl.len()).collect().item() * len(lazy.collect_schema()) > most)
    return False
