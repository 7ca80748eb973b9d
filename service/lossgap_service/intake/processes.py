"""The child processes that read files. The next is started ahead of need."""

import asyncio
import multiprocessing
import os
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.process import BaseProcess
from typing import NamedTuple

from loky import ProcessPoolExecutor

from lossgap_service.intake import child
from lossgap_worker.settings import Limits

FORKING = multiprocessing.get_context("forkserver")
FORKING.set_forkserver_preload([f"{__package__}.template"])


class Child(NamedTuple):
    """A process whose memory is capped, and the pool of one that takes its work."""

    process: BaseProcess
    pool: ProcessPoolExecutor

    @classmethod
    def start(cls, limits: Limits) -> "Child":
        pool = ProcessPoolExecutor(
            1, context=FORKING, initializer=child.get_ready, initargs=(limits,)
        )
        pid = pool.submit(os.getpid).result()
        (process,) = (each for each in multiprocessing.active_children() if each.pid == pid)
        return cls(process, pool)

    def end(self) -> None:
        self.pool.shutdown(wait=False, kill_workers=True)


class Children:
    """Hands out children. They start in threads, since the first fork waits for the imports."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._starter = limits, ThreadPoolExecutor()
        self._spare: Future[Child] | None = None

    def keep_a_spare(self) -> None:
        self._spare = self._start()

    async def take(self) -> Child:
        if spare := self._spare:
            self.keep_a_spare()
            await asyncio.wait([asyncio.wrap_future(spare)])
            if not spare.exception() and spare.result().process.is_alive():
                return spare.result()
        return await asyncio.wrap_future(self._start())

    def _start(self) -> Future[Child]:
        return self._starter.submit(Child.start, self._limits)
