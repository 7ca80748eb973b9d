"""Bytes that need not fit in memory."""

import hashlib
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.reduction import DupFd
from typing import IO, Any

from lossgap_worker.settings import MB
from lossgap_worker.store.models import unusable


class File:
    """An open file, by default a new one with no name, so that a crash leaves nothing behind.

    Pickled, it passes to a child process as a descriptor, and so is not copied.
    """

    def __init__(self, stream: IO[bytes] | None = None) -> None:
        self.stream: IO[bytes] = stream or tempfile.SpooledTemporaryFile(MB)  # noqa: SIM115
        self.close = weakref.finalize(self, _close, self.stream)

    @classmethod
    def of(cls, content: bytes) -> "File":
        file = cls()
        file.append(content)
        return file

    @property
    def size(self) -> int:
        """Asking moves the position to the end."""
        return self.stream.seek(0, os.SEEK_END)

    def append(self, chunk: bytes | memoryview) -> None:
        with using_temporary_files():
            self.stream.seek(0, os.SEEK_END)
            self.stream.write(chunk)
            self.stream.flush()

    def rewound(self) -> IO[bytes]:
        # The first drops the buffer, which is stale if another process has moved the position.
        self.stream.seek(0, os.SEEK_END)
        self.stream.seek(0)
        return self.stream

    def read(self, most: int = -1) -> bytes:
        """From the start."""
        return self.rewound().read(most)

    def chunks(self, size: int = MB) -> Iterator[bytes]:
        stream = self.rewound()
        return iter(lambda: stream.read(size), b"")

    def sha256(self) -> "hashlib._Hash":
        digest = hashlib.sha256()
        for chunk in self.chunks():
            digest.update(chunk)
        return digest

    def descriptor(self) -> int:
        """Asking moves a small file from memory to the disk."""
        with using_temporary_files():
            descriptor = self.stream.fileno()
            self.stream.flush()
        return descriptor

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (DupFd(self.descriptor()), "r+b" if self.stream.writable() else "rb")


def _close(stream: IO[bytes]) -> None:
    with suppress(OSError):  # it tries once more to write what a full disk has refused
        stream.close()


def _reopened(descriptor: Any, mode: str) -> File:
    return File(os.fdopen(descriptor.detach(), mode))


@contextmanager
def using_temporary_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise unusable("The temporary folder", error) from error
