"""What an earlier release stored still opens. A new format adds a saved store, and edits none.

save_store.py wrote `store_FORMAT.json`. The other two stores are of format 1.
"""

import csv
import json
import os
import re
from functools import partial
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from typer.testing import CliRunner

from lossgap import Result
from lossgap_service.api.app import create_app
from lossgap_service.cli import app
from lossgap_service.settings import Settings
from lossgap_worker.store.connection import FORMAT
from lossgap_worker.store.migrations import read_comparers, read_result
from tests.harness import Stack, until
from tests.helpers import SMALL, differences, problem


def saved(name):
    return json.loads((Path(__file__).with_name("released") / f"store_{name}.json").read_text())


STORES = {store_format: saved(store_format) for store_format in range(1, FORMAT)}
QUEUED, RUNNING = saved("queued"), saved("running")
ALL = [QUEUED, RUNNING, *STORES.values()]
WRITERS = {
    "hash": lambda redis, key, value: redis.hset(key, mapping=value),
    "zset": lambda redis, key, value: redis.zadd(key, value),
    "list": lambda redis, key, value: redis.rpush(key, *value),
    "set": lambda redis, key, value: redis.sadd(key, *value),
    "string": lambda redis, key, value: redis.set(key, value),
}
each_format = pytest.mark.parametrize("store", STORES.values(), ids=STORES)


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """All the stores in one."""
    folder = tmp_path_factory.mktemp("upgraded")
    with Stack(folder, workers=1, storage_url=f"file://{folder}/files") as stack:
        stack.start("redis")
        until(stack.redis.ping)
        for store in ALL:
            for key, (kind, value) in store["keys"].items():
                WRITERS[kind](stack.redis, key, value)
            for name, text in store.get("files", {}).items():
                (folder / "files" / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / "files" / name).write_text(text)
        stack.up("api", "worker")
        until(lambda: not stack.redis.exists("lossgap:expiry"))
        yield stack


def job_id(store, name):
    return store["jobs"][name]["id"]


def saved_job(store, name):
    return store["replies"][f"/v1/jobs/{job_id(store, name)}"]


@pytest.mark.parametrize("store", ALL, ids=["queued", "running", *STORES])
def test_replies_hold_all_that_they_held_but_their_expiry(upgraded, store):
    for path, reply in store["replies"].items():
        if "/compare" not in path:
            then = json.loads(re.sub(r'(?<="expires_at": )"[^"]+"', "null", json.dumps(reply)))
            assert list(differences(upgraded.http.get(path).json(), then)) == [], path


@pytest.mark.parametrize("store", ALL, ids=["queued", "running", *STORES])
def test_differences_are_those_of_the_stored_estimates(upgraded, store):
    """Their intervals are computed when asked for, by this release's rules."""
    for path, then in (store["replies"] | store.get("computed", {})).items():
        if "/compare?" in path:
            now = upgraded.http.get(path).raise_for_status().json()
            assert now["estimate"] == pytest.approx(then["estimate"]), path
            assert now["lower"] < now["estimate"] < now["upper"]
            assert (now["p_value"] < 0.05) == (now["lower"] * now["upper"] > 0)


@each_format
def test_differences_keep_their_errors_where_the_rule_is_the_same(upgraded, store):
    """All but half-sampling, whose rule for the error of a difference has changed."""
    same = [job["id"] for name, job in store["jobs"].items() if name in ("quantiles", "model")]
    for path, then in store["computed"].items():
        now = upgraded.http.get(path).json()
        if path.startswith("/v1/comparisons"):
            for name in ("feature", "estimate", "std_error"):
                kept = [{item["feature"]: item[name] for item in r["items"]} for r in (now, then)]
                assert list(differences(*kept)) == []
        elif any(job in path for job in same):
            assert now["std_error"] == pytest.approx(then["std_error"]), path


@each_format
def test_comparers_give_back_the_errors_and_degrees_of_freedom_of_the_stored_rows(store):
    for name in store["jobs"].keys() - {"groups"}:  # which has no interval
        _, record = store["keys"][f"lossgap:{job_id(store, name)}"]
        for block, comparer in zip(
            read_result(record).methods, read_comparers(record), strict=True
        ):
            estimates = comparer.estimates.records(comparer.level, comparer.unit)
            found = dict(zip(comparer.features, estimates, strict=True))
            for row in block.importances:
                again = found[row.feature]
                assert again.estimate == pytest.approx(row.estimate), name
                assert again.std_error == pytest.approx(row.std_error), name
                if name == "first":
                    assert again.df == pytest.approx(row.scaled.df), name


@each_format
def test_older_jobs_took_their_rows_as_independent_and_handled_no_warning(upgraded, store):
    jobs = [upgraded.job(job["id"]) for job in store["jobs"].values()]
    assert {job["spec"]["dependence"] for job in jobs} == {"none"}
    assert {each["handled"] for job in jobs for each in job["result"]["warnings"]} == {False}


@each_format
def test_tables_keep_their_cells(upgraded, store):
    for path, text in store["tables"].items():
        then, now = (list(csv.reader(t.splitlines())) for t in (text, upgraded.http.get(path).text))
        assert [row[: len(then[0])] for row in now] == then, path


@each_format
def test_reports_and_plots_show_the_stored_results(upgraded, store):
    for name in store["jobs"]:
        result, path = saved_job(store, name)["result"], f"/v1/jobs/{job_id(store, name)}"
        block = result["methods"][0]
        leader = block.get("drivers", block["importances"])[0]["feature"]
        for view in ("report", "plot.svg"):
            assert f">{leader}<" in upgraded.http.get(f"{path}/{view}").text, (name, view)
        assert upgraded.http.get(f"{path}/result.csv?rows=drivers").is_success
        for effect in result.get("effects") or ():
            picture = upgraded.http.get(f"{path}/effects.svg").text
            assert re.search(f">{effect['feature']}[ <]", picture)
        if result.get("selection"):
            page = upgraded.http.get(f"{path}/report").text
            assert ("enough" in page, "Bath" in page) == (True, True)


@each_format
def test_a_job_compares_with_one_of_this_release(upgraded, store):
    old, body = saved_job(store, "first"), store["jobs"]["first"]["body"]
    other = body | {"dataset": saved_job(store, "second")["dataset"], "methods": ["conditional"]}
    new = upgraded.http.post("/v1/jobs?wait=120", json=other).json()
    query = f"?a={old['id']}&b={new['id']}"
    changes = {
        i["feature"]: i for i in upgraded.http.get(f"/v1/comparisons{query}").json()["items"]
    }
    a, b = (
        {row["feature"]: row["scaled"] for row in job["result"]["methods"][0]["importances"]}["b"]
        for job in (old, new)
    )
    assert changes["b"]["estimate"] == pytest.approx(a["estimate"] - b["estimate"])
    assert changes["b"]["lower"] < changes["b"]["estimate"] < changes["b"]["upper"]
    for view in ("report", "plot.svg"):
        assert ">b<" in upgraded.http.get(f"/v1/comparisons/{view}{query}").text


@each_format
def test_unfinished_jobs_finish(upgraded, store):
    jobs = {name: upgraded.job(job, wait=120) for name, job in store["unfinished"].items()}
    assert {name: job["error"] for name, job in jobs.items()} == dict.fromkeys(jobs)
    for job in jobs.values():
        assert [block["method"] for block in job["result"]["methods"]] == ["conditional"]
        assert job["result"]["methods"][0]["importances"][0]["estimate"] > 0
        assert upgraded.http.get(f"/v1/jobs/{job['id']}/compare?a=a&b=b").is_success
    asked = jobs["quantiles"]
    assert {asked[part]["interval"]["method"] for part in ("spec", "result")} == {"subsampling"}


def test_jobs_that_were_unfinished_in_format_1_finish(upgraded):
    for store in (QUEUED, RUNNING):
        assert upgraded.job(store["unfinished"], wait=120)["status"] == "succeeded"


@each_format
def test_the_spec_of_a_removed_interval_is_refused_with_its_successor(upgraded, store):
    job = upgraded.job(job_id(store, "quantiles"))
    reply = upgraded.http.post("/v1/jobs", json=job["spec"] | {"dataset": job["dataset"]})
    assert "Use 'subsampling'" in problem(reply, 422, "unknown_value")


@each_format
def test_an_idempotency_key_still_finds_its_job(upgraded, store):
    for job in store["jobs"].values():
        headers = {"Idempotency-Key": job["key"]}
        reply = upgraded.http.post("/v1/jobs", json=job["body"], headers=headers)
        assert reply.json().get("id") == job["id"], reply.text


@each_format
def test_a_key_finds_its_job_if_the_request_named_what_was_then_the_default_method(upgraded, store):
    """The stored fingerprint is the same whether or not the request named it."""

    def post(name, methods):
        job = store["jobs"][name]
        body, headers = job["body"] | {"methods": methods}, {"Idempotency-Key": job["key"]}
        return upgraded.http.post("/v1/jobs", json=body, headers=headers)

    assert post("second", ["conditional"]).json().get("id") == job_id(store, "second")
    problem(post("second", ["loco"]), 422, "idempotency_key_reused")
    problem(post("first", ["conditional"]), 422, "idempotency_key_reused")


def test_a_key_of_a_job_with_the_present_default_method_finds_none_with_the_former(upgraded):
    post = partial(upgraded.post, SMALL, "wait=120", {"Idempotency-Key": "new"}, interval="none")
    assert post().json()["spec"]["methods"] == ["sobol"]
    problem(post(methods=["conditional"]), 422, "idempotency_key_reused")


def test_everything_is_listed(upgraded):
    keys = {key.split(":")[1] for store in ALL for key in store["keys"]}
    for path, prefix in (("jobs", "job_"), ("datasets", "ds_"), ("models", "model_")):
        listed = {each["id"] for each in upgraded.http.get(f"/v1/{path}?limit=100").json()["items"]}
        assert {key for key in keys if key.startswith(prefix)} <= listed


def test_older_jobs_are_found_by_their_target(upgraded):
    every = upgraded.http.get("/v1/jobs?limit=200").json()["items"]
    found = upgraded.http.get("/v1/jobs?target=time").json()["items"]
    assert [job["id"] for job in found] == [j["id"] for j in every if j["spec"]["target"] == "time"]
    assert len(found) >= len(STORES)


def test_a_restored_store_gives_every_reply_again(upgraded, tmp_path, monkeypatch):
    """Of every format, this one included, and with the files in another storage."""
    monkeypatch.setattr(os, "environ", dict(os.environ))  # where the commands put their flags
    upgraded.run(SMALL, interval={"subsamples": 4})
    upgraded.until_idle()
    own, other = (f"redis://127.0.0.1:{upgraded.redis_port}/{database}" for database in (0, 1))
    for command, url, storage in (("backup", own, upgraded.folder), ("restore", other, tmp_path)):
        os.environ["LOSSGAP_STORAGE_URL"] = (storage / "files").as_uri()
        ran = CliRunner().invoke(app, [command, str(tmp_path / "all.zip"), "--redis-url", url])
        assert ran.exit_code == 0, ran.output
    paths = [f"/v1/{kind}?limit=200" for kind in ("jobs", "datasets", "models")]
    for job in upgraded.http.get(paths[0]).json()["items"]:
        paths += [f"/v1/jobs/{job['id']}{view}" for view in ("", "/report", "/compare?a=a&b=b")]
    restored = TestClient(create_app(Settings()), "http://localhost")
    assert len(paths) > 100
    for path in paths:
        assert restored.get(path).text == upgraded.http.get(path).text, path


def test_a_later_format_is_refused(upgraded):
    upgraded.redis.hset(f"lossgap:job_{'9' * 32}", mapping={"format": 99, "owner": "anyone"})
    problem(upgraded.http.get(f"/v1/jobs/job_{'9' * 32}"), 409, "newer_format")


@each_format
def test_what_a_user_saved_in_files_still_loads(store, tmp_path):
    for name in store["jobs"]:
        then = saved_job(store, name)["result"]
        now = Result.model_validate_json(json.dumps(then))
        assert list(differences(now.model_dump(mode="json"), then)) == []
        assert Result.model_validate_json(now.model_dump_json()) == now
    (job := tmp_path / "job.json").write_text(json.dumps(saved_job(store, "first")))
    (result := tmp_path / "result.json").write_text(
        json.dumps(saved_job(store, "second")["result"])
    )
    printed = CliRunner().invoke(app, ["compare", str(job), str(result), "--format", "json"])
    assert {"a", "b"} <= {item["feature"] for item in json.loads(printed.stdout)["items"]}
