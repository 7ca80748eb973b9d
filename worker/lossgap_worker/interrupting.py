"""Stop an unwanted unit without ending its process, whose successor takes seconds to start."""

import signal
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from redis import RedisError

SIGNAL = signal.SIGUSR2


class Interrupted(BaseException):
    """Not an Exception, so that no learner catches it."""


@contextmanager
def interruptible(is_wanted: Callable[[], bool]) -> Iterator[None]:
    """The signal may have been meant for the unit before, so `is_wanted` has the last word."""

    def handle(number: int, frame: FrameType | None) -> None:
        with suppress(RedisError):
            if not _is_importing(frame) and not is_wanted():
                raise Interrupted

    signal.signal(SIGNAL, handle)
    try:
        yield
    finally:
        signal.signal(SIGNAL, signal.SIG_IGN)


def _is_importing(frame: FrameType | None) -> bool:
    """A module that is cut off halfway could break later jobs."""
    return any(each.f_code.co_name == "_find_and_load" for each, _ in traceback.walk_stack(frame))
