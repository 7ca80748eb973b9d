"""Real processes, killed for real. Every accepted job ends with the undisturbed numbers."""

import json
import shutil
import signal
from pathlib import Path

import pytest

import lossgap
from lossgap_worker.settings import WorkerSettings
from lossgap_worker.store import Store
from lossgap_worker.store.broker import queue_name
from lossgap_worker.store.build import build
from tests.harness import Stack, until
from tests.helpers import SMALL, TINY_JOB, problem, unruly

SLOW = unruly(subsamples=12, seconds=0.04)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    with Stack(folder, lease_seconds=3, storage_url=f"file://{folder}/files") as stack:
        yield stack.up()


@pytest.fixture(scope="module")
def expected(stack):
    return stack.run(SMALL, **SLOW)["result"]


@pytest.mark.parametrize("victims", [["worker"], ["redis"], ["redis", "api", "worker"]])
def test_a_job_survives(stack, expected, victims):
    before, job = stack.metric("claims"), stack.under_way(SMALL, **SLOW)
    for name in victims:
        stack.kill(name)
    stack.up(*victims)
    assert stack.result(job) == expected
    # Only what was running in the two slots is done again.
    assert stack.metric("claims") - before <= stack.job(job)["progress"]["total"] + 2


def test_slots_whose_tasks_end_while_redis_is_away_take_work_again(stack):
    claims, failed = stack.metric("claims"), stack.log("worker").count("A task must wait")
    jobs = [stack.submit(SMALL, **unruly(seconds=0.3) | {"interval": "none"}) for _ in range(2)]
    until(lambda: stack.metric("claims") == claims + 2)
    stack.kill("redis")
    until(lambda: stack.log("worker").count("A task must wait") >= failed + 2)
    stack.up("redis")
    assert stack.result(jobs[0]) == stack.result(jobs[1])


def test_a_job_survives_the_death_of_the_children(stack, expected):
    job = stack.under_way(SMALL, **SLOW)
    for slot in stack.slots():
        slot.kill()
    assert stack.result(job) == expected


def submit_to_an_api_that_dies_before_publishing(stack):
    key = {"Idempotency-Key": "unpublished"}
    files = {"data": SMALL, "spec": json.dumps({"target": "y", **SLOW})}
    with stack.api_that_dies_in("lossgap_worker.store.broker:Broker.publish") as http:
        http.post("/v1/jobs", files=files, headers=key)
    return stack.post(SMALL, headers=key, **SLOW).json()["id"]


def test_lost_messages_are_sent_again_but_waiting_ones_are_not(stack, expected):
    stack.kill("worker")
    stack.redis.delete(queue_name(build()))
    lost = submit_to_an_api_that_dies_before_publishing(stack)
    assert stack.redis.llen(queue_name(build())) == 0
    waiting = stack.submit(SMALL, **SLOW)
    length = stack.redis.llen(queue_name(build()))
    stack.redis.zadd("lossgap:due", dict.fromkeys(stack.redis.zrange("lossgap:due", 0, -1), 0))
    store = Store(WorkerSettings(redis_url=stack.settings["redis_url"]))
    store.broker.publish_missing(store.tasks.overdue())
    assert stack.redis.llen(queue_name(build())) == 2 * length
    stack.up("worker")
    assert stack.result(lost) == stack.result(waiting) == expected


def test_while_redis_is_down_the_api_says_so(stack):
    stack.kill("redis")
    for reply in (
        stack.http.get("/v1/jobs"),
        stack.http.get("/readyz"),
        stack.post(SMALL, **TINY_JOB),
    ):
        problem(reply, 503, "unavailable")
        assert reply.headers["retry-after"]
    assert stack.http.get("/livez").is_success
    stack.up("redis")


@pytest.mark.parametrize(
    ("fault", "code"),
    [("raise", "internal_error"), ("memory", "out_of_memory"), ("die", "worker_crashed")],
)
def test_a_bad_task_fails_its_own_job_and_no_other(stack, expected, fault, code):
    good, bad = (
        stack.submit(SMALL, **SLOW),
        stack.submit(SMALL, **unruly(fault=fault) | {"interval": "none"}),
    )
    failed = stack.job(bad, wait=200)
    assert (failed["status"], failed["error"]["code"], failed["result"]) == ("failed", code, None)
    assert stack.result(good) == expected


def test_a_small_job_passes_a_huge_one(stack):
    huge = stack.submit(SMALL, **unruly(subsamples=2000, seconds=0.05))
    until(lambda: stack.job(huge)["progress"]["done"] > 3)
    assert stack.run(SMALL, **TINY_JOB)["status"] == "succeeded"
    assert stack.http.post(f"/v1/jobs/{huge}/cancel").json()["progress"]["done"] < 30


def test_sigterm_drains_and_the_number_of_workers_changes_nothing(stack, expected):
    before, job = stack.metric("claims"), stack.under_way(SMALL, **SLOW)
    stack.processes["worker"].send_signal(signal.SIGTERM)
    assert stack.processes["worker"].wait(60) == 0
    assert stack.metric("claims") - before == stack.job(job)["progress"]["done"]
    stack.start("worker", workers=1, max_unit_seconds=5)
    assert stack.result(job) == expected
    error = stack.run(SMALL, **unruly(seconds=1000))["error"]
    assert (error["code"], "max_unit_seconds" in error["detail"]) == ("time_limit", True)


def test_another_build_starts_a_job_afresh(stack, expected):
    job = stack.under_way(SMALL, **SLOW)
    stack.kill("worker")
    done, before = stack.job(job)["progress"]["done"], stack.metric("unit_seconds_count")
    other = stack.folder / "first" / "lossgap"
    shutil.copytree(Path(lossgap.__file__).parent, other)
    (other / "another_release.py").write_text('"""Makes this another build."""')
    stack.start("worker")
    assert stack.result(job) == expected
    assert stack.metric("unit_seconds_count") - before == stack.job(job)["progress"]["total"] > done
