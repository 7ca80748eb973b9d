"""A store of many finished jobs. benchmarks/results/history.md has the method."""

import json
import statistics
from datetime import UTC, date, datetime, timedelta
from functools import partial

import psutil

from benchmarks.services import service
from benchmarks.shared import publish, run_job, table, timed
from lossgap.examples import example_csv
from lossgap_worker.settings import WorkerSettings
from lossgap_worker.store.connection import Connection, Script, new_id
from tests.harness import Stack, until
from tests.infrastructure import configured

JOBS, TARGETS, DAYS, REPEATS = 100_000, 100, 1000, 20
DAY = 86_400_000  # ms


def add_copies(stack: Stack, job: str, count: int) -> None:
    """Spread over `DAYS` days. The oldest alone has the target `rare`."""
    connection = Connection(WorkerSettings(redis_url=stack.settings["redis_url"]))
    begin, finish = (
        Script(connection, "restore/begin", bool),
        Script(connection, "restore/finish", bool),
    )
    record = stack.redis.hgetall(f"lossgap:{job}")
    spec, end = json.loads(record["spec"]), int(record["created_at"])
    for name in ("target", "bytes"):
        del record[name]
    for number in range(count):
        created = end - round(DAYS * DAY * (1 - number / count))
        own = {"target": f"t{number % TARGETS}" if number else "rare"}
        own["metadata"] = {"model": f"m{number % TARGETS}", "run": number}
        fields = record | {"spec": json.dumps(spec | own, separators=(",", ":"))}
        fields |= {"created_at": str(created), "position": str(1000 * created)}
        fields |= {"dataset": new_id("dataset")}  # which has expired
        copy = new_id("job")
        begin(id=copy, bytes=0)
        finish(json.dumps(fields), id=copy, bytes=0, text_bytes=0)


def time_page(stack: Stack, query: str) -> list[object]:
    def cpu_seconds() -> float:
        processes = (psutil.Process(stack.processes[name].pid) for name in ("api", "redis"))
        return sum(sum(process.cpu_times()[:2]) for process in processes)

    get = partial(stack.http.get, f"/v1/jobs?{query}")
    found, before = len(get().raise_for_status().json()["items"]), cpu_seconds()
    median = statistics.median(timed(get) for _ in range(REPEATS))
    cpu = (cpu_seconds() - before) / REPEATS
    return [f"`{query}`", found, f"{1000 * median:.0f}", f"{1000 * cpu:.0f}"]


def days_ago(days: int) -> date:
    return datetime.now(UTC).date() - timedelta(days)


def rewrite(stack: Stack) -> None:
    until(stack.redis.bgrewriteaof)
    until(lambda: not stack.redis.info()["aof_rewrite_in_progress"])


def measure(stack: Stack, count: int) -> str:
    job = run_job(stack, example_csv("diabetes"), target="progression")
    stack.kill("worker")
    files = sum(path.stat().st_size for path in (stack.folder / "files" / job["id"]).iterdir())
    dataset = stack.redis.memory_usage(f"lossgap:{job['dataset']}", samples=0)
    before = stack.redis.info()["used_memory"]
    with configured(stack.redis, "appendfsync", "no"):
        add_copies(stack, job["id"], count - 1)
    rewrite(stack)
    used = stack.redis.info()["used_memory"] - before
    sizes = [
        [f"Redis's memory for {count:,} jobs", f"{used / 1e6:.0f} MB"],
        ["A job in Redis, and in the storage", f"{used / count:,.0f} and {files:,} bytes"],
        ["Its table's record in Redis, until that expires", f"{dataset:,} bytes"],
        ["A rewrite of the append-only file", f"{timed(partial(rewrite, stack)):.1f} s"],
    ]
    dates = f"created_after={days_ago(600)}&created_before={days_ago(500)}"
    queries = ["limit=50", "target=t7", "target=rare", "target=t7&status=succeeded", dates]
    queries += [f"target=t7&{dates}", "metadata.model=m7"]
    pages = [time_page(stack, query) for query in queries]
    header = ["A page of `/v1/jobs`", "Jobs", "Median, ms", "CPU of the API and Redis, ms"]
    return f"{table(['Measure', 'Value'], sizes)}\n\n{table(header, pages)}"


if __name__ == "__main__":
    with service("worker", slots=1) as running:
        publish("benchmarks/results/history.md", "history", measure(running, JOBS))
