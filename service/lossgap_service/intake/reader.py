"""Run a step of the intake without holding up other requests.

Small text is parsed in a thread. Anything else gets a process of its own, where neither the
interpreter's lock nor a file that unpacks to gigabytes can reach the API.
"""

import asyncio
import errno
import json
import os
import resource
import signal
import sys
from contextlib import suppress
from typing import Any

from fastapi.concurrency import run_in_threadpool

from lossgap.errors import InputError
from lossgap.table.formats import is_packed
from lossgap_service.intake.steps import STEPS, Step
from lossgap_worker.settings import MB, ONE_THREAD, Limits

LARGEST_IN_THREAD = 2 * MB
PARSERS_AT_ONCE = 2
FEW_THREADS = ONE_THREAD | {"POLARS_MAX_THREADS": "4"}  # each counts toward the memory cap
# Compiled readers abort when an allocation fails, and the kernel kills.
OUT_OF_MEMORY = (errno.ENOMEM, -signal.SIGABRT, -signal.SIGKILL)


class Reader:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        # Few threads, because each that is busy makes the event loop wait for the lock.
        self._threads = asyncio.Semaphore(PARSERS_AT_ONCE)
        self._processes = asyncio.Semaphore(PARSERS_AT_ONCE)

    async def run(self, step: Step, argument: Any, data: bytes) -> tuple[Any, bytes]:
        if len(data) <= LARGEST_IN_THREAD and not is_packed(data):
            async with self._threads:
                return await run_in_threadpool(step, argument, data, self._limits)
        async with self._processes:
            return await self._run_apart(step, argument, data)

    async def _run_apart(self, step: Step, argument: Any, data: bytes) -> tuple[Any, bytes]:
        order = json.dumps([step.__name__, argument, dict(self._limits)]).encode() + b"\n"
        pipe, quiet = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
        command = [sys.executable, "-P", "-m", __name__]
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
        if child.returncode in OUT_OF_MEMORY:
            raise InputError(
                "too_large",
                f"Reading the table takes more memory than max_body_bytes "
                f"({self._limits.max_body_bytes}) allows for, or than the server has. Send fewer "
                "rows or columns, and no stray cells far from a sheet's table.",
            )
        if child.returncode:
            raise InputError("unreadable_data", "Reading the table failed. The file is damaged.")
        reply, _, rest = output.partition(b"\n")
        if "error" in (answer := json.loads(reply)):
            raise InputError(*answer["error"])
        return answer["value"], rest


def _cap_memory(max_body_bytes: int) -> None:
    """Not every format tells its unpacked size beforehand."""
    given, hard = resource.getrlimit(resource.RLIMIT_DATA)
    cap = 1024 * MB + 12 * max_body_bytes
    if given == resource.RLIM_INFINITY or cap < given:
        with suppress(ValueError, OverflowError):  # macOS may refuse
            resource.setrlimit(resource.RLIMIT_DATA, (cap, hard))


def _serve_one() -> None:
    name, argument, limits = json.loads(sys.stdin.buffer.readline())
    _cap_memory(limits["max_body_bytes"])
    try:
        value, rest = STEPS[name](argument, sys.stdin.buffer.read(), Limits(**limits))
        answer = {"value": value}
    except InputError as error:
        answer, rest = {"error": [error.code, error.detail]}, b""
    except MemoryError:
        sys.exit(errno.ENOMEM)
    sys.stdout.buffer.writelines([json.dumps(answer).encode(), b"\n", rest])


if __name__ == "__main__":
    _serve_one()
