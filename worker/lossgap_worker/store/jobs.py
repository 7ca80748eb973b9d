"""Jobs as the API handles them."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel
from redis import RedisError
from redis.client import PubSub

from lossgap.engine.plan import Forecast
from lossgap.questions.importance.comparisons import Comparer
from lossgap.spec import Spec
from lossgap_worker.store.broker import Broker, Message
from lossgap_worker.store.connection import (
    PREFIX,
    Connection,
    LuaList,
    Script,
    new_id,
    not_found,
    storage_full,
)
from lossgap_worker.store.contents import Contents
from lossgap_worker.store.job_files import JobFiles, with_places
from lossgap_worker.store.job_filter import JobFilter
from lossgap_worker.store.migrations import read_comparers, read_result, read_spec
from lossgap_worker.store.models import (
    Job,
    JobPage,
    MissingFileError,
    Problem,
    Progress,
    RefusedError,
    UnavailableError,
    UnconfirmedError,
    moment,
)
from lossgap_worker.store.shares import shared_until

MOMENTS = ("created_at", "started_at", "finished_at", "expires_at")
FIELDS = (
    "status",
    "dataset",
    "spec",
    "done",
    "total",
    "eta",
    "error_code",
    "error_detail",
    "shares",
    *MOMENTS,
)
SERVER_FAULTS = ("internal_error", "worker_crashed", "out_of_memory", "file_missing")


class Idempotency(NamedTuple):
    """Digests of the caller's key and of the request's content; empty without a key."""

    idempotency: str = ""
    fingerprint: str = ""


Refusal = Literal["dataset", "model", "storage", "reused", "quota", "series_begun", "series_limit"]


class Admission(BaseModel):
    """A job's record as alternating names and values, or the reason why it was refused."""

    job: str = ""
    record: list[str] = []
    messages: LuaList[Message] = []
    refused: Refusal | None = None


class Jobs:
    def __init__(
        self, connection: Connection, broker: Broker, contents: Contents, files: JobFiles
    ) -> None:
        self._contents, self._files = contents, files
        self._connection, self._broker, self._limits = connection, broker, connection.settings
        self._accept: Script[Admission] = Script(connection, "jobs/accept", Admission, durable=True)
        self._find: Script[Admission | None] = Script(
            connection, "jobs/find_earlier", Admission | None, durable=True
        )
        self._cancel: Script[None] = Script(connection, "jobs/cancel", durable=True)
        self._delete: Script[None] = Script(connection, "jobs/delete", durable=True)
        self._withdraw: Script[None] = Script(connection, "jobs/delete")
        self._expire: Script[bool] = Script(connection, "jobs/expire", bool)

    def find_earlier(self, owner: str, once: Idempotency) -> Job | None:
        reply = self._find(owner=owner, **once._asdict())
        return self._job_in(reply) if reply else None

    def accept(
        self, owner: str, dataset: str, spec: Spec, forecast: Forecast, once: Idempotency
    ) -> Job:
        """Store the job and publish its first tasks, or find its twin."""
        job = new_id("job")
        accept = partial(
            self._accept,
            spec.model_dump_json(),
            id=job,
            owner=owner,
            dataset=dataset,
            model=spec.model if isinstance(spec.model, str) else "",
            baseline=spec.baseline or "",
            series=spec.series or "",
            has_webhook=spec.webhook is not None,
            forecast=forecast._asdict(),
            **once._asdict(),
        )
        try:
            reply = accept()
        except UnconfirmedError:
            if not once.idempotency:  # with a key, a retry finds it, and may have done so already
                with suppress(UnavailableError):
                    self._withdraw(id=job, owner=owner)
            raise
        self._broker.publish(reply.messages)
        return self._job_in(reply)

    def get(self, owner: str, job: str, with_result: bool = True) -> Job:
        return _job(job, self._read(owner, job, *FIELDS, *(["result"] if with_result else [])))

    def comparers(self, owner: str, job: str) -> list[Comparer]:
        """What the comparisons of a succeeded job are made from."""
        return read_comparers(self._read(owner, job, "reruns", "spec", "result"))

    def endings(self, quiet: float) -> Iterator[str]:
        """The id of each job that ends from now on, or an empty text every `quiet` seconds."""
        with suppress(RedisError), self._connection.redis.pubsub() as channel:
            channel.subscribe(PREFIX + "ended")
            while message := channel.get_message(timeout=quiet) or _pong(channel, quiet):
                yield message["data"].decode() if message["type"] == "message" else ""

    def ended_among(self, jobs: list[str]) -> list[str]:
        """Those that have ended or gone."""
        records = self._connection.read_many(jobs, ("status",))
        return [
            job
            for job, record in zip(jobs, records, strict=True)
            if record.get("status") not in ("queued", "running")
        ]

    def page(self, owner: str, wanted: JobFilter, limit: int, cursor: str | None) -> JobPage:
        def is_wanted(job: str, record: dict[str, str]) -> bool:
            return wanted.passes(self._files.with_parts(job, record))

        if wanted.target is not None:
            self._list_older_targets()
        indexes = wanted.indexes(owner)
        index = min(indexes, key=self._size) if indexes[1:] else indexes[0]
        oldest, cursor = wanted.positions(cursor)
        check = is_wanted if wanted.metadata or indexes[1:] else None
        records, following = self._connection.page(
            index, with_places(*FIELDS, "target"), limit, cursor, check, oldest
        )
        items = [_job(job, self._files.with_parts(job, records[job])) for job in records]
        return JobPage(items=items, next=following)

    def cancel(self, owner: str, job: str) -> Job:
        self._connection.read_own(owner, "job", job)
        self._cancel(id=job, owner=owner)
        return self.get(owner, job)

    def delete(self, owner: str, job: str) -> None:
        self._connection.read_own(owner, "job", job)
        self._delete(id=job, owner=owner)
        with suppress(UnavailableError):  # then a worker does it later
            self._contents.empty_trash(5)

    def expire(self) -> None:
        """Erase the jobs and files whose time is up. Without a time of retention, take the expiry
        off those that have one from before.
        """
        while self._expire():
            pass
        self._list_older_targets()  # before any caller has to wait for it

    def _list_older_targets(self) -> None:
        """Up to format 4, no index held the jobs by target."""
        self._connection.once_per_store("targets_listed", "job", "jobs/index")

    def _size(self, index: str) -> int:
        size: Any = self._connection.redis.zcard(PREFIX + index)
        return int(size)

    def _read(self, owner: str, job: str, *names: str) -> dict[str, str]:
        """A job's fields, wherever they lie. Its end is shown only once no failover can undo it."""
        read = partial(self._connection.read_own, owner, "job", job)
        if "unconfirmed" in (record := read("unconfirmed", *with_places(*names))):
            confirm_ending(self._connection, job)
            record = read(*with_places(*names))
        try:
            return self._files.with_parts(job, record)
        except MissingFileError:
            read()  # it may have been deleted just now
            raise

    def _job_in(self, reply: Admission) -> Job:
        match reply.refused:
            case "dataset" | "model":
                raise not_found(reply.refused)
            case "storage":
                raise storage_full(f"max_stored_bytes ({self._limits.max_stored_bytes})")
            case "series_begun":
                raise RefusedError(
                    409, "series_begun", "Another job has just begun this series. Send this again."
                )
            case "series_limit":
                raise RefusedError(422, "limit_exceeded", "series: you have 1,000. Delete some.")
            case "reused":
                raise RefusedError(
                    422,
                    "idempotency_key_reused",
                    "This Idempotency-Key came with another table or spec before. Use a new key.",
                )
            case "quota":
                raise RefusedError(
                    429,
                    "queue_full",
                    f"You have max_queued_jobs ({self._limits.max_queued_jobs}) unfinished jobs. "
                    "Wait for some, or cancel them.",
                )
        record = dict(zip(reply.record[::2], reply.record[1::2], strict=True))
        return _job(reply.job, self._files.with_parts(reply.job, record))


def confirm_ending(connection: Connection, job: str) -> None:
    """Wait until Redis's replicas have the end of a job, and note that they do."""
    connection.confirm()
    connection.redis.hdel(PREFIX + job, "unconfirmed")


def _pong(channel: PubSub, seconds: float) -> Any:
    """None if the subscription has gone silent."""
    channel.ping()
    return channel.get_message(timeout=seconds)


def _job(job: str, record: dict[str, str]) -> Job:
    spec = read_spec(record)
    code = record.get("error_code")
    error = code and Problem.of(500 if code in SERVER_FAULTS else 422, code, record["error_detail"])
    return Job.model_validate(
        {
            "id": job,
            "status": record["status"],
            "dataset": record["dataset"],
            **{name: moment(record.get(name)) for name in MOMENTS},
            "progress": _progress(record),
            "spec": spec,
            "metadata": spec.metadata,
            "shared_until": shared_until(record),
            "error": error,
            "result": read_result(record) if "result" in record else None,
        }
    )


def _progress(record: dict[str, str]) -> Progress:
    done, total = int(record["done"]), int(record["total"])
    eta = 0.0 if "finished_at" in record else None
    if "started_at" in record and "eta" in record:
        eta = round(float(record["eta"]), 1)
    return Progress(done=done, total=total, eta_seconds=eta)
