"""Run a step of the intake without holding up other requests.

Each runs in a child process, where neither the interpreter's lock nor a file that unpacks to
gigabytes can reach the API. What is small in every way shares a few children that stay. Anything
else gets one of its own.
"""

import asyncio
import logging
import signal
from collections import defaultdict
from collections.abc import AsyncIterator
from concurrent.futures.process import BrokenProcessPool
from contextlib import asynccontextmanager
from functools import partial
from typing import NamedTuple

from lossgap.errors import InputError
from lossgap.models.fitted.files import is_onnx
from lossgap.tables.io.formats import is_packed
from lossgap_service.intake import child
from lossgap_service.intake.child import Step, T
from lossgap_service.intake.processes import Child, Children
from lossgap_worker.logs import fields
from lossgap_worker.settings import MB, Limits
from lossgap_worker.store import File, TableFile

SMALL_FILE, SMALL_SPEC = 2 * MB, 20_000
IN_SHARED_CHILD = {"max_body_bytes": 16 * MB, "max_columns": 250}
PARSERS_AT_ONCE = 2
# Compiled readers abort when an allocation fails, and the kernel kills.
OUT_OF_MEMORY = (-signal.SIGABRT, -signal.SIGKILL)

log = logging.getLogger(__name__)


class CutOffError(InputError):
    """A refusal of a step that did not end by itself, and whose process is of no more use."""


class Load(NamedTuple):
    """What a step will read, and for whom."""

    owner: str
    table: TableFile | None = None
    model: File | None = None
    spec_bytes: int = 0
    baseline: TableFile | None = None

    @property
    def files(self) -> list[File]:
        tables = (each.file for each in (self.table, self.baseline) if each)
        return [file for file in (*tables, self.model) if file]

    @property
    def is_small(self) -> bool:
        return self.spec_bytes <= SMALL_SPEC and all(f.size <= SMALL_FILE for f in self.files)

    @property
    def needs_own_child(self) -> bool:
        tables, model = filter(None, (self.table, self.baseline)), self.model
        may_swell = any(not it.is_form and is_packed(it.file.read(4096)) for it in tables)
        return bool(may_swell or (model and is_onnx(model.read(1))))


class Lane:
    """Room for a few steps at a time. Callers take turns, however many steps each has waiting."""

    def __init__(self) -> None:
        self._all = asyncio.Semaphore(PARSERS_AT_ONCE)
        self._own = defaultdict[str, asyncio.Semaphore](lambda: asyncio.Semaphore(PARSERS_AT_ONCE))

    @asynccontextmanager
    async def turn(self, owner: str) -> AsyncIterator[None]:
        async with self._own[owner], self._all:
            yield


class Reader:
    """Runs steps in child processes. A small one never waits for a large one."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._children = limits, Children(limits)
        smaller = {name: min(most, getattr(limits, name)) for name, most in IN_SHARED_CHILD.items()}
        self._shared_limits = limits.model_copy(update=smaller)
        self._shared, self._small, self._large = Lane(), Lane(), Lane()
        self._idle: list[Child] = []

    def prepare(self) -> None:
        """Have a process ready for the next file from now on, without waiting for it."""
        self._children.keep_a_spare()

    async def run(self, step: Step[T], load: Load) -> T:
        for file in load.files:
            file.descriptor()  # here, since the pool would hide that the disk is full
        lane = self._small if load.is_small else self._large
        if load.is_small and not load.needs_own_child:
            try:
                async with self._shared.turn(load.owner):
                    return await self._run_in_shared_child(step)
            except InputError as error:
                is_past_a_limit = error.code in ("too_large", "limit_exceeded")
                if isinstance(error, CutOffError) or not is_past_a_limit:
                    raise
            lane = self._large
        async with lane.turn(load.owner):
            taken = await self._children.take()
            try:
                return await self._run_in_child(taken, step, self._limits)
            finally:
                taken.end()

    async def _run_in_shared_child(self, step: Step[T]) -> T:
        self._idle = [each for each in self._idle if each.process.is_alive()]
        taken, is_sound = self._idle.pop() if self._idle else await self._children.take(), False
        try:
            outcome, is_sound = await self._run_in_child(taken, step, self._shared_limits), True
            return outcome
        except InputError as error:
            is_sound = not isinstance(error, CutOffError)
            raise
        finally:
            if is_sound:
                self._idle.append(taken)
            else:
                taken.end()

    async def _run_in_child(self, taken: Child, step: Step[T], limits: Limits) -> T:
        process, pool = taken
        limit = min("max_check_seconds", "max_unit_seconds", key=partial(getattr, limits))
        try:
            async with asyncio.timeout(getattr(limits, limit)):
                outcome: T = await asyncio.wrap_future(pool.submit(child.run, step, limits))
                return outcome
        except child.StepError as error:
            log.error("The reading process raised", extra=fields(**error.args[0]))
            raise
        except TimeoutError:
            detail = f"Reading and checking it took over {limit} ({getattr(limits, limit):g})."
            raise CutOffError("limit_exceeded", detail) from None
        except (BrokenProcessPool, MemoryError) as error:
            log.warning("The reading process failed", extra=fields(exit_code=process.exitcode))
            if isinstance(error, MemoryError) or process.exitcode in OUT_OF_MEMORY:
                raise CutOffError(
                    "too_large",
                    f"Reading the table takes more memory than max_body_bytes "
                    f"({self._limits.max_body_bytes}) allows for, or than the server has. Send "
                    "fewer rows or columns, and no stray cells far from a sheet's table.",
                ) from None
            detail = "Reading the table crashed. It may be damaged."
            raise CutOffError("unreadable_data", detail) from None
