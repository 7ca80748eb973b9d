"""Long polls. One thread wakes them all, so a waiting caller holds no thread and reads nothing."""

import asyncio
import time
from collections.abc import Iterable
from contextlib import suppress

from anyio import CapacityLimiter, to_thread
from fastapi import Request

from lossgap_worker.store import Job, RefusedError, Store, UnavailableError

LOOK_AGAIN = 1.0  # seconds; announcements are lost while the subscription is down


class Waiter:
    """The long polls of one API process."""

    def __init__(self, store: Store) -> None:
        self._jobs = store.jobs
        self._waiting: dict[str, set[asyncio.Event]] = {}
        self._threads = CapacityLimiter(40)  # of their own, since uploads may hold all the others
        self._looked_at = 0.0
        self._is_closing = False

    @property
    def count(self) -> int:
        return sum(map(len, list(self._waiting.values())))

    def listen(self, loop: asyncio.AbstractEventLoop) -> None:
        """Wake the polls of each job that ends, until the API closes. It blocks its thread."""
        while not self._is_closing:
            for job_id in self._jobs.endings(LOOK_AGAIN):
                if self._is_closing:
                    return
                loop.call_soon_threadsafe(self._wake, [job_id, *self._unannounced()])
            loop.call_soon_threadsafe(self._wake, self._unannounced())
            time.sleep(LOOK_AGAIN / 2)

    def close(self) -> None:
        """Have every long poll answer with what it has."""
        self._is_closing = True
        asyncio.get_running_loop().call_soon_threadsafe(self._wake, list(self._waiting))

    async def wait(
        self, request: Request, owner: str, job_id: str, seconds: float, last: Job | None = None
    ) -> Job:
        """The job once it has ended, or as it is after `seconds` or when the caller hangs up.

        A job that was seen once is still reported if Redis goes away, so its id is never lost.
        """
        deadline, woken = time.monotonic() + seconds, asyncio.Event()
        self._waiting.setdefault(job_id, set()).add(woken)
        hung_up = asyncio.create_task(_hang_up(request, woken))
        try:
            while True:
                woken.clear()
                last = await self._look(owner, job_id, last)
                left = deadline - time.monotonic()
                if last.has_ended or left <= 0 or self._is_closing or hung_up.done():
                    return last
                with suppress(TimeoutError):
                    await asyncio.wait_for(woken.wait(), left)
                if hung_up.done():
                    return last
        finally:
            hung_up.cancel()
            self._waiting[job_id].remove(woken)
            if not self._waiting[job_id]:
                del self._waiting[job_id]

    def _unannounced(self) -> list[str]:
        if time.monotonic() - self._looked_at < LOOK_AGAIN:
            return []
        self._looked_at = time.monotonic()
        try:
            return self._jobs.ended_among(list(self._waiting))
        except (UnavailableError, RefusedError):
            return []

    def _wake(self, job_ids: Iterable[str]) -> None:
        for job_id in job_ids:
            for woken in self._waiting.get(job_id, ()):
                woken.set()

    async def _look(self, owner: str, job_id: str, last: Job | None) -> Job:
        try:
            return await to_thread.run_sync(self._jobs.get, owner, job_id, limiter=self._threads)
        except UnavailableError:
            if last is None:
                raise
            return last


async def _hang_up(request: Request, woken: asyncio.Event) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    woken.set()
