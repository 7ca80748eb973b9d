"""A table against its baseline, through the service."""

import json

import lightgbm
import pytest
from typer.testing import CliRunner

import lossgap
from lossgap_service.cli import app
from lossgap_service.client import Client
from tests.harness import until
from tests.helpers import problem
from tests.models import as_file, shops

MODEL = lightgbm.LGBMRegressor(n_estimators=20, verbose=-1).fit(*shops(500)).booster_
MODEL = MODEL.model_to_string().encode()
MAY, JULY = as_file(*shops(300, 1)), as_file(*shops(300, 3))
X, Y = shops(300, 2)
JUNE = as_file(X.assign(**{"floor size": None}), Y)
BRIEF = {"methods": ["permutation"], "interval": "none"}


@pytest.fixture
def client(service):
    with Client(service.url) as opened:
        yield opened


def run(client, data, **spec):
    return client.wait(client.submit(data, "y", **{"model": MODEL, **BRIEF, **spec}).id)


def test_a_baseline_comes_as_a_file_or_an_id_and_goes_with_its_jobs(service, client):
    job = run(client, JUNE, baseline=MAY)
    assert job.result == lossgap.importance(JUNE, "y", model=MODEL, baseline=MAY, **BRIEF)
    assert job.result.alerts[0].feature == "floor size"
    echo = job.spec.model_dump(mode="json") | {"dataset": job.dataset}
    again = client.wait(service.http.post("/v1/jobs", json=echo).json()["id"])
    assert again.result == job.result
    report = service.http.get(f"/v1/jobs/{job.id}/report").text
    assert report.index("Alert: the loss rose") < report.index("What matters for y")
    assert "empty in 100% of rows" in client.gaps_plot(job.id)
    assert ",part,floor size,matters," in service.http.get(f"/v1/jobs/{job.id}/gaps.csv").text
    for each, status in ((job, 200), (again, 404)):
        client.delete(each.id)
        assert service.http.get(f"/v1/datasets/{job.spec.baseline}").status_code == status


def test_a_stored_baseline_is_read_with_its_own_options(client):
    stored = client.store_dataset(MAY + b"a footer" + b"," * 6 + b"\n", footer_rows=1)
    assert (
        run(client, JULY, baseline=stored).result.gaps
        == run(client, JULY, baseline=MAY).result.gaps
    )


def test_a_webhook_counts_the_alerts(client, receiver):
    job = run(client, JUNE, baseline=MAY, webhook=f"http://127.0.0.1:{receiver.server_port}/gone")
    (call,) = until(lambda: [each for each in receiver.calls if job.id.encode() in each[2]])
    receiver.calls.remove(call)  # the receiver treats its first call apart
    assert json.loads(call[2])["data"]["alerts"] == len(job.result.alerts) == 2


def test_a_series(service, client):
    name = "shops north"
    spec = {"series": name, "interval": "influence", "effects": 0, "interactions": 0}
    months = {"May": MAY, "<b>June": JUNE, "July": JULY}
    jobs = [run(client, data, **spec, metadata={"m": it}) for it, data in months.items()]
    series = client.series(name)
    assert [each.spec.baseline for each in jobs] == [None, series.dataset, series.dataset]
    assert [(it.job, it.alerts, it.skill) for it in series.items] == [
        (it.id, it.result.alerts, it.result.methods[0].model.skill) for it in jobs
    ]
    assert [bool(item.alerts) for item in series.items] == [False, True, False]
    assert sum(it.estimate for it in series.items[1].shares) == pytest.approx(series.items[1].skill)
    assert name in [each.name for each in client.list_series()]
    echo = jobs[0].spec.model_dump(mode="json") | {"dataset": jobs[0].dataset}
    assert (
        client.wait(service.http.post("/v1/jobs", json=echo).json()["id"]).result == jobs[0].result
    )

    client.delete(jobs[0].id)
    page = client.series_report(name)
    assert all(it in page for it in ("&lt;b&gt;June", "empty in 100% of rows", "which is kept"))
    assert "share of the skill" in page
    assert client.move_baseline(name, jobs[2].id).dataset == jobs[2].dataset
    problem(service.http.put(f"/v1/series/{name}", json={"job": "x"}), 422, "unknown_field")
    client.delete_series(name)
    problem(service.http.get(f"/v1/series/{name}"), 404, "not_found")
    with pytest.raises(lossgap.InputError, match="only a service"):
        lossgap.importance(MAY, "y", model=MODEL, series=name)


def test_refusals(service):
    def post(baseline, key=""):
        files = {"data": JULY, "model": MODEL, "baseline": baseline, "spec": json.dumps(BRIEF)}
        headers = {"Idempotency-Key": key}
        return service.http.post("/v1/jobs", files=files, data={"target": "y"}, headers=headers)

    assert "baseline=@FILE" in problem(post((None, "may.csv")), 422, "invalid_value")
    problem(post((None, "ds_" + "0" * 32)), 404, "not_found")
    assert "'rent'" in problem(post(MAY.replace(b"rent", b"fee")), 422, "columns_differ")
    assert problem(post(b"a,b\n"), 422, "unreadable_data").startswith("baseline: ")
    assert post(MAY, "gaps").json()["id"] == post(MAY, "gaps").json()["id"]
    problem(post(JUNE, "gaps"), 422, "idempotency_key_reused")


def test_the_command_is_a_gate(service, tmp_path):
    for name, content in {"may": MAY, "june": JUNE, "july": JULY, "model": MODEL}.items():
        (tmp_path / name).write_bytes(content)

    def gate(month, more):
        flags = f"--target y --model {tmp_path}/model --interval none --url {service.url}"
        return CliRunner().invoke(app, f"analyze {tmp_path}/{month} {flags} --fail-on-alert {more}")

    assert gate("july", f"--baseline {tmp_path}/may").exit_code == 0
    stopped = gate("june", f"--baseline {tmp_path}/may")
    assert (stopped.exit_code, "loss_rose" in stopped.stderr) == (4, True)
    assert stopped.stdout.splitlines()[1].startswith("Alert: the loss rose")
    assert gate("june", "").exit_code == 2
