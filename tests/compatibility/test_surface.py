"""Programs that were written against the release keep working."""

import inspect
import json
from pathlib import Path

import jsonschema
import pytest
import typer.main

import lossgap
from lossgap_service import client
from lossgap_service.api.app import create_app
from lossgap_service.cli import app
from lossgap_service.settings import Settings
from tests.helpers import SMALL, TINY_JOB, unruly

RELEASED = Path(__file__).with_name("released")
DOCUMENT = json.loads((RELEASED / "openapi.json").read_text())
SURFACE = json.loads((RELEASED / "surface.json").read_text())
SCHEMAS = DOCUMENT["components"]["schemas"]
PROSE = {"description", "summary", "title", "example", "examples", "info"}


def lost(now, then, path=""):
    """The places of the released document that the current one lacks."""
    if isinstance(then, dict) and isinstance(now, dict):
        names = then.keys() - (set() if path.endswith("/properties") else PROSE)
        return [p for name in names for p in lost(now.get(name), then[name], f"{path}/{name}")]
    if isinstance(then, list) and isinstance(now, list):
        return [f"{path}/{item}" for item in then if all(lost(other, item) for other in now)]
    return [] if now == then else [path]


def test_nothing_has_left_the_openapi_document():
    document = create_app(Settings()).openapi()
    # `b` is now optional, since `versus` can take its place.
    b = document["paths"]["/v1/jobs/{id}/compare"]["get"]["parameters"][2]
    b |= {"required": True, "schema": b["schema"]["anyOf"][0]}
    # A higher limit refuses nothing that the release took.
    rows = document["components"]["schemas"]["Limits"]["properties"]["max_rows"]
    rows["default"] = min(rows["default"], SCHEMAS["Limits"]["properties"]["max_rows"]["default"])
    assert lost(document, DOCUMENT) == []
    assert document["components"]["schemas"]["JobRequest"]["required"] == ["target"]
    del document["components"]["schemas"]["Importance"]["properties"]["rank"]
    assert lost(document, DOCUMENT) == ["/components/schemas/Importance/properties/rank"]


def test_no_flag_setting_or_metric_has_gone(service):
    commands = typer.main.get_command(app).commands
    for name, flags in SURFACE["flags"].items():
        assert set(flags) <= {flag for each in commands[name].params for flag in each.opts}
    assert set(SURFACE["settings"]) <= set(Settings.model_fields)
    service.run(SMALL, **TINY_JOB)
    metrics = service.http.get("/metrics").text
    assert [name for name in SURFACE["metrics"] if f"# TYPE {name} " not in metrics] == []


def test_no_python_name_has_gone():
    for method, names in SURFACE["client"].items():
        parameters = list(inspect.signature(getattr(client.Client, method)).parameters)
        assert parameters[: len(names)] == names
    assert {"Client", "ServiceError"} <= set(client.__all__)
    assert {"InputError", "Result", "importance"} <= set(lossgap.__all__)
    defaults = {n: field.get("default") for n, field in SCHEMAS["Spec"]["properties"].items()}
    spec = {name: value for name, value in defaults.items() if name != "target"}
    result = lossgap.importance(data=SMALL, target="y", **spec | TINY_JOB)
    assert isinstance(result, lossgap.Result)
    assert result.to_frame().height == 4
    assert result.plot().svg in result._repr_html_()
    assert lossgap.Result.model_validate_json(result.model_dump_json()) == result


def as_the_released_client_does(name, body):
    """It dropped the spec's unknown fields, but refused those in `read`, `interval`, `learner`."""
    if "spec" in body:
        body["spec"] = {field: body["spec"][field] for field in SCHEMAS["Spec"]["properties"]}
    schema = {"$ref": f"#/components/schemas/{name}", "components": DOCUMENT["components"]}
    jsonschema.validate(body, schema)


@pytest.mark.parametrize("spec", [{}, {"interval": "none"}, TINY_JOB, unruly(fault="raise")])
def test_replies_parse_under_the_released_clients_rules(service, spec):
    accepted = service.post(SMALL, **spec).json()
    for job in (accepted, service.job(accepted["id"], wait=300)):
        as_the_released_client_does("Job", job)
    dataset = service.http.get(f"/v1/datasets/{accepted['dataset']}").json()
    as_the_released_client_does("Dataset", dataset)
    dataset["read"]["later_option"] = None
    with pytest.raises(jsonschema.ValidationError):
        as_the_released_client_does("Dataset", dataset)
