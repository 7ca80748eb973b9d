"""Fitted models, comparisons and lists, through a running service."""

import json
import pickle
from datetime import date

import lightgbm as lgb
import numpy as np
import pytest
from sklearn.linear_model import Ridge
from typer.testing import CliRunner

from lossgap_service.cli import app
from lossgap_service.client import Client, ServiceError
from tests.endpoint import Endpoint
from tests.helpers import SMALL, TINY_JOB, csv_of, linear_table, problem
from tests.models import as_file, pipeline, plain, score, shops, to_onnx

BOOSTER = lgb.LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1).fit(*shops(classes=2))
FILE = BOOSTER.booster_.model_to_string().encode()
MAY = as_file(*shops(seed=1, classes=2))


@pytest.fixture(scope="module")
def stack(service, listed_endpoint, tmp_path_factory):
    settings = {"api_keys": "one,two,three,four", "model_hosts": listed_endpoint.host}
    with service.another_api(tmp_path_factory.mktemp("models"), **settings) as started:
        started.http.headers["Authorization"] = "Bearer one"
        yield started


def post(stack, data, model, query="wait=300", headers=None, **fields):
    files = {"data": data, "model": ("model", model)}
    fields = {"target": "y", "methods": "permutation", **fields}
    return stack.http.post(f"/v1/jobs?{query}", files=files, data=fields, headers=headers)


def test_a_stored_model_gives_the_librarys_numbers(stack):
    reply = stack.http.post("/v1/models", files={"model": FILE})
    stored, path = reply.json(), reply.headers["location"]
    assert (reply.status_code, stored["format"], stored["task"]) == (
        201,
        "lightgbm",
        "classification",
    )
    assert (stored["columns"][:2], stored["classes"]) == (["floor_size", "town"], [0, 1])
    job = stack.run(MAY, model=stored["id"])
    assert job["result"] == score(MAY, FILE, methods=None).model_dump(mode="json")
    assert job["spec"]["methods"] == ["permutation", "sobol"]
    assert (job["spec"]["learner"]["name"], job["spec"]["model"]) == ("auto", stored["id"])
    again = stack.http.post("/v1/jobs?wait=300", json=job["spec"] | {"dataset": job["dataset"]})
    assert again.json()["result"] == job["result"]
    assert "flatter it" in stack.http.get(f"/v1/jobs/{job['id']}/report").text
    stranger = {"Authorization": "Bearer two"}
    problem(stack.http.get(path, headers=stranger), 404, "not_found")
    problem(stack.post(MAY, headers=stranger, model=stored["id"]), 404, "not_found")
    assert stack.http.delete(path).status_code == 204
    problem(stack.http.get(path), 404, "not_found")
    assert stack.job(job["id"])["result"] == job["result"]


def test_a_model_that_comes_with_a_job_goes_with_it(stack):
    x, y = shops()
    file = to_onnx(pipeline(Ridge()).fit(x := plain(x), y), x)
    before, once = stack.metric("stored_bytes"), {"Idempotency-Key": "with a model"}
    job = post(stack, as_file(x, y), file, headers=once).json()
    assert job["result"] == score(as_file(x, y), file).model_dump(mode="json")
    problem(post(stack, as_file(x, y), FILE, headers=once), 422, "idempotency_key_reused")
    assert stack.http.get(f"/v1/models/{job['spec']['model']}").json()["format"] == "onnx"
    stack.http.delete(f"/v1/jobs/{job['id']}")
    problem(stack.http.get(f"/v1/models/{job['spec']['model']}"), 404, "not_found")
    assert stack.metric("stored_bytes") == before


def test_bad_models_fail_only_their_own_request_or_job(stack):
    for file in (pickle.dumps(BOOSTER), FILE[:2000], b"\x08\x09 not a graph", SMALL):
        problem(stack.http.post("/v1/models", content=file), 422, "unreadable_model")
    problem(
        stack.http.post("/v1/models", data={"model": "x"}, files={"a": b""}), 422, "unknown_field"
    )
    assert "'town'" in problem(post(stack, SMALL, FILE), 422, "unknown_column")
    assert "refits" in problem(post(stack, MAY, FILE, methods="loco"), 422, "conflicting_fields")
    assert "=@FILE" in problem(stack.post(MAY, model="model.txt"), 422, "invalid_value")
    x, y = shops(classes=2)
    job = post(stack, as_file(x.assign(p=0.5), y), FILE, prediction="p").json()
    assert (job["status"], job["error"]["code"]) == ("failed", "prediction_mismatch")
    assert post(stack, MAY, FILE).json()["status"] == "succeeded"


def test_a_model_that_does_not_fit_is_refused_at_submission(stack):
    x, y = shops(seed=1, classes=2)
    renamed = as_file(x, np.where(y == "low", "a", "b"))  # which sort the other way round
    detail = problem(post(stack, renamed, FILE, query=""), 422, "model_mismatch")
    assert detail.endswith('model_options={"classes": ["b", "a"]}')
    job = post(stack, renamed, FILE, model_options=detail.split("model_options=")[1]).json()
    assert job["spec"]["model_options"]["classes"] == ["b", "a"]
    loss = job["result"]["methods"][0]["model"]["loss"]
    assert loss == pytest.approx(score(as_file(x, y), FILE).methods[0].model.loss)


def test_a_dry_run_tells_how_many_rows_an_endpoint_will_get(stack, listed_endpoint):
    endpoint = listed_endpoint
    data, spec = csv_of(linear_table(200, rho=0.99)), {"model": endpoint.spec}
    planned = stack.post(data, "dry_run=true", **spec).json()
    assert (planned["fits"], endpoint.rows) == (0, [])
    job = stack.run(data, **spec)
    assert job["result"]["methods"][0]["model"]["learner"]["params"] == {"format": "mlflow"}
    # Pairs are confirmed with further rows only if they are significant.
    assert 0.9 * planned["rows_sent"] < sum(endpoint.rows) <= planned["rows_sent"]
    with Endpoint() as unlisted:
        problem(stack.post(data, model=unlisted.spec), 422, "model_not_allowed")


def test_a_monthly_drift_check(stack, tmp_path):
    x, y = shops(2000, seed=2, classes=2)
    june = as_file(x.assign(town=x.town.to_numpy()[::-1]), y)  # a join has gone wrong
    with Client(stack.url, "three") as client:
        model = client.store_model(FILE)
        for month, data in enumerate([as_file(*shops(2000, 1, classes=2)), june], 5):
            job = client.submit(data, "y", model=model, metadata={"month": month, "of": "shops"})
            client.wait(job.id)
        (b,), (a,) = (client.jobs(metadata={"month": month, "of": "shops"}) for month in (5, 6))
        drift = client.compare_jobs(a.id, b.id)
        assert [item.feature for item in drift.items if item.p_adjusted < 0.05] == ["town"]
        report = client.comparison_report(a.id, b.id)
        assert "town is lower in a" in report
        assert f"a is 6, shops ({a.id})" in report
        assert ">lower<" in client.comparison_plot(a.id, b.id)
        with pytest.raises(ServiceError, match="same table"):
            client.compare_jobs(a.id, a.id)
        (tmp_path / "may.json").write_text(client.wait(b.id).model_dump_json())
    command = ["compare", a.id, str(tmp_path / "may.json"), "--url", stack.url]
    command += ["--api-key", "three", "--report", str(tmp_path / "drift.html")]
    assert CliRunner().invoke(app, command).stdout.startswith("town has changed")
    printed = CliRunner().invoke(app, [*command, "--format", "json"]).stdout
    assert json.loads(printed) == drift.model_dump(mode="json")
    assert "What has changed" in (tmp_path / "drift.html").read_text()
    problem(stack.http.get(f"/v1/comparisons?a={a.id}&b={b.id}"), 404, "not_found")


def test_lists_are_paged_and_filtered(stack):
    key = {"Authorization": "Bearer four"}

    def pages(path):
        page = {"next": ""}
        while page["next"] is not None:
            cursor = page["next"] and f"&cursor={page['next']}"
            page = stack.http.get(f"/v1/{path}limit=2{cursor}", headers=key).json()
            yield [item["id"] for item in page["items"]]

    with Client(stack.url, "four") as client:
        models = [client.store_model(FILE).id for _ in range(3)]
        dataset = client.store_dataset(SMALL)
        metadata = [{"a b": "x"}, {"a b": True}, {}, {"a b": "x"}, {"a b": "x"}, {"a b": "y"}]
        jobs = [client.submit(dataset, "y", metadata=each, **TINY_JOB).id for each in metadata]
        assert list(pages("models?")) == [models[:0:-1], models[:1]]
        assert list(pages("jobs?metadata.a%20b=x&")) == [[jobs[4], jobs[3]], [jobs[0]]]
        assert list(pages("jobs?metadata.a%20b=true&")) == [[jobs[1]]]
        third = client.wait(jobs[2]).created_at
        assert [each.id for each in client.jobs(target="y", created_after=third)] == jobs[:2:-1]
        assert [each.id for each in client.jobs(created_before=third)] == jobs[1::-1]
        assert not [*client.jobs(target="x"), *client.jobs(created_before=date(2001, 2, 3))]
        client.delete_model(models[1])
        assert [each.id for each in client.models()] == [models[2], models[0]]
        assert list(client.datasets()) == [dataset]
    ambiguous = stack.http.get("/v1/jobs?created_after=2025")
    assert "2025-06-01" in problem(ambiguous, 422, "invalid_value")
    problem(stack.http.get("/v1/jobs?metdata.a=1"), 422, "unknown_field")
