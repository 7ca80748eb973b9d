"""What runs in the child process that takes in one large or packed file."""

import os
import resource
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from lossgap.errors import InputError
from lossgap_worker.logs import describe
from lossgap_worker.settings import MB, Limits
from lossgap_worker.store import UnavailableError

T = TypeVar("T")
Step = Callable[[Limits], T]


class StepError(Exception):
    """An unexpected error, as its kind and place alone, since its text may quote the data."""


def cap_memory(limits: Limits) -> int:
    """Limit this process's memory, as not every format tells its unpacked size. Return its id."""
    given, hard = resource.getrlimit(resource.RLIMIT_DATA)
    cap = 1024 * MB + 12 * limits.max_body_bytes
    if given == resource.RLIM_INFINITY or cap < given:
        with suppress(ValueError, OverflowError):  # macOS may refuse
            resource.setrlimit(resource.RLIMIT_DATA, (cap, hard))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # a reader's last words may quote the data too
    return os.getpid()


def run(step: Step[T], limits: Limits) -> T:
    try:
        return step(limits)
    except (InputError, UnavailableError, MemoryError):
        raise
    except BaseException as error:  # a panic in polars is no Exception
        raise StepError(describe(error)) from None
