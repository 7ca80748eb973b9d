"""The adapter to Celery's worker, and the only file that uses its private parts."""

import logging
import time
from contextlib import suppress
from itertools import count
from typing import Any

from billiard import current_process
from billiard.exceptions import WorkerLostError
from celery import Task
from celery.worker import state
from celery.worker.consumer import Consumer
from celery.worker.request import Request
from redis import RedisError

from lossgap_worker.runtime.memory import memory_watch
from lossgap_worker.store import UnavailableError, own_store
from lossgap_worker.store.server import diagnosis
from lossgap_worker.store.tasks import Attempt

log = logging.getLogger(__name__)


def attempt_of(request: Any) -> Attempt:
    job, task = request.args
    return Attempt(job, task, request.id)


def slot_number() -> int:
    """In a child: its place in the pool, from 0."""
    return int(getattr(current_process(), "index", 0))


def running_attempts() -> dict[Attempt, int | None]:
    """In the parent: the process id of each attempt that a child is running."""
    return {attempt_of(request): request.worker_pid for request in list(state.active_requests)}


class CrashNotingRequest(Request):
    """The parent's view of a running task, which tells the store when the child dies."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._earlier_kills = memory_watch.kills()

    def on_failure(self, exc_info: Any, *args: Any, **kwargs: Any) -> None:
        error = getattr(exc_info.exception, "exc", exc_info.exception)
        if isinstance(error, WorkerLostError | SystemExit):
            for_memory = "signal 9 " in str(error) and memory_watch.kills() > self._earlier_kills
            with suppress(UnavailableError):  # then the lease runs out instead
                own_store().tasks.note_crash(attempt_of(self), for_memory)
        super().on_failure(exc_info, *args, **kwargs)


class CrashNotingTask(Task):  # type: ignore[type-arg]
    Request = f"{__name__}:CrashNotingRequest"


class PromptConsumer(Consumer):
    """A consumer that tries Redis twice a second. Celery's own waits up to half a minute."""

    def ensure_connected(self, conn: Any) -> Any:
        failures = count()

        def note(error: Exception, _: float) -> None:
            if next(failures) % 20 == 0:
                cause = diagnosis(error) if isinstance(error, RedisError) else ""
                log.warning("Cannot use Redis; check LOSSGAP_REDIS_URL. %s", cause)

        if self.restart_count > 0:
            time.sleep(0.5)  # a read-only Redis takes each connection, and then ends it at once
        stop = state.maybe_shutdown
        conn.ensure_connection(note, interval_start=0.5, interval_step=0, callback=stop)
        return super().ensure_connected(conn)
