"""Series: the jobs that share a name, and the table that they are compared with."""

import json
from contextlib import suppress
from typing import Any, Literal

from lossgap.answer import Answer
from lossgap.report.history import Series, SeriesHead, SeriesItem
from lossgap_worker.store.connection import PREFIX, Connection, Script, not_found
from lossgap_worker.store.contents import Contents
from lossgap_worker.store.jobs import Jobs
from lossgap_worker.store.models import RefusedError, UnavailableError, moment

HEAD = ("name", "baseline", "dataset")
Lacking = Literal["series", "job", "dataset"] | None


class SeriesPage(Answer):
    items: list[SeriesHead]
    """Newest first."""
    next: str | None
    """The `cursor` of the next page."""


class AllSeries:
    """A job's acceptance begins or joins one, and its erasure takes it out."""

    def __init__(self, connection: Connection, contents: Contents, jobs: Jobs) -> None:
        self._connection, self._contents, self._jobs = connection, contents, jobs
        self._find: Script[str | None] = Script(connection, "series/find", str | None)
        self._move: Script[Lacking] = Script(connection, "series/move", Lacking, durable=True)
        self._delete: Script[None] = Script(connection, "series/delete", durable=True)

    def table_of(self, owner: str, name: str) -> str | None:
        """The dataset that the next job is compared with; None if that job is the first."""
        key = self._find(owner=owner, name=name)
        return self._connection.read(key, "dataset").get("dataset") if key else None

    def get(self, owner: str, name: str) -> Series:
        key = self._find(owner=owner, name=name)
        if not (key and (head := self._connection.read(key, *HEAD))):
            raise _no_series()
        members: Any = self._connection.redis.zrange(f"{PREFIX}{key}:jobs", 0, -1)
        jobs = [member.decode() for member in members]
        records = self._connection.read_many(jobs, ("status", "created_at", "spec", "digest"))
        items = [self._item(owner, *each) for each in zip(jobs, records, strict=True) if each[1]]
        return Series.model_validate(head | {"items": items})

    def page(self, owner: str, limit: int, cursor: str | None) -> SeriesPage:
        records, following = self._connection.page(f"index:{owner}:series", HEAD, limit, cursor)
        return SeriesPage(
            items=list(map(SeriesHead.model_validate, records.values())), next=following
        )

    def move(self, owner: str, name: str, job: str) -> Series:
        """Make this job's table the baseline of the jobs to come."""
        self._connection.read_own(owner, "job", job)
        match self._move(owner=owner, name=name, job=job):
            case "series":
                raise _no_series()
            case "job":
                raise not_found("job")
            case "dataset":
                raise RefusedError(
                    404, "not_found", "That job's table has expired or was deleted. Run it again."
                )
        return self.get(owner, name)

    def delete(self, owner: str, name: str) -> None:
        exists = self._find(owner=owner, name=name)
        self._delete(owner=owner, name=name)  # even if it has gone, so that the replicas know
        if not exists:
            raise _no_series()
        with suppress(UnavailableError):  # then a worker does it later
            self._contents.empty_trash(5)

    def _item(self, owner: str, job: str, record: dict[str, str]) -> SeriesItem:
        if "spec" in record:
            metadata = json.loads(record["spec"])["metadata"]
        else:  # a long spec lies in the storage
            metadata = self._jobs.get(owner, job, with_result=False).metadata
        about = {"job": job, "status": record["status"], "created_at": moment(record["created_at"])}
        digest = json.loads(record.get("digest", "{}"))
        return SeriesItem.model_validate(digest | about | {"metadata": metadata})


def _no_series() -> RefusedError:
    return RefusedError(
        404, "not_found", "No series has this name. A job with `series` begins one."
    )
