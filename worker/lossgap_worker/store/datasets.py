"""Stored tables. The file is kept as it came, so a job can still say how to read it."""

from typing import Any

from lossgap.spec import ReadOptions
from lossgap_worker.settings import MB
from lossgap_worker.store.connection import (
    PREFIX,
    Connection,
    Script,
    new_id,
    not_found,
    reaching_redis,
    storage_full,
)
from lossgap_worker.store.models import Dataset, Description, RefusedError, moment

CHUNK = 4 * MB  # a larger write would stall Redis noticeably
FULLEST = 0.7  # of Redis's maxmemory; the rest is for the work on accepted jobs


class Datasets:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._redis = connection, connection.redis
        self._open: Script[bool] = Script(connection, "datasets/open", bool)
        self._keep: Script[None] = Script(connection, "datasets/keep")
        self._discard: Script[None] = Script(connection, "datasets/discard")
        self._delete: Script[str | None] = Script(connection, "datasets/delete", str | None)

    @reaching_redis()
    def add(self, owner: str, data: bytes, read: ReadOptions, description: Description) -> str:
        """Store a table. It soon goes again, unless it is kept or a job refers to it."""
        dataset, text = new_id("dataset"), description.model_dump_json()
        if not self._open(
            text, id=dataset, owner=owner, read=read.model_dump_json(), bytes=len(data)
        ):
            raise storage_full(f"max_stored_bytes ({self._connection.settings.max_stored_bytes})")
        for start in range(0, len(data), CHUNK):
            self._redis.rpush(f"{PREFIX}{dataset}:chunks", data[start : start + CHUNK])
        return dataset

    @reaching_redis()
    def check_room(self, size: int) -> None:
        memory: Any = self._redis.info("memory")
        most = memory.get("maxmemory")
        if most and memory["used_memory"] + size > FULLEST * most:
            raise storage_full(f"{FULLEST:.0%} of Redis's maxmemory")

    def keep(self, dataset: str) -> None:
        self._keep(id=dataset)

    def discard_if_unused(self, dataset: str) -> None:
        self._discard(id=dataset)

    def get(self, owner: str, dataset: str) -> Dataset:
        record = self._connection.read_own(owner, "dataset", dataset, "description", "expires_at")
        description = Description.model_validate_json(record["description"])
        return Dataset(**dict(description), id=dataset, expires_at=moment(record.get("expires_at")))

    def read_options(self, owner: str, dataset: str) -> ReadOptions:
        """The options that came with the upload."""
        record = self._connection.read_own(owner, "dataset", dataset, "read")
        return ReadOptions.model_validate_json(record["read"])

    def size(self, dataset: str) -> int:
        return int(self._connection.read(dataset, "bytes").get("bytes", 0))

    @reaching_redis()
    def content(self, dataset: str) -> bytes:
        name, size = f"{PREFIX}{dataset}:chunks", self.size(dataset)
        chunks: list[Any] = [self._redis.lindex(name, at) for at in range(-(-size // CHUNK))]
        if not chunks or None in chunks:
            raise not_found("dataset")
        return b"".join(chunks)

    def delete(self, owner: str, dataset: str) -> None:
        self._connection.read_own(owner, "dataset", dataset)
        if job := self._delete(id=dataset, owner=owner):
            raise RefusedError(
                409, "dataset_in_use", f"The unfinished job {job} uses it. Cancel that first."
            )
