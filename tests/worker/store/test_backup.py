"""Backups of a store in use. tests/compatibility restores every reply, through the commands."""

import zipfile

import pytest
from typer.testing import CliRunner

from lossgap.errors import InputError
from lossgap_service.cli import app
from lossgap_worker.store import File, JobFilter
from tests.records import OWNER, accept, add_model, add_table, claim, keys_left, store_on, succeed


@pytest.fixture
def path(tmp_path):
    return tmp_path / "backup.zip"


def back_up(store, path):
    with path.open("wb") as file:
        return store.backup.write(file)


def with_a_file(store, job):
    store.job_files.put(claim(store, job), "rows", 7, File.of(b"piece"))
    return job


def everything(store):
    jobs = store.jobs.page(OWNER, JobFilter(target="y"), 50, None).items
    uploads = [
        each for kind in (store.datasets, store.models) for each in kind.page(OWNER, 50, None)[0]
    ]
    pieces = [blob for job in jobs for blob in store.job_files.pieces(job.id, "rows").values()]
    return (
        [store.jobs.get(OWNER, job.id).model_dump() for job in jobs],
        [(each, store.contents.file(each.id).read()) for each in uploads],
        [store.job_files.fetch(blob).read() for blob in pieces],
        store.workers.totals()["stored_bytes"],
    )


@pytest.mark.parametrize(("source", "target"), [("a", "b"), ("a", None), (None, "b")])
def test_all_comes_back_in_any_storage_and_can_be_deleted(stack, tmp_path, path, source, target):
    store = store_on(stack, source and tmp_path / source)
    kept = store.datasets.keep(OWNER, add_table(store)).id
    done = succeed(store, with_a_file(store, accept(store, key="key", model=add_model(store))))
    jobs = [done, store.jobs.cancel(OWNER, accept(store, kept)).id]
    before = everything(store)
    add_table(store)  # an upload under way
    assert [len(ids) for ids in back_up(store, path)] == [5, 0]

    stack.redis.flushall()
    store = store_on(stack, target and tmp_path / target)
    assert [len(store.restore.read(path)) for _ in range(2)] == [5, 0]
    assert everything(store) == before
    assert before[2] == [b"piece"]
    assert stack.redis.zcard("lossgap:unkept") == 1
    assert accept(store, kept, key="key") == done
    for job in jobs:
        store.jobs.delete(OWNER, job)
    store.datasets.delete(OWNER, kept)
    assert (keys_left(stack), list(tmp_path.glob("b/*"))) == (set(), [])
    assert store.workers.totals()["stored_bytes"] == 0


def test_an_unfinished_job_starts_afresh(stack, tmp_path, path):
    store = store_on(stack, tmp_path / "files")
    job = with_a_file(store, accept(store))
    back_up(store, path)
    store.jobs.delete(OWNER, job)
    store.restore.read(path)
    assert [(each.job, each.task) for each in store.tasks.overdue()] == [(job, 0)]
    store.contents.empty_trash()
    assert store.job_files.pieces(job, "rows") == {}
    assert store.jobs.get(OWNER, succeed(store, job)).result


def test_keys_of_any_kind_are_carried_without_the_jobs_that_went_meanwhile(stack, tmp_path, path):
    store, redis = store_on(stack, tmp_path / "files"), stack.redis
    stays, goes, damaged = (succeed(store, accept(store)) for _ in range(3))
    next((tmp_path / "files" / damaged).iterdir()).unlink()
    redis.set("lossgap:text", "é")
    redis.hset(f"lossgap:note_{32 * 'a'}", "name", "value")
    redis.rpush("lossgap:row", 2, 1)
    redis.sadd("lossgap:members", "a", goes)
    redis.zadd("lossgap:history", {stays: 1798606776432631, goes: 2})
    fetch = store.job_files.fetch

    def fetch_after_deleting(blob):
        if blob.folder == goes:
            store.jobs.delete(OWNER, goes)
        return fetch(blob)

    store.job_files.fetch = fetch_after_deleting
    saved, left_out = back_up(store, path)
    assert ([each for each in saved if "job" in each], left_out) == ([stays], [damaged])
    redis.flushall()
    store.restore.read(path)
    assert (redis.get("lossgap:text"), redis.hgetall(f"lossgap:note_{32 * 'a'}")) == (
        "é",
        {"name": "value"},
    )
    assert (redis.lrange("lossgap:row", 0, -1), redis.smembers("lossgap:members")) == (
        ["2", "1"],
        {"a"},
    )
    assert redis.zrange("lossgap:history", 0, -1, withscores=True) == [(stays, 1798606776432631)]


def test_a_backup_of_the_wrong_storage_does_not_replace_a_good_one(
    stack, tmp_path, path, monkeypatch
):
    store = store_on(stack, tmp_path / "files")
    dataset = store.datasets.keep(OWNER, add_table(store)).id
    path.write_bytes(b"good")
    monkeypatch.setenv("LOSSGAP_REDIS_URL", stack.settings["redis_url"])
    monkeypatch.setenv("LOSSGAP_STORAGE_URL", (tmp_path / "other").as_uri())
    ran = CliRunner().invoke(app, ["backup", str(path)])
    assert (ran.exit_code, dataset in ran.stderr, path.read_bytes()) == (1, True, b"good")
    assert zipfile.is_zipfile(f"{path}.incomplete")


def test_a_restore_that_is_cut_off_leaves_no_bytes(stack, tmp_path, path):
    store = store_on(stack, tmp_path / "a")
    store.datasets.keep(OWNER, add_table(store))
    back_up(store, path)
    stack.redis.flushall()
    store = store_on(stack, tmp_path / "b")
    store.restore._finish = lambda *_, **__: pytest.fail("the command is killed")
    with pytest.raises(pytest.fail.Exception):
        store.restore.read(path)
    (stub,) = (tmp_path / "b").iterdir()
    assert stack.redis.zadd("lossgap:unkept", {stub.name: 0}, xx=True, ch=True)  # ten minutes pass
    store.jobs.expire()
    store.contents.empty_trash()
    assert not stub.exists()


@pytest.mark.parametrize("harm", ["cut", "flipped", "foreign", "later"])
def test_a_harmed_backup_is_refused_before_anything_is_written(stack, path, harm):
    store = store_on(stack)
    succeed(store, accept(store))
    back_up(store, path)
    stack.redis.flushall()
    whole = bytearray(path.read_bytes())
    whole[whole.index(b"records.jsonl") + 200] ^= harm == "flipped"
    path.write_bytes(whole[:-100] if harm == "cut" else whole)
    if comment := {"foreign": b"holidays", "later": b"lossgap backup, format 99"}.get(harm):
        with zipfile.ZipFile(path, "a") as archive:
            archive.comment = comment
    with pytest.raises(InputError, match="backup"):
        store.restore.read(path)
    assert stack.redis.keys("*") == []
