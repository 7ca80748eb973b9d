"""The forecast of a job whose learner is not known yet."""

import heapq

import numpy as np

from lossgap.analysis.workflow import JobPlan
from lossgap.engine.plan import Forecast, Plan
from lossgap.engine.race import RaceStage, Winner
from lossgap.models.learners import CANDIDATES
from lossgap.numerics.least_squares import residuals
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.components import fit_straight
from lossgap.tables.sample import Sample
from lossgap.tables.splits import at_most

MOST_ROWS, MOST_TERMS, ROWS_PER_TERM = 2000, 30, 20  # limits of time and of chance
WITHOUT_SKILL, PER_SKILL = -0.41, 1.83
"""Where a job's time lies, in logarithms, from 0 for the additive learner's to 1 for boosting's.
The less noise an outcome has, the likelier trees are to win, and the more of them it takes.
benchmarks/tuning/forecast.py sets both."""


def likely_forecast(plan: JobPlan, sample: Sample) -> Forecast:
    if not isinstance(plan.stages[0], RaceStage):
        return plan.forecast
    quick, slow = extreme_forecasts(plan)
    place = WITHOUT_SKILL + PER_SKILL * straight_skill(sample)
    return plan.forecast._replace(
        seconds=quick.seconds * (slow.seconds / quick.seconds) ** place,
        serial_seconds=quick.serial_seconds * (slow.serial_seconds / quick.serial_seconds) ** place,
    )


def extreme_forecasts(plan: JobPlan) -> list[Forecast]:
    """If the additive learner wins the race, and if boosting does. Both count the race."""
    race = plan.stages[0].cost
    winners = (Winner(name=name).model_dump_json() for name in CANDIDATES[:2])
    return [
        each._replace(
            seconds=race.seconds + each.seconds,
            serial_seconds=race.longest_task + each.serial_seconds,
        )
        for each in (Plan(plan.workflow, [winner]).forecast for winner in winners)
    ]


def straight_skill(sample: Sample) -> float:
    """Roughly the R² of a regression on the lines and levels that go most with the outcome."""
    rows = at_most(sample, MOST_ROWS, Seed(("forecast",)))
    if not (targets := rows.targets - rows.targets.mean(axis=0)).any():
        return 0.0
    terms = (term for each in fit_straight(rows) for term in each(rows.x[:, each.column]).T)
    count = min(MOST_TERMS, len(rows) // ROWS_PER_TERM)
    leading = heapq.nlargest(count, terms, lambda it: np.sum((it @ targets) ** 2) / (it @ it + 1))
    ones = np.ones(len(rows))
    left = residuals(np.column_stack([ones, *leading]), targets, ones)
    return float(1 - np.sum(left**2) / np.sum(targets**2))
