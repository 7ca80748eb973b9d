"""Stored tables and models. A file is kept as it came, so a job can still say how to read it."""

from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Generic, TypeVar

from lossgap.answer import Answer
from lossgap.tables.options import ReadOptions
from lossgap_worker.store.connection import (
    ID_PREFIXES,
    Connection,
    Script,
    new_id,
    storage_full,
)
from lossgap_worker.store.contents import Contents
from lossgap_worker.store.files import File
from lossgap_worker.store.models import (
    Dataset,
    Description,
    ModelDescription,
    RefusedError,
    StoredModel,
    UnavailableError,
    UnconfirmedError,
    moment,
)

FULLEST = 0.7  # of Redis's maxmemory; the rest is for the work on accepted jobs
SHOWN = ("description", "expires_at", "table_expires_at")

Shown = TypeVar("Shown", bound=Answer)


class Uploads(ABC, Generic[Shown]):
    """The files of one kind."""

    kind: str

    def __init__(self, connection: Connection, contents: Contents) -> None:
        self._connection, self._redis, self._contents = connection, connection.redis, contents
        self._open: Script[bool] = Script(connection, "uploads/open", bool, durable=True)
        self._keep: Script[None] = Script(connection, "uploads/keep", durable=True)
        self._hold: Script[None] = Script(connection, "uploads/hold", durable=True)
        self._discard: Script[None] = Script(connection, "uploads/discard")
        self._delete: Script[str | None] = Script(
            connection, "uploads/delete", str | None, durable=True
        )
        self._withdraw: Script[str | None] = Script(connection, "uploads/delete", str | None)

    @abstractmethod
    def _shown(self, upload: str, record: dict[str, str]) -> Shown: ...

    def add(
        self, owner: str, file: File, description: Answer, read: ReadOptions | None = None
    ) -> str:
        """Store a file. It soon goes again, unless it is kept or a job refers to it."""
        upload, text = new_id(self.kind), description.model_dump_json()
        options, in_storage = read.model_dump_json() if read else "{}", bool(self._contents.storage)
        self._connection.disks.check_intake(file.size)
        self.check_room(len(text) + (0 if in_storage else file.size))
        record = {"id": upload, "owner": owner, "read": options, "in_storage": in_storage}
        try:
            if not self._open(text, bytes=file.size, **record):
                most = self._connection.settings.max_stored_bytes
                raise storage_full(f"max_stored_bytes ({most})")
            self._contents.put_file(upload, file)
        except UnavailableError:
            self.discard_if_unused(upload)
            raise
        return upload

    def check_room(self, size: int) -> None:
        """Refuse intake if the disk is full, or if Redis lacks the memory for `size` bytes."""
        self._connection.disks.check_intake()
        memory = self._redis.checked_memory()
        most = memory.get("maxmemory")
        if most and memory["used_memory"] + size > FULLEST * most:
            raise storage_full(f"{FULLEST:.0%} of Redis's maxmemory")

    def keep(self, owner: str, upload: str, by_itself: bool = True) -> Shown:
        """Let the file stay with or without a job, or else only as if it had come with one."""
        try:
            (self._keep if by_itself else self._hold)(id=upload)
        except UnconfirmedError:
            with suppress(UnavailableError):  # so that a retry leaves no second copy
                self._withdraw(id=upload, owner=owner)
            raise
        return self.get(owner, upload)

    def discard_if_unused(self, upload: str) -> None:
        with suppress(UnavailableError):  # then it expires instead
            self._discard(id=upload)

    def get(self, owner: str, upload: str) -> Shown:
        return self._shown(upload, self._connection.read_own(owner, self.kind, upload, *SHOWN))

    def page(self, owner: str, limit: int, cursor: str | None) -> tuple[list[Shown], str | None]:
        index = f"index:{owner}:{ID_PREFIXES[self.kind]}"
        records, following = self._connection.page(index, SHOWN, limit, cursor)
        return [self._shown(*each) for each in records.items()], following

    def delete(self, owner: str, upload: str) -> None:
        self._connection.read_own(owner, self.kind, upload)
        if user := self._delete(id=upload, owner=owner):
            detail = f"The unfinished job {user} uses it. Cancel that first."
            if name := self._connection.read(user, "name").get("name"):
                detail = f"It is the baseline of the series {name!r}. Move that or end it first."
            raise RefusedError(409, f"{self.kind}_in_use", detail)
        with suppress(UnavailableError):  # then a worker does it later
            self._contents.empty_trash(5)


def list_older_datasets(connection: Connection) -> None:
    """Before format 3, no index held them."""
    connection.once_per_store("datasets_listed", "dataset", "uploads/index")


class Datasets(Uploads[Dataset]):
    kind = "dataset"

    def read_options(self, owner: str, dataset: str) -> ReadOptions:
        """The options that came with the upload."""
        record = self._connection.read_own(owner, "dataset", dataset, "read")
        return ReadOptions.model_validate_json(record["read"])

    def page(self, owner: str, limit: int, cursor: str | None) -> tuple[list[Dataset], str | None]:
        list_older_datasets(self._connection)
        return super().page(owner, limit, cursor)

    def _shown(self, upload: str, record: dict[str, str]) -> Dataset:
        description = Description.model_validate_json(record["description"])
        expires_at = moment(record.get("expires_at") or record.get("table_expires_at"))
        return Dataset(**dict(description), id=upload, expires_at=expires_at)


class Models(Uploads[StoredModel]):
    kind = "model"

    def _shown(self, upload: str, record: dict[str, str]) -> StoredModel:
        described = dict(ModelDescription.model_validate_json(record["description"]))
        return StoredModel(**described, id=upload, expires_at=moment(record.get("expires_at")))
