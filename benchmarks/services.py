"""Warm services to time."""

import re
import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.shared import as_csv, friedman, run_job, timed
from tests.harness import Stack, until

SMALL = as_csv(friedman(100, 5))


@contextmanager
def service(
    *workers: str,
    slots: int,
    prepare: Callable[[Stack], object] | None = None,
    **settings: Any,
) -> Iterator[Stack]:
    with tempfile.TemporaryDirectory() as folder, Stack(folder, workers=slots, **settings) as stack:
        stack.settings["storage_url"] = (stack.folder / "files").as_uri()  # as under `serve`
        if prepare:
            prepare(stack)
        stack.up("redis", "api", *workers)
        until(lambda: stack.metric("worker_slots") == slots * len(workers))
        run_job(stack, SMALL)
        yield stack


def in_turns(count: int, *actions: Callable[[], object]) -> list[float]:
    """Each action's median time. Taking turns spreads the machine's slow spells evenly."""
    times = [[timed(action) for action in actions] for _ in range(count)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def processor_seconds() -> float:
    """Those of this process and of all that it started, such as a service's, living or ended."""
    own, total = psutil.Process(), 0.0
    for process in [own, *own.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            spent = process.cpu_times()
            total += spent.user + spent.system + spent.children_user + spent.children_system
    return total


def peak_megabytes(pid: int | str = "self") -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def estimated_seconds(stack: Stack, data: bytes, **spec: Any) -> float:
    return stack.post(data, "dry_run=true", **spec).raise_for_status().json()["estimated_seconds"]
