"""Share links, a job's own links, and the pages that stand in for a report."""

from datetime import UTC, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

from lossgap_service.api.app import create_app
from lossgap_service.client import Client
from lossgap_service.settings import Settings
from lossgap_worker.settings import owner_of
from lossgap_worker.store import shares
from tests.harness import Stack, until
from tests.helpers import SMALL, TINY_JOB, problem
from tests.records import accept, add_table, claim, keys_left, store_on, succeed

OWNER = owner_of("mine")
MINE, THEIRS = ({"Authorization": f"Bearer {key}"} for key in ("mine", "theirs"))
BROWSER = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}


@pytest.fixture(scope="module")
def redis_alone(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("redis")) as stack:
        stack.start("redis")
        until(stack.redis.ping)
        yield stack


@pytest.fixture(scope="module")
def http(redis_alone):
    url = redis_alone.settings["redis_url"]
    return TestClient(create_app(Settings(redis_url=url, api_keys=["mine", "theirs"])))


@pytest.fixture
def store(redis_alone):
    redis_alone.redis.flushall()
    return store_on(redis_alone)


def finished(store):
    return succeed(store, accept(store, owner=OWNER))


def share(http, job, query=""):
    reply = http.post(f"/v1/jobs/{job}/share?{query}", headers=MINE)
    assert reply.status_code == 201
    return reply.json()


def test_a_link_opens_its_report_and_nothing_else(http, store, redis_alone):
    job, other = finished(store), finished(store)
    made = share(http, job)
    left = datetime.fromisoformat(made["expires_at"]) - datetime.now(UTC)
    assert timedelta(days=29) < left <= timedelta(days=30)
    assert http.get(f"/v1/jobs/{job}", headers=MINE).json()["shared_until"] == made["expires_at"]

    page = http.get(made["url"])
    assert "What matters for y" in page.text
    assert page.headers["referrer-policy"] == "no-referrer"
    assert page.headers["cache-control"] == "no-store"
    secret = made["url"][-32:]
    assert secret not in str(redis_alone.redis.hgetall(f"lossgap:{job}"))
    for url in (made["url"][:-1], f"{made['url']}/rows/0", f"/shared/{other[4:]}{secret}"):
        problem(http.get(url), 404, "not_found")
    as_key = {"Authorization": f"Bearer {made['url'][-64:]}"}
    problem(http.get(f"/v1/jobs/{job}", headers=as_key), 401, "unauthorized")


def test_only_the_owner_shares_and_revokes(http, store):
    job = finished(store)
    urls = [share(http, job)["url"] for _ in range(2)]
    for method in ("POST", "DELETE"):
        problem(http.request(method, f"/v1/jobs/{job}/share", headers=THEIRS), 404, "not_found")
        problem(http.request(method, f"/v1/jobs/{job}/share"), 401, "unauthorized")
    assert [http.get(url).status_code for url in set(urls)] == [200, 200]
    assert http.delete(f"/v1/jobs/{job}/share", headers=MINE).status_code == 204
    assert [http.get(url).status_code for url in urls] == [404, 404]
    assert http.get(f"/v1/jobs/{job}", headers=MINE).json()["shared_until"] is None


def test_a_link_expires_and_makes_room_for_another(http, store, monkeypatch):
    monkeypatch.setattr(shares, "MOST_LINKS", 1)
    job = finished(store)
    url = share(http, job, "expires_in=1")["url"]
    until(lambda: http.get(url).status_code == 404)
    share(http, job)
    path = f"/v1/jobs/{job}/share"
    problem(http.post(path, headers=MINE), 422, "limit_exceeded")
    problem(http.post(path, headers=MINE, json={"expires_in": 5}), 422, "unknown_field")
    problem(
        http.post(f"/v1/jobs/{accept(store, owner=OWNER)}/share", headers=MINE), 409, "no_result"
    )


def test_a_link_outlives_a_restore_but_not_its_job(http, store, redis_alone, tmp_path):
    job = finished(store)
    url = share(http, job)["url"]
    with (tmp_path / "backup.zip").open("wb") as file:
        store.backup.write(file)
    redis_alone.redis.flushall()
    store.restore.read(tmp_path / "backup.zip")
    assert http.get(url).status_code == 200
    store.jobs.delete(OWNER, job)
    page = http.get(url, headers=BROWSER)
    assert (page.status_code, keys_left(redis_alone)) == (404, set())
    assert "Ask its sender for a new one" in page.text


def test_a_browser_is_told_in_words_why_there_is_no_report(http, store):
    queued, running, failed, canceled, deleted = (accept(store, owner=OWNER) for _ in range(5))
    claim(store, running)
    store.tasks.fail(claim(store, failed), "model_failed", "It said <no>.")
    store.jobs.cancel(OWNER, canceled)
    store.jobs.delete(OWNER, deleted)
    for job, status, words in [
        (queued, 409, "waiting for a worker"),
        (running, 409, "is running"),
        (failed, 409, "It said &lt;no&gt;."),
        (canceled, 409, "was canceled"),
        (deleted, 404, "It was deleted"),
    ]:
        path = f"/v1/jobs/{job}/report"
        page = http.get(path, headers=MINE | BROWSER)
        assert (page.status_code, page.headers["content-type"][:9]) == (status, "text/html")
        assert words in page.text
        assert ("refresh" in page.headers) == (job in (queued, running))
        problem(http.get(path, headers=MINE), status, "no_result" if status == 409 else "not_found")
    problem(http.get(f"/v1/jobs/{deleted}", headers=MINE | BROWSER), 404, "not_found")


def test_a_table_that_waits_for_its_job_goes_with_it_or_in_time(store, redis_alone):
    table = store.datasets.keep(OWNER, add_table(store, OWNER), by_itself=False)
    store.datasets.discard_if_unused(table.id)  # as after a job that was refused
    assert store.datasets.get(OWNER, table.id).expires_at
    store.jobs.delete(OWNER, accept(store, table.id, OWNER))
    assert keys_left(redis_alone) == set()
    hasty = store_on(redis_alone, upload_retention_seconds=0.001)
    hasty.datasets.keep(OWNER, add_table(hasty, OWNER), by_itself=False)
    until(lambda: hasty.jobs.expire() or not keys_left(redis_alone))


def test_the_client_previews_follows_links_and_shares(service):
    with Client(service.url) as client:
        stored = client.store_dataset(b"n;day;kind\n1,5;2024-03-01;x\n;2024-03-02;-\n")
        assert client.preview(stored.id, missing=["-"]).rows == [
            ["1.5", "2024-03-01", "x"],
            [None, "2024-03-02", None],
        ]
        job = client.wait(client.submit(SMALL, "y", explain=True, **TINY_JOB).id)
        assert {"report", "table", "contributions"} <= job.links.keys()
        assert all(service.http.get(link).is_success for link in job.links.values())
        url = client.share(job.id, expires_in=600).url
        assert service.http.get(url).is_success
        client.unshare(job.id)
        assert service.http.get(url).status_code == 404
