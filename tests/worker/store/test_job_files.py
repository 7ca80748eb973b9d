"""The files that a job owns, in a folder and in Redis."""

from contextlib import suppress

import pytest

from lossgap_worker.store import File
from lossgap_worker.store.blobs import InRedis
from tests.records import OWNER, accept, claim, keys_left, store_on, succeed


@pytest.fixture(params=["folder", "redis"])
def store(request, stack, tmp_path):
    return store_on(stack, tmp_path if request.param == "folder" else None)


def contents(store, job, name="rows"):
    pieces = store.job_files.pieces(job, name)
    return [(number, store.job_files.fetch(blob).read()) for number, blob in pieces.items()]


def stored_bytes(store):
    return store.workers.totals()["stored_bytes"]


def test_pieces_come_back_in_order_count_once_and_go_with_the_job(stack, store, tmp_path):
    job, long = accept(store), b"x" * (InRedis.CHUNK + 1)
    attempt, before = claim(store, job), stored_bytes(store)
    for number, content in ((10, long), (2, b"first"), (2, b"again"), (3, b"")):
        store.job_files.put(attempt, "rows", number, File.of(content))
    store.job_files.put(attempt, "rows_too", 0, File.of(b"other"))
    assert stored_bytes(store) - before == len(long) + 10
    succeed(store, job)
    store.job_files.put(attempt, "rows", 4, File.of(b"too late"))
    assert contents(store, job) == [(2, b"first"), (3, b""), (10, long)]

    store.jobs.delete(OWNER, job)
    assert (keys_left(stack), list(tmp_path.iterdir()), stored_bytes(store)) == (set(), [], 0)


def test_a_job_that_starts_afresh_or_is_cancelled_loses_its_pieces(stack, store, tmp_path):
    job = accept(store)
    before = stored_bytes(store)
    store.job_files.put(claim(store, job), "rows", 0, File.of(b"of the old build"))
    stack.redis.hset(f"lossgap:{job}", "build", "old")
    stack.redis.zadd("lossgap:due", {f"{job}:0": 0})
    store.tasks.overdue()
    store.job_files.put(claim(store, job), "rows", 0, File.of(b"new"))
    store.contents.empty_trash()
    assert (contents(store, job), stored_bytes(store)) == ([(0, b"new")], before + 3)

    store.jobs.cancel(OWNER, job)
    store.contents.empty_trash()
    assert (contents(store, job), stored_bytes(store)) == ([], before)
    assert list(tmp_path.glob("job_*")) == stack.redis.keys("*:files") == []


@pytest.mark.parametrize("crashes", [False, True])
def test_a_write_that_lands_after_the_deletion_is_erased(stack, store, tmp_path, crashes):
    job, write = accept(store), store.job_files.write

    def write_late(blob, file):
        store.jobs.delete(OWNER, job)
        write(blob, file)
        if crashes:
            raise SystemExit

    store.job_files.write = write_late
    with suppress(SystemExit):
        store.job_files.put(claim(store, job), "rows", 0, File.of(b"late"))
    store.contents.empty_trash()
    assert crashes or not any(tmp_path.iterdir())
    for note in stack.redis.zrange("lossgap:trash", 0, -1):  # the write's deadline passes
        stack.redis.zadd("lossgap:trash", {note: 0})
    store.contents.empty_trash()
    assert (keys_left(stack), list(tmp_path.iterdir()), stored_bytes(store)) == (set(), [], 0)
