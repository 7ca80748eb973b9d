"""What the benchmarks have in common: running in parallel, and writing up their results."""

import json
import multiprocessing
import os
import platform
import re
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from lossgap.numerics.arrays import Floats
from lossgap.numerics.threads import ONE_THREAD

ROOT = Path(__file__).parent.parent
RESULTS = Path(__file__).parent / "results"
BOOSTER = {"n_estimators": 100, "num_leaves": 31, "max_bin": 63}
TRIVIAL = {"learner": "linear", "methods": "permutation", "interval": "none"}
LEARNER = {"name": "gradient_boosting", "params": BOOSTER | {"min_samples_leaf": 20}}
Clock = Callable[[], float]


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
    """Replace what stands between <!-- name --> and <!-- end --> on a page, given from the root."""
    print(text, flush=True)
    path = ROOT / page
    marked = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    content, found = marked.subn(lambda old: f"{old[1]}{text}\n{old[2]}", path.read_text())
    if not found:
        raise SystemExit(f"{page} has no place for {name}.")
    path.write_text(content)


def saved_rows(name: str) -> list[dict[str, Any]]:
    path = RESULTS / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else []


def save_rows(name: str, rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Replace the saved rows that have the same `number`, and return all that are saved."""
    path = RESULTS / f"{name}.json"
    saved = [row for row in saved_rows(name) if row["number"] != rows[0]["number"]] + rows
    saved.sort(key=lambda row: row["number"])
    path.write_text("[\n" + ",\n".join(map(json.dumps, saved)) + "\n]\n")
    print(*rows, sep="\n", flush=True)
    return saved


def save_figure(name: str) -> None:
    import matplotlib.pyplot as plt

    plt.savefig(ROOT / "docs" / "figures" / f"{name}.png", dpi=110, bbox_inches="tight")
    plt.close()


class PeerForest(NamedTuple):
    seconds: float
    error: float
    importances: list[str]
    predictions: Floats


def run_r_forest(
    frame: pl.DataFrame, formula: str, cause: int = 0, subsamples: int = 0
) -> PeerForest:
    with tempfile.NamedTemporaryFile(suffix=".csv") as file:
        frame.write_csv(file.name, null_value="NA")
        command = [
            "Rscript",
            Path(__file__).with_name("forests.R"),
            file.name,
            formula,
            cause,
            subsamples,
        ]
        output = subprocess.check_output(
            list(map(str, command)), text=True, env=os.environ | ONE_THREAD
        )
    seconds, error, *importances = output.splitlines()[-1].split()
    predictions = np.array(output.splitlines()[-2].split(), dtype=float)
    return PeerForest(float(seconds), float(error), importances, predictions)


def machine(*packages: str, r: str = "") -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = ", ".join(f"{package} {version(package)}" for package in packages)
    if r and shutil.which("Rscript"):
        asked = ["Rscript", "-e", f"cat(format(packageVersion('{r}')))"]
        versions += f", {r} {subprocess.check_output(asked, text=True)}"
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


def as_csv(columns: dict[str, Floats]) -> bytes:
    return pl.DataFrame(columns).write_csv(float_precision=6).encode()


def timed(action: Callable[[], object], clock: Clock = time.perf_counter) -> float:
    started = clock()
    action()
    return clock() - started


def typical(action: Callable[[], object], clock: Clock = time.perf_counter) -> float:
    """The median time of five runs, or of as many as begin within 15 seconds."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 15:
        times.append(timed(action, clock))
    return statistics.median(times)


def run_job(stack: Any, data: bytes, **spec: Any) -> dict[str, Any]:
    job = stack.run(data, **spec)
    while not job["finished_at"]:
        job = stack.job(job["id"], wait=300)
    assert job["status"] == "succeeded", job["error"]
    return job
