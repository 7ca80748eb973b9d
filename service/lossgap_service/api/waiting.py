"""Long polls. One subscription wakes them all, so a waiting caller holds no thread."""

import asyncio
import time
from contextlib import suppress

from fastapi.concurrency import run_in_threadpool

from lossgap_worker.store import Job, Store, UnavailableError

LOOK_AGAIN = 2.0  # seconds; announcements are lost while the subscription is down


class Waiter:
    """The long polls of one API process."""

    def __init__(self, store: Store) -> None:
        self._jobs = store.jobs
        self._waiting: dict[str, set[asyncio.Event]] = {}
        self.is_closing = False
        """Set it to have every long poll answer with what it has."""

    async def listen(self) -> None:
        while True:
            with suppress(UnavailableError, OSError):
                async for job_id in self._jobs.endings():
                    for ended in self._waiting.get(job_id, ()):
                        ended.set()
            await asyncio.sleep(0.5)

    async def wait(self, owner: str, job_id: str, seconds: float, last: Job | None = None) -> Job:
        """The job once it has ended, or as it is after `seconds`.

        A job that was seen once is still reported if Redis goes away, so its id is never lost.
        """
        deadline, ended = time.monotonic() + seconds, asyncio.Event()
        self._waiting.setdefault(job_id, set()).add(ended)
        try:
            while True:
                ended.clear()
                last = await self._look(owner, job_id, last)
                left = deadline - time.monotonic()
                if last.has_ended or left <= 0 or self.is_closing:
                    return last
                with suppress(TimeoutError):
                    await asyncio.wait_for(ended.wait(), min(left, LOOK_AGAIN))
        finally:
            self._waiting[job_id].remove(ended)
            if not self._waiting[job_id]:
                del self._waiting[job_id]

    async def _look(self, owner: str, job_id: str, last: Job | None) -> Job:
        try:
            return await run_in_threadpool(self._jobs.get, owner, job_id)
        except UnavailableError:
            if last is None:
                raise
            return last
