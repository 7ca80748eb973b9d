"""Find the row of column names below titles and notes."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from lossgap.table.grid import ambiguous, unreadable

NUMBER = re.compile(r"\s*[-+]?[\d.,]*\d([eE][-+]?\d+)?\s*")
ROWS_TO_SEARCH = 200


class Record(NamedTuple):
    line: int
    """Where it starts, counted from 1."""
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def numbers(self) -> int:
        return sum(bool(NUMBER.fullmatch(cell)) for cell in self.cells)


def find_header(records: Sequence[Record], header_row: int | None) -> int:
    """The header's position among records, none of which is empty."""
    if not records:
        raise unreadable("The file is empty.")
    if header_row is not None:
        lines = [record.line for record in records]
        if header_row not in lines:
            raise unreadable(f"read.header_row: no row starts at line {header_row}.")
        return lines.index(header_row)

    head = records[:ROWS_TO_SEARCH]
    widths = sorted(record.filled for record in head)
    usual = widths[len(widths) * 3 // 4]
    at = next(i for i, record in enumerate(head) if 2 * record.filled > usual or _is_corner(record))
    while at + 2 < len(head) and _is_above_header(head[at], head[at + 1], head[at + 2]):
        at += 1
    _refuse_data_as_header(head[at])
    return at


def _is_corner(record: Record) -> bool:
    """The header of one column beside unnamed row names."""
    return len(record.cells) == 2 and not record.cells[0].strip()


def _is_above_header(record: Record, second: Record, third: Record) -> bool:
    """A note or a row of group names has gaps; the names below have none, unlike data no number."""
    gaps = second.filled - record.filled
    lacks_only_row_names = gaps == 1 and (
        not record.cells[0].strip() or len(record.cells) == record.filled
    )
    if gaps < 0 or second.numbers:
        return False
    if gaps and not lacks_only_row_names:
        return third.numbers > 0 or third.filled >= second.filled > record.filled + 1
    return gaps == 0 and third.filled > second.filled + 1 and not third.numbers


def _refuse_data_as_header(header: Record) -> None:
    cells = [cell.strip() for cell in header.cells if cell.strip()]
    counts_up = all(cell.isdecimal() for cell in cells) and cells == sorted(
        set(cells), key=lambda cell: (len(cell), cell)
    )
    if header.numbers == len(cells) and not counts_up:
        raise ambiguous(
            f"Line {header.line} holds only numbers, so the file seems to have no column names. "
            f"Add a line of names, or set read.header_row to {header.line} if these are the names."
        )
