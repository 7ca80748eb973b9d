"""A Redis that is there but unwell. benchmarks/chaos.py measures how long each cure takes."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.harness import Stack, free_port, until
from tests.helpers import ROOT, SMALL, TINY_JOB, problem, unruly
from tests.infrastructure import Proxy, configured, frozen, oldest_redis, read_only

SLOW = unruly(subsamples=8, seconds=0.04)
MANUAL = (ROOT / "docs" / "deployment.md").read_text()
RULES = re.search(r"ACL SETUSER lossgap on >PASSWORD ([^`]*)```", MANUAL)[1].split()


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """An awkward platform: the oldest Redis, the manual's ACL, and foreign variables."""
    foreign = {"CELERY_BROKER_URL": f"redis://127.0.0.1:{free_port()}"}
    with Stack(tmp_path_factory.mktemp("sick"), foreign, lease_seconds=3, workers=1) as stack:
        stack.proxy, stack.database = Proxy(stack.redis_port), 3
        url = f"redis://lossgap:secret@127.0.0.1:{stack.proxy.port}?db=3&socket_timeout=2"
        stack.settings["redis_url"] = url
        user = ["--user", "lossgap", "on", ">secret", *RULES]
        stack.start("redis", stack.redis_command(*user, server=oldest_redis()))
        stack.start("worker", port="tcp://127.0.0.1:8000")
        yield stack.up("api")


@pytest.fixture(scope="module")
def expected(stack):
    return stack.run(SMALL, **SLOW)["result"]


def not_ready(stack):
    return problem(until(lambda: _refusal(stack)), 503, "unavailable")


def _refusal(stack):
    reply = stack.http.get("/readyz")
    return reply if reply.status_code == 503 and reply.json()["code"] == "unavailable" else None


def test_silent_connections_are_replaced(stack, expected):
    running = stack.under_way(SMALL, **SLOW)
    stack.proxy.silence()
    later = stack.submit(SMALL, **SLOW)
    assert stack.result(running) == stack.result(later) == expected


def test_an_idle_worker_notices_silence_too(stack):
    stack.proxy.silence()
    assert stack.result(stack.submit(SMALL, **TINY_JOB))
    assert "Deprecation" not in stack.log("worker")


def test_a_frozen_redis_is_reported_however_many_requests_wait(stack, expected):
    job = stack.under_way(SMALL, **SLOW)
    with ThreadPoolExecutor(60) as threads, frozen(stack.processes["redis"]):
        waiting = [threads.submit(stack.http.get, "/v1/jobs") for _ in range(60)]
        assert "Redis does not answer" in problem(stack.http.get("/readyz"), 503, "unavailable")
        assert {each.result().status_code for each in waiting} == {503}
    assert stack.result(job) == expected


@pytest.mark.parametrize(
    ("sickness", "cause"),
    [
        (read_only, "read-only"),
        (lambda redis: configured(redis, "maxmemory", 1), "maxmemory"),
    ],
    ids=["read-only", "full"],
)
def test_refused_writes_are_named_and_waited_out(stack, expected, sickness, cause):
    job = stack.under_way(SMALL, **SLOW)
    with sickness(stack.redis):
        assert cause in not_ready(stack)
        assert cause in stack.post(SMALL, **TINY_JOB).json()["detail"]
        until(lambda: cause in stack.log("worker"))
    assert stack.result(job) == expected
    assert stack.processes["worker"].poll() is None


def test_workers_count_as_alive_and_jobs_can_be_deleted_while_redis_is_full(stack):
    job = stack.ready().run(SMALL, **TINY_JOB)["id"]
    with configured(stack.redis, "maxmemory", 1):
        ((slot, beat),) = stack.redis.zrange("lossgap:slots", 0, -1, withscores=True)
        until(lambda: stack.redis.zscore("lossgap:slots", slot) > beat + 2000)
        assert stack.metric("worker_slots") == 1
        assert stack.http.delete(f"/v1/jobs/{job}").status_code == 204


def test_a_disk_that_takes_no_more_is_named(stack, expected):
    job, in_the_way = stack.under_way(SMALL, **SLOW), stack.folder / "dump.rdb"
    in_the_way.mkdir()
    with configured(stack.redis, "save", "3600 1"):
        stack.redis.bgsave()
        assert "disk" in not_ready(stack)
    assert stack.result(job) == expected


def test_the_manuals_acl_is_enough_and_a_missing_command_is_named(stack):
    job = stack.ready().run(SMALL, **TINY_JOB)
    for path in ("/v1/jobs", "/v1/datasets", "/v1/models", "/metrics"):
        assert stack.http.get(path).is_success
    assert stack.http.delete(f"/v1/jobs/{job['id']}").is_success
    assert {each["object"] for each in stack.redis.acl_log(128)} <= {"client"}
    lua = "".join(file.read_text() for file in (ROOT / "worker").rglob("*.lua"))
    assert {f"+{name.lower()}" for name in re.findall(r"call\('(\w+)'", lua)} <= set(RULES)

    stack.redis.execute_command("ACL", "SETUSER", "lossgap", "-evalsha")
    assert "ACL denies the user in LOSSGAP_REDIS_URL the command EVALSHA" in not_ready(stack)
