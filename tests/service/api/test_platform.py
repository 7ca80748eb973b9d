"""Keys, limits, idempotency, webhooks and logs."""

import gzip
import io
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import psutil
import pytest
import xlsxwriter
from standardwebhooks import Webhook

from tests.harness import until
from tests.helpers import SMALL, TINY_JOB, csv_of, linear_table, problem, unruly
from tests.receiver import OWN_SECRET, SECRET

FIRST, SECOND = ({"Authorization": f"Bearer {key}"} for key in ("first-key", "second-key"))
IN_FLIGHT = 150_000
LIMITS = {
    "max_bytes_in_flight": IN_FLIGHT,
    "max_body_bytes": 200_000,
    "max_rows": 500,
    "max_columns": 8,
    "max_trees": 50,
    "max_fits": 300,
}


@pytest.fixture(scope="module")
def platform(service, receiver, tmp_path_factory):
    settings = {
        "api_keys": "first-key, second-key",
        "max_queued_jobs": 2,
        "root_path": "/behind",
        "upload_idle_seconds": 3,
    }
    settings |= receiver.settings | LIMITS
    with service.another_api(tmp_path_factory.mktemp("platform"), **settings) as stack:
        stack.http.headers.update(FIRST)
        yield stack


@pytest.mark.parametrize("header", ["", "Bearer wrong", "Basic first-key"])
def test_a_key_is_needed_except_for_probes(platform, header):
    reply = platform.http.get("/v1/jobs", headers={"Authorization": header})
    problem(reply, 401, "unauthorized")
    assert reply.headers["www-authenticate"] == "Bearer"
    assert platform.http.get("/readyz", headers={"Authorization": header}).is_success


def test_a_key_sees_only_its_own(platform):
    job = platform.post(SMALL, "wait=60", {"Idempotency-Key": "shared"}, **TINY_JOB).json()
    path, dataset = f"/v1/jobs/{job['id']}", f"/v1/datasets/{job['dataset']}"
    attempts = [
        ("GET", path),
        ("DELETE", path),
        ("POST", f"{path}/cancel"),
        ("GET", f"{path}/report"),
    ]
    for method, url in [*attempts, ("GET", dataset), ("DELETE", dataset)]:
        problem(platform.http.request(method, url, headers=SECOND), 404, "not_found")
    borrowed = platform.http.post(
        "/v1/jobs", json={"target": "y", "dataset": job["dataset"]}, headers=SECOND
    )
    problem(borrowed, 404, "not_found")
    assert platform.http.get("/v1/jobs", headers=SECOND).json()["items"] == []
    assert (
        platform.post(SMALL, "wait=60", SECOND | {"Idempotency-Key": "shared"}, **TINY_JOB).json()[
            "id"
        ]
        != job["id"]
    )


def test_each_key_has_its_own_quota(platform):
    jobs = [platform.submit(SMALL, **unruly(seconds=1000)) for _ in range(2)]
    reply = platform.post(SMALL, **TINY_JOB)
    assert "max_queued_jobs" in problem(reply, 429, "queue_full")
    assert reply.headers["retry-after"]
    assert platform.post(SMALL, headers=SECOND, **TINY_JOB).status_code == 202
    for job in jobs:
        platform.http.delete(f"/v1/jobs/{job}")


def test_one_idempotency_key_makes_one_job_even_in_a_race(platform):
    key, before = {"Idempotency-Key": "race"}, set(platform.redis.keys("lossgap:ds_*:chunks"))
    with ThreadPoolExecutor(8) as threads:
        ids = set(
            threads.map(
                lambda _: platform.post(SMALL, "wait=60", key, **TINY_JOB).json()["id"], range(8)
            )
        )
    assert len(ids) == len(set(platform.redis.keys("lossgap:ds_*:chunks")) - before) == 1
    problem(platform.post(SMALL, "", key, **TINY_JOB, seed=1), 422, "idempotency_key_reused")
    problem(platform.post(SMALL + b"\n", "", key, **TINY_JOB), 422, "idempotency_key_reused")


@pytest.mark.parametrize(
    ("data", "spec", "status", "limit"),
    [
        (SMALL * 100, {}, 413, "max_body_bytes"),
        (gzip.compress(b"a,y\n" + b"1,2\n" * 10**7), {}, 413, "max_body_bytes"),
        (csv_of(linear_table(501)), {}, 422, "max_rows"),
        (b"a,b,c,d,e,f,g,h,y\n1,2,3,4,5,6,7,8,9\n", {}, 422, "max_columns"),
        (SMALL, {"learner": {"params": {"n_estimators": 51}}}, 422, "max_trees"),
        (SMALL, {"methods": "loco"}, 422, "max_fits"),
    ],
    ids=range(6),
)
def test_a_refusal_names_the_limit(platform, data, spec, status, limit):
    code = "too_large" if status == 413 else "limit_exceeded"
    assert limit in problem(platform.post(data, **spec), status, code)
    assert platform.http.get("/v1/capabilities").json()["limits"][limit] == LIMITS[limit]


def test_the_body_limit_holds_without_a_content_length(platform):
    problem(
        platform.http.post("/v1/datasets", content=(SMALL for _ in range(60))), 413, "too_large"
    )


def test_uploads_share_a_budget(platform):
    release = threading.Event()

    def stalling():
        yield SMALL + b"\n" * (IN_FLIGHT - len(SMALL) - 100)
        release.wait(60)

    with ThreadPoolExecutor(1) as thread:
        slow = thread.submit(platform.http.post, "/v1/datasets", content=stalling())
        until(lambda: platform.metric("bytes_in_flight") == IN_FLIGHT - 100)
        reply = platform.post(SMALL, "dry_run=1")
        release.set()
    assert "max_bytes_in_flight" in problem(reply, 429, "busy")
    assert slow.result().status_code == 201
    assert platform.post(SMALL, "dry_run=1").is_success


def test_a_stalled_upload_gives_its_room_back(platform):
    head = "POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer first-key\r\n"
    with socket.create_connection(("127.0.0.1", platform.port), timeout=60) as caller:
        caller.sendall(f"{head}Content-Length: {IN_FLIGHT + 1}\r\n\r\n".encode() + b"1" * IN_FLIGHT)
        until(lambda: platform.metric("bytes_in_flight") == IN_FLIGHT)
        assert b"upload_stalled" in caller.makefile("rb").read()
    assert platform.post(SMALL, "dry_run=1").is_success


def sparse_workbook():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column("A1", ["y", 1, 2])
        sheet.write("CA1000000", 1)
    return file.getvalue()


def packed(write, frame):
    file = io.BytesIO()
    write(frame, file, compression="zstd")
    return file.getvalue()


def long_texts():
    return pl.select(a=pl.repeat("x" * 4_000_000, 400), y=pl.int_range(400))


@pytest.mark.parametrize(
    "make",
    [
        sparse_workbook,
        lambda: packed(pl.DataFrame.write_parquet, long_texts().cast({"a": pl.Categorical})),
        lambda: packed(pl.DataFrame.write_parquet, long_texts().head(30)),
        lambda: packed(pl.DataFrame.write_ipc_stream, long_texts().head(30)),
    ],
    ids=["xlsx", "dictionary", "parquet", "arrow"],
)
def test_a_small_file_that_unpacks_hugely_is_refused_under_a_memory_cap(platform, make):
    api = psutil.Process(platform.processes["api"].pid)
    api.rlimit(psutil.RLIMIT_DATA, (api.memory_info().data + 2**29, psutil.RLIM_INFINITY))
    data = make()
    assert len(data) < LIMITS["max_body_bytes"]
    assert "max_body_bytes" in problem(platform.post(data), 413, "too_large")


def test_webhooks_are_signed_retried_and_never_redirected(platform, receiver):
    url = f"http://127.0.0.1:{receiver.server_port}/hook"
    job = platform.run(SMALL, webhook=url, metadata={"n": 1}, **TINY_JOB)
    until(lambda: platform.metric('webhooks_total{outcome="delivered"}'))
    assert [path for path, _, _ in receiver.calls] == ["/hook", "/hook"]
    assert len({headers["webhook-id"] for _, headers, _ in receiver.calls}) == 1
    _, headers, body = receiver.calls[1]
    data = {"id": job["id"], "status": "succeeded", "metadata": {"n": 1}, "alerts": 0}
    assert Webhook(SECRET).verify(body, headers) == {
        "type": "job.succeeded",
        "timestamp": job["finished_at"],
        "data": data,
    }


def test_a_receiver_can_stop_or_delay_the_calls_and_have_its_own_secret(platform, receiver):
    url = f"http://127.0.0.1:{receiver.server_port}"
    before = platform.metric('webhooks_total{outcome="abandoned"}')
    gone = platform.post(SMALL, "wait=60", SECOND, webhook=f"{url}/gone", **TINY_JOB).json()["id"]
    until(lambda: platform.metric('webhooks_total{outcome="abandoned"}') > before)
    ((headers, body),) = [call[1:] for call in receiver.calls if call[0] == "/gone"]
    assert Webhook(OWN_SECRET).verify(body, headers)["data"]["id"] == gone
    busy = platform.run(SMALL, webhook=f"{url}/busy", **TINY_JOB)["id"]
    in_an_hour = 1000 * (platform.redis.time()[0] + 3500)
    until(lambda: platform.redis.zscore("lossgap:webhooks", busy) > in_an_hour)
    assert platform.redis.zrange("lossgap:webhooks", 0, -1) == [busy]


def test_unlisted_webhooks_are_refused(platform, receiver):
    listed = f"127.0.0.1:{receiver.server_port}"
    for url in (
        f"http://localhost:{receiver.server_port}/",
        f"ftp://{listed}/",
        f"http://a@{listed}/",
        platform.url,
    ):
        problem(platform.post(SMALL, webhook=url, **TINY_JOB), 422, "webhook_not_allowed")


def test_links_respect_the_root_path(platform):
    assert (
        platform.post(SMALL, "wait=60", **TINY_JOB)
        .headers["location"]
        .startswith("/behind/v1/jobs/")
    )
    assert "/behind/openapi.json" in platform.http.get("/docs").text
    assert '"/behind/assets/main.js"' in platform.http.get("/").text
    links = platform.http.get("/v1/jobs").json()["items"][0]["links"]
    shared = platform.http.post(links["self"].removeprefix("/behind") + "/share").json()
    assert shared["url"].startswith(f"{platform.url}/behind/shared/")


def test_logs_are_json_with_ids_and_without_secrets(platform, service):
    failures = platform.metric('failures_total{code="internal_error"}')
    reply = platform.post(SMALL, "wait=60", {"X-Request-Id": "trace-1"}, **unruly(fault="raise"))
    until(lambda: "trace-1" in platform.log("api"))
    logs = platform.log("api") + service.log("worker")
    entries = [json.loads(line) for line in logs.splitlines()]
    mine = [entry for entry in entries if entry.get("job_id") == reply.json()["id"]]
    assert {entry.get("request_id") or entry["error"] for entry in mine} == {
        "trace-1",
        "ValueError",
    }
    assert not any(
        secret in logs + reply.text for secret in ("first-key", "secret cell", "Traceback")
    )
    assert platform.metric('failures_total{code="internal_error"}') == failures + 1
    assert platform.metric("unit_seconds_count") > 0 < platform.metric("requests_total")
