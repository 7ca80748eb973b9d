"""200 clients submit and long-poll 2,000 small jobs, while another reads a job's status."""

import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx
import numpy as np
import psutil

from benchmarks.shared import TRIVIAL, as_csv, friedman, publish, table, timed
from tests.harness import Stack, until

CLIENTS, JOBS_EACH = 200, 10
DATA = as_csv(friedman(100, 5))
SMALL = {"target": "y", **TRIVIAL}
HUGE = {"methods": "shapley"}
LONG_FITS = {"methods": "permutation", "learner": {"params": {"n_estimators": 5000}}}


def client(url: str) -> Counter[Any]:
    seen: Counter[Any] = Counter()
    with httpx.Client(base_url=url, timeout=330, trust_env=False, verify=False) as http:
        for _ in range(JOBS_EACH):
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


def under_load(stack: Stack) -> list[list[str]]:
    probe, latencies, memory = stack.run(DATA, **SMALL)["id"], [], []
    started = time.monotonic()
    with ThreadPoolExecutor(CLIENTS) as threads:
        clients = [threads.submit(client, stack.url) for _ in range(CLIENTS)]
        while not all(each.done() for each in clients):
            latencies.append(1000 * timed(lambda: stack.job(probe)))
            memory.append(megabytes(stack))
            time.sleep(0.1)
    seconds, seen = time.monotonic() - started, sum((each.result() for each in clients), Counter())
    early, late = memory[len(memory) // 4], memory[-1]
    return [
        [
            "Jobs that succeeded",
            f"{seen['succeeded']} of {CLIENTS * JOBS_EACH}, in {seconds:.0f} s",
        ],
        ["Replies with a 5xx", str(sum(seen[status] for status in range(500, 600)))],
        [
            "Status read: median, 99th percentile",
            "{:.0f} ms, {:.0f} ms".format(*np.percentile(latencies, [50, 99])),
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

    upload, latencies = as_csv(friedman(500_000, 20)), []
    with ThreadPoolExecutor(1) as thread:
        sending = thread.submit(stack.http.post, "/v1/datasets", content=upload)
        while not sending.done():
            latencies.append(1000 * timed(lambda: stack.job(huge)))
            time.sleep(0.02)
    sending.result().raise_for_status()
    return [
        ["The slowest of 10 small jobs behind a huge one, to its end", f"{max(passing):.1f} s"],
        ["From cancelling long tasks until a small job has ended", f"{freeing:.1f} s"],
        [
            f"Slowest status read during a {len(upload) / 1e6:.0f} MB upload",
            f"{max(latencies):.0f} ms",
        ],
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Stack(folder) as service:
        rows = under_load(service.up()) + beside_a_huge_job(service)
    publish("operations.md", "load", table(["Measure", "Value"], rows))
