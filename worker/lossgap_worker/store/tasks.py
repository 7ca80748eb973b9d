"""Jobs as the workers handle them: as stages of tasks, each claimed under a lease."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, TypeAdapter

from lossgap.engine.plan import Forecast
from lossgap.questions.importance.comparisons import Comparer
from lossgap.report.history import Digest
from lossgap.result import ResultData
from lossgap.spec import Spec
from lossgap_worker.store.broker import Broker, Message
from lossgap_worker.store.connection import (
    PREFIX,
    Connection,
    LuaList,
    Script,
    not_found,
)
from lossgap_worker.store.files import File
from lossgap_worker.store.job_files import JobFiles
from lossgap_worker.store.jobs import confirm_ending
from lossgap_worker.store.migrations import read_spec
from lossgap_worker.store.models import Attempt as Attempt
from lossgap_worker.store.models import MissingFileError, UnavailableError

COMPARERS = TypeAdapter(list[Comparer])
MEMORY_ADVICE = (
    "Give the workers more memory, lower LOSSGAP_WORKERS so that fewer tasks share it, or use "
    "fewer rows or columns."
)
TEXTS_AT_ONCE = 50
LONG_SPEC = 8000  # characters; a shorter one stays in Redis, since every list shows it
UNPLANNED = -1
"""The stage of a job that was taken over from another build, and needs a plan of this one."""


class Claim(BaseModel):
    """The stage that a claimed task belongs to."""

    stage: int
    """How many stages have ended, or UNPLANNED."""
    first: int
    """The number of the stage's first task."""
    last: int
    """The number of the task that combines the parts of those before it."""


class Overdue(BaseModel):
    messages: LuaList[Message]
    dead_builds: LuaList[str]


class Tasks:
    def __init__(self, connection: Connection, broker: Broker, files: JobFiles) -> None:
        self._files = files
        self._connection, self._broker, messages = connection, broker, LuaList[Message]
        self._claim: Script[Claim | None] = Script(connection, "tasks/claim", Claim | None)
        self._renew: Script[bool] = Script(connection, "tasks/renew", bool)
        self._commit: Script[list[Message]] = Script(connection, "tasks/commit", messages)
        self._advance: Script[list[Message]] = Script(connection, "tasks/advance", messages)
        self._crash: Script[list[Message]] = Script(connection, "tasks/crash", messages)
        self._succeed: Script[bool] = Script(connection, "tasks/succeed", bool)
        self._fail: Script[None] = Script(connection, "tasks/fail")
        self._postpone: Script[None] = Script(connection, "tasks/postpone")
        self._overdue: Script[Overdue] = Script(connection, "tasks/overdue", Overdue)

    def claim(self, attempt: Attempt) -> Claim | None:
        """Take the lease, unless the task is done, cancelled or leased to another."""
        self._connection.disks.check_work()
        return self._claim(**attempt._asdict())

    def renew(self, attempt: Attempt) -> bool:
        """Extend the lease, and tell whether the work is still wanted."""
        return self._renew(**attempt._asdict())

    def inputs(self, job: str) -> tuple[str, Spec]:
        """The job's dataset and spec."""
        if "spec" not in (record := self._connection.read(job, "dataset", "spec")):
            raise not_found("job")
        return record["dataset"], read_spec(record)

    def outputs(self, job: str, claim: Claim) -> list[str]:
        """The outputs of the stages that have ended."""
        return list(self._texts(f"{job}:outputs", range(claim.stage)))

    def parts(self, job: str, claim: Claim) -> Iterator[str]:
        """The parts of the current stage, in order of task."""
        return self._texts(f"{job}:parts", range(claim.first, claim.last))

    def commit(self, attempt: Attempt, seconds: float, part: str, expected: float = 0) -> None:
        """Write a task's part once, and release the next tasks. `expected` was its forecast."""
        times = {"seconds": seconds, "expected": expected}
        self._broker.publish(self._commit(part, **times, **attempt._asdict()))

    def advance(
        self,
        attempt: Attempt,
        seconds: float,
        stage: int,
        outputs: Sequence[str],
        forecast: Forecast,
    ) -> None:
        """End stages with their outputs, each one line, and release the first tasks of the next."""
        more = {"seconds": seconds, "stage": stage, "forecast": forecast._asdict()}
        self._broker.publish(self._advance("\n".join(outputs), **more, **attempt._asdict()))

    def succeed(
        self, attempt: Attempt, seconds: float, result: ResultData, comparers: list[Comparer]
    ) -> None:
        """End the job. Where there is a storage, its large parts go there."""
        # The field of the comparers keeps its name from format 1.
        parts = {
            "result": result.model_dump_json(),
            "reruns": COMPARERS.dump_json(comparers).decode(),
        }
        if self._connection.settings.storage_url:
            spec = self._connection.read(attempt.job, "spec").get("spec", "")
            for name, text in (parts | ({"spec": spec} if len(spec) > LONG_SPEC else {})).items():
                self._files.put(attempt, name, 0, File.of(text.encode()))
            parts = dict.fromkeys(parts, "")
        more = {"seconds": seconds, "comparers": parts["reruns"], "alerts": len(result.alerts)}
        more["digest"] = Digest.of(result).model_dump_json()
        if self._succeed(parts["result"], **more, **attempt._asdict()):
            # Apart, since a slot that lingers in a task that has ended is soon killed.
            threading.Thread(target=self._confirm, args=(attempt.job,), daemon=True).start()

    def _confirm(self, job: str) -> None:
        with suppress(UnavailableError):  # then whoever first reads the job does it
            confirm_ending(self._connection, job)

    def fail(self, attempt: Attempt, code: str, detail: str) -> None:
        self._fail(code=code, detail=detail, **attempt._asdict())

    def postpone(self, attempt: Attempt, cause: UnavailableError) -> None:
        """Give the lease back, for the task to be tried again in a while."""
        is_missing = isinstance(cause, MissingFileError)
        self._postpone(is_missing=is_missing, detail=str(cause), **attempt._asdict())

    def note_crash(self, attempt: Attempt, for_memory: bool = False) -> None:
        """Note that the task's process died, and queue the task again unless that keeps up."""
        about = {"for_memory": for_memory, "advice": MEMORY_ADVICE}
        self._broker.publish(self._crash(**about, **attempt._asdict()))

    def overdue(self) -> list[Message]:
        """The tasks that nobody claimed or renewed in time. Jobs of dead builds are taken over."""
        self._connection.disks.check_work()  # or they would only be refused again
        found = self._overdue()
        for build in set(found.dead_builds):
            self._broker.delete_queues(build)
        return found.messages

    def _texts(self, key: str, wanted: range) -> Iterator[str]:
        for start in range(0, len(wanted), TEXTS_AT_ONCE):
            numbers = [str(number) for number in wanted[start:][:TEXTS_AT_ONCE]]
            texts: Any = self._connection.redis.hmget(PREFIX + key, numbers)
            if None in texts:
                raise not_found("job")
            yield from (text.decode() for text in texts)
