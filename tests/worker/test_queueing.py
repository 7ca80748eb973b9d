"""The records' own rules, on a real Redis that no worker empties."""

import pytest

from lossgap.plan import Cut
from lossgap.spec import ReadOptions, Spec
from lossgap_worker.jobs import Store
from lossgap_worker.jobs.jobs import Idempotency
from lossgap_worker.jobs.models import Description, RefusedError
from lossgap_worker.jobs.queue import queue_name
from lossgap_worker.jobs.units import Attempt
from lossgap_worker.settings import WorkerSettings
from tests.harness import Stack, until


@pytest.fixture
def store(tmp_path):
    with Stack(tmp_path) as stack:
        stack.start("redis")
        until(lambda: stack.redis.ping())
        yield Store(WorkerSettings(redis_url=stack.settings["redis_url"], max_stored_bytes=5000))


def accept(store, count, longest_unit=0):
    description = Description(n_rows=1, columns=[], read=ReadOptions(), warnings=[])
    dataset = store.datasets.add("owner", b"table", ReadOptions(), description)
    cut = Cut([0, 9], 10, longest_unit)
    return [
        store.jobs.accept("owner", dataset, Spec(target="y"), cut, Idempotency()).id
        for _ in range(count)
    ]


def overdue(store):
    redis = store.records.redis
    redis.zadd("lossgap:due", dict.fromkeys(redis.zrange("lossgap:due", 0, -1), 0))
    return store.records.call("overdue")


def test_starved_jobs_get_to_the_front_in_turn_and_one_unit_at_a_time(store):
    def at_the_front():
        return [(each["job"], each["unit"]) for each in overdue(store) if each["priority"] == 0]

    jobs = accept(store, 3, longest_unit=5)
    assert at_the_front() == []
    for served_at, job in enumerate(jobs):
        store.records.redis.hset(f"lossgap:{job}", "created_at", served_at)
    for job in jobs:
        assert at_the_front() == [(job, 0)]
        assert at_the_front() == []
        assert store.units.claim(Attempt(job, 0, "token"))
        store.units.commit(Attempt(job, 0, "token"), [], 1)


def test_jobs_on_a_stored_table_count_toward_the_limit(store):
    with pytest.raises(RefusedError) as refusal:
        accept(store, 20)
    assert "max_stored_bytes" in refusal.value.problem.detail


def test_the_queues_of_a_dead_build_go_when_its_jobs_are_taken_over(store):
    (job,), redis = accept(store, 1), store.records.redis
    redis.hset(f"lossgap:{job}", "build", "old")
    store.queue.publish({"job": job, "unit": 0, "priority": p, "build": "old"} for p in (0, 9))
    assert len(redis.keys(queue_name("old") + "*")) == 2
    overdue(store)
    assert redis.keys(queue_name("old") + "*") == []
