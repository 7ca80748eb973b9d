"""The constants in lossgap/analysis/forecast.py, from default jobs on real tables.

python -m benchmarks.tuning.forecast

Run it after timings.py. They are fitted by least squares on the logarithms of the times.
"""

from pathlib import Path

import numpy as np

from benchmarks.job_times import real_study, run_timed, total_seconds
from benchmarks.real_tables import TUNING, Table
from benchmarks.tuning.timings import TABLES
from lossgap.analysis.forecast import extreme_forecasts, straight_skill
from lossgap.analysis.workflow import Analysis
from lossgap.engine.plan import Plan
from lossgap_worker.runtime.loading import load_all

NOISY = [
    Table("ISLR::Default", "default"),
    Table("ISLR::OJ", "Purchase"),
    Table("modeldata::mlc_churn", "churn"),
    Table("AER::SmokeBan", "smoker"),
    Table("AER::NMES1988", "visits"),
]


def figures(table: Table) -> list[float]:
    """The skill, and the logarithms of boosting's forecast and of the time, over the additive's."""
    study = real_study(table, Path())
    quick, slow = (each.seconds for each in extreme_forecasts(Plan(Analysis(study))))
    seconds = total_seconds(run_timed(study))
    return [straight_skill(study.sample), np.log(slow / quick), np.log(seconds / quick)]


def main() -> None:
    load_all()
    figures(TABLES[0])  # a process is slow the first time that it does anything
    tables = {each.source: each for each in [*TUNING[:-1], *TABLES, *NOISY]}.values()
    skill, span, taken = np.array(list(map(figures, tables))).T
    terms = np.column_stack([span, span * skill])
    constants = np.linalg.lstsq(terms, taken)[0]
    print("WITHOUT_SKILL, PER_SKILL = {:.2f}, {:.2f}".format(*constants))
    is_off = np.abs(taken - terms @ constants) > np.log(2)
    print(f"{is_off.sum()} of {len(is_off)} are off more than twofold")


if __name__ == "__main__":
    main()
