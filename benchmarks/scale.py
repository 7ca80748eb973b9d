"""What the service adds, how work spreads, and how far it all carries. It needs Linux.

python -m benchmarks.scale [overhead] [growth] [capacity] [million]
"""

import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

import lossgap
from benchmarks.shared import (
    LEARNER,
    TRIVIAL,
    as_csv,
    friedman,
    pool,
    publish,
    run_job,
    table,
    timed,
)
from lossgap.data.splits import at_most
from lossgap.folds.schemes import held_out_split
from tests.harness import Stack, until
from tests.helpers import study_of

SMALL = as_csv(friedman(100, 5))


@contextmanager
def service(*workers: str, slots: int) -> Iterator[Stack]:
    with tempfile.TemporaryDirectory() as folder, Stack(folder, workers=slots) as stack:
        stack.up("redis", "api", *workers)
        until(lambda: stack.metric("worker_slots") == slots * len(workers))
        run_job(stack, SMALL)
        yield stack


def in_turns(count: int, *actions: Callable[[], object]) -> list[float]:
    """Each action's median time. Taking turns spreads the machine's slow spells evenly."""
    times = [[timed(action) for action in actions] for _ in range(count)]
    return [statistics.median(each) for each in zip(*times, strict=True)]


def overhead() -> str:
    data, spec = as_csv(friedman(1500, 20)), {"learner": LEARNER}
    lossgap.importance(SMALL, "y")
    with (
        service("worker", slots=1) as one,
        service("worker", slots=2) as two,
        service("worker 1", "worker 2", slots=1) as apart,
    ):
        plain, served = in_turns(
            50,
            lambda: lossgap.importance(SMALL, "y", **TRIVIAL),
            lambda: run_job(one, SMALL, **TRIVIAL),
        )
        library, on_one, on_two, on_both = in_turns(
            7,
            lambda: lossgap.importance(data, "y", **spec),
            *(lambda stack=stack: run_job(stack, data, **spec) for stack in (one, two, apart)),
        )
    added = f"{1000 * (served - plain):.0f} ms more"
    rows = [
        ["A trivial job", f"{plain:.3f}", f"{served:.3f}", added],
        ["One slot", f"{library:.1f}", f"{on_one:.1f}", f"{on_one / library - 1:+.0%}"],
        ["Two slots", "", f"{on_two:.1f}", f"{on_one / on_two:.2f} times as fast as one"],
        ["Two workers of one slot", "", f"{on_both:.1f}", f"{on_one / on_both:.2f} times"],
    ]
    return table(["Run", "Library (s)", "Service (s)", "Difference"], rows)


def peak_megabytes(pid: int | str = "self") -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def bare_fits(data: bytes, spec: dict[str, Any]) -> None:
    study = study_of(data, "y", **spec)
    interval, learner = study.spec.interval, study.learners["conditional"].learner
    for run in range(1 + interval.subsamples):
        seed = study.seed(run)
        rows = at_most(study.sample, interval.subsample_size, seed) if run else study.sample
        for fold in range(study.spec.folds):
            learner.fit(rows.take(held_out_split(rows, study.spec, seed, fold).train), seed)


def whole_job(data: bytes, spec: dict[str, Any]) -> None:
    lossgap.importance(data, "y", **spec)


def cost(action: Any, data: bytes, spec: dict[str, Any]) -> tuple[float, float]:
    """The seconds, and the megabytes beyond those of a warm process."""
    lossgap.importance(SMALL, "y", interval="none")
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = peak_megabytes()
    return timed(lambda: action(data, spec)), peak_megabytes() - before


def growth() -> str:
    def costs(rows: int, columns: int, spec: dict[str, Any], *actions: Any) -> list[str]:
        found = []
        for action in actions:
            with pool() as fresh:
                found += fresh.submit(cost, action, as_csv(friedman(rows, columns)), spec).result()
        return [f"{value:.1f}" for value in found]

    rows = [
        [f"{n:,} x {p}", *costs(n, p, {"learner": LEARNER}, whole_job, bare_fits)]
        for n, p in [(3000, 10), (30_000, 10), (3000, 100)]
    ]
    for label, more in [
        ("100 draws, 20 subsamples", {}),
        ("1,000 draws", {"draws": 1000}),
        ("200 subsamples", {"interval": {"subsamples": 200}}),
    ]:
        spec = {"learner": "linear", "draws": 100} | more
        rows.append([f"10,000 x 5, linear, {label}", *costs(10_000, 5, spec, whole_job), "", ""])
    return table(["Table", "Job (s)", "Job (MB)", "Bare fits (s)", "Bare fits (MB)"], rows)


def usage(stack: Stack) -> list[float]:
    """So far: the processor's milliseconds in Redis, the API and the worker, and Redis's kB."""
    processes = [psutil.Process(stack.processes[name].pid) for name in ("redis", "api", "worker")]
    info = stack.redis.info()
    return [
        *(1000 * sum(sum(p.cpu_times()[:2]) for p in [top, *top.children()]) for top in processes),
        (info["total_net_input_bytes"] + info["total_net_output_bytes"]) / 1000,
    ]


def capacity() -> str:
    def each(label: str, action: Callable[[], int]) -> list[str]:
        before, count = usage(stack), action()
        used = [(now - then) / count for then, now in zip(before, usage(stack), strict=True)]
        return [label, *(f"{value:.1f}" for value in used), f"{1000 / used[0]:,.0f}"]

    def jobs() -> int:
        with ThreadPoolExecutor(8) as threads:
            return len(list(threads.map(lambda _: run_job(stack, SMALL, **TRIVIAL), range(500))))

    def tasks() -> int:
        spec = {"learner": "linear", "interval": {"subsamples": 1000}}
        return run_job(stack, as_csv(friedman(300, 20)), **spec)["progress"]["total"]

    with service("worker", slots=2) as stack:
        rows = [
            each("A trivial job", jobs),
            each("A short task of 20 features", tasks),
            each("A second at rest, with one worker", lambda: time.sleep(30) or 30),
        ]
    header = ["Each", "Redis (ms)", "API (ms)", "Worker (ms)", "Traffic (kB)"]
    return table([*header, "Most per second, on one Redis core"], rows)


def million() -> str:
    data = as_csv(friedman(1_000_000, 50))
    with service("worker", slots=2) as stack:
        started = time.monotonic()
        job = stack.submit(data)
        accepted = time.monotonic() - started
        until(lambda: stack.job(job, wait=60)["finished_at"], seconds=7200)
        seconds, ended = time.monotonic() - started, stack.job(job)
        assert ended["status"] == "succeeded", ended["error"]
        assert not stack.metric("crashes")
        slot = max(peak_megabytes(slot.pid) for slot in stack.slots())
        api, redis = (peak_megabytes(stack.processes[name].pid) for name in ("api", "redis"))
    clear = [row for row in ended["result"]["methods"][0]["importances"] if row["lower"] > 0]
    rows = [
        ["The file", f"{len(data) / 1e6:.0f} MB of CSV"],
        ["Until it is accepted, and until the result", f"{accepted:.0f} s, {seconds:.0f} s"],
        ["Peak memory of a slot", f"{slot / 1024:.2f} GB"],
        ["Of the API, and of Redis", f"{api / 1024:.2f} GB, {redis / 1024:.2f} GB"],
        ["Rows in each subsample", f"{ended['spec']['interval']['subsample_size']:,}"],
        ["Intervals above zero", ", ".join(row["feature"] for row in clear)],
    ]
    return table(["Measure", "Value"], rows)


PARTS = {part.__name__: part for part in (overhead, growth, capacity, million)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        publish("performance.md", name, PARTS[name]())
