"""Run a step of the intake without holding up other requests.

Small text is parsed in a thread. Anything else gets a process of its own, where neither the
interpreter's lock nor a file that unpacks to gigabytes can reach the API.
"""

import asyncio
import errno
import json
import logging
import os
import signal
import sys
from contextlib import suppress
from typing import Any

from fastapi.concurrency import run_in_threadpool

from lossgap.errors import InputError
from lossgap.table.formats import is_packed
from lossgap_service.intake import apart
from lossgap_service.intake.steps import Step
from lossgap_worker.logs import fields
from lossgap_worker.settings import MB, ONE_THREAD, Limits

LARGEST_IN_THREAD, LARGEST_UNPACKED_IN_THREAD = 2 * MB, 16 * MB
PARSERS_AT_ONCE = 2
FEW_THREADS = ONE_THREAD | {"POLARS_MAX_THREADS": "4"}  # each counts toward the memory cap
# Compiled readers abort when an allocation fails, and the kernel kills.
OUT_OF_MEMORY = (errno.ENOMEM, -signal.SIGABRT, -signal.SIGKILL)

log = logging.getLogger(__name__)


class Reader:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        most = min(limits.max_body_bytes, LARGEST_UNPACKED_IN_THREAD)
        self._thread_limits = limits.model_copy(update={"max_body_bytes": most})
        # Few threads, because each that is busy makes the event loop wait for the lock.
        self._threads = asyncio.Semaphore(PARSERS_AT_ONCE)
        self._processes = asyncio.Semaphore(PARSERS_AT_ONCE)

    async def run(self, step: Step, argument: Any, data: bytes) -> tuple[Any, bytes]:
        if len(data) <= LARGEST_IN_THREAD and not is_packed(data):
            try:
                async with self._threads:
                    return await run_in_threadpool(step, argument, data, self._thread_limits)
            except InputError as error:
                if error.code != "too_large":
                    raise
        async with self._processes:
            return await self._run_apart(step, argument, data)

    async def _run_apart(self, step: Step, argument: Any, data: bytes) -> tuple[Any, bytes]:
        order = json.dumps([step.__name__, argument, dict(self._limits)]).encode() + b"\n"
        pipe, quiet = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
        command = [sys.executable, "-P", "-m", apart.__name__]
        child = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=quiet, env=os.environ | FEW_THREADS
        )
        assert child.stdin is not None
        with suppress(ConnectionError):
            child.stdin.write(order)
            for start in range(0, len(data), MB):
                child.stdin.write(data[start : start + MB])
                await child.stdin.drain()
        output, _ = await child.communicate(b"")
        if child.returncode:
            raise self._refusal(child.returncode)
        reply, _, rest = output.partition(b"\n")
        answer = json.loads(reply)
        if "fault" in answer:
            log.error("The reading process raised", extra=fields(**answer["fault"]))
            raise ChildProcessError
        if "error" in answer:
            raise InputError(*answer["error"])
        return answer["value"], rest

    def _refusal(self, exit_code: int) -> InputError:
        log.warning("The reading process died", extra=fields(exit_code=exit_code))
        if exit_code in OUT_OF_MEMORY:
            return InputError(
                "too_large",
                f"Reading the table takes more memory than max_body_bytes "
                f"({self._limits.max_body_bytes}) allows for, or than the server has. Send fewer "
                "rows or columns, and no stray cells far from a sheet's table.",
            )
        if exit_code == -signal.SIGALRM:
            return InputError(
                "limit_exceeded",
                f"Reading it took over max_unit_seconds ({self._limits.max_unit_seconds:g}).",
            )
        return InputError("unreadable_data", "Reading the table crashed. It may be damaged.")
