"""How large a table may be."""

import sys
from dataclasses import dataclass

from lossgap.errors import InputError


@dataclass(frozen=True)
class SizeLimits:
    max_body_bytes: int = sys.maxsize - 1
    max_rows: int = sys.maxsize
    max_columns: int = sys.maxsize

    def check_unpacked(self, size: int) -> None:
        if size > self.max_body_bytes:
            raise InputError(
                "too_large",
                f"Unpacked, the table is larger than max_body_bytes ({self.max_body_bytes}). "
                "Send fewer rows or columns.",
            )

    def check_held(self, size: int) -> None:
        if size > self.max_body_bytes:
            raise InputError(
                "too_large",
                f"The file is larger than max_body_bytes ({self.max_body_bytes}). Only a table in "
                "Parquet may be.",
            )

    def check_rows_used(self, rows: int, columns: int) -> None:
        if rows > (most := self.max_body_bytes // (8 * columns)):
            raise InputError(
                "too_large",
                f"max_rows: unpacked, {rows} rows of this table are larger than max_body_bytes "
                f"({self.max_body_bytes}). Set it to at most {most}.",
            )

    def check_shape(self, rows: int, columns: int) -> None:
        for name, count, most in (
            ("rows", rows, self.max_rows),
            ("columns", columns, self.max_columns),
        ):
            if count > most:
                raise InputError(
                    "limit_exceeded",
                    f"The table has {count} {name}, more than max_{name} ({most}). Send fewer.",
                )
