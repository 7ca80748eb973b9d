"""A backup of a running store, as one zip archive that any Redis and any storage can take.

    records.jsonl    a line for each job, dataset and model: `Record`
    keys.jsonl       a line for each other key that holds what users stored: `Key`
    files/ID/NAME    the bytes of each record's files

Each record is read in one step, and names all its files, so it is whole whatever happens meanwhile.
Indexes, timers and the work on unfinished jobs are left out, since a restore makes them anew.
"""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import IO, Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from lossgap_worker.store.blobs import Blob
from lossgap_worker.store.connection import FORMAT, PREFIX, Connection, decode, kind_of
from lossgap_worker.store.contents import AS_IT_CAME, Contents
from lossgap_worker.store.files import File
from lossgap_worker.store.job_files import JobFiles, blobs_in
from lossgap_worker.store.models import MissingFileError, RefusedError
from lossgap_worker.store.uploads import list_older_datasets

SIGNATURE = "lossgap backup, format "
TRANSIENT_KEYS = re.compile(
    r"(active|due|expiry|idempotency|leases|probe|promoted|queue|replicas|slots|totals|trash|unkept"
    r"|webhooks)(:.*)?|(job|ds|model)_[0-9a-f]{32}(:(chunks|files|mishaps|open|outputs|parts))?"
)
TRANSIENT_FIELDS = re.compile(
    r"build|bytes|\w+_bytes|folders_dropped|form-.*|in_storage|unconfirmed|writing:.*"
)


class Record(NamedTuple):
    id: str
    fields: dict[str, str]
    position: float | None
    """Of an upload in its list."""

    @property
    def blobs(self) -> list[Blob]:
        if kind_of(self.id) == "job":
            return list(blobs_in(self.id, self.fields).values())
        return [Blob(self.id, AS_IT_CAME, int(self.fields[AS_IT_CAME]))]

    def path_of(self, blob: Blob) -> str:
        return f"files/{self.id}/{blob.name}"


class Key(NamedTuple):
    name: str
    type: str
    value: Any
    """A text, a list of texts, texts by field, or pairs of a member and its score."""


class Backup:
    def __init__(self, connection: Connection, contents: Contents, files: JobFiles) -> None:
        self._connection, self._redis = connection, connection.redis
        self._contents, self._files = contents, files

    def write(self, target: IO[bytes]) -> tuple[list[str], list[str]]:
        """Return the ids that it holds, and those left out since the storage lacks their files."""
        saved, damaged, lines = list[str](), list[str](), File()
        list_older_datasets(self._connection)
        with ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1) as archive:
            archive.comment = f"{SIGNATURE}{FORMAT}".encode()
            # Jobs come first, so that the files of each exist by the time that those are sought.
            for kind in ("job", "dataset", "model"):
                for record in filter(None, map(self._read, set(self._connection.ids(kind)))):
                    if self._copy_files(record, archive):
                        lines.append(_line(_without_transient_fields(record)))
                        saved.append(record.id)
                    elif self._read(record.id):  # or it was only deleted meanwhile
                        damaged.append(record.id)
            _add(archive, "records.jsonl", lines)
            _add(archive, "keys.jsonl", File.of(b"".join(map(_line, self._other_keys()))))
        return saved, damaged

    def _read(self, key: str) -> Record | None:
        """None if it has gone, or is still being uploaded."""
        stored: Any = self._redis.hgetall(PREFIX + key)
        fields = decode(tuple(name.decode() for name in stored), stored.values())
        if "owner" not in fields:
            return None
        if kind_of(key) == "job":
            is_whole = fields["status"] == "succeeded"
            kept = {n: text for n, text in fields.items() if is_whole or not n.startswith("file:")}
            return Record(key, kept, None)
        index = f"{PREFIX}index:{fields['owner']}:{key.partition('_')[0]}"
        position: Any = self._redis.zscore(index, key)
        return Record(key, {AS_IT_CAME: fields["bytes"]} | fields, position) if position else None

    def _copy_files(self, record: Record, archive: ZipFile) -> bool:
        is_job = kind_of(record.id) == "job"
        try:
            for blob in record.blobs:
                file = self._files.fetch(blob) if is_job else self._contents.file(record.id)
                _add(archive, record.path_of(blob), file)
        except (MissingFileError, RefusedError):
            return False
        return True

    def _other_keys(self) -> Iterator[Key]:
        readers: dict[str, Callable[[bytes], Any]] = {
            "string": self._redis.get,
            "hash": self._redis.hgetall,
            "list": lambda key: self._redis.lrange(key, 0, -1),
            "set": self._redis.smembers,
            "zset": lambda key: self._redis.zrange(key, 0, -1, withscores=True),
        }
        for kind, read in readers.items():
            for key in set(self._redis.scan_iter(f"{PREFIX}*", count=1000, _type=kind)):
                name = key.decode().removeprefix(PREFIX)
                if not TRANSIENT_KEYS.fullmatch(name) and (value := _as_text(read(key))):
                    yield from _without_links(Key(name, kind, value))


def _without_transient_fields(record: Record) -> Record:
    kept = {n: text for n, text in record.fields.items() if not TRANSIENT_FIELDS.fullmatch(n)}
    return record._replace(fields=kept)


def _without_links(key: Key) -> Iterator[Key]:
    """A restore enters each record in the indexes, and each job with its uploads."""
    if key.type == "zset" and key.name.startswith("index:"):
        key = key._replace(value=[pair for pair in key.value if not kind_of(pair[0])])
    if key.type == "set" and kind_of(key.name.removesuffix(":jobs")):
        key = key._replace(value=[member for member in key.value if not kind_of(member)])
    if key.value:
        yield key


def _as_text(value: Any) -> Any:
    if isinstance(value, dict):
        return {_as_text(name): _as_text(each) for name, each in value.items()}
    if isinstance(value, list | set | tuple):
        return [_as_text(each) for each in value]
    return value.decode() if isinstance(value, bytes) else value


def _line(entry: Record | Key) -> bytes:
    return json.dumps(entry._asdict()).encode() + b"\n"


def _add(archive: ZipFile, path: str, file: File) -> None:
    with closing(file), archive.open(path, "w", force_zip64=True) as entry:
        shutil.copyfileobj(file.rewound(), entry)
