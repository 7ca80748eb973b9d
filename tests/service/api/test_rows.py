"""Contributions through a running service."""

import json
import re
from xml.etree import ElementTree

import lightgbm
import pandas as pd
import polars as pl
import pytest
from playwright.sync_api import expect
from pytest import approx
from sklearn.linear_model import Ridge
from typer.testing import CliRunner

import lossgap
from lossgap.questions.contributions import stage
from lossgap_service.api.explaining import streamed
from lossgap_service.cli import app
from lossgap_service.client import Client, ServiceError
from tests.helpers import SMALL, problem
from tests.models import pipeline, plain, shops, to_onnx

X, Y = shops(classes=2)
BOOSTER = lightgbm.LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1).fit(X, Y)
FILE = BOOSTER.booster_.model_to_string().encode()
ROWS = X[X.town != "Ayr"][:200].assign(
    key=["twin", "twin", "<b>=1", *map("k{}".format, range(197))]
)
TABLE, EXPLAIN = ROWS.to_csv(index=False).encode(), {"id": "key", "top": 2}
QUICK = {"learner": "linear", "interval": "none"}


@pytest.fixture(scope="module")
def client(service):
    with Client(service.url) as opened:
        yield opened


@pytest.fixture(scope="module")
def job(client):
    return client.wait(client.submit(TABLE, model=FILE, explain=EXPLAIN).id).id


def test_both_files_hold_the_librarys_figures(client, job, tmp_path):
    expected = lossgap.importance(TABLE, model=FILE, explain=EXPLAIN)
    assert client.wait(job).result == expected
    assert client.contributions(job).equals(expected.contributions)
    client.save_contributions(job, tmp_path / "rows.csv")
    saved = pl.read_csv(tmp_path / "rows.csv", schema=expected.contributions.schema)
    assert saved.equals(expected.contributions)


def test_a_row_is_found_by_number_or_id_and_drawn(service, client, job):
    found, line = client.reasons(job, id="<b>=1"), client.contributions(job).row(2, named=True)
    assert found == client.reasons(job, 2)
    sizes = sorted(list(line.values())[6:], key=abs, reverse=True)
    assert [each.contribution for each in found.reasons] == sizes[:2]
    assert found.base + sum(sizes[:2]) + found.others == approx(found.score)
    values = {each.feature: each.value for each in client.reasons(job, 2, top=9).reasons}
    assert values == ROWS.drop(columns="key").iloc[2].to_dict() | {"floor": str(ROWS.floor.iloc[2])}
    for svg in (client.reasons_plot(job, 2), client.reasons_plot(job, id="<b>=1")):
        assert "<b>=1 (row 2)" in "".join(ElementTree.fromstring(svg).itertext())
    report = service.http.get(f"/v1/jobs/{job}/report").text
    assert "log odds" in client.profiles_plot(job)
    assert ("log odds" in report, "k100" in report) == (True, False)


def test_the_report_looks_a_row_up_in_a_browser(service, job, page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"{service.url}/v1/jobs/{job}/report")
    for by, row, answer in [
        ("id", "<b>=1", "<b>=1 (row 2)"),
        ("id", "twin", "2 rows have 'twin'"),
        ("number", "1", "twin (row 1)"),
        ("number", "../..", "a whole number"),
    ]:
        page.get_by_label("Find a row by").select_option(by)
        page.get_by_label("Row to look up").fill(row)
        page.keyboard.press("Enter")
        expect(page.locator("#reasons")).to_contain_text(answer)
        assert page.locator("#reasons svg[width='358']").count() == ("(row" in answer)
        assert page.get_by_text(re.compile(r"^The model predicts a .*% chance")).count() == (
            "(row" in answer
        )


def test_new_rows_equal_the_tables_own_and_may_have_levels_that_it_lacked(client, job):
    found = client.explain(job, ROWS[:20].to_dict("records"))
    for at, item in enumerate(found.items):
        stored = client.reasons(job, at)
        assert (item.row, item.id, item.score) == (at, stored.id, approx(stored.score))
        assert [(it.feature, it.value, approx(it.contribution)) for it in item.reasons] == [
            (it.feature, it.value, it.contribution) for it in stored.reasons
        ]
    new = X[X.town == "Ayr"][:5]
    found = client.explain(job, new.to_dict("records"))
    assert [item.prediction for item in found.items] == approx(BOOSTER.predict_proba(new)[:, 1])
    assert [each.columns for each in found.warnings] == [["town"]]


def test_what_cannot_be_answered_names_its_cause(service, client, job):
    path, row = f"/v1/jobs/{job}", json.loads(ROWS[2:3].to_json(orient="records"))[0]
    for ending, status, code in [
        ("rows/200", 404, "unknown_row"),
        ("rows/-1.svg", 404, "unknown_row"),
        ("rows/first", 422, "invalid_value"),
        ("rows?id=nobody", 404, "unknown_row"),
        ("rows?id=twin", 422, "repeated_id"),
        ("rows", 422, "missing_field"),
        ("rows/0?class=high", 422, "unknown_value"),
        ("result.csv", 422, "no_importances"),
        ("plot.svg", 422, "no_importances"),
        ("compare?a=rent&b=town", 422, "no_importances"),
    ]:
        problem(service.http.get(f"{path}/{ending}"), status, code)
    lacking = {name: cell for name, cell in row.items() if name != "rent"}
    for rows, code, cause in [
        ([row, lacking], "missing_column", "rows.1: it lacks 'rent'"),
        ([lacking | {"rant": 1}], "unknown_column", "Did you mean 'rent'"),
        ([row | {"rent": "1,5"}], "invalid_value", "must be a number"),
        ([row | {"town": ["Cork"]}], "invalid_value", "'town'"),
        ([row] * 1001, "limit_exceeded", "1000"),
        ([], "invalid_value", "rows"),
    ]:
        assert cause in problem(
            service.http.post(f"{path}/explain", json={"rows": rows}), 422, code
        )

    plain_job = service.run(SMALL, **QUICK)["id"]
    problem(service.http.get(f"/v1/jobs/{plain_job}/contributions.csv"), 404, "not_explained")
    problem(service.post(SMALL, explain={"id": "nobody"}), 422, "unknown_column")
    stack = {"name": "stack", "params": {"learners": ["linear"]}}
    sampled = service.run(SMALL, explain=True, learner=stack, interval="none")["id"]
    problem(service.http.get(f"/v1/jobs/{sampled}/rows?id=1"), 422, "conflicting_fields")
    with pytest.raises(ServiceError, match="additive or made of trees"):
        client.explain(sampled, [dict.fromkeys("abcd", 0)])


def test_the_files_count_outlive_the_table_and_go_with_the_job(service, client):
    before, dataset = service.metric("stored_bytes"), client.store_dataset(SMALL)
    job = client.wait(client.submit(dataset, "y", explain=True, **QUICK).id).id
    service.http.delete(f"/v1/datasets/{dataset.id}").raise_for_status()
    assert service.metric("stored_bytes") > before + 60 * 4 * 8 * 3
    (item,) = client.explain(job, [{"a": 3, "b": "0", "c": None, "d": 0}]).items
    assert (item.reasons[0].feature, item.prediction) == ("a", approx(6, abs=1))
    assert client.reasons(job, 59).reasons[0].value is not None
    client.delete(job)
    assert service.metric("stored_bytes") == before
    with pytest.raises(ServiceError, match="job"):
        client.explain(job, [dict.fromkeys("abcd", 0)])


def test_a_sampled_model_answers_new_rows_alike_until_it_is_deleted(client):
    x, y = shops(60)
    model = pipeline(Ridge()).fit(x := plain(x), y)
    stored, table = client.store_model(to_onnx(model, x)), x.to_csv(index=False).encode()
    asked, cold = (client.wait(client.submit(table, model=stored, explain=True).id) for _ in "ab")
    (item,) = client.explain(asked.id, x[:1].to_dict("records")).items
    assert item.prediction == approx(model.predict(x[:1])[0], abs=1e-5)
    assert item.reasons[0].contribution == approx(
        client.reasons(asked.id, 0).reasons[0].contribution
    )
    client.delete_model(stored.id)
    with pytest.raises(ServiceError, match="model has been deleted"):
        client.explain(cold.id, x[:1].to_dict("records"))


def test_the_command_writes_the_same_file_here_and_there(service, tmp_path):
    flags = ["analyze", "-", "--target", "y", "--learner", "linear", "--interval", "none"]
    for name, where in [("here.csv", []), ("there.parquet", ["--url", service.url])]:
        more = ["--contributions", str(tmp_path / name), *where]
        assert "Each of the 60 rows" in CliRunner().invoke(app, flags + more, input=SMALL).stdout
    here, there = pd.read_csv(tmp_path / "here.csv"), pd.read_parquet(tmp_path / "there.parquet")
    assert here.iloc[:, 3:].to_numpy() == approx(there.iloc[:, 3:].to_numpy())
    assert CliRunner().invoke(app, [*flags, "--contributions", "a.xls"], input=SMALL).exit_code == 2


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_stream_that_loses_a_piece_is_broken_off(kind, monkeypatch):
    monkeypatch.setattr(stage, "CELLS_IN_A_PIECE", 100)
    result = lossgap.importance(SMALL, "y", explain=True, **QUICK)
    del result._pieces._held["contributions", 1]
    with pytest.raises(Exception, match="contributions"):
        list(streamed(getattr(result.row_files(), f"write_{kind}")))
