"""Promised writes, on a Redis with a replica and a sentinel."""

import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from redis import Redis

from lossgap_worker.store import JobFilter, UnavailableError, tasks
from tests.harness import Stack, free_port, until
from tests.infrastructure import Proxy, frozen, oldest_redis, read_only, start_sentinel
from tests.records import OWNER, accept, add_model, add_table, claim, some_result, store_on, succeed


@pytest.fixture
def stack(tmp_path):
    with Stack(tmp_path) as stack:
        stack.replica = start_sentinel(stack)
        stack.sentinel = Redis("127.0.0.1", urlsplit(stack.settings["redis_url"]).port, protocol=2)
        stack.redis.set("first", 1)
        until(lambda: stack.replica.exists("first"))
        yield stack


def test_nothing_is_promised_while_the_replica_is_silent_and_a_retry_leaves_one_copy(stack):
    stack.settings["redis_url"] = f"redis://127.0.0.1:{stack.redis_port}?socket_timeout=0.6"
    store = store_on(stack)
    table, unkept, model = (
        store.datasets.keep(OWNER, add_table(store)),
        add_table(store),
        add_model(store),
    )
    ending, unwanted = accept(store, table.id), accept(store, table.id)
    attempt = claim(store, ending)
    with frozen(stack.processes["replica"]):
        store.tasks.succeed(attempt, 0, some_result(), [])
        for action in (
            lambda: accept(store, table.id),
            lambda: accept(store, table.id, key="key"),
            lambda: add_model(store),
            lambda: store.datasets.keep(OWNER, unkept),
            lambda: store.jobs.get(OWNER, ending),
            lambda: store.models.delete(OWNER, model),
            *[lambda: store.jobs.delete(OWNER, unwanted)] * 2,
        ):
            with pytest.raises(UnavailableError, match="replica"):
                action()
        assert store.datasets.get(OWNER, table.id) == table
    again = accept(store, table.id, key="key")
    assert [job.id for job in store.jobs.page(OWNER, JobFilter(), 9, None).items] == [again, ending]
    assert store.jobs.get(OWNER, ending).result
    records = {key for key in stack.redis.keys("lossgap:[dm][so]*_*") if key.count(":") == 1}
    assert records == {f"lossgap:{table.id}"}

    stack.kill("replica")
    until(lambda: not stack.redis.info("replication")["connected_slaves"])
    for action in (lambda: accept(store, table.id), lambda: store.jobs.get(OWNER, unwanted)):
        with pytest.raises(UnavailableError, match="replica"):  # it may have been promoted
            action()
    stack.redis.hincrby("lossgap:replicas", "missed_since", -30_000)
    assert accept(store, table.id)


def test_a_task_does_not_linger_for_the_replica(stack, monkeypatch):
    store, answered = store_on(stack), threading.Event()
    job, confirm = accept(store), tasks.confirm_ending
    monkeypatch.setattr(tasks, "confirm_ending", lambda *job: (answered.wait(20), confirm(*job)))
    store.tasks.succeed(claim(store, job), 0, some_result(), [])
    assert stack.redis.hexists(f"lossgap:{job}", "unconfirmed")
    answered.set()
    until(lambda: not stack.redis.hexists(f"lossgap:{job}", "unconfirmed"))


def test_a_planned_failover_loses_nothing_that_was_promised(stack, tmp_path):
    store = store_on(stack, tmp_path / "files")
    present, results, deleted = set(), set(), set()

    def work():
        with suppress(UnavailableError):
            present.add(store.models.keep(OWNER, add_model(store)).id)
            present.add(job := accept(store))
            results.add(store.jobs.get(OWNER, succeed(store, job)).id)
            store.jobs.delete(OWNER, job := accept(store))
            deleted.add(job)
        time.sleep(0.02)

    work()
    until(lambda: stack.sentinel.sentinel_failover("main"))
    while stack.sentinel.sentinel_get_master_addr_by_name("main", True)[1] == stack.redis_port:
        work()
    before = len(results)
    until(lambda: work() or len(results) > before + 2)

    stack.kill("redis")
    assert all(stack.replica.exists(f"lossgap:{record}") for record in present)
    assert all(store.jobs.get(OWNER, job).result for job in results)
    assert not any(stack.replica.exists(f"lossgap:{job}") for job in deleted)
    assert before > 0


def test_an_address_that_leads_to_a_new_master_is_followed_at_once(tmp_path):
    """As with managed failovers. Redis 6 reports READONLY from a script as any other error."""
    with Stack(tmp_path) as stack:
        new = Redis("127.0.0.1", port := free_port())
        stack.start("redis", stack.redis_command(server=oldest_redis()))
        stack.start("redis new", stack.redis_command("--port", str(port), "--appendonly", "no"))
        until(lambda: stack.redis.ping() and new.ping())
        address = Proxy(stack.redis_port)
        stack.settings["redis_url"] = f"redis://127.0.0.1:{address.port}"
        store = store_on(stack)
        add_table(store)
        address._behind = port
        with read_only(stack.redis):
            assert new.exists(f"lossgap:{add_table(store)}")
