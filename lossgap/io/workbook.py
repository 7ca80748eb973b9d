"""Grids from spreadsheets."""

import io
import zipfile
from collections.abc import Sequence

from python_calamine import CalamineError, CalamineWorkbook

from lossgap.errors import InputError, quote, suggestion
from lossgap.io.frames import series_from_values, text_of
from lossgap.io.grid import Grid, unreadable
from lossgap.io.header import ROWS_TO_SEARCH, Record, find_header
from lossgap.io.limits import SizeLimits
from lossgap.spec import ReadOptions

Row = Sequence[object]


def grid_from_workbook(data: bytes, options: ReadOptions, limits: SizeLimits) -> Grid:
    limits.check_unpacked(_unpacked_size(data))
    sheet, cells = _read_sheet(data, options.sheet, limits)
    rows = [
        (line, row)
        for line, row in enumerate(cells, 1)
        if line >= (options.header_row or 1) and any(cell != "" for cell in row)
    ]
    head = [Record(line, [text_of(cell) for cell in row]) for line, row in rows[:ROWS_TO_SEARCH]]
    at = find_header(head, options.header_row)
    names, body = head[at].cells, rows[at + 1 :]
    columns = [
        series_from_values(name, [None if row[i] == "" else row[i] for _, row in body])
        for i, name in enumerate(names)
    ]
    found = ReadOptions(sheet=sheet, header_row=head[at].line)
    return Grid(names, columns, found, lambda row: f"row {body[row][0]}")


def _unpacked_size(data: bytes) -> int:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return sum(entry.file_size for entry in archive.infolist())
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return len(data)  # an old xls file, or damaged


def _read_sheet(data: bytes, wanted: str | None, limits: SizeLimits) -> tuple[str, Sequence[Row]]:
    """The sheet asked for, or else the first that holds a table."""
    try:
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = workbook.sheet_names
        if wanted is not None and wanted not in names:
            raise unreadable(f"read.sheet: no sheet {quote(wanted)}. {suggestion(wanted, names)}")
        for name in names if wanted is None else [wanted]:
            sheet = workbook.get_sheet_by_name(name)
            if sheet.height > 1 and sheet.width > 1:
                limits.check_unpacked(8 * sheet.total_height * sheet.total_width)
                return name, sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        if "Cell limit" in str(error):
            raise InputError(
                "too_large",
                "The sheet spans over 100 million cells. Delete stray cells far from the table.",
            ) from None
        raise unreadable(
            "The file is a zip archive or a damaged or encrypted workbook. Send the table itself."
        ) from None
    raise unreadable("The workbook has no sheet with a table; read.sheet picks one.")
