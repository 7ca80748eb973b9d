"""Jobs as the API handles them."""

import time
from typing import Any, NamedTuple

from lossgap.plan import Cut
from lossgap.result import Result
from lossgap.spec import Spec
from lossgap_worker.jobs.models import (
    Job,
    JobPage,
    Problem,
    Progress,
    RefusedError,
    Status,
    moment,
)
from lossgap_worker.jobs.queue import Queue
from lossgap_worker.jobs.records import (
    PREFIX,
    Records,
    decode,
    is_id,
    new_id,
    not_found,
    storage_full,
)
from lossgap_worker.settings import Limits

MOMENTS = ("created_at", "started_at", "finished_at", "expires_at")
FIELDS = ("status", "dataset", "spec", "done", "total", "error_code", "error_detail", *MOMENTS)
SERVER_FAULTS = ("internal_error", "worker_crashed", "out_of_memory")


class Idempotency(NamedTuple):
    """Digests of the caller's key and of the request's content; empty without a key."""

    idempotency: str = ""
    fingerprint: str = ""


class Jobs:
    def __init__(self, records: Records, queue: Queue, limits: Limits) -> None:
        self._records, self._queue, self._limits = records, queue, limits

    def find_earlier(self, owner: str, once: Idempotency) -> Job | None:
        reply = self._records.call("find_earlier", owner=owner, **once._asdict())
        return self._job_in(reply) if reply else None

    def accept(self, owner: str, dataset: str, spec: Spec, cut: Cut, once: Idempotency) -> Job:
        """Store the job and publish its first units, or find its twin."""
        reply = self._records.call(
            "accept",
            spec.model_dump_json(),
            id=new_id("job"),
            owner=owner,
            dataset=dataset,
            has_webhook=spec.webhook is not None,
            max_queued_jobs=self._limits.max_queued_jobs,
            **cut._asdict(),
            **once._asdict(),
        )
        self._queue.publish(reply.get("messages", ()))
        return self._job_in(reply)

    def get(self, owner: str, job: str) -> Job:
        return _job(job, self._read(owner, job, *FIELDS, "result"))

    def reruns(self, owner: str, job: str) -> str:
        """What comparisons are made from, as the worker stored it."""
        return self._read(owner, job, "reruns")["reruns"]

    def page(self, owner: str, status: Status | None, limit: int, cursor: str | None) -> JobPage:
        redis, names = self._records.redis, ("format", *FIELDS)
        entries: Any = redis.zrevrangebyscore(
            f"{PREFIX}index:{owner}:{status or 'all'}",
            f"({cursor}" if cursor else "+inf",
            "-inf",
            start=0,
            num=limit + 1,
            withscores=True,
        )
        ids = [job.decode() for job, _ in entries[:limit]]
        pipeline = redis.pipeline(transaction=False)
        for job in ids:
            pipeline.hmget(PREFIX + job, list(names))
        records = [decode(names, values) for values in pipeline.execute()]
        return JobPage(
            items=[_job(job, record) for job, record in zip(ids, records, strict=True) if record],
            next=f"{entries[limit - 1][1]:.0f}" if len(entries) > limit else None,
        )

    def cancel(self, owner: str, job: str) -> Job:
        self._read(owner, job)
        self._records.call("cancel", id=job, owner=owner)
        return self.get(owner, job)

    def delete(self, owner: str, job: str) -> None:
        self._read(owner, job)
        self._records.call("delete_job", id=job, owner=owner)

    def _read(self, owner: str, job: str, *names: str) -> dict[str, str]:
        record = self._records.read(job, "owner", *names) if is_id("job", job) else {}
        if record.get("owner") != owner:
            raise not_found("job")
        return record

    def _job_in(self, reply: dict[str, Any]) -> Job:
        match reply.get("refused"):
            case "dataset":
                raise not_found("dataset")
            case "storage":
                raise storage_full(f"max_stored_bytes ({self._limits.max_stored_bytes})")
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
        fields = reply["record"]
        return _job(reply["job"], dict(zip(fields[::2], fields[1::2], strict=True)))


def _job(job: str, record: dict[str, str]) -> Job:
    spec = Spec.model_validate_json(record["spec"])
    code, result = record.get("error_code"), record.get("result")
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
            "error": error,
            "result": result and Result.model_validate_json(result),
        }
    )


def _progress(record: dict[str, str]) -> Progress:
    done, total = int(record["done"]), int(record["total"])
    eta = 0.0 if "finished_at" in record else None
    if eta is None and done:
        elapsed = max(time.time() - int(record["started_at"]) / 1000, 0)
        eta = round(elapsed * (total - done) / done, 1)
    return Progress(done=done, total=total, eta_seconds=eta)
