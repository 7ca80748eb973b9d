"""Stored tables and models. A file is kept as it came, so a job can still say how to read it."""

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

from lossgap.result import Answer
from lossgap.spec import ReadOptions
from lossgap_worker.settings import MB
from lossgap_worker.store.connection import (
    ID_PREFIXES,
    PREFIX,
    Connection,
    Script,
    new_id,
    not_found,
    reaching_redis,
    storage_full,
)
from lossgap_worker.store.models import (
    Dataset,
    Description,
    ModelDescription,
    RefusedError,
    StoredModel,
    moment,
)

CHUNK = 4 * MB  # a larger write would stall Redis noticeably
FULLEST = 0.7  # of Redis's maxmemory; the rest is for the work on accepted jobs
SHOWN = ("description", "expires_at")

Shown = TypeVar("Shown", bound=Answer)


class Uploads(ABC, Generic[Shown]):
    """The files of one kind."""

    kind: str

    def __init__(self, connection: Connection) -> None:
        self._connection, self._redis = connection, connection.redis
        self._open: Script[bool] = Script(connection, "uploads/open", bool)
        self._keep: Script[None] = Script(connection, "uploads/keep")
        self._discard: Script[None] = Script(connection, "uploads/discard")
        self._delete: Script[str | None] = Script(connection, "uploads/delete", str | None)

    @abstractmethod
    def _shown(self, upload: str, record: dict[str, str]) -> Shown: ...

    @reaching_redis()
    def add(
        self, owner: str, data: bytes, description: Answer, read: ReadOptions | None = None
    ) -> str:
        """Store a file. It soon goes again, unless it is kept or a job refers to it."""
        self.check_room(len(data))
        upload, text = new_id(self.kind), description.model_dump_json()
        options = read.model_dump_json() if read else "{}"
        if not self._open(text, id=upload, owner=owner, read=options, bytes=len(data)):
            raise storage_full(f"max_stored_bytes ({self._connection.settings.max_stored_bytes})")
        for start in range(0, len(data), CHUNK):
            self._redis.rpush(f"{PREFIX}{upload}:chunks", data[start : start + CHUNK])
        return upload

    @reaching_redis()
    def check_room(self, size: int) -> None:
        memory: Any = self._redis.info("memory")
        most = memory.get("maxmemory")
        if most and memory["used_memory"] + size > FULLEST * most:
            raise storage_full(f"{FULLEST:.0%} of Redis's maxmemory")

    def keep(self, owner: str, upload: str) -> Shown:
        """Let the file stay for the time of retention, with or without a job."""
        self._keep(id=upload)
        return self.get(owner, upload)

    def discard_if_unused(self, upload: str) -> None:
        self._discard(id=upload)

    def get(self, owner: str, upload: str) -> Shown:
        return self._shown(upload, self._connection.read_own(owner, self.kind, upload, *SHOWN))

    def page(self, owner: str, limit: int, cursor: str | None) -> tuple[list[Shown], str | None]:
        index = f"index:{owner}:{ID_PREFIXES[self.kind]}"
        records, following = self._connection.page(index, SHOWN, limit, cursor)
        return [self._shown(*each) for each in records.items()], following

    def size(self, upload: str) -> int:
        return int(self._connection.read(upload, "bytes").get("bytes", 0))

    @reaching_redis()
    def content(self, upload: str) -> bytes:
        name, size = f"{PREFIX}{upload}:chunks", self.size(upload)
        chunks: list[Any] = [self._redis.lindex(name, at) for at in range(-(-size // CHUNK))]
        if not chunks or None in chunks:
            raise not_found(self.kind)
        return b"".join(chunks)

    def delete(self, owner: str, upload: str) -> None:
        self._connection.read_own(owner, self.kind, upload)
        if job := self._delete(id=upload, owner=owner):
            raise RefusedError(
                409, f"{self.kind}_in_use", f"The unfinished job {job} uses it. Cancel that first."
            )


class Datasets(Uploads[Dataset]):
    kind = "dataset"

    def read_options(self, owner: str, dataset: str) -> ReadOptions:
        """The options that came with the upload."""
        record = self._connection.read_own(owner, "dataset", dataset, "read")
        return ReadOptions.model_validate_json(record["read"])

    def page(self, owner: str, limit: int, cursor: str | None) -> tuple[list[Dataset], str | None]:
        self._list_older_formats()
        return super().page(owner, limit, cursor)

    @reaching_redis()
    def _list_older_formats(self) -> None:
        """Before format 3, no index held the datasets. This is done once for each store."""
        if not self._redis.hexists(f"{PREFIX}totals", "datasets_listed"):
            index: Script[None] = Script(self._connection, "uploads/index")
            for name in self._redis.scan_iter(f"{PREFIX}ds_{'?' * 32}", count=1000):
                index(id=name.decode().removeprefix(PREFIX))
            self._redis.hset(f"{PREFIX}totals", "datasets_listed", "1")

    def _shown(self, upload: str, record: dict[str, str]) -> Dataset:
        description = Description.model_validate_json(record["description"])
        return Dataset(**dict(description), id=upload, expires_at=moment(record.get("expires_at")))


class Models(Uploads[StoredModel]):
    kind = "model"

    def _shown(self, upload: str, record: dict[str, str]) -> StoredModel:
        described = dict(ModelDescription.model_validate_json(record["description"]))
        return StoredModel(**described, id=upload, expires_at=moment(record.get("expires_at")))
