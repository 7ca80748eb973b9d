import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest

import lossgap
from lossgap_service.client import Client
from tests.helpers import TINY_JOB, csv_of, linear_table, messy_table

NAMES = [
    "<script>document.title='run'</script>",
    "=1+1",
    "$_{ & \x07",
    "名前 " + "WIDE MOW " * 30 + "end",
]


SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def job(service):
    table = dict(zip([*NAMES, "y"], linear_table().values(), strict=True))
    return service.run(csv_of(table), **TINY_JOB | {"methods": ["loco", "permutation"]})


def test_the_table_is_tidy_and_runs_no_formula(service, job):
    reply = service.http.get(f"/v1/jobs/{job['id']}/result.csv")
    rows = list(csv.DictReader(io.StringIO(reply.text)))
    assert reply.headers["content-type"].startswith("text/csv")
    assert list(rows[0])[:3] == ["method", "cause", "feature"]
    assert [row["method"] for row in rows] == ["loco"] * 4 + ["permutation"] * 4
    assert (rows[1]["feature"], rows[1]["columns"]) == ("'=1+1", "'=1+1")
    first = job["result"]["methods"][0]["importances"][0]
    assert float(rows[0]["scaled_estimate"]) == first["scaled"]["estimate"]


def test_a_family_is_a_row_of_the_drivers_and_can_be_compared(service):
    table = linear_table()
    job = service.run(csv_of(table | {"=copy": table["a"]}), **TINY_JOB | {"methods": ["sobol"]})
    path = f"/v1/jobs/{job['id']}"
    columns, drivers = (
        list(csv.DictReader(io.StringIO(service.http.get(f"{path}/result.csv{query}").text)))
        for query in ("", "?rows=drivers")
    )
    assert {row["feature"] for row in columns if row["family"] == "a + =copy"} == {"a", "'=copy"}
    assert [(row["feature"], row["verdict"]) for row in drivers[:2]] == [
        ("a + =copy", "matters"),
        ("b", "matters"),
    ]
    lead = service.http.get(f"{path}/compare", params={"a": "a + =copy", "b": "b"}).json()
    assert lead["estimate"] == pytest.approx(3, rel=0.25)


def test_the_plot_keeps_names_as_text_and_places_marks_by_value(service, job):
    picture = ElementTree.fromstring(service.http.get(f"/v1/jobs/{job['id']}/plot.svg").content)
    assert {NAMES[0], "=1+1", NAMES[3]} <= {title.text for title in picture.iter(SVG + "title")}
    assert not list(picture.iter(SVG + "script"))
    marks = [path.get("transform") for path in picture.iter(SVG + "path") if path.get("transform")]
    loco, permutation = (float(re.search(r"[\d.]+", mark)[0]) for mark in marks[:2])
    zero = next(float(text.get("x")) for text in picture.iter(SVG + "text") if text.text == "0")
    values = [block["importances"][0]["estimate"] for block in job["result"]["methods"]]
    assert (loco - zero) / (permutation - zero) == pytest.approx(values[0] / values[1], rel=0.01)


def test_effects_selection_segments_and_losses_through_a_form(service):
    data, options = csv_of(messy_table(300)), {"keep": ["noise"]}
    spec = {"by": "town", "losses": "absolute_error", "learner": "linear", "effects": 2}
    form = {"target": "y", "select": json.dumps(options), **spec}
    job = service.http.post("/v1/jobs?wait=300", files={"data": data}, data=form).json()
    expected = lossgap.importance(data, "y", select=options, **spec)
    assert job["result"] == expected.model_dump(mode="json")
    again = service.http.post("/v1/jobs?wait=300", json=job["spec"] | {"dataset": job["dataset"]})
    assert again.json()["result"] == job["result"]
    pair = {"loss": "absolute_error", "segment": "Ayr", "versus": "(missing)"}
    with Client(service.url) as client:
        assert client.compare(job["id"], "size", **pair) == expected.compare("size", **pair)
        assert client.effects_plot(job["id"]) == expected.plot_effects().svg
        assert client.interactions_plot(job["id"]) == expected.plot_interactions().svg
    report = service.http.get(f"/v1/jobs/{job['id']}/report").text
    for text in ("y rises as size rises", "3 columns are enough", "By town", "absolute error"):
        assert text in report
    form |= {"select": "true"}
    planned = service.http.post("/v1/jobs?dry_run=true", files={"data": data}, data=form).json()
    assert planned["spec"]["select"] == {"tolerance": 0.01, "keep": [], "costs": {}}
