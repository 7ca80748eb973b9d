"""Bound the bytes that requests hold in the API's memory, each and all together."""

from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import Request
from starlette.types import Message

from lossgap.errors import InputError
from lossgap_worker.settings import Limits
from lossgap_worker.store import RefusedError


class Budget:
    """The bytes that all requests hold. Only the event loop uses it, so it needs no lock."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.held = 0

    @contextmanager
    def reserve(self) -> Iterator["Reservation"]:
        reservation = Reservation(self)
        try:
            yield reservation
        finally:
            self.held -= reservation.held


class Reservation:
    """What one request holds."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.held = 0

    def take(self, size: int) -> None:
        """A request that is alone always gets its bytes."""
        budget, most = self._budget, self._budget.limits.max_bytes_in_flight
        if budget.held + size > most and budget.held > self.held:
            raise RefusedError(
                429, "busy", f"Other uploads fill max_bytes_in_flight ({most}). Try again shortly."
            )
        budget.held += size
        self.held += size

    def metered(self, request: Request) -> Request:
        """The same request, which stops receiving once its body is too large."""

        async def receive() -> Message:
            message = await request.receive()
            size = len(message.get("body", b""))
            self._check_body(self.held + size)
            self.take(size)
            return message

        self._check_body(int(request.headers.get("content-length", 0)))
        return Request(request.scope, receive)

    def _check_body(self, size: int) -> None:
        if size > (most := self._budget.limits.max_body_bytes):
            raise InputError("too_large", f"The body is larger than max_body_bytes ({most}).")
