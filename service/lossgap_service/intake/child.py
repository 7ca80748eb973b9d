"""What runs in a child process that takes in files."""

import multiprocessing
import os
import resource
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from lossgap.errors import InputError
from lossgap.examples import example_csv
from lossgap.spec import Spec
from lossgap_service.intake import steps
from lossgap_worker.logs import describe
from lossgap_worker.priority import give_way
from lossgap_worker.settings import MB, Limits
from lossgap_worker.store import File, TableFile, UnavailableError

T = TypeVar("T")
Step = Callable[[Limits], T]


class StepError(Exception):
    """An unexpected error, as its kind and place alone, since its text may quote the data."""


def get_ready(limits: Limits) -> None:
    """Do all that needs no file yet."""
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _cap_memory(limits)
    give_way()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)  # a reader's last words may quote the data too
    # A process is slow the first time that it does anything, so it rehearses.
    with suppress(UnavailableError, MemoryError):  # which the real step will meet, and report
        table = TableFile(File.of(example_csv("williamson_binary").encode()))
        steps.plan(Spec(target="y"), table, None, None, steps.Forms(File()), False, Limits())


def _end_with_parent() -> None:
    """A killed API cannot end its children, and this one may be waiting for work."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _cap_memory(limits: Limits) -> None:
    """Not every format tells its unpacked size."""
    given, hard = resource.getrlimit(resource.RLIMIT_DATA)
    cap = 1024 * MB + 12 * limits.max_body_bytes
    if given == resource.RLIM_INFINITY or cap < given:
        with suppress(ValueError, OverflowError):  # macOS may refuse
            resource.setrlimit(resource.RLIMIT_DATA, (cap, hard))


def run(step: Step[T], limits: Limits) -> T:
    try:
        return step(limits)
    except (InputError, UnavailableError, MemoryError):
        raise
    except BaseException as error:  # a panic in polars is no Exception
        raise StepError(describe(error)) from None
