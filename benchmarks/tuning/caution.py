"""Sets the test's CAUTION and EVIDENCE, on tables and seeds that no report uses.

    python -m benchmarks.tuning.caution [--outcomes 20]

The best pair has the most power on real columns, among those that keep to MOST_FLAGGED.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.power_designs import DESIGNS
from benchmarks.real_tables import TUNING, Case, Line, make_case
from benchmarks.shared import saved_rows
from lossgap.inference.mixed import score, tester
from lossgap.numerics.seeds import Seed
from lossgap.numerics.threads import one_thread
from tests.helpers import study_of

PAIRS = ((3.0, 15.0), (4.0, 15.0), (5.0, 15.0))
FIRST_SEED = 10**5
MOST_FLAGGED = {"trees": 0.07, "smooth": 0.05, "followers": 0.07}


def real_cases(line: Line, count: int) -> list[Case]:
    seeds = range(FIRST_SEED, FIRST_SEED + count)
    return [make_case(table, Path(), line, seed) for table in TUNING for seed in seeds]


def followers(count: int) -> list[Case]:
    """The small tables in which x4 is noise that follows a cause, which are the hardest."""
    cases = []
    for design, saved in zip(DESIGNS, saved_rows("power"), strict=True):
        for seed in range(count if design.followed and design.rows < 1000 else 0):
            columns = design.table(saved["effect"], FIRST_SEED + seed)[0]
            cases.append(Case(study_of(columns, **design.spec(), dependence="none").sample, 3, 0))
    return cases


def flagged_by_pair(case: Case) -> list[bool]:
    """The mixed model does not depend on the pair, so it is made once."""
    test, made = tester.Tester(case.sample, None, 0.95, Seed((0,))), {}

    def once(name: str, make: Callable[..., object]) -> Callable[..., object]:
        return lambda *given: made.get(name) or made.setdefault(name, make(*given))

    found = []
    with (
        patch.object(test, "_guard", once("guard", test._guard)),
        patch.object(tester, "MixedModel", once("model", tester.MixedModel)),
    ):
        for caution, evidence in PAIRS:
            with patch.multiple(score, CAUTION=caution, EVIDENCE=evidence):
                found.append(test.test((case.column,)).p_value() < 0.05)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outcomes", type=int, default=20, help="for each table and line")
    count = parser.parse_args().outcomes
    cases = {
        "trees": real_cases(Line("trees", False), 2 * count),
        "smooth": real_cases(Line("smooth", False), count),
        "followers": followers(6 * count),
        "power": [c for it in ("straight", "smooth") for c in real_cases(Line(it, True), count)],
    }
    shares = {name: np.mean([*map(flagged_by_pair, it)], axis=0) for name, it in cases.items()}
    power = {}
    for at, pair in enumerate(PAIRS):
        found = {name: each[at] for name, each in shares.items()}
        print(pair, *(f"{name} {it:.3f}" for name, it in found.items()), flush=True)
        if all(found[name] <= most for name, most in MOST_FLAGGED.items()):
            power[pair] = found["power"]
    print("They should be", max(power, key=power.__getitem__, default="larger"))


if __name__ == "__main__":
    with one_thread():
        main()
