"""What the benchmarks have in common: running in parallel, and writing into the docs."""

import multiprocessing
import os
import platform
import re
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from lossgap.arrays import Floats
from lossgap_worker.settings import ONE_THREAD

DOCS = Path(__file__).parent.parent / "docs"


def pool() -> ProcessPoolExecutor:
    os.environ.update(ONE_THREAD)
    return ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"))


def each(executor: ProcessPoolExecutor, function: Callable[[int], Any], count: int) -> list[Any]:
    """The function's value for every seed from 0 up."""
    return list(executor.map(function, range(count), chunksize=max(count // 50, 1)))


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(page: str, name: str, text: str) -> None:
    """Replace what stands between <!-- name --> and <!-- end --> on a page of the docs."""
    print(text, flush=True)
    path = DOCS / page
    marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    content, found = marked.subn(lambda old: f"{old[1]}{text}\n{old[2]}", path.read_text())
    if not found:
        raise SystemExit(f"docs/{page} has no place for {name}.")
    path.write_text(content)


def machine(*packages: str) -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    return (
        f"{named[1] if named else platform.machine()}, {os.cpu_count()} cores; "
        f"Python {platform.python_version()}, {versions}."
    )


def named(x: Floats, **others: Floats) -> dict[str, Floats]:
    return {f"x{at}": values for at, values in enumerate(x.T, 1)} | others


def friedman(rows: int, columns: int, seed: int = 0) -> dict[str, Floats]:
    """Friedman's first function: five uniform columns matter, and the rest are noise."""
    rng = np.random.default_rng(seed)
    x = rng.random((rows, columns))
    mean = 10 * np.sin(np.pi * x[:, 0] * x[:, 1]) + 20 * (x[:, 2] - 0.5) ** 2 + x[:, 3:5] @ [10, 5]
    return named(x, y=mean + rng.standard_normal(rows))
