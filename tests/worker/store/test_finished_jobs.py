"""What a finished job keeps in Redis, and how lists find it."""

import time
from datetime import timedelta

import pytest

from lossgap_worker.store import JobFilter
from tests.records import OWNER, accept, some_result, store_on, succeed


def test_large_parts_lie_in_the_storage_and_come_back_whole(stack, tmp_path):
    store, metadata = store_on(stack, tmp_path), {"note": "é" * 20_000, "month": "may"}
    job = succeed(store, accept(store, key="key", metadata=metadata))
    assert sum(map(len, stack.redis.hvals(f"lossgap:{job}"))) < 500
    found = store.jobs.get(OWNER, job)
    assert (found.result.model_dump(), found.metadata) == (some_result().model_dump(), metadata)
    assert store.jobs.comparers(OWNER, job) == []
    assert accept(store, key="key") == job
    wanted = JobFilter(target="y", metadata=[("month", "may")])
    assert store.jobs.page(OWNER, wanted, 5, None).items == [
        found.model_copy(update={"result": None})
    ]
    on_disk = sum(path.stat().st_size for path in (tmp_path / job).iterdir())
    assert int(stack.redis.hget(f"lossgap:{job}", "bytes")) == on_disk


def test_a_result_is_not_shown_before_its_job_has_ended(stack, tmp_path):
    store = store_on(stack, tmp_path)
    job, store.tasks._succeed = accept(store), lambda *_, **__: pytest.fail("the worker dies")
    with pytest.raises(pytest.fail.Exception):
        succeed(store, job)
    assert store.jobs.get(OWNER, job).result is None


def test_filters_agree_with_a_plain_search_across_pages(stack):
    store, jobs = store_on(stack), []
    for number in range(12):
        job = accept(store, target=["y", "größe:a"][number % 3 == 0], metadata={"n": number % 4})
        jobs.insert(0, store.jobs.cancel(OWNER, job) if number % 2 else store.jobs.get(OWNER, job))
        time.sleep(0.001)
    accept(store, owner="another")

    def listed(wanted, cursor=None):
        page = store.jobs.page(OWNER, wanted, 2, cursor)
        return page.items + (listed(wanted, page.next) if page.next else [])

    early, late, bit = jobs[9].created_at, jobs[2].created_at, timedelta(microseconds=1)
    assert listed(JobFilter(created_after=early, created_before=late)) == jobs[3:9]
    assert listed(JobFilter(created_after=early - bit, created_before=late + bit)) == jobs[2:10]
    assert listed(JobFilter(created_after=late, created_before=early)) == []
    for target in ("y", "größe:a", "absent"):
        same = [job for job in jobs if job.spec.target == target]
        assert listed(JobFilter(target=target)) == same
        assert listed(JobFilter("canceled", target)) == [job for job in same if job.has_ended]
        assert listed(JobFilter(None, target, early, None, [("n", "3")])) == [
            job for job in same if job.created_at > early and job.metadata["n"] == 3
        ]
