"""The three places where the bytes of files may lie: Redis, a folder, or a bucket."""

import io
import os
import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from lossgap_worker.addresses import ObjectAddress, storage_address
from lossgap_worker.settings import MB
from lossgap_worker.store import s3
from lossgap_worker.store.connection import PREFIX, Connection, Script
from lossgap_worker.store.files import File
from lossgap_worker.store.models import MissingFileError, UnavailableError, unusable


class Blob(NamedTuple):
    """One of the files of a dataset or a model, or a piece of one of a job's."""

    folder: str
    name: str
    size: int
    in_storage: bool = True


class InRedis:
    """Only the file as it came, in a list that goes with its record."""

    CHUNK = 4 * MB  # a larger write would stall Redis noticeably

    def __init__(self, connection: Connection) -> None:
        self._redis = connection.redis
        self._append: Script[None] = Script(connection, "uploads/append", durable=True)

    def put(self, blob: Blob, file: File) -> None:
        for at, chunk in enumerate(file.chunks(self.CHUNK)):
            self._append(chunk, id=blob.folder, at=at)

    def fetch(self, blob: Blob) -> File:
        file = File()
        for at in range(-(-blob.size // self.CHUNK)):
            chunk: Any = self._redis.lindex(f"{PREFIX}{blob.folder}:chunks", at)
            if chunk is None:
                raise MissingFileError
            file.append(chunk)
        return file


class Storage(ABC):
    """The place that LOSSGAP_STORAGE_URL names. While it is away, each method says so."""

    @abstractmethod
    def put(self, blob: Blob, file: File) -> None:
        """Write it durably."""

    @abstractmethod
    def fetch(self, blob: Blob) -> File: ...

    def open(self, blob: Blob) -> File:
        """The same, for a process that may want only parts of it, and passes it to no other."""
        return self.fetch(blob)

    @abstractmethod
    def erase(self, upload: str) -> None:
        """All its blobs, whole or not."""

    @abstractmethod
    def probe(self) -> None:
        """Raise `UnavailableError` unless a small file can be written and erased."""


class Folder(Storage):
    def __init__(self, root: Path) -> None:
        self._root = root
        with suppress(OSError):  # `check` tells
            root.mkdir(mode=0o700, parents=True, exist_ok=True)

    def put(self, blob: Blob, file: File) -> None:
        folder = self._root / blob.folder
        with self._reaching():
            folder.mkdir(exist_ok=True)
            # Not emptied first: a repeated write has the same bytes, and someone may be reading.
            descriptor = os.open(folder / blob.name, os.O_WRONLY | os.O_CREAT, 0o666)
            with os.fdopen(descriptor, "wb") as stored:
                shutil.copyfileobj(file.rewound(), stored, MB)
                stored.truncate()
                os.fsync(stored.fileno())
            for each in (folder, self._root):
                _sync(each)

    def fetch(self, blob: Blob) -> File:
        with self._reaching(), suppress(FileNotFoundError):
            file = File((self._root / blob.folder / blob.name).open("rb"))
            if file.size == blob.size:
                return file
        self.check()
        raise MissingFileError

    def erase(self, upload: str) -> None:
        self.check()
        with self._reaching(), suppress(FileNotFoundError):
            shutil.rmtree(self._root / upload)

    def probe(self) -> None:
        self.check()
        with self._reaching(), tempfile.TemporaryFile(buffering=0, dir=self._root) as file:
            file.write(b"1")
            os.fsync(file.fileno())

    def check(self) -> None:
        if not os.access(self._root, os.R_OK | os.X_OK):
            raise UnavailableError("The folder in LOSSGAP_STORAGE_URL is missing or unreadable.")

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise unusable("The folder in LOSSGAP_STORAGE_URL", error) from error


def _sync(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Bucket(Storage):
    """A blob is a row of objects. A multipart upload that was cut off would linger unseen."""

    BRIEF = 1  # seconds of patience, for what is tried again anyway

    def __init__(self, address: ObjectAddress) -> None:
        self._address, self._objects = address, s3.open_bucket(address)

    def put(self, blob: Blob, file: File) -> None:
        for key, chunk in zip(self._keys(blob), file.chunks(s3.CHUNK), strict=True):
            self._put(key, chunk, s3.PATIENCE)

    def fetch(self, blob: Blob) -> File:
        file = File()
        with suppress(FileNotFoundError):
            for key in self._keys(blob):
                file.append(s3.read_object(self._objects, key))
        if file.size != blob.size:
            raise MissingFileError
        return file

    def open(self, blob: Blob) -> File:
        if blob.size <= s3.CHUNK:
            return self.fetch(blob)
        return File(io.BufferedReader(s3.Ranges(self._objects, self._keys(blob), blob.size)))

    def erase(self, upload: str) -> None:
        def delete_all() -> None:
            if found := self._objects.list(upload).collect():
                self._objects.delete([each["path"] for each in found])

        try:
            s3.request(delete_all, self.BRIEF)
        except FileNotFoundError:  # some services say so where another process was quicker
            raise UnavailableError(s3.BUSY) from None

    def probe(self) -> None:
        self._put("probe/file", b"1", self.BRIEF)
        with suppress(FileNotFoundError):  # another process may have erased it
            s3.request(lambda: self._objects.get("probe/file").bytes(), self.BRIEF)
        self.erase("probe")

    def _put(self, key: str, chunk: bytes, patience: float) -> None:
        objects = s3.open_bucket(self._address, sending=len(chunk))
        try:
            s3.request(lambda: objects.put(key, chunk, use_multipart=False), patience)
        except FileNotFoundError:
            raise UnavailableError("AWS_ENDPOINT_URL leads to no object storage.") from None

    def _keys(self, blob: Blob) -> list[str]:
        return [f"{blob.folder}/{blob.name}.{at}" for at in range(-(-blob.size // s3.CHUNK))]


def open_storage(url: str) -> Storage:
    address = storage_address(url)
    return Folder(address) if isinstance(address, Path) else Bucket(address)
