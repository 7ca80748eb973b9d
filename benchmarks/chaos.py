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
from benchmarks.shared import as_csv, friedman, publish, table
from tests.harness import Stack, until

WORKERS = ["worker 1", "worker 2"]
VICTIMS = {"child": 5, "worker": 5, "api": 4, "redis": 5, "everything": 1}
DATA = as_csv(friedman(300, 6))
SPECS = [
    {"learner": "linear", "methods": ["conditional", "loco"], "seed": seed} for seed in range(3)
]


def strike(stack: Stack, victim: str, rng: random.Random) -> None:
    if victim == "child":
        with suppress(psutil.NoSuchProcess):
            rng.choice(
                until(lambda: [slot for name in WORKERS for slot in stack.slots(name)])
            ).kill()
        return
    names = {"worker": [rng.choice(WORKERS)], "everything": ["redis", "api", *WORKERS]}.get(
        victim, [victim]
    )
    for name in names:
        stack.kill(name)
    for name in names:
        stack.start(name)


def unfinished(stack: Stack) -> int:
    return stack.redis.zcard("lossgap:active:queued") + stack.redis.zcard("lossgap:active:running")


def main(kills: int) -> None:
    rng, jobs, pauses = random.Random(0), {}, []
    victims = rng.choices(list(VICTIMS), list(VICTIMS.values()), k=kills)
    with tempfile.TemporaryDirectory() as folder, Stack(folder, workers=1) as stack:
        stack.up("redis", "api", *WORKERS)

        def units_done() -> int:
            return int(stack.redis.hget("lossgap:totals", "units") or 0)

        def keep_busy() -> bool:
            with suppress(httpx.HTTPError):
                while unfinished(stack) < 3:
                    spec = rng.randrange(len(SPECS))
                    jobs[stack.submit(DATA, **SPECS[spec])] = spec
            return True

        for victim in victims:
            until(keep_busy)
            time.sleep(rng.uniform(0, 0.3))
            started = time.monotonic()
            strike(stack, victim, rng)
            (before,) = until(lambda: [units_done()])
            until(lambda before=before: keep_busy() and units_done() > before)
            pauses.append(time.monotonic() - started)

        drain = time.monotonic()
        until(lambda: not unfinished(stack), seconds=300)
        drain = time.monotonic() - drain
        ended = {job: stack.ready().job(job) for job in jobs}
        repeated = stack.metric("claims") - units_done()
        totals = [stack.redis.hget(key, "total") for key in stack.redis.keys("lossgap:job_*")]
        surplus = units_done() - sum(map(int, totals))

    expected = [lossgap.importance(DATA, "y", **spec).model_dump(mode="json") for spec in SPECS]
    right = sum(ended[job]["result"] == expected[spec] for job, spec in jobs.items())
    rows = [
        [
            "Kills",
            ", ".join(f"{count} {victim}" for victim, count in Counter(victims).most_common()),
        ],
        ["Accepted jobs with exactly the library's result", f"{right} of {len(jobs)}"],
        ["Longest time from a kill to the next finished unit", f"{max(pauses):.1f} s"],
        ["Time from the last kill until every job had ended", f"{drain + pauses[-1]:.1f} s"],
        ["Units cut off and run again", f"{repeated:.0f}"],
        ["Units finished twice", surplus],
    ]
    publish("operations.md", "chaos", table(["Measure", "Value"], rows))
    sys.exit(right != len(jobs))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
