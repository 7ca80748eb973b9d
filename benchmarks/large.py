"""The largest tables in the service, on two slots. It needs Linux and 20 GB of disk.

python -m benchmarks.large million | parquet [ROWS] [bucket]
"""

import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import polars as pl
import psutil
import pyarrow.parquet as pq

from benchmarks.services import peak_megabytes, service
from benchmarks.shared import friedman, publish, table
from lossgap_service.client import Client
from tests.harness import Stack
from tests.infrastructure import ObjectStorage

PAGE = "benchmarks/results/large.md"
HEADER = ["Work", "Seconds", "CPU seconds", "Rows used"]
HEADER += [f"Peak GB, {role}" for role in ("API and readers", "a slot", "Redis")]
ROLES = ("api", "worker", "redis")
ROW_GROUP = 1_000_000


@contextmanager
def watching(stack: Stack) -> Iterator[tuple[dict[int, float], Counter[str]]]:
    """Each process's CPU seconds within the block, and for each role its largest process's MB."""
    before, seconds, peaks, ended = dict[int, float](), {}, Counter[str](), threading.Event()

    def look(is_first: bool = False) -> None:
        for role in ROLES:
            parent = psutil.Process(stack.processes[role].pid)
            for process in (parent, *parent.children(recursive=True)):
                with suppress(psutil.Error, OSError, TypeError):  # it has just ended
                    used = sum(process.cpu_times()[:2])
                    if is_first:
                        before[process.pid] = used
                        Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # forgets its peak
                    seconds[process.pid] = used - before.get(process.pid, 0)
                    peaks[role] = max(peaks[role], peak_megabytes(process.pid))

    def keep_looking() -> None:
        while not ended.wait(0.3):
            look()

    look(is_first=True)
    threading.Thread(target=keep_looking, daemon=True).start()
    try:
        yield seconds, peaks
    finally:
        ended.set()
        look()


def measured(stack: Stack, name: str, work: Callable[[], int | None]) -> list[str]:
    """`work` returns the rows that it used."""
    started = time.monotonic()
    with watching(stack) as (seconds, peaks):
        rows = work()
    assert not stack.metric("crashes")
    times = (f"{each:.0f}" for each in (time.monotonic() - started, sum(seconds.values())))
    sizes = (f"{peaks[role] * 2**20 / 1e9:.2f}" for role in ROLES)
    print(line := [name, *times, f"{rows:,}" if rows else "", *sizes], flush=True)
    return line


def finished(client: Client, data: Any, target: str | None = "y", **spec: Any) -> Any:
    job = client.wait(client.submit(data, target, **spec).id)
    assert job.result, job.error
    return job


def default_job(client: Client, data: Any) -> int:
    result = finished(client, data).result
    verdicts = Counter(row.verdict for row in result.methods[0].importances)
    mattering = {row.feature for row in result.methods[0].importances if row.verdict == "matters"}
    print(dict(verdicts), sorted(mattering), flush=True)
    return result.rows_used


def million(folder: Path) -> str:
    path = folder / "rows.csv"
    pl.DataFrame(friedman(1_000_000, 50)).write_csv(path, float_precision=6)
    with service("worker", slots=2) as stack, Client(stack.url) as client:
        line = measured(stack, "The default job, with upload", lambda: default_job(client, path))
    return f"{path.stat().st_size / 1e6:.0f} MB of CSV.\n\n{table(HEADER, [line])}"


def row_group(seed: int) -> pl.DataFrame:
    """Friedman's function. Seven columns and the target are decimals, and twelve are codes."""
    numbers = pl.DataFrame(friedman(ROW_GROUP, 7, seed)).cast(pl.Float32)
    codes = np.random.default_rng([seed, 1]).integers(100, size=(12, ROW_GROUP), dtype=np.int8)
    return numbers.with_columns(**{f"x{at}": each for at, each in enumerate(codes, 8)})


def write_parquet(path: Path, rows: int) -> None:
    schema = row_group(0).to_arrow().schema
    with pq.ParquetWriter(path, schema, use_dictionary=schema.names[8:]) as file:
        for seed in range(rows // ROW_GROUP):
            file.write_table(row_group(seed).to_arrow(), ROW_GROUP)


def small_model() -> bytes:
    rows = row_group(10**6).head(20_000).to_pandas()
    options = {"num_leaves": 4, "learning_rate": 0.5, "verbose": -1}
    fitted = lightgbm.train(options, lightgbm.Dataset(rows.drop(columns="y"), rows["y"]), 10)
    return fitted.model_to_string().encode()


def parquet(folder: Path, rows: int, in_bucket: bool) -> str:
    def with_bucket(stack: Stack) -> None:
        ObjectStorage(stack).bucket("files")
        stack.settings["storage_url"] = "s3://files"

    write_parquet(path := folder / "rows.parquet", rows)
    about, stored = f"{rows:,} rows, {path.stat().st_size / 1e9:.2f} GB.", []
    with (
        service("worker", slots=2, prepare=with_bucket if in_bucket else None) as stack,
        Client(stack.url) as client,
    ):

        def explained() -> int:
            job = finished(client, stored[0], None, model=small_model(), explain=True)
            assert client.reasons(job.id, rows - 1).row == rows - 1
            return job.result.explanation.n_rows

        lines = [measured(stack, "Upload", lambda: stored.append(client.store_dataset(path)))]
        path.unlink()
        lines.append(measured(stack, "The default job", lambda: default_job(client, stored[0])))
        lines.append(measured(stack, "Contributions", explained))
    return f"{about}\n\n{table(HEADER, lines)}"


if __name__ == "__main__":
    name, *more = sys.argv[1:] or ["million"]
    with tempfile.TemporaryDirectory() as folder:
        if name == "million":
            publish(PAGE, name, million(Path(folder)))
        else:
            count, in_bucket = int(more[0]) if more else 100_000_000, "bucket" in more
            publish(PAGE, "bucket" if in_bucket else name, parquet(Path(folder), count, in_bucket))
