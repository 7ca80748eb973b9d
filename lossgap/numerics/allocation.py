"""Keep the memory of temporary arrays in the process."""

from functools import cache

import numpy as np

KEPT_BYTES = 16_000_000


@cache
def keep_freed_memory() -> None:
    """The C library of Linux hands freed memory back to the system, which must then clear it for
    the next array. It keeps up to twice the largest block that it has seen freed (see `mallopt`).
    """
    np.empty(KEPT_BYTES, np.uint8)
