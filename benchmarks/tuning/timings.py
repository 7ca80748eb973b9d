"""The rates in lossgap/numerics/timings.py, from default jobs on real tables.

python -m benchmarks.tuning.timings

A part's expected time is linear in the rates. They are fitted by least squares on the logarithms
of the times, and drawn weakly towards those in use, since some amounts hardly vary here.
"""

from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from scipy.optimize import least_squares

from benchmarks.job_times import Timed, expected_parts, real_study, run_timed
from benchmarks.real_tables import Table
from lossgap.analysis.study import Study
from lossgap.analysis.workflow import Analysis
from lossgap.numerics.arrays import Floats
from lossgap.numerics.timings import RATES
from lossgap_worker.runtime.loading import load_all

TABLES = [
    Table("MASS::birthwt", "bwt", ("low",)),
    Table("AER::CPS1985", "wage"),
    Table("ISLR::College", "Outstate"),
    Table("modeldata::Sacramento", "price"),
    Table("modeldata::attrition", "Attrition"),
    Table("modeldata::hpc_data", "class"),
    Table("Ecdat::Computers", "price"),
    Table("Ecdat::Schooling", "lwage76", ("wage76",)),
    Table("openintro::epa2021", "comb_mpg", ("city_mpg", "hwy_mpg")),
    Table("medicaldata::opt", "Birthweight"),
    Table("modeldata::ad_data", "Class"),
    Table("modeldata::pd_speech", "class"),
    Table("AER::CPS1988", "wage"),
]
FEW_SUBSAMPLES = {"subsamples": 2}  # each takes as long as any other
BRIEF = 0.03  # seconds: an error in a part much shorter than this hardly counts
PULL = 0.5


def expected(study: Study, timed: list[Timed]) -> Floats:
    """The expected seconds of the parts that were timed, by the rates as they are."""
    steps, left, seconds = Analysis(study).stages(), list(timed), []
    output: Any = None
    while left:
        stage = steps.send(output)
        if not stage.cost.n_tasks:
            output = stage.placeholder()
            continue
        own = left.pop(0)
        seconds += map(expected_parts(stage).get, own.parts)
        output = stage.output_type.model_validate_json(own.output)
    return np.array(seconds)


def fit(jobs: list[tuple[Study, list[Timed]]]) -> dict[str, tuple[float, ...]]:
    def all_expected() -> Floats:
        return np.concatenate([expected(*job) for job in jobs])

    measured = np.array([s for _, timed in jobs for each in timed for s in each.parts.values()])
    before, shares = all_expected(), []
    for work, rates in RATES.items():
        for doubled in rates * (1 + np.eye(len(rates))):
            with patch.dict(RATES, {work: tuple(doubled.tolist())}):
                shares.append(all_expected() - before)

    def errors(logs: Floats) -> Floats:
        seconds = before + np.expm1(logs) @ shares
        return np.append(np.log((seconds + BRIEF) / (measured + BRIEF)), PULL * logs)

    factors = iter(np.exp(least_squares(errors, np.zeros(len(shares))).x))
    return {
        work: tuple(float(f"{rate * next(factors):.1e}") for rate in rates)
        for work, rates in RATES.items()
    }


def main() -> None:
    load_all()
    studies = [real_study(table, Path(), interval=FEW_SUBSAMPLES) for table in TABLES]
    run_timed(studies[0])  # a process is slow the first time that it does anything
    for work, rates in fit([(study, run_timed(study)) for study in studies]).items():
        print(f'"{work}": {rates},')


if __name__ == "__main__":
    main()
