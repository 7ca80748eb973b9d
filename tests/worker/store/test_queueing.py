"""The records' own rules, on a real Redis that no worker empties."""

import pytest

from lossgap.engine.plan import Forecast
from lossgap.spec import Spec
from lossgap.tables.options import ReadOptions
from lossgap_worker.settings import WorkerSettings
from lossgap_worker.store import Description, File, Idempotency, RefusedError, Store
from lossgap_worker.store.broker import Message, queue_name
from lossgap_worker.store.build import build
from lossgap_worker.store.tasks import Attempt


@pytest.fixture
def store(stack):
    return Store(WorkerSettings(redis_url=stack.settings["redis_url"], max_stored_bytes=5000))


def accept(store, count, tasks=9, longest_task=0, seconds=0):
    description = Description(n_rows=1, columns=[], read=ReadOptions(), warnings=[])
    dataset = store.datasets.add("owner", File.of(b"table"), description, ReadOptions())
    forecast = Forecast(tasks, tasks + 1, 0, seconds, longest_task, 0)
    return [
        store.jobs.accept("owner", dataset, Spec(target="y"), forecast, Idempotency()).id
        for _ in range(count)
    ]


def overdue(stack, store):
    stack.redis.zadd("lossgap:due", dict.fromkeys(stack.redis.zrange("lossgap:due", 0, -1), 0))
    return store.tasks.overdue()


def test_a_stage_ends_after_its_tasks_and_sizes_the_next(store):
    (job,) = accept(store, 1, tasks=2)
    first, second, combining, later = (Attempt(job, task, "token") for task in range(4))
    for attempt in (second, first):
        assert store.tasks.claim(combining) is None
        assert store.tasks.claim(attempt).last == 2
        store.tasks.commit(attempt, 0, f"part {attempt.task}")
    store.tasks.commit(first, 0, "too late")
    assert list(store.tasks.parts(job, store.tasks.claim(combining))) == ["part 0", "part 1"]
    for outputs in (["output", "of a brief stage"], ["too late"]):
        store.tasks.advance(combining, 0, 0, outputs, Forecast(7, 8, 0, 0, 0, 0))
    claim = store.tasks.claim(later)
    assert (claim.stage, claim.first, claim.last) == (2, 3, 10)
    assert store.tasks.outputs(job, claim) == ["output", "of a brief stage"]
    progress = store.jobs.get("owner", job).progress
    assert (progress.done, progress.total) == (3, 11)


def test_the_time_left_follows_the_pace_of_the_jobs_own_tasks_and_the_slots(store):
    def left():
        return store.jobs.get("owner", job).progress.eta_seconds

    (job,) = accept(store, 1, tasks=10, seconds=90)
    assert left() is None
    store.tasks.claim(Attempt(job, 0, "token"))
    assert left() == 90
    store.tasks.commit(Attempt(job, 0, "token"), 29, "", expected=9)
    assert left() == 3 * 81
    store.workers.heartbeat("worker", 4, alive=True)
    store.tasks.commit(Attempt(job, 1, "token"), 8, "", expected=9)
    assert left() == 2 * 72 / 4
    store.jobs.cancel("owner", job)
    assert left() == 0


def test_starved_jobs_get_to_the_front_in_turn_and_one_task_at_a_time(stack, store):
    def at_the_front():
        return [(each.job, each.task) for each in overdue(stack, store) if each.priority == 0]

    jobs = accept(store, 3, longest_task=5)
    assert at_the_front() == []
    for served_at, job in enumerate(jobs):
        stack.redis.hset(f"lossgap:{job}", "created_at", served_at)
    for job in jobs:
        assert at_the_front() == [(job, 0)]
        assert at_the_front() == []
        assert store.tasks.claim(Attempt(job, 0, "token"))
        store.tasks.commit(Attempt(job, 0, "token"), 1, "")


def test_jobs_on_a_stored_table_count_toward_the_limit(store):
    with pytest.raises(RefusedError) as refusal:
        accept(store, 20)
    assert "max_stored_bytes" in refusal.value.problem.detail


def test_kombus_queues_are_read_and_go_with_their_dead_build(stack, store):
    (job,) = accept(store, 1)
    stack.redis.hset(f"lossgap:{job}", "build", "old")
    sent = [(0, 0), (0, 9), (1, 4)]
    store.broker.publish(Message(job=job, task=t, priority=p, build="old") for t, p in sent)
    assert store.broker.waiting("old") == {f"{job}:0": 0, f"{job}:1": 4}
    overdue(stack, store)
    assert stack.redis.keys(queue_name("old") + "*") == []


def test_lost_messages_are_sent_again_but_waiting_ones_are_not(stack, store):
    accept(store, 1)
    stack.redis.delete(*stack.redis.keys(queue_name(build()) + "*"))
    accept(store, 1)
    length = stack.redis.llen(queue_name(build()))
    store.broker.publish_missing(overdue(stack, store))
    assert stack.redis.llen(queue_name(build())) == 2 * length > 0


def test_a_job_fails_when_a_task_was_killed_twice_for_memory(store):
    killed, other = accept(store, 2)
    for attempt in (Attempt(killed, 0, "a"), Attempt(other, 0, "a"), Attempt(killed, 0, "b")):
        assert store.tasks.claim(attempt)
        store.tasks.note_crash(attempt, for_memory=True)
    error = store.jobs.get("owner", killed).error
    assert (error.code, "LOSSGAP_WORKERS" in error.detail) == ("out_of_memory", True)
    assert store.tasks.claim(Attempt(other, 0, "b"))


def test_a_job_fails_when_a_task_has_killed_its_process_five_times(store):
    (job,) = accept(store, 1)
    for attempt in (Attempt(job, 0, token) for token in "abcde"):
        assert store.tasks.claim(attempt)
        store.tasks.note_crash(attempt)
    assert store.jobs.get("owner", job).error.code == "worker_crashed"
