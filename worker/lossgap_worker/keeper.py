"""Keeps a worker's promises from its parent process.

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
from typing import Any

from celery.worker import state

from lossgap_worker.interrupting import SIGNAL
from lossgap_worker.jobs import Store
from lossgap_worker.tasks import attempt_of
from lossgap_worker.webhooks import deliver_due

TICK = 0.5
WEBHOOK_THREADS = 4

log = logging.getLogger(__name__)


class Keeper:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._name = secrets.token_hex(8)
        self._started: dict[str, float] = {}
        self._asked: dict[str, int] = {}
        self._stopped = threading.Event()

    def start(self) -> None:
        chores: list[Callable[[], None]] = [self._heartbeat, self._watch_units, self._tidy]
        callers = WEBHOOK_THREADS if self._store.settings.webhook_hosts else 1
        chores += [lambda: deliver_due(self._store)] * callers
        for chore in chores:
            threading.Thread(target=self._repeat, args=(chore,), daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self._try(lambda: self._heartbeat(alive=False))

    def _repeat(self, chore: Callable[[], None]) -> None:
        while not self._stopped.is_set():
            self._stopped.wait(TICK if self._try(chore) else 4 * TICK)

    def _try(self, chore: Callable[[], None]) -> bool:
        try:
            chore()
        except Exception as error:  # the keeper must outlive whatever goes wrong
            log.warning("Upkeep failed and will be tried again", exc_info=error)
            return False
        return True

    def _heartbeat(self, alive: bool = True) -> None:
        slots = self._store.settings.workers
        self._store.records.call("heartbeat", worker=self._name, slots=slots, alive=alive)

    def _tidy(self) -> None:
        self._store.units.republish_overdue()
        self._store.records.call("expire")

    def _watch_units(self) -> None:
        """An unwanted unit is asked to stop, and killed if it still runs two ticks later."""
        running: list[Any] = list(state.active_requests)
        self._started = {r.id: self._started.get(r.id, time.monotonic()) for r in running}
        unwanted = [request for request in running if not self._renew(request)]
        self._asked = {request.id: self._asked.get(request.id, 0) + 1 for request in unwanted}
        for request in unwanted:
            if request in state.active_requests and request.worker_pid:
                is_stubborn = self._asked[request.id] > 2
                with suppress(ProcessLookupError):
                    os.kill(request.worker_pid, signal.SIGKILL if is_stubborn else SIGNAL)

    def _renew(self, request: Any) -> bool:
        attempt, limit = attempt_of(request), self._store.settings.max_unit_seconds
        if time.monotonic() - self._started[request.id] > limit:
            self._store.units.fail(
                attempt,
                "time_limit",
                f"A unit ran longer than max_unit_seconds ({limit:g}). Use fewer rows, or a "
                "faster learner.",
            )
        return self._store.units.renew(attempt)
