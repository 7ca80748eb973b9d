"""Put a backup into a store, which may be in use. What the store has already stays as it is, so a
restore that was cut off can be run again.
"""

import json
import re
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from lossgap.errors import InputError
from lossgap_worker.settings import MB
from lossgap_worker.store.backup import SIGNATURE, Key, Record
from lossgap_worker.store.connection import FORMAT, PREFIX, Connection, Script, kind_of
from lossgap_worker.store.contents import Contents
from lossgap_worker.store.files import File
from lossgap_worker.store.job_files import LARGE_PARTS, JobFiles
from lossgap_worker.store.models import UnavailableError

CHARGED_FIELDS = (*LARGE_PARTS, "error_detail", "digest", "description", "read")


class Restore:
    def __init__(self, connection: Connection, contents: Contents, files: JobFiles) -> None:
        self._connection, self._contents, self._files = connection, contents, files
        self._begin: Script[bool] = Script(connection, "restore/begin", bool, durable=True)
        self._finish: Script[bool] = Script(connection, "restore/finish", bool, durable=True)
        self._settle: Script[None] = Script(connection, "restore/settle")

    def read(self, path: Path) -> list[str]:
        """Return the ids of the records that were added."""
        try:
            with ZipFile(path) as archive:
                _check(archive)
                return self._restore(archive)
        except (BadZipFile, zlib.error) as error:
            raise InputError("unreadable_data", f"This is no whole backup: {error}.") from error

    def _restore(self, archive: ZipFile) -> list[str]:
        def records() -> Iterator[Record]:
            return (Record(**line) for line in _lines(archive, "records.jsonl"))

        known = {record.id for record in records()}
        uploads = [record for record in records() if kind_of(record.id) != "job"]
        jobs = (record for record in records() if kind_of(record.id) == "job")
        self._contents.empty_trash(len(known))
        added = [each.id for group in (uploads, jobs) for each in group if self._add(each, archive)]
        for line in _lines(archive, "keys.jsonl"):
            self._add_key(Key(**line), known)
        for upload in uploads:
            self._settle(id=upload.id)
        self._connection.confirm()
        return added

    def _add(self, record: Record, archive: ZipFile) -> bool:
        size, is_job = sum(blob.size for blob in record.blobs), kind_of(record.id) == "job"
        self._connection.disks.check_intake(size)
        if not self._begin(id=record.id, bytes=size, in_storage=bool(self._contents.storage)):
            return False
        for blob in record.blobs:
            with closing(File()) as file, archive.open(record.path_of(blob)) as entry:
                while chunk := entry.read(MB):
                    file.append(chunk)
                if is_job:
                    self._files.write(blob, file)
                else:
                    self._contents.put_file(record.id, file)
        texts = sum(len(record.fields.get(name, "").encode()) for name in CHARGED_FIELDS)
        about = {"id": record.id, "bytes": size, "text_bytes": texts}
        position = f"{record.position or 0:.0f}"
        if not self._finish(json.dumps(record.fields), position=position, **about):
            raise UnavailableError("The storage took too long over a file. Restore again.")
        return True

    def _add_key(self, key: Key, known: set[str]) -> None:
        def exists(member: str) -> bool:
            return not kind_of(member) or member in known

        redis, name = self._connection.redis, PREFIX + key.name
        if not exists(key.name.partition(":")[0]):
            return
        match key.type:
            case "string":
                redis.set(name, key.value, nx=True)
            case "hash" if not redis.hlen(name):
                redis.hset(name, mapping=key.value)
            case "list" if not redis.llen(name):
                redis.rpush(name, *key.value)
            case "set" if members := list(filter(exists, key.value)):
                redis.sadd(name, *members)
            case "zset" if scores := {each: score for each, score in key.value if exists(each)}:
                redis.zadd(name, scores, nx=True)


def _lines(archive: ZipFile, path: str) -> Iterator[dict[str, Any]]:
    with archive.open(path) as lines:
        yield from map(json.loads, lines)


def _check(archive: ZipFile) -> None:
    """All of it, before anything is written."""
    signed = re.fullmatch(rf"{SIGNATURE}(\d+)".encode(), archive.comment)
    if not signed:
        raise BadZipFile("lossgap backup did not write it")
    if int(signed[1]) > FORMAT:
        raise InputError("newer_format", "A later release of lossgap wrote this backup. Upgrade.")
    for path in archive.namelist():
        if not re.fullmatch(r"(records|keys)\.jsonl|files/\w+/[\w-]+", path):
            raise BadZipFile(f"{path} does not belong in it")
    if damaged := archive.testzip():
        raise BadZipFile(f"{damaged} is damaged")
