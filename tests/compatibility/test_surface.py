"""Programs that were written against the release (commit 912dc91) keep working."""

import inspect
import json
from pathlib import Path

import typer.main

import lossgap
from lossgap_service import client
from lossgap_service.api.app import create_app
from lossgap_service.cli import app
from lossgap_service.settings import Settings
from tests.helpers import SMALL, TINY_JOB

RELEASED = Path(__file__).with_name("released")
DOCUMENT = json.loads((RELEASED / "openapi.json").read_text())
SURFACE = json.loads((RELEASED / "surface.json").read_text())
SCHEMAS = DOCUMENT["components"]["schemas"]
PROSE = {"description", "summary", "title", "example", "examples", "info"}
CHANGED_ON_PURPOSE = [
    "/components/schemas/IntervalName/enum/subsampling_quantile",
    "/components/schemas/JobRequest/properties/methods/default",
    "/components/schemas/JobRequest/required",
    "/components/schemas/Limits/properties/max_rows/default",
    "/components/schemas/Limits/properties/retention_seconds/default",
    "/components/schemas/Spec/properties/methods/default",
    "/components/schemas/Spec/required",
]
"""Each has an upgrade step in CHANGELOG.md."""


def lost(now, then, path=""):
    """The places of the released document that the current one lacks."""
    if isinstance(then, dict) and isinstance(now, dict):
        if "anyOf" in now and "anyOf" not in then:  # it takes more, such as null
            rest = {name: value for name, value in now.items() if name != "anyOf"}
            return min((lost(rest | each, then, path) for each in now["anyOf"]), key=len)
        names = then.keys() - (set() if path.endswith("/properties") else PROSE)
        return [p for name in names for p in lost(now.get(name), then[name], f"{path}/{name}")]
    if isinstance(then, list) and isinstance(now, list):
        return [f"{path}/{item}" for item in then if all(lost(other, item) for other in now)]
    return [] if now == then else [path]


def test_nothing_has_left_the_openapi_document():
    document = create_app(Settings()).openapi()
    assert sorted(lost(document, DOCUMENT)) == CHANGED_ON_PURPOSE
    del document["components"]["schemas"]["Importance"]["properties"]["rank"]
    assert "/components/schemas/Importance/properties/rank" in lost(document, DOCUMENT)


def test_a_request_needs_no_new_field():
    request = create_app(Settings()).openapi()["components"]["schemas"]["JobRequest"]
    assert set(request.get("required", [])) <= {"target"}


def test_no_flag_or_setting_has_gone():
    commands = typer.main.get_command(app).commands
    for name, flags in SURFACE["flags"].items():
        params = commands[name].get_params(typer.Context(commands[name]))
        assert set(flags) <= {flag for each in params for flag in each.opts + each.secondary_opts}
    assert set(SURFACE["settings"]) <= set(Settings.model_fields)


def test_no_metric_has_gone(service):
    service.run(SMALL, **TINY_JOB)
    metrics = service.http.get("/metrics").text
    assert [name for name in SURFACE["metrics"] if f"# TYPE {name} " not in metrics] == []


def test_no_python_name_has_gone():
    for owner, methods in ((client.Client, SURFACE["client"]), (lossgap.Result, SURFACE["result"])):
        for method, (by_place, by_name) in methods.items():
            parameters = list(inspect.signature(getattr(owner, method)).parameters)
            assert parameters[: len(by_place)] == by_place
            assert set(by_name) <= set(parameters)
    assert {"Client", "ServiceError"} <= set(client.__all__)
    assert {"InputError", "Result", "importance"} <= set(lossgap.__all__)
    defaults = {n: field.get("default") for n, field in SCHEMAS["Spec"]["properties"].items()}
    spec = {name: value for name, value in defaults.items() if name != "target"}
    result = lossgap.importance(data=SMALL, target="y", **spec | TINY_JOB)
    assert isinstance(result, lossgap.Result)
    assert result.to_frame().height == 4
    assert result.plot().svg in result._repr_html_()
    assert lossgap.Result.model_validate_json(result.model_dump_json()) == result
