"""Kill the service's processes at random, and check that every accepted job still ends right.

python -m benchmarks.chaos [KILLS]
"""

import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress

import httpx
import psutil

import lossgap
from benchmarks.shared import as_csv, friedman, publish, table, timed
from tests.harness import Stack, until

WORKERS = ["worker 1", "worker 2"]
VICTIMS = {"child": 5, "worker": 5, "api": 4, "redis": 5, "everything": 1}
DATA = as_csv(friedman(300, 6))
SPECS = [
    {"learner": "linear", "methods": ["conditional", "loco"], "seed": seed} for seed in range(3)
]
OUTAGE = 120


def strike(stack: Stack, victim: str, rng: random.Random, outage: float = 0) -> None:
    if victim == "child":
        slots = until(lambda: [slot for name in WORKERS for slot in stack.slots(name)])
        with suppress(psutil.NoSuchProcess):
            rng.choice(slots).kill()
        return
    groups = {"worker": [rng.choice(WORKERS)], "everything": ["redis", "api", *WORKERS]}
    for name in groups.get(victim, [victim]):
        stack.kill(name)
    time.sleep(outage)
    for name in groups.get(victim, [victim]):
        stack.start(name)


def unfinished(stack: Stack) -> int:
    return stack.redis.zcard("lossgap:active:queued") + stack.redis.zcard("lossgap:active:running")


def at_random(stack: Stack, kills: int, rng: random.Random) -> list[list[str]]:
    victims = rng.choices(list(VICTIMS), list(VICTIMS.values()), k=kills)
    jobs: dict[str, int] = {}

    def tasks_done() -> int:
        return int(stack.redis.hget("lossgap:totals", "units") or 0)

    def keep_busy() -> bool:
        with suppress(httpx.HTTPError):
            while unfinished(stack) < 5:
                spec = rng.randrange(len(SPECS))
                jobs[stack.submit(DATA, **SPECS[spec])] = spec
        return True

    for victim in victims:
        (before,) = until(lambda: [tasks_done()])
        until(lambda before=before: keep_busy() and tasks_done() > before)
        time.sleep(rng.uniform(0, 1))
        strike(stack, victim, rng)
    until(lambda: not unfinished(stack), seconds=300)

    expected = [lossgap.importance(DATA, "y", **spec).model_dump(mode="json") for spec in SPECS]
    stack.ready()
    right = sum(stack.job(job)["result"] == expected[spec] for job, spec in jobs.items())
    assert right == len(jobs), f"{len(jobs) - right} jobs ended wrong"
    needed = sum(int(stack.redis.hget(key, "total")) for key in stack.redis.keys("lossgap:job_*"))
    counts = ", ".join(f"{count} {victim}" for victim, count in Counter(victims).most_common())
    return [
        [f"{kills} kills", counts],
        ["Accepted jobs with exactly the library's result", f"{right} of {len(jobs)}"],
        ["Tasks cut off and run again", f"{stack.metric('claims') - tasks_done():.0f}"],
        ["Tasks finished twice", f"{tasks_done() - needed} of {needed}"],
    ]


def recovery(stack: Stack, victim: str, rng: random.Random, outage: float = 0) -> float:
    """The seconds from a restart to the end of a short job that was running."""
    time.sleep(10)  # for the last victim to be back
    job = stack.submit(DATA, **SPECS[0])
    until(lambda: stack.job(job)["progress"]["done"])
    strike(stack, victim, rng, outage)
    return timed(lambda: until(lambda: stack.job(job).get("result")))


def main(kills: int) -> None:
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder, Stack(folder, workers=1) as stack:
        rows = at_random(stack.up("redis", "api", *WORKERS), kills, rng)
        times = ", ".join(f"{victim} {recovery(stack, victim, rng):.0f}" for victim in VICTIMS)
        rows.append(["Seconds from one kill to the end of a short job that it hit", times])
        after = recovery(stack, "redis", rng, OUTAGE)
        outage = f"Seconds from the end of a Redis outage of {OUTAGE} s"
        rows.append([f"{outage} to the end of a job that it hit", f"{after:.0f}"])
    publish("operations.md", "chaos", table(["Measure", "Value"], rows))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
