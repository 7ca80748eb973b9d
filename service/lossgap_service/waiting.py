"""Long polls. One subscription wakes them all, so a waiting caller holds no thread."""

import asyncio
import time
from contextlib import suppress

from fastapi.concurrency import run_in_threadpool
from redis import RedisError
from redis.asyncio import Redis

from lossgap_worker.jobs.jobs import Jobs
from lossgap_worker.jobs.models import Job
from lossgap_worker.jobs.records import ENDED

LOOK_AGAIN = 2.0  # seconds; announcements are lost while the subscription is down


class Waiter:
    def __init__(self, redis_url: str, jobs: Jobs) -> None:
        self._redis_url, self._jobs = redis_url, jobs
        self._waiting: dict[str, set[asyncio.Event]] = {}
        self.is_closing = False
        """Set it to have every long poll answer with what it has."""

    async def listen(self) -> None:
        while True:
            with suppress(RedisError, OSError):
                async with Redis.from_url(self._redis_url) as redis, redis.pubsub() as channel:
                    await channel.subscribe(ENDED)
                    while True:
                        message = await channel.get_message(True, timeout=LOOK_AGAIN)
                        for ended in (
                            self._waiting.get(message["data"].decode(), ()) if message else ()
                        ):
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
        except RedisError:
            if last is None:
                raise
            return last
