"""Find the row of column names below titles and notes."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from lossgap.io.grid import ambiguous, unreadable
from lossgap.io.text import USUAL_MISSING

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
    first = next(
        i for i, record in enumerate(head) if 2 * record.filled > usual or _is_corner(record)
    )
    at = _names_below_notes(head, usual) or first
    _refuse_data_as_header(head[at])
    return at


def _is_corner(record: Record) -> bool:
    """The header of one column beside unnamed row names."""
    return len(record.cells) == 2 and not record.cells[0].strip()


def _names_below_notes(head: Sequence[Record], usual: int) -> int | None:
    """Notes and group names have gaps. The first full row is the header if it has only words,
    and numbers follow; a row of data would have numbers or missing values itself.
    """
    for at, (record, below) in enumerate(pairwise(head)):
        if record.filled >= usual and not record.cells[0].startswith("#"):
            has_gaps = any(cell.strip().lower() in USUAL_MISSING for cell in record.cells)
            is_names = not (record.numbers or has_gaps) and below.numbers > 0
            return at if is_names else None
    return None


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
