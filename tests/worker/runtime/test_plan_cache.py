from pytest import approx

from lossgap.analysis.workflow import Analysis
from lossgap.engine.plan import Plan
from lossgap_worker.runtime.plan_cache import PlanCache, bytes_held
from tests.helpers import linear_table, study_of

ROWS = 100_000


def test_all_arrays_count_and_each_only_once():
    table = linear_table(ROWS)
    plain = bytes_held(Plan(Analysis(study_of(table))))
    # Four columns, and two each for the outcome, the weights, the clusters and the rows' numbers.
    assert plain == approx(12 * 8 * ROWS, rel=0.02)
    unused = Plan(Analysis(study_of(table | {"e": table["a"] ** 2}, exclude=["e"])))
    assert bytes_held(unused) - plain == approx(8 * ROWS, rel=0.05)


def test_the_oldest_plans_make_room_but_never_the_one_at_work():
    plans = {job: Plan(Analysis(study_of(linear_table(ROWS)))) for job in "abc"}
    cache = PlanCache(most_bytes=int(1.5 * bytes_held(plans["a"])))
    for job, plan in plans.items():
        assert cache.take(job) is None
        cache.put(job, plan)
    assert cache.jobs() == ["b", "c"]
    assert cache.take("b") is plans["b"]
