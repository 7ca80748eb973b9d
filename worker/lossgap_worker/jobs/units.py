"""Units as the workers handle them."""

import json
from typing import Any, NamedTuple

from lossgap.plan import Cut
from lossgap.spec import Spec
from lossgap_worker.jobs.queue import Queue
from lossgap_worker.jobs.records import PREFIX, Records, not_found


class Attempt(NamedTuple):
    """One run of a unit. The token tells it from other runs of the same unit."""

    job: str
    unit: int
    token: str


class Claim(NamedTuple):
    needs_plan: bool
    """The job was taken over from another build, and must be cut into units again."""


class Units:
    def __init__(self, records: Records, queue: Queue) -> None:
        self._records, self._queue = records, queue

    def claim(self, attempt: Attempt) -> Claim | None:
        """None if the unit is done, cancelled or leased to another."""
        reply = self._call("claim", attempt)
        return Claim(**reply) if reply else None

    def inputs(self, job: str) -> tuple[str, Spec]:
        """The job's dataset and spec."""
        record = self._records.read(job, "dataset", "spec")
        if not record:
            raise not_found("job")
        return record["dataset"], Spec.model_validate_json(record["spec"])

    def outputs(self, job: str, units: range) -> list[Any]:
        if not units:
            return []
        texts: Any = self._records.redis.hmget(f"{PREFIX}{job}:outputs", list(map(str, units)))
        if None in texts:
            raise not_found("job")
        return [json.loads(text) for text in texts]

    def commit(self, attempt: Attempt, output: Any, seconds: float, reruns: Any = None) -> None:
        """Write the output once, and release the next units. The last output is the result."""
        arguments = {"seconds": seconds, "reruns": json.dumps(reruns)}
        self._queue.publish(self._call("commit", attempt, json.dumps(output), **arguments))

    def replan(self, attempt: Attempt, cut: Cut) -> None:
        self._queue.publish(self._call("replan", attempt, **cut._asdict()))

    def fail(self, attempt: Attempt, code: str, detail: str) -> None:
        self._call("fail", attempt, code=code, detail=detail)

    def renew(self, attempt: Attempt) -> bool:
        """Extend the lease, and tell whether the work is still wanted."""
        return bool(self._call("renew", attempt))

    def strike(self, attempt: Attempt) -> None:
        """Note that the unit's process died, and queue the unit again unless that keeps up."""
        self._queue.publish(self._call("strike", attempt))

    def republish_overdue(self) -> None:
        self._queue.publish_missing(list(self._records.call("overdue")))

    def _call(self, action: str, attempt: Attempt, text: str = "", **arguments: object) -> Any:
        return self._records.call(action, text, **attempt._asdict(), **arguments)
