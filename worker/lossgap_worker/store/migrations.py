"""Specs and results as this release reads them, whichever format they were stored in."""

import json
from typing import Any

from lossgap.api import Result
from lossgap.spec import Spec

FORMAT_1_SPEC = {"test": "interval", "families": False, "effects": 0}
"""What format 1 did, in the fields that it lacks. A stored spec has every field of its format."""
FORMAT_1_LACKS: dict[str, Any] = {
    "test": True,
    "drivers": True,
    "loss": True,
    "n_rows": True,
    "importances": {"__all__": {"verdict", "alone", "population_lower"}},
}
LATER_FIELDS: dict[str, Any] = dict.fromkeys(("target", "effective_rows", "effects"), True)


def read_spec(text: str) -> Spec:
    return Spec.model_validate(FORMAT_1_SPEC | json.loads(text))


def read_result(text: str, spec_text: str) -> Result:
    """A job of format 1 has none of the later figures, even if a later release finished it."""
    result = Result.model_validate_json(text)
    if "test" in json.loads(spec_text):
        return result
    return Result.model_validate(
        result.model_dump(exclude={"methods": {"__all__": FORMAT_1_LACKS}} | LATER_FIELDS)
    )
