"""The level, power and cost of the search for pairs.

    python -m benchmarks.pairs DATA_FOLDER [--outcomes 10] [real] [simulated] [time]

pair_tables.py makes the outcomes on real columns.
"""

import argparse
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

import lossgap
from benchmarks.default_tables import default_job
from benchmarks.pair_tables import Case, Line, least_squares, make_case
from benchmarks.real_tables import REPORTED
from benchmarks.shared import machine, named, publish, table
from lossgap.inference.mixed.pairs import PairOutcome, PairSearch
from lossgap.inference.mixed.pairs_model import Additive
from lossgap.numerics.seeds import Seed
from lossgap.numerics.threads import one_thread
from lossgap.tables.sample import Sample
from tests.helpers import study_of

PAGE = "benchmarks/results/pairs.md"
LINES = {
    "A product of values is found": Line("straight", "values"),
    "A product of ranks is found": Line("straight", "ranks"),
    "A false pair beside curves": Line("smooth"),
    "The same, with each row's own size of noise": Line("smooth", noise="signs"),
    "A false pair beside steps": Line("steps"),
    "A false pair beside made-up bends": Line("bends"),
    "The same, for a class": Line("bends", outcome="class"),
    "The same, for a count": Line("bends", outcome="count"),
    "The same, for a time": Line("bends", outcome="time"),
}
DEPENDENCE = {"Independent": {}, "Weighted": {"weight": "w"}}
DEPENDENCE |= {"In 50 clusters": {"cluster": "id"}, "In time": {"time_order": "t"}}
TIMED = {"diabetes": 3, "heart": 3, "telco": 1}  # runs


def search_of(sample: Sample) -> PairSearch:
    """Without families, which would only take pairs away."""
    return PairSearch(Additive(sample, None), [], 0.95, 0.002, Seed((0,)))


def mattering(sample: Sample) -> list[PairOutcome]:
    search = search_of(sample)
    return list(filter(search.matters, search.best(10)))


def is_flagged(case: Case, line: Line) -> bool:
    """A product by its own test, as for least squares. Otherwise, whether any pair matters."""
    if not line.product:
        return bool(mattering(case.sample))
    search = search_of(case.sample)
    return search.test(search.additive.with_pairs([]), case.pair).p_value < 0.05


def on_real_columns(folder: Path, count: int) -> str:
    rows = []
    for label, line in LINES.items():
        ours, theirs, seeds = [], [], range(count * (3 if line.product else 1))  # those are quick
        for source in REPORTED:
            cases = [make_case(source, folder, line, seed) for seed in seeds]
            ours.append(np.mean([is_flagged(case, line) for case in cases]))
            theirs += [least_squares(case) < 0.05 for case in cases if line.product]
        beside = f"{np.mean(theirs):.1%}" if theirs else ""
        rows.append([label, len(seeds) * len(REPORTED), f"{np.mean(ours):.1%}", beside])
        print(*rows[-1], np.round(ours, 2), flush=True)
    return table(["", "Outcomes", "lossgap", "Least squares"], rows)


def simulated_table(spec: dict[str, str], slope: float, seed: int) -> Sample:
    """12 normal columns on 500 rows. Columns and noise alike have any dependence."""
    rng, spec = np.random.default_rng(seed), spec | {"dependence": "none"}
    x, rows = rng.standard_normal((500, 13)), np.arange(500)
    if "cluster" in spec:
        x = (x + rng.standard_normal((50, 13))[rows // 10]) / 2**0.5
    if "time_order" in spec:
        x = lfilter([0.6], [1, -0.8], x, axis=0)
    roles = {"w": rng.uniform(0.2, 2, 500), "id": rows // 10, "t": rows}
    columns = named(x[:, :12], y=slope * x[:, 0] * x[:, 1] + x[:, 12])
    return study_of(columns | {it: roles[it] for it in spec.values() if it in roles}, **spec).sample


def simulated(count: int) -> str:
    rows = []
    for label, spec in DEPENDENCE.items():
        nulls, products = (
            [mattering(simulated_table(spec, slope, seed)) for seed in range(count)]
            for slope in (0, 0.25)
        )
        found = [pair for pairs in products for pair in pairs if pair.columns == (0, 1)]
        covers = np.mean([pair.lower <= 1 / 17 <= pair.upper for pair in found])
        shares = (np.mean(list(map(bool, nulls))), len(found) / count, covers)
        rows.append([label, *(f"{each:.1%}" for each in shares)])
    return table([f"{count} tables", "A false pair", "0.25ab matters", "Its size is covered"], rows)


def cpu_seconds(runs: int, actions: Sequence[Callable[[], object]]) -> list[float]:
    """The least for each action, of runs in turn."""
    times = np.empty((runs, len(actions)))
    for run, at in np.ndindex(times.shape):
        started = time.process_time()
        actions[at]()
        times[run, at] = time.process_time() - started
    return list(times.min(axis=0))


def cost(folder: Path) -> str:
    rows = []
    for name, runs in TIMED.items():
        label, data, spec = default_job(name, folder)
        job = partial(lossgap.importance, data, **{"target": "y", **spec})
        without, both = cpu_seconds(runs, [partial(job, interactions=0), job])
        rows.append([label, f"{without:.2f}", f"{both:.2f}", f"{both / without - 1:+.0%}"])
    header = ["Default job, CPU seconds", "Without pairs", "With pairs", "Change"]
    return f"{table(header, rows)}\n\n{machine('numpy')}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["real", "simulated", "time"])
    parser.add_argument("--outcomes", type=int, default=10, help="for each table and line")
    arguments = parser.parse_intermixed_args()
    parts = {
        "real": partial(on_real_columns, arguments.folder, arguments.outcomes),
        "simulated": partial(simulated, 10 * arguments.outcomes),
        "time": partial(cost, arguments.folder),
    }
    for name in arguments.parts:
        publish(PAGE, name, parts[name]())


if __name__ == "__main__":
    with one_thread():
        main()
