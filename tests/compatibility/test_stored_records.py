"""What an earlier release stored still opens. A new format adds a saved store, and edits none."""

import csv
import json
from pathlib import Path

import pytest

from tests.harness import Stack, until
from tests.helpers import differences, problem

QUEUED, RUNNING = STORES = [
    json.loads((Path(__file__).with_name("released") / f"store_{state}.json").read_text())
    for state in ("queued", "running")
]
WRITERS = {
    "hash": lambda redis, key, value: redis.hset(key, mapping=value),
    "zset": lambda redis, key, value: redis.zadd(key, value),
    "list": lambda redis, key, value: redis.rpush(key, *value),
    "set": lambda redis, key, value: redis.sadd(key, *value),
    "string": lambda redis, key, value: redis.set(key, value),
}


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgraded")
    with Stack(folder, workers=1, storage_url=f"file://{folder}/files") as stack:
        stack.start("redis")
        until(stack.redis.ping)
        for saved in STORES:
            for key, (kind, value) in saved["keys"].items():
                WRITERS[kind](stack.redis, key, value)
        yield stack.up("api", "worker")


@pytest.mark.parametrize("saved", STORES, ids=["queued", "running"])
def test_replies_hold_all_that_they_held(upgraded, saved):
    for path, reply in saved["replies"].items():
        assert list(differences(upgraded.http.get(path).json(), reply)) == [], path


def test_unfinished_jobs_end_with_the_released_numbers(upgraded):
    assert upgraded.job(QUEUED["unfinished"], wait=120)["status"] == "succeeded"
    result = upgraded.job(RUNNING["unfinished"], wait=120)["result"]
    assert list(differences(result["methods"], RUNNING["its_result"]["methods"])) == []


def test_format_1_reads_as_a_job_without_the_later_features(upgraded):
    job = upgraded.job(RUNNING["repeat"]["job"], wait=120)
    assert (job["spec"]["test"], job["spec"]["families"]) == ("interval", False)
    assert (job["spec"]["effects"], job["result"]["effects"]) == (0, None)
    for block in job["result"]["methods"]:
        assert block["drivers"] == block["importances"]
        new = ("verdict", "family", "alone", "population_lower", "direction")
        assert {row[name] for row in block["drivers"] for name in new} == {None}


def test_stored_results_still_render(upgraded):
    ((path, text),) = RUNNING["table"].items()
    then, now = (list(csv.reader(t.splitlines())) for t in (text, upgraded.http.get(path).text))
    assert [row[: len(then[0])] for row in now] == then
    for view in ("report", "plot.svg"):
        assert "loco" in upgraded.http.get(path.replace("result.csv", view)).text


def test_an_idempotency_key_still_finds_its_job(upgraded):
    repeat = RUNNING["repeat"]
    headers = {"Idempotency-Key": repeat["key"]}
    reply = upgraded.http.post("/v1/jobs", json=repeat["body"], headers=headers)
    assert reply.json()["id"] == repeat["job"]


def test_datasets_from_before_their_index_are_listed(upgraded):
    stored = {key.split(":")[1] for saved in STORES for key in saved["keys"] if ":ds_" in key}
    assert {each["id"] for each in upgraded.http.get("/v1/datasets").json()["items"]} == stored


def test_a_later_format_is_refused(upgraded):
    upgraded.redis.hset(f"lossgap:job_{'9' * 32}", mapping={"format": 99, "owner": "anyone"})
    problem(upgraded.http.get(f"/v1/jobs/job_{'9' * 32}"), 409, "newer_format")
