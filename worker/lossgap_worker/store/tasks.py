"""Jobs as the workers handle them: as stages of tasks, each claimed under a lease."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import BaseModel

from lossgap.engine.plan import Forecast
from lossgap.inference.comparisons import Replicates
from lossgap.result import ResultData
from lossgap.spec import Spec
from lossgap_worker.store.broker import Broker, Message
from lossgap_worker.store.connection import (
    PREFIX,
    Connection,
    LuaList,
    Script,
    not_found,
    reaching_redis,
)
from lossgap_worker.store.jobs import REPLICATES

TEXTS_AT_ONCE = 50


class Attempt(NamedTuple):
    """One run of a task, which is numbered across the job. The token tells it from other runs."""

    job: str
    task: int
    token: str


class Claim(BaseModel):
    """A task's place in its job."""

    stage: int
    """How many stages have ended; -1 if the job comes from another build, and needs a new plan."""
    task: int
    """Its number within the stage. The number `stage_tasks` combines the others' parts."""
    stage_tasks: int


class Overdue(BaseModel):
    messages: LuaList[Message]
    dead_builds: LuaList[str]


class Tasks:
    def __init__(self, connection: Connection, broker: Broker) -> None:
        self._connection, self._broker, messages = connection, broker, LuaList[Message]
        self._claim: Script[Claim | None] = Script(connection, "tasks/claim", Claim | None)
        self._renew: Script[bool] = Script(connection, "tasks/renew", bool)
        self._commit: Script[list[Message]] = Script(connection, "tasks/commit", messages)
        self._advance: Script[list[Message]] = Script(connection, "tasks/advance", messages)
        self._crash: Script[list[Message]] = Script(connection, "tasks/crash", messages)
        self._succeed: Script[None] = Script(connection, "tasks/succeed")
        self._fail: Script[None] = Script(connection, "tasks/fail")
        self._overdue: Script[Overdue] = Script(connection, "tasks/overdue", Overdue)

    def claim(self, attempt: Attempt) -> Claim | None:
        """Take the lease, unless the task is done, cancelled or leased to another."""
        return self._claim(**attempt._asdict())

    def renew(self, attempt: Attempt) -> bool:
        """Extend the lease, and tell whether the work is still wanted."""
        return self._renew(**attempt._asdict())

    def inputs(self, job: str) -> tuple[str, Spec]:
        """The job's dataset and spec."""
        if not (record := self._connection.read(job, "dataset", "spec")):
            raise not_found("job")
        return record["dataset"], Spec.model_validate_json(record["spec"])

    def outputs(self, job: str, claim: Claim) -> list[str]:
        """The outputs of the stages that have ended."""
        return list(self._texts(f"{job}:outputs", claim.stage))

    def parts(self, job: str, claim: Claim) -> Iterator[str]:
        """The parts of the current stage, in order of task."""
        return self._texts(f"{job}:parts", claim.stage_tasks)

    def commit(self, attempt: Attempt, seconds: float, part: str) -> None:
        """Write a task's part once, and release the next tasks."""
        self._broker.publish(self._commit(part, seconds=seconds, **attempt._asdict()))

    def advance(
        self, attempt: Attempt, seconds: float, stage: int, output: str, forecast: Forecast
    ) -> None:
        """End a stage with its output, and release the first tasks of the next."""
        more = {"seconds": seconds, "stage": stage, "forecast": forecast._asdict()}
        self._broker.publish(self._advance(output, **more, **attempt._asdict()))

    def succeed(
        self, attempt: Attempt, seconds: float, result: ResultData, replicates: list[Replicates]
    ) -> None:
        more = {"seconds": seconds, "replicates": REPLICATES.dump_json(replicates).decode()}
        self._succeed(result.model_dump_json(), **more, **attempt._asdict())

    def fail(self, attempt: Attempt, code: str, detail: str) -> None:
        self._fail(code=code, detail=detail, **attempt._asdict())

    def note_crash(self, attempt: Attempt) -> None:
        """Note that the task's process died, and queue the task again unless that keeps up."""
        self._broker.publish(self._crash(**attempt._asdict()))

    def overdue(self) -> list[Message]:
        """The tasks whose lease or turn has run out. Jobs of dead builds are taken over."""
        found = self._overdue()
        for build in set(found.dead_builds):
            self._broker.delete_queues(build)
        return found.messages

    def _texts(self, key: str, count: int) -> Iterator[str]:
        for start in range(0, count, TEXTS_AT_ONCE):
            numbers = [str(number) for number in range(count)[start:][:TEXTS_AT_ONCE]]
            with reaching_redis():
                texts: Any = self._connection.redis.hmget(PREFIX + key, numbers)
            if None in texts:
                raise not_found("job")
            yield from (text.decode() for text in texts)
