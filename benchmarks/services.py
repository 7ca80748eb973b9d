"""Warm services to time: of this code, or of the first release."""

import io
import re
import statistics
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.shared import as_csv, friedman, run_job, timed
from tests.harness import Stack, until

RELEASE = "eafceff"
PACKAGES = {".": "lossgap", "service": "lossgap_service", "worker": "lossgap_worker"}
SMALL = as_csv(friedman(100, 5))


@contextmanager
def service(
    *workers: str,
    slots: int,
    is_release: bool = False,
    prepare: Callable[[Stack], object] | None = None,
    **settings: Any,
) -> Iterator[Stack]:
    with tempfile.TemporaryDirectory() as folder, Stack(folder, workers=slots, **settings) as stack:
        stack.settings["storage_url"] = (stack.folder / "files").as_uri()  # as under `serve`
        if is_release:
            _unpack_release(stack.folder / "first")
        if prepare:
            prepare(stack)
        stack.up("redis", "api", *workers)
        until(lambda: stack.metric("worker_slots") == slots * len(workers))
        run_job(stack, SMALL)
        yield stack


def _unpack_release(folder: Path) -> None:
    """From git, into the folder that the stack's processes import from first."""
    for place, package in PACKAGES.items():
        tree = f"{RELEASE}:{Path(place, package)}"
        packed = subprocess.check_output(["git", "archive", tree], cwd=Path(__file__).parents[1])
        with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
            archive.extractall(folder / package, filter="data")


def in_turns(count: int, *actions: Callable[[], object]) -> list[float]:
    """Each action's median time. Taking turns spreads the machine's slow spells evenly."""
    times = [[timed(action) for action in actions] for _ in range(count)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def peak_megabytes(pid: int | str = "self") -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def estimated_seconds(stack: Stack, data: bytes, **spec: Any) -> float:
    return stack.post(data, "dry_run=true", **spec).raise_for_status().json()["estimated_seconds"]
