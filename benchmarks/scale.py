"""What the service adds, how work spreads, and how far it all carries. It needs Linux.

python -m benchmarks.scale [overhead] [growth] [submitting] [capacity]
"""

import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import psutil

import lossgap
from benchmarks.default_tables import categories
from benchmarks.services import SMALL, in_turns, peak_megabytes, service
from benchmarks.shared import TRIVIAL, as_csv, friedman, pool, publish, run_job, table
from tests.harness import Stack

WIDER = [((300, 50), (300, 500)), ((300, 500), (300, 5000))]
GROWTH = {
    "Numbers": (friedman, [((2000, 20), (20_000, 20)), *WIDER]),
    "Categories": (categories, WIDER),
}
MEGABYTES = [1, 2, 2.2, 3, 5, 10, 20, 50, 100]


def overhead() -> str:
    data = as_csv(friedman(1500, 20))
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
            3,
            lambda: lossgap.importance(data, "y"),
            *(partial(run_job, stack, data) for stack in (one, two, apart)),
        )
    added = f"{1000 * (served - plain):.0f} ms more"
    rows = [
        ["A trivial job", f"{plain:.3f}", f"{served:.3f}", added],
        ["One slot", f"{library:.1f}", f"{on_one:.1f}", f"{on_one / library - 1:+.0%}"],
        ["Two slots", "", f"{on_two:.1f}", f"{on_one / on_two:.2f} times as fast as one"],
        ["Two workers of one slot", "", f"{on_both:.1f}", f"{on_one / on_both:.2f} times"],
    ]
    return table(["Run", "Library (s)", "Service (s)", "Difference"], rows)


def cost(data: bytes) -> tuple[float, float, str]:
    """The default job's CPU seconds, its megabytes beyond a warm process's, and its learner."""
    lossgap.importance(SMALL, "y")
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, started = peak_megabytes(), time.process_time()
    learner = lossgap.importance(data, "y").methods[0].model.learner.name
    return time.process_time() - started, peak_megabytes() - before, learner


def growth() -> str:
    @cache
    def cost_of(make: Callable[..., Any], shape: tuple[int, int]) -> tuple[float, float, str]:
        with pool() as fresh:
            return fresh.submit(cost, as_csv(make(*shape))).result()

    rows = []
    for kind, (make, pairs) in GROWTH.items():
        for pair in pairs:
            seconds, megabytes, learners = zip(*(cost_of(make, it) for it in pair), strict=True)
            shapes = " to ".join(f"{n:,} x {p:,}" for n, p in pair)
            ratios = (f"{a:.1f} to {b:.1f}: {b / a:.1f} times" for a, b in (seconds, megabytes))
            rows.append([kind, shapes, *ratios, ", ".join(map("`{}`".format, learners))])
            print(*rows[-1], flush=True)
    return table(["Columns", "Tables", "Seconds", "Megabytes", "Learners chosen"], rows)


def submitting() -> str:
    def submit(data: bytes) -> float:
        started, job = time.perf_counter(), stack.submit(data, **TRIVIAL)
        seconds = time.perf_counter() - started
        stack.http.delete(f"/v1/jobs/{job}")
        return seconds

    files = [as_csv(friedman(int(size * 1e6 / 189.8), 20)) for size in MEGABYTES]
    with service("worker", slots=1) as stack:
        stack.kill("worker")  # which would take the processor
        submit(files[-1])
        times = [statistics.median(submit(data) for _ in range(5)) for data in files]
    sizes = [f"{len(data) / 1e6:.3g}" for data in files]
    return table(["MB", *sizes], [["Seconds", *(f"{each:.2f}" for each in times)]])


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


PARTS = {part.__name__: part for part in (overhead, growth, submitting, capacity)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        publish("benchmarks/results/speed.md", name, PARTS[name]())
