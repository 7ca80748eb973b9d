"""Bound the bytes that requests hold, each and all together, and for how long."""

import asyncio
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.types import Message

from lossgap.errors import InputError
from lossgap_service.settings import Settings
from lossgap_worker.settings import MB
from lossgap_worker.store import Disks, File, RefusedError

SLOWEST = 10_000  # bytes a second
SMALL, SPARE = 0.001, 0.25  # of the budget: what counts as a small request, and the room for those


class Budget:
    """The bytes that all requests hold. Only the event loop uses it, so it needs no lock."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.disks = Disks(settings)
        self.held = 0
        self._closer = ThreadPoolExecutor(1)

    @contextmanager
    def reserve(self) -> Iterator["Reservation"]:
        with ExitStack() as files:
            reservation = Reservation(self, files)
            try:
                yield reservation
            finally:
                self.held -= reservation.held
                if reservation.held > MB:  # freeing a large file would stall the event loop
                    self._closer.submit(files.pop_all().close)


class Reservation:
    """What one request holds."""

    def __init__(self, budget: Budget, files: ExitStack) -> None:
        self._budget, self._settings, self._files = budget, budget.settings, files
        self._patience = self._settings.upload_idle_seconds
        self.held = 0

    def take(self, size: int) -> None:
        """A request that is alone always gets its bytes, and large ones cannot shut out small."""
        budget, most = self._budget, self._settings.max_bytes_in_flight
        # What a Parquet file has beyond that is never in memory, and must not fill the budget.
        size = min(size, max(self._settings.max_body_bytes - self.held, 0))
        room = most * (1 + SPARE) if self.held + size <= SMALL * most else most
        if budget.held + size > room and budget.held > self.held:
            raise RefusedError(
                429, "busy", f"Other uploads fill max_bytes_in_flight ({most}). Try again shortly."
            )
        budget.held += size
        self.held += size

    def hold(self, file: File) -> File:
        """The file, which is closed with the request."""
        self._files.callback(file.close)
        return file

    def metered(self, request: Request) -> Request:
        """The same request, which stops receiving once its body is too large or too slow."""

        received = 0

        async def receive() -> Message:
            nonlocal received
            message = await self._in_time(request)
            size = len(message.get("body", b""))
            self._check_body(received := received + size)
            self.take(size)
            return message

        self._check_body(announced := int(request.headers.get("content-length", 0)))
        if announced >= MB:  # it will lie in the temporary folder, most often on the same disk
            self._budget.disks.check_intake(announced)
        return Request(request.scope, receive)

    async def body(self, request: Request) -> File:
        file, gathered = self.hold(File()), bytearray()
        async for chunk in self.metered(request).stream():
            gathered += chunk
            if len(gathered) >= MB:  # a turn in a thread for each chunk would clog the event loop
                await run_in_threadpool(file.append, memoryview(gathered))
                gathered = bytearray()
        file.append(memoryview(gathered))
        return file

    async def _in_time(self, request: Request) -> Message:
        """Waiting uses up patience and bytes earn it back, so a trickle ends like a silence."""
        started, idle = time.monotonic(), self._settings.upload_idle_seconds
        try:
            async with asyncio.timeout(self._patience):
                message = await request.receive()
        except TimeoutError:
            raise RefusedError(
                408,
                "upload_stalled",
                f"The body fell upload_idle_seconds ({idle:g}) behind a rate of "
                f"{SLOWEST // 1000} kB a second. Send it again.",
            ) from None
        earned = len(message.get("body", b"")) / SLOWEST - (time.monotonic() - started)
        self._patience = min(self._patience + earned, idle)
        return message

    def _check_body(self, size: int) -> None:
        if size > self._settings.largest_file:
            limit = self._settings.describe_largest_file()
            raise InputError("too_large", f"The body is larger than {limit}.")
