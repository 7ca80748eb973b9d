"""Stored tables. The file is kept as it came, so a job can still say how to read it."""

from typing import Any

from lossgap.spec import ReadOptions
from lossgap_worker.jobs.models import Dataset, Description, RefusedError, moment
from lossgap_worker.jobs.records import PREFIX, Records, is_id, new_id, not_found, storage_full
from lossgap_worker.settings import MB, Limits

CHUNK = 4 * MB  # a larger write would stall Redis noticeably
FULLEST = 0.7  # of Redis's maxmemory; the rest is for the work on accepted jobs


class Datasets:
    def __init__(self, records: Records, limits: Limits) -> None:
        self._records, self._redis, self._limits = records, records.redis, limits

    def add(self, owner: str, data: bytes, read: ReadOptions, description: Description) -> str:
        """Store a table. It soon goes again, unless it is kept or a job refers to it."""
        dataset = new_id("ds")
        has_room = self._records.call(
            "open_dataset",
            description.model_dump_json(),
            id=dataset,
            owner=owner,
            read=read.model_dump_json(),
            bytes=len(data),
        )
        if not has_room:
            raise storage_full(f"max_stored_bytes ({self._limits.max_stored_bytes})")
        for start in range(0, len(data), CHUNK):
            self._redis.rpush(f"{PREFIX}{dataset}:chunks", data[start : start + CHUNK])
        return dataset

    def check_room(self, size: int) -> None:
        memory: Any = self._redis.info("memory")
        most = memory.get("maxmemory")
        if most and memory["used_memory"] + size > FULLEST * most:
            raise storage_full(f"{FULLEST:.0%} of Redis's maxmemory")

    def keep(self, dataset: str) -> None:
        self._records.call("keep_dataset", id=dataset)

    def discard_if_unused(self, dataset: str) -> None:
        self._records.call("discard_dataset", id=dataset)

    def get(self, owner: str, dataset: str) -> Dataset:
        record = self._read(owner, dataset, "description", "expires_at")
        description = Description.model_validate_json(record["description"])
        return Dataset(**dict(description), id=dataset, expires_at=moment(record.get("expires_at")))

    def read_options(self, owner: str, dataset: str) -> ReadOptions:
        """Those that came with the upload."""
        return ReadOptions.model_validate_json(self._read(owner, dataset, "read")["read"])

    def size(self, dataset: str) -> int:
        return int(self._records.read(dataset, "bytes").get("bytes", 0))

    def content(self, dataset: str) -> bytes:
        name, size = f"{PREFIX}{dataset}:chunks", self.size(dataset)
        chunks: list[Any] = [self._redis.lindex(name, at) for at in range(-(-size // CHUNK))]
        if not chunks or None in chunks:
            raise not_found("dataset")
        return b"".join(chunks)

    def delete(self, owner: str, dataset: str) -> None:
        self._read(owner, dataset)
        outcome = self._records.call("delete_dataset", id=dataset, owner=owner)
        if outcome.startswith("job_"):
            raise RefusedError(
                409, "dataset_in_use", f"The unfinished job {outcome} uses it. Cancel that first."
            )

    def _read(self, owner: str, dataset: str, *names: str) -> dict[str, str]:
        record = self._records.read(dataset, "owner", *names) if is_id("ds", dataset) else {}
        if record.get("owner") != owner:
            raise not_found("dataset")
        return record
