"""A platform as operators run it: files in a real object storage, and Redis behind a sentinel."""

import os
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import lossgap
from lossgap_service.client import Client
from lossgap_worker.store import Blob, File, UnavailableError, s3
from lossgap_worker.store.blobs import open_storage
from lossgap_worker.store.models import MissingFileError
from tests.harness import Stack, until
from tests.helpers import ENDLESS, SMALL, TINY_JOB, csv_of, linear_table, problem, unruly
from tests.infrastructure import ObjectStorage, configured, start_sentinel


@pytest.fixture(scope="module")
def expected():
    return lossgap.importance(SMALL, "y", **TINY_JOB).model_dump(mode="json")


@pytest.fixture(scope="module")
def without_worker(tmp_path_factory):
    settings = {"storage_url": "s3://files/own", "data_prefixes": "s3://lake/team, s3://files"}
    with Stack(tmp_path_factory.mktemp("storage"), lease_seconds=2, workers=1, **settings) as stack:
        storage = ObjectStorage(stack)
        stack.replica, stack.proxy = start_sentinel(stack), storage.proxy
        stack.start("api")
        stack.files, stack.lake = storage.bucket("files"), storage.bucket("lake")
        until(lambda: stack.http.get("/readyz").json().get("code") == "no_workers")
        yield stack


@pytest.fixture
def stack(without_worker):
    is_started = "worker" in without_worker.processes
    return without_worker.ready() if is_started else without_worker.up("worker")


def objects(stack, upload=""):
    found = stack.files.list(f"own/{upload}".rstrip("/")).collect()
    return {each["path"]: each["size"] for each in found}


def store(stack, data=SMALL):
    return stack.http.post("/v1/datasets", content=data).raise_for_status().json()["id"]


def submit(stack, dataset, **spec):
    body = {"target": "y", "dataset": dataset, **TINY_JOB, **spec}
    return stack.http.post("/v1/jobs", json=body).raise_for_status().json()["id"]


def test_an_outage_is_waited_out(without_worker, expected):
    """It comes first, since the worker is to start during the outage."""
    stack = without_worker
    unwanted, dataset = store(stack), store(stack)
    job = submit(stack, dataset)
    with stack.proxy.down():
        stack.start("worker")
        for reply in (stack.post(SMALL, **TINY_JOB), stack.http.get("/readyz")):
            assert "storage" in problem(reply, 503, "unavailable")
        assert stack.http.delete(f"/v1/datasets/{unwanted}").status_code == 204
        until(lambda: "A task must wait. The object storage" in stack.log("worker"))
    assert stack.result(job) == expected
    until(lambda: not objects(stack, unwanted))


@pytest.fixture
def bucket(without_worker, monkeypatch):
    """The service's own client, in this process."""
    for name, value in without_worker.environment.items():
        monkeypatch.setenv(name, value)
    s3._client.cache_clear()
    yield lambda: open_storage("s3://files/direct")
    s3._client.cache_clear()


def round_trip(bucket, size):
    blob, content = Blob("ds", "file", size), os.urandom(size)
    bucket.put(blob, File.of(content))
    assert bucket.fetch(blob).read() == content
    bucket.erase("ds")
    with pytest.raises(MissingFileError):
        bucket.fetch(blob)


@pytest.mark.parametrize(
    ("status", "code"), [(503, "SlowDown"), (429, "TooManyRequests"), (400, "RequestTimeout")]
)
def test_a_busy_storage_is_given_time(without_worker, bucket, monkeypatch, status, code):
    pauses = []
    with ExitStack() as busy:
        busy.enter_context(without_worker.proxy.refusing(status, code))

        def pause(seconds):
            pauses.append(seconds)
            if sum(pauses) > 10:
                busy.close()

        monkeypatch.setattr(s3, "time", SimpleNamespace(sleep=pause, monotonic=lambda: sum(pauses)))
        round_trip(bucket(), 100)
    assert sum(pauses) > 10 > len(pauses) - 3


def test_a_chunk_may_take_longer_than_a_silence(without_worker, bucket, monkeypatch):
    monkeypatch.setattr(s3, "SILENCE", 1)
    with without_worker.proxy.slow(rate=500_000):
        round_trip(bucket(), 800_000)


def test_a_silent_connection_is_replaced(without_worker, bucket, monkeypatch):
    monkeypatch.setattr(s3, "SILENCE", 1)
    round_trip(bucket(), 100)
    without_worker.proxy.silence()
    round_trip(bucket(), 100)


def test_erasing_needs_no_bulk_delete(without_worker, bucket):
    with without_worker.proxy.refusing(501, "NotImplemented", "POST"):
        round_trip(bucket(), 100)


@pytest.mark.parametrize(
    ("refusal", "cause"),
    [
        ((403, "AccessDenied", "PUT"), "denies access"),
        ((403, "AccessDenied", "DELETE"), "denies access"),
        ((301, "PermanentRedirect"), "AWS_REGION"),
        ((400, "AuthorizationHeaderMalformed"), "AWS_REGION"),
        ((404, "NoSuchBucket"), "no such bucket"),
        ((404, "NotFound"), "AWS_ENDPOINT_URL"),
        ((403, "RequestTimeTooSkewed"), "clock"),
        ((400, "ExpiredToken"), "AWS_SESSION_TOKEN"),
        ((507, "InsufficientStorage", "PUT"), "full"),
        ((400, "KMSDisabled", "PUT"), "KMSDisabled"),
    ],
)
def test_readiness_proves_a_write_and_names_what_is_wrong(without_worker, refusal, cause):
    with without_worker.proxy.refusing(*refusal):
        assert cause in problem(without_worker.http.get("/readyz"), 503, "unavailable")


def test_a_url_in_another_region_is_named_so(without_worker):
    with without_worker.proxy.refusing(400, "AuthorizationHeaderMalformed"):
        reply = without_worker.http.post("/v1/datasets", json={"url": "s3://lake/team/a.csv"})
    assert "AWS_REGION" in problem(reply, 503, "unavailable")


def test_a_folder_that_can_only_be_read_is_not_ready(tmp_path):
    open_storage(tmp_path.as_uri()).probe()
    assert list(tmp_path.iterdir()) == []
    with pytest.raises(UnavailableError, match="cannot be used"):
        open_storage("file:///proc").probe()  # which not even root may write to


def test_the_bytes_lie_in_the_bucket_count_and_go_when_deleted(stack):
    before, data = stack.metric("stored_bytes"), csv_of(linear_table(120_000))
    dataset = store(stack, data)
    stored = objects(stack, dataset)
    pieces = sorted(path for path in stored if "/file." in path)
    assert len(pieces) > 1
    assert b"".join(bytes(stack.files.get(path).bytes()) for path in pieces) == data
    assert stack.redis.keys("*:chunks") == []
    assert stack.metric("stored_bytes") - before == pytest.approx(sum(stored.values()), abs=2000)
    stack.http.delete(f"/v1/datasets/{dataset}").raise_for_status()
    until(lambda: not objects(stack, dataset))
    assert stack.metric("stored_bytes") == before


def test_each_way_of_reading_has_one_form_from_which_workers_read(stack, expected):
    dataset = store(stack)
    for read in ({}, {}, {"footer_rows": 5}, {"footer_rows": 5}):
        result = stack.result(submit(stack, dataset, read=read))
        assert result["n_rows"] == 60 - read.get("footer_rows", 0)
    assert sum("/form-" in path for path in objects(stack, dataset)) == 2
    stack.files.delete(f"own/{dataset}/file.0")
    assert stack.result(submit(stack, dataset)) == expected


def test_a_table_comes_by_url_from_under_a_listed_prefix_alone(stack, expected):
    for key in ("team/a b+[é]%20#?.csv", "team-secrets/a.csv"):
        stack.lake.put(key, SMALL)
    with Client(stack.url) as client:
        dataset = client.store_dataset("s3://lake/team/a b+[é]%20#?.csv").id
    assert stack.result(submit(stack, dataset)) == expected
    for url in (
        "s3://lake/team-secrets/a.csv",
        "s3://lake/team/../team-secrets/a.csv",
        f"s3://files/own/{dataset}/file.0",
        f"{stack.url}/livez",
    ):
        problem(stack.http.post("/v1/datasets", json={"url": url}), 422, "url_not_allowed")
    absent = stack.http.post("/v1/datasets", json={"url": "s3://lake/team/none.csv"})
    assert "absent" in problem(absent, 422, "unreadable_data")


def test_a_file_that_has_gone_for_good_fails_its_job_by_name(stack):
    dataset = store(stack)
    in_the_way = stack.running(SMALL, **ENDLESS)
    job = submit(stack, dataset)
    stack.files.delete(list(objects(stack, dataset)))
    stack.http.delete(f"/v1/jobs/{in_the_way}")
    assert stack.job(job, wait=120)["error"]["code"] == "file_missing"


def test_a_crash_after_writing_leaves_no_orphan(stack):
    before, stored = set(objects(stack)), stack.metric("stored_bytes")
    with stack.api_that_dies_in("lossgap_worker.store.uploads:Uploads.keep") as http:
        http.post("/v1/datasets", content=SMALL)
    (orphan,) = {path.split("/")[1] for path in objects(stack).keys() - before}
    assert stack.redis.zadd("lossgap:unkept", {orphan: 0}, xx=True, ch=True)  # ten minutes pass
    until(lambda: set(objects(stack)) == before)
    assert stack.metric("stored_bytes") == stored


def test_a_job_survives_a_failover(stack):
    """It comes last, since it ends the first Redis."""
    with configured(stack.redis, "min-replicas-to-write", 2):
        until(lambda: "replicas" in stack.http.get("/readyz").text)
        problem(stack.http.get("/readyz"), 503, "unavailable")
    slow = unruly(subsamples=8, seconds=0.04)
    job = stack.ready().under_way(SMALL, **slow)
    until(lambda: stack.replica.exists(f"lossgap:{job}"))
    stack.kill("redis")
    assert stack.result(job) == stack.ready().run(SMALL, **slow)["result"]
    assert "+switch-master" in stack.log("sentinel")


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_large_table_is_sampled_once_and_explained_by_ranges(stack, kind, tmp_path):
    """The Parquet file has over 20,000,000 cells, in two objects. The CSV has two blocks."""
    frame, path = pl.DataFrame(linear_table(140_000)).drop("c", "d"), tmp_path / "table"
    if kind == "parquet":
        spare = {f"spare {at}": pl.lit(0, pl.Int8) for at in range(140)}
        noise = np.random.default_rng(0).random((6, len(frame)))
        spare |= {f"noise {at}": each for at, each in enumerate(noise)}
        frame.with_columns(**spare).write_parquet(path, row_group_size=50_000)
    else:
        spare = {}
        frame.write_csv(path)
    spec = TINY_JOB | {"max_rows": 300, "explain": True, "exclude": list(spare)}
    with Client(stack.url) as client:
        dataset = client.store_dataset(path)
        job = client.wait(client.submit(dataset, "y", **spec).id)
        here = lossgap.importance(path, "y", **spec)
        assert (dataset.n_rows, job.result.rows_used) == (140_000, 300)
        assert job.result.model_dump() == here.model_dump()
        assert client.contributions(job.id).equals(here.contributions)
    forms = {path.split("/")[-1].split(".")[0] for path in objects(stack, dataset.id)} - {"file"}
    assert len(forms) == (1 if kind == "parquet" else 2)
