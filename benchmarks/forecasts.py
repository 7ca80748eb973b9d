"""The default job's forecasts beside its processor time, on tables that set none of the rates.

python -m benchmarks.forecasts FOLDER

The folder holds the public tables. A small job waits for a slot at most as long as a task takes.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.job_times import Timed, real_study, run_timed, total_seconds
from benchmarks.real_tables import Table
from benchmarks.shared import machine, publish, table
from lossgap.analysis.forecast import likely_forecast
from lossgap.analysis.workflow import Analysis
from lossgap.engine.plan import Plan
from lossgap_worker.runtime.loading import load_all

TABLES = [
    Table("SAheart.data", "chd"),
    Table("boston.csv", "medv"),
    Table("concrete.csv", "compressive_strength"),
    Table("titanic3.csv", "survived", ("boat", "body")),
    Table("nhefs.csv", "wt82_71"),
    Table("credit.csv", "Status"),
    Table("Telco-Customer-Churn.csv", "Churn"),
    Table("modeldata::ames", "Sale_Price"),
]


def time_left(stages: list[Timed], share: float) -> float:
    """What `eta_seconds` says on one slot, over the truth, when this share of the job is done."""
    steps = []
    for stage in stages:
        left = stage.forecast.seconds - np.cumsum([expected for expected, _ in stage.tasks])
        steps += [(*task, after) for task, after in zip(stage.tasks, left, strict=True)]
    total, expected, taken = sum(step[1] for step in steps), 0.0, 0.0
    for own, seconds, left in steps:
        expected, taken = expected + own, taken + seconds
        if taken >= share * total:
            return left * (1 + taken) / (1 + expected) / (total - taken)
    raise ValueError(share)


def row(source: Table, folder: Path) -> list[str]:
    study = real_study(source, folder)
    forecast = likely_forecast(Plan(Analysis(study)), study.sample).seconds
    stages = run_timed(study)
    tasks = [[seconds for _, seconds in stage.tasks] for stage in stages]
    shared = [seconds for stage in tasks if len(stage) > 1 for seconds in stage]
    figures = [total_seconds(stages), forecast, time_left(stages, 0.25), time_left(stages, 0.5)]
    figures += [max(shared, default=0), max(map(max, tasks))]
    shape = "{:,} x {}".format(*study.sample.x.shape)
    return [source.source, shape, *(f"{figure:.1f}" for figure in figures)]


def main(folder: Path) -> None:
    load_all()
    run_timed(real_study(TABLES[0], folder))  # a process is slow the first time
    rows = []
    for source in TABLES:
        rows.append(row(source, folder))
        print(*rows[-1], flush=True)
    header = ["Table", "Size", "Seconds", "Forecast", "Time left, over the truth: a quarter in"]
    header += ["Half-way", "Longest task beside others", "Longest task"]
    publish(
        "benchmarks/results/speed.md", "forecasts", f"{table(header, rows)}\n\n{machine('numba')}"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
