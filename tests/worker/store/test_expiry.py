"""What expires, and when. test_storage.py shows a worker seeing to it."""

import time

import pytest

from tests.infrastructure import configured
from tests.records import OWNER, accept, add_model, add_table, keys_left, refusal, store_on, succeed

BRIEF = 0.1


def let_time_pass(store):
    time.sleep(1.5 * BRIEF)
    store.jobs.expire()


def kept_table_and_model(store):
    uploads = {add_table(store): store.datasets, add_model(store): store.models}
    for upload, kind in uploads.items():
        kind.keep(OWNER, upload)
    return uploads


def expiries(store, uploads, job):
    return [kind.get(OWNER, id).expires_at for id, kind in (uploads | {job: store.jobs}).items()]


def test_by_default_only_a_table_that_came_with_a_job_expires(stack, tmp_path):
    store = store_on(stack, tmp_path, upload_retention_seconds=BRIEF)
    kept, table, model = kept_table_and_model(store), add_table(store), add_model(store)
    on_kept = succeed(store, accept(store, next(iter(kept))))
    first, second = (accept(store, table, model=model) for _ in range(2))
    succeed(store, first)
    assert store.datasets.get(OWNER, table).expires_at > store.jobs.get(OWNER, first).finished_at
    let_time_pass(store)
    assert store.contents.file(table).read() == b"table"  # for the second job

    succeed(store, second)
    let_time_pass(store)
    store.contents.empty_trash()
    assert refusal(store.datasets.get, OWNER, table).status == 404
    assert not (tmp_path / table).exists()
    assert expiries(store, kept | {model: store.models}, on_kept) == [None] * 4
    assert store.jobs.get(OWNER, first).result == store.jobs.get(OWNER, second).result is not None


def test_with_a_retention_files_outlast_their_time_until_their_job_has_expired(stack):
    store = store_on(stack, retention_seconds=BRIEF)
    uploads = dataset, model = kept_table_and_model(store)
    job = accept(store, dataset, key="key", model=model)
    assert all(expiries(store, uploads, job)[:2])

    let_time_pass(store)
    for upload, kind in uploads.items():
        assert kind.get(OWNER, upload).expires_at is None
        problem = refusal(kind.delete, OWNER, upload)
        assert (problem.status, problem.code) == (409, f"{kind.kind}_in_use")

    assert store.jobs.get(OWNER, succeed(store, job)).expires_at
    let_time_pass(store)
    assert (keys_left(stack), store.workers.totals()["stored_bytes"]) == (set(), 0)


def test_without_a_retention_what_is_stored_loses_its_expiry_even_if_that_has_passed(stack):
    """tests/compatibility shows the same on the stores of earlier releases."""
    before = store_on(stack, retention_seconds=BRIEF)
    uploads = kept_table_and_model(before)
    jobs = [accept(before, next(iter(uploads))) for _ in range(210)]
    for job in jobs:
        before.jobs.cancel(OWNER, job)

    store = store_on(stack)
    with configured(stack.redis, "maxmemory", 1):
        let_time_pass(store)
    assert not any(store.jobs.get(OWNER, job).expires_at for job in jobs)
    assert expiries(store, uploads, jobs[0]) == [None] * 3
    for job in jobs:
        store.jobs.delete(OWNER, job)
    assert [store.contents.file(upload).read() for upload in uploads] == [b"table", b"model"]


def test_a_full_store_names_its_limit(stack):
    store, content = store_on(stack, max_stored_bytes=100_000), b"1" * 60_000
    with configured(stack.redis, "maxmemory", int(stack.redis.info()["used_memory"] * 1.4)):
        problems = {"maxmemory": refusal(add_table, store, OWNER, content)}
    add_table(store, OWNER, content)
    problems["max_stored_bytes"] = refusal(add_table, store, OWNER, content)
    for limit, problem in problems.items():
        assert (problem.status, problem.code) == (429, "storage_full")
        assert limit in problem.detail


@pytest.mark.parametrize("in_folder", [True, False])
def test_at_maxmemory_everything_can_still_be_listed_and_deleted(stack, tmp_path, in_folder):
    store = store_on(stack, tmp_path if in_folder else None)
    uploads = kept_table_and_model(store)
    jobs = [succeed(store, accept(store)), accept(store), accept(store)]
    with configured(stack.redis, "maxmemory", 1):
        assert "maxmemory" in refusal(add_table, store).detail
        assert len(store.datasets.page(OWNER, 10, None)[0]) == 4
        assert store.jobs.cancel(OWNER, jobs[-1]).status == "canceled"
        for record, kind in (uploads | dict.fromkeys(jobs, store.jobs)).items():
            kind.delete(OWNER, record)
    assert (keys_left(stack), list(tmp_path.iterdir())) == (set(), [])
