"""Whether the service can take jobs. The answer has a deadline, whatever else is waiting."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from lossgap_worker.store import DiskFullError, Store, UnavailableError

DEADLINE = 2.0  # seconds


class Readiness:
    """All who ask at one time share one probe, in a thread that no other request can take."""

    def __init__(self, store: Store) -> None:
        self._store, self._thread = store, ThreadPoolExecutor(1)
        self._probe: asyncio.Future[int | UnavailableError] | None = None
        self._asked = "Redis"

    async def worker_slots(self) -> int:
        if self._probe is None or self._probe.done():
            self._probe = asyncio.wrap_future(self._thread.submit(self._ask))
        probe = self._probe
        await asyncio.wait([probe], timeout=DEADLINE)
        if not probe.done():
            raise UnavailableError(f"{self._asked} does not answer. Try again shortly.")
        if isinstance(answer := probe.result(), UnavailableError):
            raise UnavailableError(*answer.args)
        return answer

    def _ask(self) -> int | UnavailableError:
        try:
            self._asked = "Redis"
            slots = self._store.workers.probe()
            self._asked = "The storage"
            if storage := self._store.contents.storage:
                with suppress(DiskFullError):  # callers must still get through, to delete
                    storage.probe()
        except UnavailableError as error:
            return error  # since by now nobody may be waiting to catch it
        return slots
