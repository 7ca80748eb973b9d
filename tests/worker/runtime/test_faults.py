"""Real processes, killed for real. Every accepted job ends with the undisturbed numbers."""

import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import lossgap
from tests.harness import Stack, until
from tests.helpers import ENDLESS, SMALL, TINY_JOB, csv_of, problem, unruly

SLOW = unruly(subsamples=8, seconds=0.04)


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """With one slot, since each that is killed takes seconds to start again."""
    folder = tmp_path_factory.mktemp("faults")
    with Stack(folder, workers=1, lease_seconds=3, storage_url=f"file://{folder}/files") as stack:
        yield stack.up()


@pytest.fixture(scope="module")
def expected(stack):
    return stack.run(SMALL, **SLOW)["result"]


@pytest.mark.parametrize(
    "victims",
    [pytest.param(["worker"], marks=pytest.mark.slow), ["redis"], ["redis", "api", "worker"]],
)
def test_a_job_survives(stack, expected, victims):
    before, job = stack.metric("claims"), stack.under_way(SMALL, **SLOW)
    for name in victims:
        stack.kill(name)
    stack.up(*victims)
    assert stack.result(job) == expected
    # Only what was running is done again.
    assert stack.metric("claims") - before <= stack.job(job)["progress"]["total"] + 1


def test_a_slot_whose_task_ends_while_redis_is_away_takes_work_again(stack):
    failed = stack.log("worker").count("A task must wait")
    job = stack.running(SMALL, **unruly(seconds=0.3) | {"interval": "none"})
    stack.kill("redis")
    until(lambda: stack.log("worker").count("A task must wait") > failed)
    stack.up("redis")
    undisturbed = stack.run(SMALL, **unruly() | {"interval": "none"})["result"]
    assert stack.result(job)["methods"][0]["drivers"] == undisturbed["methods"][0]["drivers"]


def test_a_job_survives_the_death_of_the_children(stack, expected):
    job = stack.under_way(SMALL, **SLOW)
    for slot in stack.slots():
        slot.kill()
    assert stack.result(job) == expected


def test_a_job_survives_an_api_that_dies_before_publishing_its_tasks(stack, expected):
    files = {"data": SMALL, "spec": json.dumps({"target": "y", **SLOW})}
    with stack.api_that_dies_in("lossgap_worker.store.broker:Broker.publish") as http:
        http.post("/v1/jobs", files=files, headers={"Idempotency-Key": "unpublished"})
    (accepted,) = stack.http.get("/v1/jobs?limit=1").json()["items"]
    again = stack.post(SMALL, headers={"Idempotency-Key": "unpublished"}, **SLOW).json()
    assert again["id"] == accepted["id"]
    assert stack.result(accepted["id"]) == expected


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
        stack.submit(SMALL, **unruly(fault=fault, seconds=0.3) | {"interval": "none"}),
    )
    # As if it had crashed four times already. test_queueing.py counts all five.
    stack.redis.hset(f"lossgap:{bad}:mishaps", mapping={f"crashes:{task}": 4 for task in range(5)})
    failed = stack.job(bad, wait=200)
    assert (failed["status"], failed["error"]["code"], failed["result"]) == ("failed", code, None)
    assert stack.result(good) == expected


def test_a_small_job_passes_a_huge_one(stack):
    huge = stack.submit(SMALL, **unruly(subsamples=2000, seconds=0.05))
    until(lambda: stack.job(huge)["progress"]["done"] > 3)
    assert stack.run(SMALL, **TINY_JOB)["status"] == "succeeded"
    assert stack.http.post(f"/v1/jobs/{huge}/cancel").json()["progress"]["done"] < 30


def test_a_slot_lets_go_of_a_deleted_jobs_table(stack):
    wide = np.random.default_rng(0).integers(9, size=(41, 150_000))
    data = csv_of(dict(zip(["y", *map("x{}".format, range(40))], wide, strict=True)))
    cheap = {"interval": "none", "repeats": 100, "features": ["x0"], "draws": 1, "max_rows": "all"}
    large = stack.under_way(data, **unruly() | cheap)
    # A job that passes it keeps the slot busy, so no task of its own sees the deletion.
    other = stack.running(SMALL, **ENDLESS)
    (slot,) = stack.slots()
    held = slot.memory_info().rss
    stack.http.delete(f"/v1/jobs/{large}").raise_for_status()
    until(lambda: slot.memory_info().rss < held - 0.8 * wide.nbytes, seconds=15)
    stack.http.delete(f"/v1/jobs/{other}")


def test_sigterm_drains_and_another_build_with_more_slots_starts_the_job_afresh(stack, expected):
    before, job = stack.metric("claims"), stack.under_way(SMALL, **SLOW)
    stack.processes["worker"].send_signal(signal.SIGTERM)
    assert stack.processes["worker"].wait(60) == 0
    done = stack.job(job)["progress"]["done"]
    assert stack.metric("claims") - before == done

    before, other = stack.metric("unit_seconds_count"), stack.folder / "first" / "lossgap"
    shutil.copytree(Path(lossgap.__file__).parent, other)
    (other / "another_release.py").write_text('"""Makes this another build."""')
    stack.start("worker", workers=2, max_unit_seconds=8)
    assert stack.result(job) == expected
    assert stack.metric("unit_seconds_count") - before == stack.job(job)["progress"]["total"] > done

    error = stack.run(SMALL, **ENDLESS)["error"]
    assert (error["code"], "max_unit_seconds" in error["detail"]) == ("time_limit", True)
