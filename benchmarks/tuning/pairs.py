"""Compares the constants of the test of pairs, on tables and seeds that no report uses.

    python -m benchmarks.tuning.pairs [--outcomes 10]

The best setting has the most power for the harder kind of product, among those that find a false
pair in at most 5% of tables.
"""

import argparse
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.pair_tables import Line, make_case
from benchmarks.pairs import is_flagged
from benchmarks.real_tables import TUNING
from lossgap.inference.mixed import pairs, pairs_model, pairs_terms
from lossgap.numerics.threads import one_thread

SETTINGS = ((0.5, 0.5, 2.0), (0.5, 0.5, 1.0), (0.5, 0.0, 2.0), (0.0, 0.5, 2.0), (1.0, 0.5, 2.0))
"""BY_VALUE, SPLINE and CAUTION."""
LINES = (Line("straight", "values"), Line("straight", "ranks"), Line("smooth"))
FIRST_SEED = 10**5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--outcomes", type=int, default=10, help="for each table and line")
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().outcomes)
    cases = {it: [make_case(t, Path(), it, seed) for t in TUNING for seed in seeds] for it in LINES}
    power = {}
    for by_value, spline, caution in SETTINGS:
        with (
            patch.object(pairs_terms, "BY_VALUE", by_value),
            patch.object(pairs_model, "SPLINE", spline),
            patch.object(pairs, "CAUTION", caution),
        ):
            *found, false = (np.mean([is_flagged(c, it) for c in cases[it]]) for it in LINES)
        print(by_value, spline, caution, "finds", *found, "and invents", false, flush=True)
        if false <= 0.05:
            power[by_value, spline, caution] = min(found)
    print("They should be", max(power, key=power.__getitem__, default="others"))


if __name__ == "__main__":
    with one_thread():
        main()
