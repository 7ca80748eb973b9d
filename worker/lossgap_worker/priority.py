"""The start of a process: its imports, and its rank among those on its machine."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def importing() -> Iterator[None]:
    """Keep the garbage collector off what is imported. It would slow the start by a seventh, stall
    every thread at each later full collection, and make a forked child copy every page.
    """
    gc.disable()
    try:
        yield
    finally:
        gc.collect()  # numba's compiler leaves much behind
        gc.freeze()
        gc.enable()


def give_way() -> None:
    """For a process that computes. The API, Redis and the keeper of leases get the processor
    before it, and where memory runs out, Linux kills it rather than them.
    """
    os.nice(10)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
