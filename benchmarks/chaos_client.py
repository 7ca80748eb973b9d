"""The caller of the fault benchmark, who keeps a list of all that the service has promised."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import httpx

from benchmarks.shared import as_csv, friedman
from tests.harness import Stack, until
from tests.helpers import unruly

Json = dict[str, Any]
DATA = as_csv(friedman(80, 5))
# Most of them sleep in each fit, so that tasks are always under way and yet cost little.
SPECS = [
    *(unruly(seconds=0.06) | {"seed": seed} for seed in range(3)),
    {"learner": "linear", "methods": ["sobol", "loco"], "interval": {"subsamples": 2}},
]
IN_FLIGHT = 2
MOST_IN_FLIGHT = 10  # or on a slow machine, a job for each fault would pile up without end
PATIENCE = 300  # seconds


class Client(threading.Thread):
    """Keeps a few jobs unfinished, reads each result, and deletes some jobs again.

    It repeats a refused or broken request, as a caller should, under the same Idempotency-Key.
    """

    def __init__(self, stack: Stack, seed: int) -> None:
        super().__init__(daemon=True)
        self._stack, self._rng = stack, random.Random(seed)
        self.specs: dict[str, int] = {}
        self.unfinished: list[str] = []
        self.deleted: set[str] = set()
        self.results: dict[str, Json | None] = {}
        self.echoes: dict[str, Json] = {}
        self.replies = Counter[int]()
        self.urged, self.stopped = threading.Event(), threading.Event()

    def run(self) -> None:
        while self.unfinished or not self.stopped.is_set():
            wanted = MOST_IN_FLIGHT if self.urged.is_set() else IN_FLIGHT
            self.urged.clear()
            if len(self.unfinished) < wanted and not self.stopped.is_set():
                self.submit()
            elif not self.urged.wait(0.25):
                self._collect()

    def submit(self) -> None:
        spec, key = self._rng.randrange(len(SPECS)), {"Idempotency-Key": str(len(self.specs))}
        reply = self._insist(lambda: self._stack.post(DATA, headers=key, **SPECS[spec]))
        job = reply.raise_for_status().json()["id"]
        self.specs[job] = spec
        self.unfinished.append(job)

    def read(self, job: str) -> httpx.Response:
        return self._insist(lambda: self._stack.http.get(f"/v1/jobs/{job}"))

    def finish(self) -> None:
        """Wait for all jobs. One that stays unfinished is then missing from the results."""
        self.stopped.set()
        self.urged.clear()
        self.join(PATIENCE)

    def _collect(self) -> None:
        while self.unfinished:
            job = self.read(self.unfinished[0]).json()
            if job["status"] in ("queued", "running"):
                return
            ended = self.unfinished.pop(0)
            self.results[ended], self.echoes[ended] = job.get("result"), job.get("spec")
            if self.results[ended] is None:
                print(f"{ended} was lost or failed: {job.get('error', job)}", flush=True)
            elif self._rng.random() < 0.2:
                self._insist(lambda job=ended: self._stack.http.delete(f"/v1/jobs/{job}"))
                self.deleted.add(ended)

    def _insist(self, request: Callable[[], httpx.Response]) -> httpx.Response:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                reply = request()
                self.replies[reply.status_code] += 1
                if reply.status_code < 500 and reply.status_code != 429:
                    return reply
            time.sleep(0.25)
        raise TimeoutError(f"refused for {PATIENCE} s")

    def broken_promises(self, is_right: Callable[[str, Json], bool]) -> Counter[str]:
        """Checked at the very end, so that what a later fault took away counts too."""
        broken = Counter[str]()
        for job in self.specs:
            reply, first = self.read(job), self.results.get(job)
            if first is None or not is_right(job, first):
                broken["jobs without the right result"] += 1
            elif job in self.deleted:
                broken["deleted jobs that came back"] += reply.status_code != 404
            else:
                broken["results lost later"] += reply.json().get("result") != first
        broken["jobs made twice"] = len(self._listed() - self.specs.keys())
        broken["replies with a 500"] = self.replies[500]
        return +broken

    def _listed(self) -> set[str]:
        jobs, query = set[str](), {"limit": 100}
        while query.get("cursor", True):
            page = until(lambda: self._stack.http.get("/v1/jobs", params=query).json())
            jobs |= {each["id"] for each in page["items"]}
            query["cursor"] = page["next"]
        return jobs
