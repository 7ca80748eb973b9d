"""Where a local run keeps the pieces of its files."""

import os
import tempfile
import weakref
from typing import IO, Any

from lossgap.engine.stage import FilePiece

MOST_IN_MEMORY = 100_000_000  # bytes


class Pieces:
    """The first in memory, and the others in a temporary file that has no name."""

    def __init__(self) -> None:
        self._held: dict[tuple[str, int], bytes] = {}
        self._places: dict[tuple[str, int], tuple[int, int]] = {}
        self._file: IO[bytes] | None = None
        self._size = 0

    def __len__(self) -> int:
        return len(self._held) + len(self._places)

    def write(self, piece: FilePiece) -> None:
        self._size += len(piece.content)
        if self._size <= MOST_IN_MEMORY:
            self._held[piece.name, piece.number] = piece.content
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._places[piece.name, piece.number] = self._file.seek(0, os.SEEK_END), len(piece.content)
        self._file.write(piece.content)

    def read(self, name: str, number: int) -> bytes:
        if self._file is None or (name, number) in self._held:
            return self._held[name, number]
        start, size = self._places[name, number]
        self._file.seek(start)
        return self._file.read(size)

    def __getstate__(self) -> dict[str, Any]:
        """A copy holds them all itself."""
        held = {key: self.read(*key) for key in (*self._held, *self._places)}
        return vars(self) | {"_held": held, "_places": {}, "_file": None}
