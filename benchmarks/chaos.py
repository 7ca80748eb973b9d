"""Harm the service at random, and check that every accepted job still ends right.

python -m benchmarks.chaos --release FOLDER [--trials 0 1 ...] [--share 0.1]

FOLDER is a checkout of the last release. The trials run side by side, since they mostly wait.
"""

import argparse
import json
import multiprocessing
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor, as_completed
from functools import cache, partial
from pathlib import Path

import lossgap
from benchmarks.chaos_client import DATA, SPECS, Client, Json
from benchmarks.chaos_platforms import OnSmallDisk, Platform, WithBucket, WithSentinel
from benchmarks.shared import publish, save_rows, table, timed
from tests.harness import CHECKOUT, PLUGIN, Stack, until
from tests.helpers import differences

# A platform, or None for upgrades from the release, and its number of faults.
TRIALS = [
    (WithBucket, 170),
    (WithBucket, 340),
    (WithSentinel, 110),
    (OnSmallDisk, 200),
    (None, 10),
    (WithBucket, 170),
]
BACKLOG = 15  # jobs, so that many are unfinished when an upgrade reaches the worker
RELEASED_RESULTS = """
import json, sys, lossgap
data, specs = sys.stdin.buffer.read(), json.loads(sys.argv[1])
print(json.dumps([lossgap.importance(data, "y", **s).model_dump(mode="json") for s in specs]))
"""


@cache
def undisturbed(spec: str) -> Json:
    return lossgap.importance(DATA, **json.loads(spec)).model_dump(mode="json")


def is_as_asked(client: Client, job: str, result: Json) -> bool:
    return result == undisturbed(json.dumps({"target": "y", **SPECS[client.specs[job]]}))


def until_work_goes_on(stack: Stack) -> None:
    before = until(lambda: stack.metric("unit_seconds_count"))
    until(lambda: stack.metric("unit_seconds_count") > before, seconds=240)


def at_random(stack: Platform, count: int, seed: int) -> Json:
    stack.set_up()
    rng, client, recoveries = stack.rng, Client(stack, seed), defaultdict(list)
    client.start()
    until_work_goes_on(stack)
    for at, fault in enumerate(rng.choices([*stack.FAULTS], [*stack.FAULTS.values()], k=count)):
        time.sleep(rng.uniform(0, 0.3))
        with getattr(stack, fault)():
            client.urged.set()
            time.sleep(rng.uniform(0.5, 2.5) + 3 * (rng.random() < 0.1))  # some outlast a lease
        recoveries[fault].append(round(timed(lambda: until_work_goes_on(stack)), 1))
        print(f"{seed}: {at + 1} {fault} {recoveries[fault][-1]} s", flush=True)
        ended = [name for name, process in stack.processes.items() if process.poll() is not None]
        assert not ended, f"{ended} ended unasked:\n{stack.log(ended[0].split()[0])[-3000:]}"
    client.finish()
    broken = client.broken_promises(partial(is_as_asked, client))
    return _counts([client], broken) | {"recoveries": recoveries}


def upgrades(folder: str, release: Path, count: int, seed: int) -> Json:
    """Each from a new store of the release. A job has the numbers of whichever code ends it."""
    released = [PLUGIN, release, release / "service", release / "worker"]
    command = [sys.executable, "-P", "-c", RELEASED_RESULTS, json.dumps(SPECS)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, released))}
    earlier = json.loads(subprocess.check_output(command, input=DATA, env=environment))
    rng, clients, broken, seconds, taken_over = random.Random(seed), [], Counter[str](), [], set()

    def is_right(client: Client, job: str, result: Json) -> bool:
        if job not in list(client.specs)[:BACKLOG]:
            return is_as_asked(client, job, result)
        if not list(differences(result, earlier[client.specs[job]])):
            return True
        taken_over.add(job)
        return result == undisturbed(json.dumps(client.echoes[job]))

    for at in range(count):
        (own := Path(folder, str(at))).mkdir()
        with Stack(own, workers=1, lease_seconds=3, storage_url=(own / "files").as_uri()) as stack:
            stack.import_path = released
            clients.append(client := Client(stack.up(), seed + at))
            seconds.append(round(_upgrade(stack, client, rng), 1))
            client.finish()
            broken += client.broken_promises(partial(is_right, client))
        print(f"{seed}: {at + 1} upgrade {seconds[-1]} s, {len(taken_over)} jobs", flush=True)
    found = {"recoveries": {"upgrade_from_the_release": seconds}, "taken_over": len(taken_over)}
    return _counts(clients, broken) | found


def _upgrade(stack: Stack, client: Client, rng: random.Random) -> float:
    for _ in range(BACKLOG):
        client.submit()
    until_work_goes_on(stack)
    stack.import_path = [PLUGIN, *CHECKOUT]
    _replace(stack, "api", rng)
    client.submit()  # for the new build, of which no worker runs yet
    client.start()
    time.sleep(rng.uniform(0, 6))
    _replace(stack, "worker", rng)
    return timed(lambda: until_work_goes_on(stack))


def _replace(stack: Stack, role: str, rng: random.Random) -> None:
    if rng.random() < 0.5:
        stack.processes[role].terminate()
        stack.processes[role].wait(120)
    stack.kill(role)
    stack.start(role)


def _counts(clients: list[Client], broken: Counter[str]) -> Json:
    return {
        "jobs": sum(len(each.specs) for each in clients),
        "deleted": sum(len(each.deleted) for each in clients),
        "replies": sum((each.replies for each in clients), Counter()),
        "broken": broken,
    }


def trial(number: int, share: float, release: Path) -> Json:
    platform, count = TRIALS[number]
    count = max(round(share * count), 1)
    folder = tempfile.mkdtemp(prefix=f"chaos-{number}-")  # it stays if the trial goes wrong
    if platform is None:
        found = upgrades(folder, release, count, number)
    else:
        with platform(folder, random.Random(number)) as stack:
            found = at_random(stack, count, number)
    if not found["broken"]:
        shutil.rmtree(folder)
    return {"number": number} | found


def write_up(rows: list[Json]) -> str:
    recoveries = defaultdict(list)
    for row in rows:
        for fault, seconds in row["recoveries"].items():
            recoveries[fault.replace("_", " ")] += seconds
    broken, replies = (sum((Counter(r[n]) for r in rows), Counter()) for n in ("broken", "replies"))
    jobs = sum(row["jobs"] for row in rows)
    right = jobs - broken["jobs without the right result"]
    totals = [
        ["Faults", f"{sum(map(len, recoveries.values())):,}"],
        ["Accepted jobs with the numbers of an undisturbed run", f"{right:,} of {jobs:,}"],
        ["Of those, deleted again", f"{sum(row['deleted'] for row in rows):,}"],
        ["Of those, taken over from the release", str(sum(r.get("taken_over", 0) for r in rows))],
        ["Broken promises", ", ".join(f"{n} {kind}" for kind, n in broken.items()) or "None"],
        ["Refusals", ", ".join(f"{replies[code]:,} with {code}" for code in ("429", "503", "507"))],
    ]
    each = [
        [fault, len(seconds), f"{statistics.median(seconds):.1f}", f"{max(seconds):.0f}"]
        for fault, seconds in sorted(recoveries.items())
    ]
    header = ["Fault", "Times", "Seconds until tasks end again: median", "Longest"]
    return f"{table(['Measure', 'Value'], totals)}\n\n{table(header, each)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, required=True)
    parser.add_argument("--trials", type=int, nargs="+", default=range(len(TRIALS)))
    parser.add_argument("--share", type=float, default=1, help="of each trial's faults")
    given = parser.parse_args()
    sys.path.append(str(PLUGIN))
    with ProcessPoolExecutor(len(given.trials), multiprocessing.get_context("spawn")) as processes:
        running = [processes.submit(trial, n, given.share, given.release) for n in given.trials]
        for each in as_completed(running):
            if error := each.exception():
                traceback.print_exception(error)
            else:
                rows = save_rows("chaos", [json.loads(json.dumps(each.result()))])
                publish("benchmarks/results/stress.md", "chaos", write_up(rows))
    sys.exit(any(each.exception() or each.result()["broken"] for each in running))


if __name__ == "__main__":
    main()
