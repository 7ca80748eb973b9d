"""The default job from upload to result, on one slot.

python -m benchmarks.default_job FOLDER [TABLE ...]

The folder holds the public tables that default_tables.py names.
"""

import sys
from functools import partial
from pathlib import Path

from benchmarks.default_tables import default_job
from benchmarks.services import estimated_seconds, in_turns, service
from benchmarks.shared import machine, publish, run_job, table

RUNS = {"diabetes": 7, "heart": 7, "penguins": 7, "telco": 3, "ames": 1, "300x400": 1}


def main(folder: Path, names: list[str]) -> None:
    rows = []
    with service("worker", slots=1) as stack:
        for name in names or RUNS:
            label, data, spec = default_job(name, folder)
            (seconds,) = in_turns(RUNS.get(name, 1), partial(run_job, stack, data, **spec))
            rows.append([label, f"{seconds:.1f}", f"{estimated_seconds(stack, data, **spec):.1f}"])
            print(*rows[-1], flush=True)
    header = ["Table", "Seconds", "`estimated_seconds`"]
    publish("docs/performance.md", "default", f"{table(header, rows)}\n\n{machine('numba')}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
