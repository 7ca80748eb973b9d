"""Stop an unwanted task without ending its process, whose successor takes seconds to start."""

import signal
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from lossgap_worker.store import UnavailableError

SIGNAL = signal.SIGUSR2


class Interrupted(BaseException):
    """The task is no longer wanted. This is no Exception, so that no learner catches it."""


@contextmanager
def interruptible(is_wanted: Callable[[], bool]) -> Iterator[None]:
    """Let the signal end the block. It may be meant for the task before, so ask `is_wanted`."""

    def handle(number: int, frame: FrameType | None) -> None:
        with suppress(UnavailableError):
            if not _is_importing(frame) and not is_wanted():
                raise Interrupted

    signal.signal(SIGNAL, handle)
    try:
        yield
    finally:
        signal.signal(SIGNAL, signal.SIG_IGN)


def _is_importing(frame: FrameType | None) -> bool:
    """Whether a module is being imported. Cut off halfway, it could break later jobs."""
    return any(each.f_code.co_name == "_find_and_load" for each, _ in traceback.walk_stack(frame))
