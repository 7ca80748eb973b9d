"""The parts of the OpenAPI document that FastAPI cannot infer, since we parse bodies ourselves."""

from typing import Any

from lossgap.examples import williamson_binary
from lossgap.spec import Spec
from lossgap_worker.store import Problem

DESCRIPTION = """\
Which variables matter, and how sure are we? Post a table and name its target:

    curl 'localhost:8000/v1/jobs?wait=60' -F data=@houses.csv -F target=price
"""
REFERENCE = "#/components/schemas/{model}"
FILE = {
    "type": "string",
    "format": "binary",
    "description": "CSV, Parquet, Arrow, xlsx, JSON, ARFF, SPSS, Stata or SAS; also zipped.",
}
MODEL_FILE = FILE | {"description": "LightGBM text, XGBoost JSON or UBJSON, or ONNX."}
TABLE = {
    "description": "A list of row objects, or an object of columns.",
    "anyOf": [
        {"type": "array", "items": {"type": "object"}},
        {"type": "object", "additionalProperties": {"type": "array", "items": {}}},
    ],
}
EXAMPLE_TABLE = {name: values.round(1).tolist() for name, values in williamson_binary(60).items()}

JOB_BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": {"$ref": REFERENCE.format(model="JobRequest")},
            "example": {"target": "y", "learner": "linear", "data": EXAMPLE_TABLE},
        },
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "description": "Any field of the spec may be given flat: repeat it for a list, "
                "and use JSON text for an object.",
                "properties": {
                    "data": FILE,
                    "model": MODEL_FILE,
                    "target": {"type": "string", "examples": ["progression"]},
                    "spec": {"type": "string", "description": "As JSON.", "examples": ["{}"]},
                },
            }
        },
    },
}
DATASET_BODY = {
    "required": True,
    "content": {
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "required": ["data"],
                "properties": {
                    "data": FILE,
                    "read": {"type": "string", "description": "As JSON.", "examples": ["{}"]},
                },
            }
        },
        "application/json": {"schema": TABLE, "example": EXAMPLE_TABLE},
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
    fields = request["properties"]
    fields |= {"dataset": {"type": "string", "description": "A stored table's id."}, "data": TABLE}
    description = "A spec, and either `dataset` or `data`."
    schemas["JobRequest"] = request | {"title": "JobRequest", "description": description}
