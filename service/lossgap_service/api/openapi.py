"""The parts of the OpenAPI document that FastAPI cannot infer, since we parse bodies ourselves."""

from typing import Any

from lossgap.examples import williamson_binary
from lossgap.inference.intervals import INTERVALS
from lossgap.models.learners import LEARNERS
from lossgap.models.losses import LABELS
from lossgap.questions.importance.methods import METHODS
from lossgap.spec import Spec
from lossgap_worker.store import Problem

DESCRIPTION = """\
Which variables matter, and how sure are we? Post a table and name its target:

    curl 'localhost:8000/v1/jobs?wait=60' -F data=@houses.csv -F target=price

On this page, choose `data` and fill in `target` under **Submit Job**, and press Execute. Give the
reply's `id` to **Get Job** until it has succeeded. Its `links` name its report and files.
"""
REFERENCE = "#/components/schemas/{model}"
FILE = {
    "type": "string",
    "format": "binary",
    "description": "CSV, Parquet, Arrow, xlsx, JSON, ARFF, SPSS, Stata or SAS; also zipped.",
}
MODEL_FILE = FILE | {"description": "LightGBM text, XGBoost JSON or UBJSON, or ONNX."}
BASELINE_FILE = FILE | {"description": "Rows to compare the table with, such as last month's."}
TABLE = {
    "description": "A list of row objects, or an object of columns.",
    "anyOf": [
        {"type": "array", "items": {"type": "object"}},
        {"type": "object", "additionalProperties": {"type": "array", "items": {}}},
    ],
}
EXAMPLE_TABLE = {name: values.round(1).tolist() for name, values in williamson_binary(60).items()}
AS_JSON = {"type": "string", "description": "As JSON.", "examples": ["{}"]}
NAMES = {
    "MethodName": [*METHODS],
    "LearnerName": ["auto", *LEARNERS],
    "LossName": [*LABELS],
    "IntervalName": [*INTERVALS],
}
"""For requests alone. In a reply, an enum would break generated clients once it grows."""


def _reference(model: str) -> dict[str, Any]:
    return {"$ref": REFERENCE.format(model=model)}


def _name(kind: str) -> dict[str, Any]:
    return _reference(kind) | {"type": "string"}


DATASET_REQUEST = {
    "title": "DatasetRequest",
    "description": "Either `data` or `url`. A bare table will also do.",
    "properties": {
        "data": TABLE,
        "url": {"type": "string", "description": "s3://..., under LOSSGAP_DATA_PREFIXES."},
        "read": _reference("ReadOptions"),
    },
}
DATASET_JSON = _reference("DatasetRequest") | {
    "anyOf": [*TABLE["anyOf"], *({"type": "object", "required": [n]} for n in ("data", "url"))]
}
DATASET_FORM = {
    "title": "DatasetForm",
    "type": "object",
    "required": ["data"],
    "properties": {"data": FILE, "read": AS_JSON},
}

JOB_BODY = {
    "required": True,
    "content": {
        "multipart/form-data": {"schema": {}},  # first, so that /docs begins with a file's field
        "application/json": {
            "schema": _reference("JobRequest"),
            "example": {"target": "y", "learner": "linear", "data": EXAMPLE_TABLE},
        },
    },
}
DATASET_BODY = {
    "required": True,
    "content": {
        "multipart/form-data": {"schema": DATASET_FORM},
        "application/json": {"schema": DATASET_JSON, "example": EXAMPLE_TABLE},
        "application/octet-stream": {"schema": FILE},
    },
}
MODEL_BODY = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {"type": "object", "required": ["model"], "properties": {"model": MODEL_FILE}}
        },
        "application/octet-stream": {"schema": MODEL_FILE},
    },
}


def complete_openapi(document: dict[str, Any]) -> None:
    schemas = document["components"]["schemas"]
    schemas["Problem"] = Problem.model_json_schema(mode="serialization")
    request = Spec.model_json_schema(ref_template=REFERENCE)
    for name, schema in request.pop("$defs").items():
        schemas.setdefault(name, schema)
    for name, values in NAMES.items():
        schemas[name] = {"title": name, "type": "string", "enum": values}
    fields = _with_names(request["properties"])
    fields["dataset"] = {"type": "string", "description": "A stored table's id."}
    schemas["DatasetRequest"] = DATASET_REQUEST
    schemas["JobRequest"] = request | {
        "title": "JobRequest",
        "description": "A spec, and either `dataset` or `data`.",
        "properties": fields | {"data": TABLE},
    }
    bodies = document["paths"]["/v1/jobs"]["post"]["requestBody"]["content"]
    bodies["multipart/form-data"] = {"schema": _job_form(fields)}


def _with_names(fields: dict[str, Any]) -> dict[str, Any]:
    """A learner may also be any other string, since the operator can install more."""
    fields["methods"]["anyOf"][0]["items"] = _name("MethodName")
    fields["losses"]["items"] = _name("LossName")
    fields["loss"]["anyOf"][0] = _name("LossName")
    fields["interval"]["anyOf"][0] = _name("IntervalName")
    fields["learner"]["anyOf"].insert(0, _name("LearnerName"))
    for name in ("learner", "interval"):
        del fields[name]["default"]  # generators cannot take an object as the default of a union
    return fields


def _job_form(fields: dict[str, Any]) -> dict[str, Any]:
    flat = {name: _form_field(schema) for name, schema in fields.items()}
    target = {"type": "string", "examples": ["progression"]}
    own = {"model": MODEL_FILE, "baseline": BASELINE_FILE, "target": target, "spec": AS_JSON}
    return {
        "title": "JobForm",
        "type": "object",
        "description": "Any field of the spec may be given flat: repeat it for a list, and use "
        "JSON text for an object.",
        "properties": {"data": FILE} | flat | own,
    }


def _form_field(schema: dict[str, Any]) -> dict[str, Any]:
    """Without a default, which a client would send, and which would then win over `spec`."""
    kinds = schema.get("anyOf", [schema])
    simplest = kinds[0]
    if {"string", "integer"} <= {kind.get("type") for kind in kinds}:
        simplest = {"type": "string"}  # which can spell them all
    if simplest.get("type", "object") == "object":
        return {"type": "string", "description": "As JSON.", "example": ""}
    if "anyOf" in simplest.get("items", {}):
        simplest = simplest | {"items": {"type": "string"}}
    typed = {key: value for key, value in simplest.items() if key not in ("default", "title")}
    # Swagger's page fills in whatever has no example.
    blank = [] if typed["type"] == "array" else ""
    return typed | {"description": schema.get("description", ""), "example": blank}
