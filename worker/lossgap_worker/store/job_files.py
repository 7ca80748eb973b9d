"""The files that a job owns. Its tasks write them in numbered pieces, and they go with the job."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from lossgap_worker.store.blobs import Blob, InRedis
from lossgap_worker.store.connection import PREFIX, Connection, Script
from lossgap_worker.store.contents import Contents
from lossgap_worker.store.files import File
from lossgap_worker.store.models import Attempt, MissingFileError

PLACE = ("in_storage", "folders_dropped")
"""The fields of a job that say where its pieces lie."""
LARGE_PARTS = ("spec", "result", "reruns")
"""The fields of a succeeded job that may lie in the storage, each as a file of one piece."""


class JobFiles:
    def __init__(self, connection: Connection, contents: Contents) -> None:
        self._connection, self._contents = connection, contents
        self._begin: Script[str | None] = Script(
            connection, "files/begin", str | None, durable=True
        )
        self._append: Script[None] = Script(connection, "files/append", durable=True)
        self._written: Script[None] = Script(connection, "files/written", durable=True)

    def put(self, attempt: Attempt, name: str, piece: int, file: File) -> None:
        """Write a piece, unless the job has it already or the task is not wanted.

        A blob is named after its digest, so two runs of one task cannot spoil each other's bytes.
        """
        field, entry = piece_field(name, piece), f"{file.sha256().hexdigest()[:16]}:{file.size}"
        about = attempt._asdict() | {"piece": field, "bytes": file.size}
        about["in_storage"] = bool(self._contents.storage)
        self._connection.disks.check_work(file.size)
        if folder := self._begin(**about):
            self.write(_blob(folder, field, entry), file)
            self._written(folder=folder, entry=entry, **about)

    def pieces(self, job: str, name: str) -> dict[int, Blob]:
        """By number, in order. The caller checks whose job it is."""
        names: Any = self._connection.redis.hkeys(PREFIX + job)
        fields = [each.decode() for each in names if each.startswith(f"file:{name}:".encode())]
        blobs = blobs_in(job, self._connection.read(job, *PLACE, *fields))
        return dict(sorted((int(field.rpartition(":")[2]), blobs[field]) for field in blobs))

    def fetch(self, blob: Blob) -> File:
        if blob.in_storage:
            return self._contents.required_storage().fetch(blob)
        file, key = File(), f"{PREFIX}{blob.folder.partition('-')[0]}:files"
        for at in range(-(-blob.size // InRedis.CHUNK)):
            chunk: Any = self._connection.redis.hget(key, f"{blob.name}.{at}")
            if chunk is None:
                raise MissingFileError
            file.append(chunk)
        return file

    def with_parts(self, job: str, record: dict[str, str]) -> dict[str, str]:
        """The record, with the texts of the `LARGE_PARTS` that it names in place of holding."""
        named = blobs_in(job, record) if record["status"] == "succeeded" else {}
        parts = {
            name: named[piece_field(name)] for name in LARGE_PARTS if piece_field(name) in named
        }
        return record | {
            name: self._text(blob) for name, blob in parts.items() if name not in record
        }

    def _text(self, blob: Blob) -> str:
        with closing(self.fetch(blob)) as file:
            return file.read().decode()

    def write(self, blob: Blob, file: File) -> None:
        """Only the bytes, to the storage or else to Redis."""
        if self._contents.storage:
            return self._contents.storage.put(blob, file)
        for at, chunk in enumerate(file.chunks(InRedis.CHUNK)):
            self._append(chunk, folder=blob.folder, chunk=f"{blob.name}.{at}")
        return None


def piece_field(name: str, piece: int = 0) -> str:
    return f"file:{name}:{piece}"


def with_places(*names: str) -> tuple[str, ...]:
    """These fields of a job, and those that say where else they may lie."""
    pieces = (piece_field(name) for name in names if name in LARGE_PARTS)
    return tuple(dict.fromkeys((*names, "status", *PLACE, *pieces)))


def blobs_in(job: str, record: Mapping[str, str]) -> dict[str, Blob]:
    """The pieces that these fields of a job name, by field."""
    folder = f"{job}-{record['folders_dropped']}" if "folders_dropped" in record else job
    return {
        field: _blob(folder, field, entry)._replace(in_storage="in_storage" in record)
        for field, entry in record.items()
        if field.startswith("file:")
    }


def _blob(folder: str, field: str, entry: str) -> Blob:
    (_, name, piece), (digest, size) = field.split(":"), entry.split(":")
    return Blob(folder, f"{name}-{piece}-{digest}", int(size))
