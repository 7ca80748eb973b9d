"""One thread for each task. With more, sums would be ordered differently on each machine."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"}
"""The environment of processes that run tasks, of which there is one per core."""


def one_thread() -> AbstractContextManager[object]:
    limit: AbstractContextManager[object] = _thread_pools(len(sys.modules)).limit(limits=1)
    return limit


@lru_cache(1)
def _thread_pools(n_modules: int) -> ThreadpoolController:
    """The loaded libraries' pools. Finding them is slow, so it is done only after imports."""
    return ThreadpoolController()
