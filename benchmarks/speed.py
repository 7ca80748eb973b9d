"""Processor time: ours through a warm service, beside the peers' in process. One thread each.

python -m benchmarks.speed [--data FOLDER] [--tables NAME ...] [--works NAME ...] [--keep-peers]

The folder holds titanic3.csv and pbc.csv, as real tables. The forests need Rscript on PATH, with
randomForestSRC and survival. Each row is saved as it ends, so rows can be run one at a time.
"""

import argparse
import json
import shutil
import tempfile
import warnings
from pathlib import Path
from typing import Any

from filelock import FileLock
from threadpoolctl import threadpool_limits

from benchmarks.services import processor_seconds, service
from benchmarks.shared import machine, publish, run_job, table, typical
from benchmarks.speed_works import WORKS, Work, find_table
from tests.harness import Stack

SAVED = Path(__file__).parent / "results" / "speed.json"
TABLES = list(dict.fromkeys(name for work in WORKS.values() for name in work.tables))


def measure(
    stack: Stack, work: Work, name: str, folder: Path | None, with_peers: bool
) -> dict[str, Any]:
    label, frame = find_table(name, work.is_survival, folder)
    data = frame.write_csv(float_precision=6).encode()
    ours = typical(lambda: run_job(stack, data, **work.spec), processor_seconds)
    row = {"label": label, "ours": ours}
    if with_peers:
        times = [(time(data, work.spec), peer) for peer, time in work.peers.items()]
        row["theirs"], row["peer"] = min(times)
        row["fits"] = work.fits and work.fits(data, work.spec)
    return row


def save(key: str, row: dict[str, Any]) -> None:
    with FileLock(Path(tempfile.gettempdir()) / "lossgap-speed.lock"):
        saved = json.loads(SAVED.read_text()) if SAVED.exists() else {}
        saved[key] = saved.get(key, {}) | row
        SAVED.write_text(json.dumps(saved, indent=1, sort_keys=True) + "\n")


def render() -> str:
    saved, rows = json.loads(SAVED.read_text()), []
    for name, work in WORKS.items():
        for row in filter(None, (saved.get(f"{name} {each}") for each in work.tables)):
            ratio = row["theirs"] / row["ours"]
            rows.append(
                [
                    name,
                    row["label"],
                    f"{row['ours']:.3g}",
                    f"{row['theirs']:.3g}",
                    f"{row['fits']:.2g}" if row["fits"] else "",
                    row["peer"],
                    f"{ratio:.1f}" if ratio >= 1 else f"{ratio:.2f}",
                ]
            )
    header = ["Work", "Table", "Ours (s)", "Peer (s)", "Its fits (s)", "Peer", "Times as fast"]
    versions = machine("lightgbm", "scikit-learn", "hidimstat", "numba", r="randomForestSRC")
    return f"{table(header, rows)}\n\n{versions}"


def main() -> None:
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--tables", nargs="*", choices=TABLES, default=TABLES)
    parser.add_argument("--works", nargs="*", choices=WORKS, default=list(WORKS))
    parser.add_argument("--keep-peers", action="store_true", help="time only our side again")
    given = parser.parse_args()
    tables = [name for name in given.tables if given.data or name != "real"]
    works = [w for w in given.works if shutil.which("Rscript") or "rfsrc" not in WORKS[w].peers]
    with service("worker", slots=1) as stack, threadpool_limits(1):
        for name in tables:
            for work in (each for each in works if name in WORKS[each].tables):
                row = measure(stack, WORKS[work], name, given.data, not given.keep_peers)
                print(work, row, flush=True)
                save(f"{work} {name}", row)
    publish("benchmarks/results/speed.md", "speed", render())


if __name__ == "__main__":
    main()
