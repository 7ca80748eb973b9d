import gzip
import json
import time

import polars as pl
import pytest

import lossgap
from lossgap_service.client import Client, ServiceError
from tests.harness import until
from tests.helpers import (
    SMALL,
    TINY_JOB,
    csv_of,
    linear_table,
    messy_table,
    problem,
    public,
    unruly,
)


def test_the_curl_line_gives_the_librarys_numbers(service):
    data = csv_of(messy_table(classes=2))
    reply = service.http.post("/v1/jobs?wait=300", files={"data": data}, data={"target": "y"})
    job = reply.json()
    assert (reply.status_code, job["status"], job["error"]) == (200, "succeeded", None)
    assert job["progress"]["done"] == job["progress"]["total"] > 3
    assert job["result"] == lossgap.importance(data, "y").model_dump(mode="json")


def test_heart_disease_gets_a_sensible_ranking(service):
    job = service.run(public("SAheart.data").read_bytes(), target="chd")
    rows = job["result"]["methods"][0]["importances"]
    assert {row["feature"] for row in rows[:5]} == {"age", "famhist", "tobacco", "ldl", "typea"}
    assert all(row["lower"] < row["estimate"] < row["upper"] for row in rows)


def test_without_wait_the_reply_is_202_with_a_location(service):
    reply = service.post(SMALL, metadata={"run": [1, "é"]}, **TINY_JOB)
    assert (reply.status_code, reply.json()["status"], reply.json()["result"]) == (
        202,
        "queued",
        None,
    )
    job = service.http.get(reply.headers["location"] + "?wait=60").json()
    assert (job["status"], job["metadata"]) == ("succeeded", {"run": [1, "é"]})
    assert job["created_at"] <= job["started_at"] <= job["finished_at"]
    assert job["expires_at"] is None


def test_every_way_to_submit_gives_the_same_numbers(service):
    spec = {"target": "y", "methods": ["loco", "permutation"], "learner": "linear", "folds": 3}
    spec |= {"groups": {"g": ["a", "b"]}, "features": ["c"], "interval": {"subsamples": 2}}
    flat = {name: json.dumps(v) if isinstance(v, dict) else v for name, v in spec.items()}
    frame, post = pl.read_csv(SMALL), lambda **body: service.http.post("/v1/jobs?wait=60", **body)
    dataset = service.http.post("/v1/datasets", content=SMALL).json()["id"]
    first = post(files={"data": SMALL}, data=flat).json()
    others = [
        post(files={"data": gzip.compress(SMALL)}, data={"spec": json.dumps(spec)}),
        post(json=spec | {"data": frame.to_dicts()}),
        post(json=spec | {"data": frame.to_dict(as_series=False)}),
        post(content=json.dumps(spec | {"dataset": dataset})),
        post(json=first["spec"] | {"dataset": first["dataset"]}),
    ]
    assert [reply.json()["result"]["methods"] for reply in others] == [
        first["result"]["methods"]
    ] * 5
    assert others[-1].json()["spec"] == first["spec"]


@pytest.mark.parametrize(
    ("request_", "code", "message"),
    [
        (
            {"files": {"data": SMALL}, "data": {"target": "yy"}},
            "unknown_column",
            "Did you mean 'y'",
        ),
        (
            {"files": {"data": SMALL}, "data": {"targt": "y"}},
            "unknown_field",
            "Did you mean 'target'",
        ),
        ({"files": {"data": SMALL}}, "missing_field", "'target'"),
        ({"files": {"file": SMALL}, "data": {"target": "y"}}, "unknown_field", "in 'data'"),
        ({"files": {"data": (None, "houses.csv")}}, "invalid_value", "data=@FILE"),
        (
            {"files": {"data": b"\x00\x01\x02"}, "data": {"target": "y"}},
            "unreadable_data",
            "NUL byte",
        ),
        (
            {"files": {"data": b"\x1f\x8b broken"}, "data": {"target": "y"}},
            "unreadable_data",
            "gzip",
        ),
        ({"files": {"data": SMALL}, "data": {"target": ["y", "a"]}}, "invalid_value", "one value"),
        (
            {"files": {"data": SMALL}, "data": {"target": "y", "groups": "{"}},
            "invalid_json",
            "groups",
        ),
        ({"json": {"target": "y"}}, "missing_field", "'dataset'"),
        ({"json": {"target": "y", "data": [], "dataset": "x"}}, "conflicting_fields", "not both"),
        ({"json": [1]}, "invalid_value", "JSON object"),
        ({"content": "target=y"}, "invalid_json", "not valid JSON"),
        ({"content": '{"target": "\\ud800"}'}, "invalid_json", "surrogate"),
        ({"content": '{"target": "y", "metadata": {"a": NaN}}'}, "invalid_value", "metadata"),
        ({"content": "[" * 100_000}, "limit_exceeded", "max_json_depth"),
        ({"params": {"wiat": 1}}, "unknown_field", "Did you mean 'wait'"),
        ({"params": {"wait": 301}}, "invalid_value", "wait"),
        ({"json": {"target": "y", "webhook": "http://127.0.0.1/"}}, "webhook_not_allowed", "HOSTS"),
    ],
)
def test_bad_requests_are_refused_before_anything_is_stored(service, request_, code, message):
    before = service.metric("stored_bytes")
    assert message in problem(service.http.post("/v1/jobs", **request_), 422, code)
    assert service.metric("stored_bytes") == before


@pytest.mark.parametrize(
    "path", ["/v1/jobs/job_" + "0" * 32, "/v1/jobs/due", "/v1/datasets/x", "/nowhere"]
)
def test_unknown_things_are_problems_too(service, path):
    problem(service.http.get(path), 404, "not_found")


def test_a_dry_run_queues_nothing(service):
    before = service.http.get("/v1/jobs").json()
    reply = service.post(csv_of(linear_table(rho=0.95)), "dry_run=true", methods=["loco"])
    plan = reply.json()
    assert (reply.status_code, plan["fits"], plan["spec"]["loss"]) == (
        200,
        21 * 5 * 5 + 3 * 5 + 2 * 5,  # the replicates, the learners' race, and the rest
        "squared_error",
    )
    assert [warning["code"] for warning in plan["warnings"]] == ["correlated"]
    assert plan["estimated_seconds"] > 0
    assert service.http.get("/v1/jobs").json() == before


@pytest.mark.parametrize("fault", ["", "deaf"])
def test_cancel_frees_the_slots_and_may_be_repeated(service, fault, request):
    until(lambda: service.run(SMALL, **TINY_JOB) and len(service.slots()) == 2)
    slots, claims = set(service.slots()), service.metric("claims")
    # Without an interval or families, the learner's tasks are the first.
    spec = unruly(seconds=1000, fault=fault) | {"interval": "none", "repeats": 20}
    reply = service.post(SMALL, "wait=0.2", **spec)
    job = reply.json()["id"]
    request.addfinalizer(lambda: service.http.post(f"/v1/jobs/{job}/cancel"))
    assert reply.status_code == 202
    until(lambda: service.metric("claims") == claims + 2)
    time.sleep(1)  # for both to reach the learner
    problem(service.http.get(f"/v1/jobs/{job}/report"), 409, "no_result")
    problem(service.http.delete(f"/v1/datasets/{reply.json()['dataset']}"), 409, "dataset_in_use")
    first, second = (service.http.post(f"/v1/jobs/{job}/cancel").json() for _ in range(2))
    assert first == second
    assert first["status"] == "canceled"
    assert service.run(SMALL, **TINY_JOB)["status"] == "succeeded"
    assert (set(service.slots()) == slots) == (fault != "deaf")  # only the deaf are killed


def test_listing_pages_from_newest_to_oldest(service):
    ids = [service.run(SMALL, **TINY_JOB)["id"] for _ in range(3)]
    first = service.http.get("/v1/jobs?limit=2&status=succeeded").json()
    second = service.http.get(f"/v1/jobs?limit=1&cursor={first['next']}").json()
    assert [job["id"] for job in first["items"] + second["items"]] == ids[::-1]
    assert first["items"][0]["result"] is None
    assert service.http.get("/v1/jobs?status=queued").json() == {"items": [], "next": None}


def test_datasets_are_described_shared_and_erased(service):
    data, read = (
        b"zip;y;who\n" + b"".join(b"%d;%d,5;p%d\n" % (n % 3, n, n) for n in range(20)),
        '{"types": {"zip": "categorical"}}',
    )
    reply = service.http.post("/v1/datasets", files={"data": data}, data={"read": read})
    dataset = reply.json()
    assert (reply.status_code, dataset["n_rows"], dataset["read"]["decimal"]) == (201, 20, ",")
    assert dataset["columns"][0] == {"name": "zip", "type": "categorical", "missing": 0}
    assert dataset["warnings"][0]["columns"] == ["who"]
    job = service.http.post(
        "/v1/jobs?wait=60", json={"dataset": dataset["id"], "target": "y", **TINY_JOB}
    ).json()
    assert job["spec"]["read"]["types"] == {"zip": "categorical"}
    assert service.http.delete(f"/v1/jobs/{job['id']}").status_code == 204
    assert service.http.get(reply.headers["location"]).json() == dataset
    assert service.http.delete(reply.headers["location"]).status_code == 204
    problem(service.http.get(reply.headers["location"]), 404, "not_found")


def test_a_table_of_many_chunks_comes_back_whole(service):
    data = csv_of(linear_table(60_000))
    assert len(data) > 5_000_000
    spec = TINY_JOB | {"interval": "none"}
    assert service.run(data, **spec)["result"] == lossgap.importance(data, "y", **spec).model_dump(
        mode="json"
    )


def test_deleting_a_job_leaves_no_keys(service):
    job = service.post(SMALL, "wait=60", {"Idempotency-Key": "gone"}, **TINY_JOB).json()
    assert service.http.delete(f"/v1/jobs/{job['id']}").status_code == 204
    assert service.redis.keys(f"*{job['id']}*") + service.redis.keys(f"*{job['dataset']}*") == []
    assert (
        service.post(SMALL, "wait=60", {"Idempotency-Key": "gone"}, **TINY_JOB).json()["id"]
        != job["id"]
    )


def test_an_installed_learner_is_listed_checked_and_run(service):
    learners = {
        each["name"]: each for each in service.http.get("/v1/capabilities").json()["learners"]
    }
    assert set(learners["unruly"]["params"]) == {"fault", "seconds"}
    assert "learning_rate" in learners["gradient_boosting"]["params"]
    problem(service.post(SMALL, **unruly(seconds="long")), 422, "invalid_value")
    assert (
        service.run(SMALL, **unruly())["result"]["methods"][0]["importances"][0]["feature"] == "a"
    )


def test_the_client(service):
    with Client(service.url) as client:
        job = client.wait(client.submit(SMALL, "y", learner="linear").id)
        a, b = job.result.methods[0].importances[:2]
        difference = client.compare(job.id, a.feature, b.feature)
        assert difference.estimate == pytest.approx(a.estimate - b.estimate)
        assert difference == lossgap.importance(SMALL, "y", learner="linear").compare("a", "b")
        assert difference.lower < difference.estimate < difference.upper
        with pytest.raises(ServiceError, match="It has 'sobol'"):
            client.compare(job.id, "a", "b", method="loco")
        client.delete(job.id)
        with pytest.raises(ServiceError, match="No job"):
            client.cancel(job.id)


def test_a_table_with_a_column_of_lists_can_be_stored_for_jobs_that_exclude_it(service):
    table = {name: values.tolist() for name, values in linear_table(60).items()}
    stored = service.http.post("/v1/datasets", json=table | {"tags": [[1]] * 60}).json()
    assert [(w["code"], w["columns"]) for w in stored["warnings"]] == [("unusable", ["tags"])]
    body = {"dataset": stored["id"], "target": "y", **TINY_JOB}
    problem(service.http.post("/v1/jobs", json=body), 422, "unreadable_data")
    assert service.http.post("/v1/jobs", json=body | {"exclude": "tags"}).status_code == 202


def test_sparse_rows_count_at_their_dense_size(service):
    rows = json.dumps([{str(at % 5000): 1} for at in range(100_000)]).encode()
    assert "max_body_bytes" in problem(service.post(rows), 413, "too_large")
