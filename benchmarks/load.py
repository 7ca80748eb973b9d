"""200 clients submit and long-poll small jobs, while another reads the status of jobs and others
stall their uploads, abandon their polls and post the widest legal specs.

python -m benchmarks.load [SECONDS]
"""

import itertools
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

import httpx
import numpy as np
import psutil

from benchmarks.shared import TRIVIAL, as_csv, friedman, pool, publish, table, timed
from tests.harness import Stack, until
from tests.helpers import unruly

CLIENTS, WARM_UP = 200, 5
DATA = as_csv(friedman(100, 5))
SMALL = {"target": "y", **TRIVIAL}
HUGE = {"methods": "shapley"}
LONG_FITS = {"methods": "permutation", "learner": {"params": {"n_estimators": 5000}}}
WIDE = as_csv(friedman(100, 4999))
GROUPS = {f"g{at}": [f"X{1 + (5 * at + i) % 4999}" for i in range(5)] for at in range(1000)}


@contextmanager
def nuisances(stack: Stack, never: str) -> Iterator[Counter[str]]:
    """Clients that misbehave within the rules for as long as the block lasts, and their counts."""
    stop, seen = threading.Event(), Counter[str]()

    def send(request: bytes, count: int, seconds: float, name: str) -> None:
        while not stop.is_set():
            with ExitStack() as open_ones:
                for _ in range(count):
                    caller = socket.create_connection(("127.0.0.1", stack.port))
                    open_ones.enter_context(caller).sendall(request)
                stop.wait(seconds)
            seen[name] += count

    def post_wide() -> None:
        while not stop.is_set():
            job = stack.submit(WIDE, groups=GROUPS, ungrouped=True, **TRIVIAL)
            stack.http.delete(f"/v1/jobs/{job}")
            seen["specs of 5,000 columns and 1,000 groups"] += 1

    upload = b"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900000000\r\n\r\n"
    poll = f"GET /v1/jobs/{never}?wait=300 HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    with ThreadPoolExecutor(4) as threads:
        running = [threads.submit(post_wide) for _ in range(2)]
        running.append(threads.submit(send, upload + b"1" * 20_000_000, 20, 25, "stalled uploads"))
        running.append(threads.submit(send, poll, 50, 1, "abandoned polls"))
        try:
            yield seen
        finally:
            stop.set()
        for each in running:
            each.result()


def client(url: str, stop: threading.Event) -> Counter[Any]:
    seen: Counter[Any] = Counter()
    with httpx.Client(base_url=url, timeout=330, trust_env=False, verify=False) as http:
        while not stop.is_set():
            accepted = http.post("/v1/jobs", files={"data": DATA}, data=SMALL)
            ended = http.get(
                accepted.headers.get("location", "/v1/jobs/none"), params={"wait": 300}
            )
            seen.update([accepted.status_code, ended.status_code, ended.json()["status"]])
    return seen


def megabytes(stack: Stack) -> list[float]:
    """Of the API, and of the worker with its children."""
    api, worker = (psutil.Process(stack.processes[name].pid) for name in ("api", "worker"))
    return [
        sum(each.memory_info().rss for each in part) / 1e6
        for part in ([api], [worker, *worker.children()])
    ]


def read_statuses(url: str, jobs: list[str], seconds: float) -> list[float]:
    """The milliseconds that each read takes. It needs a process of its own, or it would time
    its wait for the other clients' threads too.
    """
    latencies, end = [], time.monotonic() + seconds
    with httpx.Client(base_url=url, timeout=60, trust_env=False, verify=False) as http:
        for job in itertools.cycle(jobs):
            if time.monotonic() > end:
                break
            started = time.perf_counter()
            http.get(f"/v1/jobs/{job}").raise_for_status()
            latencies.append(1000 * (time.perf_counter() - started))
            time.sleep(0.05)
    return latencies


def under_load(stack: Stack, seconds: float) -> list[list[str]]:
    ended, stop = stack.run(DATA, **SMALL)["id"], threading.Event()
    with pool() as reader, ThreadPoolExecutor(CLIENTS) as threads:
        reader.submit(read_statuses, stack.url, [ended], 0).result()
        never = stack.submit(DATA, **unruly(subsamples=10_000))
        with nuisances(stack, never) as mixed_in:
            clients = [threads.submit(client, stack.url, stop) for _ in range(CLIENTS)]
            time.sleep(WARM_UP)
            reading = reader.submit(read_statuses, stack.url, [ended, never], seconds)
            memory, busy, redis = [], [], stack.redis
            while not reading.done():
                memory.append(megabytes(stack))
                busy.append(redis.hlen("lossgap:leases"))
                time.sleep(1)
            stop.set()
        stack.http.delete(f"/v1/jobs/{never}")
    seen, latencies = sum((each.result() for each in clients), Counter()), reading.result()
    early, late = memory[len(memory) // 4], memory[-1]
    return [
        [
            f"In {seconds:g} s, also",
            ", ".join(f"{n:,} {x}" for x, n in mixed_in.most_common()),
        ],
        ["Jobs that succeeded", f"{seen['succeeded']} of {seen[202]}"],
        ["Replies with a 5xx", str(sum(seen[status] for status in range(500, 600)))],
        ["Slots that held a task, on average", f"{np.mean(busy):.1f} of 2"],
        [
            f"{len(latencies):,} status reads: median, 99th percentile, slowest",
            "{:.0f} ms, {:.0f} ms, {:.0f} ms".format(*np.percentile(latencies, [50, 99, 100])),
        ],
        ["API memory: a quarter in, at the end", f"{early[0]:.0f} MB, {late[0]:.0f} MB"],
        ["Worker memory: a quarter in, at the end", f"{early[1]:.0f} MB, {late[1]:.0f} MB"],
    ]


def beside_a_huge_job(stack: Stack) -> list[list[str]]:
    huge = stack.submit(as_csv(friedman(20_000, 20)), **HUGE)
    until(lambda: stack.job(huge)["progress"]["done"])
    passing = [time.sleep(0.7) or timed(lambda: stack.run(DATA, **SMALL)) for _ in range(10)]
    stack.http.post(f"/v1/jobs/{huge}/cancel")
    long = stack.submit(as_csv(friedman(20_000, 20)), **LONG_FITS)
    time.sleep(5)
    stack.http.post(f"/v1/jobs/{long}/cancel")
    freeing = timed(lambda: stack.run(DATA, **SMALL))

    upload, latencies, memory = as_csv(friedman(500_000, 20)), [], [megabytes(stack)[0]]
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(stack.http.post, "/v1/datasets", content=upload)
        while not sending.done():
            latencies.append(1000 * timed(lambda: stack.job(huge)))
            memory.append(megabytes(stack)[0])
            time.sleep(0.02)
    sending.result().raise_for_status()
    return [
        ["The slowest of 10 small jobs behind a huge one, to its end", f"{max(passing):.1f} s"],
        ["From cancelling long tasks until a small job has ended", f"{freeing:.1f} s"],
        [
            f"Slowest status read during a {len(upload) / 1e6:.0f} MB upload",
            f"{max(latencies):.0f} ms",
        ],
        ["API memory before it, and at its peak", f"{memory[0]:.0f} MB, {max(memory):.0f} MB"],
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Stack(folder) as service:
        rows = under_load(service.up(), float(sys.argv[1]) if len(sys.argv) > 1 else 60)
        rows += beside_a_huge_job(service)
    publish("benchmarks/results/stress.md", "load", table(["Measure", "Value"], rows))
