"""Run a step of the intake without holding up other requests.

Small text is parsed in a thread. Anything else gets a process of its own, where neither the
interpreter's lock nor a file that unpacks to gigabytes can reach the API.
"""

import asyncio
import logging
import multiprocessing
import signal
from concurrent.futures.process import BrokenProcessPool
from functools import partial

from fastapi.concurrency import run_in_threadpool
from loky import ProcessPoolExecutor

from lossgap.errors import InputError
from lossgap.fitted.files import is_onnx
from lossgap.io.formats import is_packed
from lossgap.numerics.threads import ONE_THREAD
from lossgap_service.intake import child
from lossgap_service.intake.child import Step, T
from lossgap_worker.logs import fields
from lossgap_worker.settings import MB, Limits

LARGEST_IN_THREAD, LARGEST_UNPACKED_IN_THREAD = 2 * MB, 16 * MB
CHUNK = 8 * MB  # sent at a time, so that the file is never copied whole
PARSERS_AT_ONCE = 2
FEW_THREADS = ONE_THREAD | {"POLARS_MAX_THREADS": "4"}  # each counts toward the memory cap
# Compiled readers abort when an allocation fails, and the kernel kills.
OUT_OF_MEMORY = (-signal.SIGABRT, -signal.SIGKILL)

log = logging.getLogger(__name__)


class Reader:
    """Runs steps in a thread or a child process, a few at a time."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        most = min(limits.max_body_bytes, LARGEST_UNPACKED_IN_THREAD)
        self._thread_limits = limits.model_copy(update={"max_body_bytes": most})
        # Few threads, because each that is busy makes the event loop wait for the lock.
        self._threads = asyncio.Semaphore(PARSERS_AT_ONCE)
        self._processes = asyncio.Semaphore(PARSERS_AT_ONCE)

    async def run(self, step: Step[T], data: bytes, model: bytes | None = None) -> T:
        """`model` is a model's file that the step will read as well."""
        is_light = model is None or (len(model) <= LARGEST_IN_THREAD and not is_onnx(model))
        if len(data) <= LARGEST_IN_THREAD and not is_packed(data) and is_light:
            try:
                async with self._threads:
                    return await run_in_threadpool(step, data, self._thread_limits)
            except InputError as error:
                if error.code != "too_large":
                    raise
        async with self._processes:
            pool = ProcessPoolExecutor(1, env=FEW_THREADS)
            try:
                return await self._run_in_child(pool, step, data)
            finally:
                pool.shutdown(wait=False, kill_workers=True)

    async def _run_in_child(self, pool: ProcessPoolExecutor, step: Step[T], data: bytes) -> T:
        call, limits = partial(asyncio.get_running_loop().run_in_executor, pool), self._limits
        pid = await call(child.cap_memory, limits)
        (process,) = (each for each in multiprocessing.active_children() if each.pid == pid)
        try:
            async with asyncio.timeout(limits.max_unit_seconds):
                for start in range(0, len(data), CHUNK):
                    await call(child.receive, data[start : start + CHUNK])
                return await call(child.run, step, limits)
        except child.StepError as error:
            log.error("The reading process raised", extra=fields(**error.args[0]))
            raise
        except TimeoutError:
            detail = f"Reading it took over max_unit_seconds ({limits.max_unit_seconds:g})."
            raise InputError("limit_exceeded", detail) from None
        except (BrokenProcessPool, MemoryError) as error:
            log.warning("The reading process failed", extra=fields(exit_code=process.exitcode))
            if isinstance(error, MemoryError) or process.exitcode in OUT_OF_MEMORY:
                raise InputError(
                    "too_large",
                    f"Reading the table takes more memory than max_body_bytes "
                    f"({limits.max_body_bytes}) allows for, or than the server has. Send fewer "
                    "rows or columns, and no stray cells far from a sheet's table.",
                ) from None
            detail = "Reading the table crashed. It may be damaged."
            raise InputError("unreadable_data", detail) from None
