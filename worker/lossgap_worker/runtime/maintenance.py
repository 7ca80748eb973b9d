"""The chores of a worker's parent process: leases, heartbeats, expiry and webhooks.

A thread in the child would stall behind any code that holds the interpreter's lock.
"""

import logging
import os
import secrets
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from lossgap_worker.runtime.celery_adapter import running_attempts
from lossgap_worker.runtime.interrupting import SIGNAL
from lossgap_worker.runtime.webhooks import Caller
from lossgap_worker.store import Store, UnavailableError
from lossgap_worker.store.tasks import Attempt

TICK = 0.5
WARN_EVERY = 10

log = logging.getLogger(__name__)


class Maintenance:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._name = secrets.token_hex(8)
        self._started: dict[Attempt, float] = {}
        self._asked: dict[Attempt, int] = {}
        self._warned: dict[str, float] = {}
        self._stopped = threading.Event()

    def start(self) -> None:
        chores: list[Callable[[], None]] = [self._heartbeat, self._watch_tasks, self._requeue]
        chores += [self._store.jobs.expire, self._store.contents.empty_trash]
        chores += [Caller(self._store).call_due]
        for chore in chores:
            threading.Thread(target=self._repeat, args=(chore,), daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._try(lambda: self._heartbeat(alive=False))

    def _repeat(self, chore: Callable[[], None]) -> None:
        while not self._stopped.is_set():
            self._stopped.wait(TICK if self._try(chore) else 2 * TICK)

    def _try(self, chore: Callable[[], None]) -> bool:
        try:
            chore()
        except UnavailableError as error:
            self._warn(str(error))
            return False
        except Exception as error:  # the chores must outlive whatever goes wrong
            log.warning("A chore failed and will be tried again", exc_info=error)
            return False
        return True

    def _warn(self, cause: str) -> None:
        if time.monotonic() - self._warned.get(cause, -WARN_EVERY) >= WARN_EVERY:
            self._warned[cause] = time.monotonic()
            log.warning("Waiting. %s", cause)

    def _heartbeat(self, alive: bool = True) -> None:
        self._store.workers.heartbeat(self._name, self._store.settings.workers, alive)

    def _requeue(self) -> None:
        self._store.broker.publish_missing(self._store.tasks.overdue())

    def _watch_tasks(self) -> None:
        """Renew leases. An unwanted task is asked to stop, and killed two ticks later."""
        running = running_attempts()
        self._started = {each: self._started.get(each, time.monotonic()) for each in running}
        unwanted = [attempt for attempt in running if not self._renew(attempt)]
        self._asked = {attempt: self._asked.get(attempt, 0) + 1 for attempt in unwanted}
        for attempt in unwanted:
            if pid := running_attempts().get(attempt):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL if self._asked[attempt] > 2 else SIGNAL)

    def _renew(self, attempt: Attempt) -> bool:
        limit = self._store.settings.max_unit_seconds
        if time.monotonic() - self._started[attempt] > limit:
            self._store.tasks.fail(
                attempt,
                "time_limit",
                f"A task ran longer than max_unit_seconds ({limit:g}). Use fewer rows, or a "
                "faster learner.",
            )
        return self._store.tasks.renew(attempt)
