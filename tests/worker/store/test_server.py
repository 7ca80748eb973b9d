"""Kinds of Redis that a platform may hand out."""

import pytest
from redis import ResponseError

from lossgap_worker.store import UnavailableError
from lossgap_worker.store.server import diagnosis
from tests.infrastructure import configured, read_only
from tests.records import OWNER, accept, add_table, store_on


def test_one_that_may_evict_jobs_takes_none(stack):
    store = store_on(stack)
    with configured(stack.redis, "maxmemory", 10**9):
        with configured(stack.redis, "maxmemory-policy", "volatile-lru"):  # no job has an expiry
            assert accept(store)
        with configured(stack.redis, "maxmemory-policy", "allkeys-lru"):
            for action in (store.workers.probe, lambda: add_table(store)):
                with pytest.raises(UnavailableError, match="noeviction"):
                    action()


def test_a_replica_that_serves_no_stale_data_is_taken_for_a_failover(stack):
    store = store_on(stack)
    job = accept(store)
    with (
        configured(stack.redis, "replica-serve-stale-data", "no"),
        read_only(stack.redis),
        pytest.raises(UnavailableError, match="failover"),
    ):
        store.jobs.get(OWNER, job)


def test_one_that_restricts_scripts_is_named():
    refusal = ResponseError("Lua scripts without any input keys are not supported.")
    assert "restricts scripts" in diagnosis(refusal)
