"""The rank of a process among those on its machine."""

import os
from contextlib import suppress
from pathlib import Path


def give_way() -> None:
    """For a process that computes. The API, Redis and the keeper of leases get the processor
    before it, and where memory runs out, Linux kills it rather than them.
    """
    os.nice(10)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")
