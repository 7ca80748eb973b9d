from types import SimpleNamespace

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from lossgap.analysis.summary import summarise
from lossgap.analysis.workflow import Analysis
from lossgap.engine import stage
from lossgap.engine.plan import Plan
from lossgap.engine.runner import run_locally
from lossgap.numerics.records import Record
from lossgap.questions.importance import measurement
from tests.helpers import differences, linear_table, messy_table, study_of


@pytest.mark.parametrize("method", ["shapley", "loco", "conditional", "williamson"])
def test_the_division_into_tasks_changes_no_number(method, monkeypatch):
    table = messy_table(400) | linear_table(400)
    study = study_of(table, methods=method, learner="linear", interval={"subsamples": 2})
    coarse, expected = Plan(Analysis(study)), summarise(run_locally(Analysis(study)))
    coarse_tasks = coarse.forecast.tasks - len(coarse.stages)
    monkeypatch.setattr(stage, "LONGEST_TASK", 1e-9)
    monkeypatch.setattr(stage, "SHORTEST_TASK", 1e-9)
    plan = Plan(Analysis(study))
    assert plan.forecast.tasks - len(plan.stages) > 5 * coarse_tasks
    while plan.ended is None:
        # As if another worker took every third task.
        plan = plan.advance(
            (plan if task % 3 else Plan(Analysis(study), plan.outputs)).run(task)
            for task in range(plan.forecast.stage_tasks)
        )
    found = summarise(plan.ended)
    assert list(differences(found[0].model_dump(), expected[0].model_dump())) == []
    assert method == "shapley" or found == expected  # whose terms are added in another order


@pytest.mark.parametrize("method", ["permutation", "conditional"])
def test_many_draws_are_shared_among_tasks_with_the_same_numbers(method, monkeypatch):
    spec = {"learner": "linear", "draws": 1300, "interval": {"subsamples": 2}, "folds": 2}
    study = study_of(linear_table(200), methods=method, **spec)
    for limit in ("SHORTEST_TASK", "LONGEST_TASK"):  # or the shares would meet in one task again
        monkeypatch.setattr(stage, limit, 1e-9)
    whole, expected = (
        Plan(Analysis(study)).forecast,
        summarise(run_locally(Analysis(study)))[0].model_dump(),
    )
    monkeypatch.setattr(measurement, "LONGEST_TERM", 0.005)
    assert Plan(Analysis(study)).forecast.tasks > whole.tasks
    assert (
        list(differences(summarise(run_locally(Analysis(study)))[0].model_dump(), expected)) == []
    )


class Number(Record):
    value: int


class Sum(stage.Stage):
    name, part_type, output_type = "sum", Number, Number

    def __init__(self, count):
        self.cost = stage.Cost(count, count, 1)

    def run(self, task):
        return Number(value=task)

    def combine(self, parts):
        return Number(value=sum(part.value for part in parts))

    def placeholder(self):
        return Number(value=20)


def test_the_stages_and_their_tasks_may_depend_on_earlier_outputs():
    def rounds():
        totals = [4]
        while totals[-1] < 20:
            totals.append((yield from Sum(totals[-1]).request()).value)
        return totals

    workflow = SimpleNamespace(stages=rounds, loading_seconds=0)
    assert Plan(workflow).forecast.tasks == 5
    assert run_locally(workflow) == [4, 6, 15, 105]


def test_a_task_has_one_thread_however_many_its_caller_allows():
    class Threads(Sum):
        def run(self, task):
            return Number(value=max(pool["num_threads"] for pool in threadpool_info()))

    def counting():
        return (yield from Threads(1).request()).value

    with threadpool_limits(2):
        assert run_locally(SimpleNamespace(stages=counting, loading_seconds=0)) == 1


def test_brief_stages_end_together_and_leave_those_that_several_slots_could_share():
    plan = Plan(Analysis(study_of(linear_table())))
    ahead = plan.after_brief_stages()
    assert len(ahead.outputs) > 3
    assert ahead.forecast.stage_tasks > 1
    while ahead.ended is None:
        ahead = ahead.advance(map(ahead.run, range(ahead.forecast.stage_tasks)))
    assert summarise(run_locally(plan.workflow)) == summarise(ahead.ended)
