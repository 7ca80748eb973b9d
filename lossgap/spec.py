"""What is asked. Each part of the library declares its own fields, and the spec joins them.

A field is thereby a keyword in Python, a flag of `lossgap analyze` and a field of the API's form.
Its docstring is its help. The options' modules import nothing heavy, so that help is quick.
"""

import json
from functools import cache

from pydantic import Field, JsonValue, field_validator

from lossgap.engine.options import CrossFitOptions
from lossgap.models.options import PredictorOptions
from lossgap.questions.contributions.options import ContributionOptions
from lossgap.questions.effects.options import EffectOptions
from lossgap.questions.gaps.options import GapOptions
from lossgap.questions.importance.options import ImportanceOptions
from lossgap.questions.interactions.options import InteractionOptions
from lossgap.questions.selection.options import SelectionOptions
from lossgap.tables.options import TableOptions


# Fields come in the reverse order of these classes, so `target` is the first.
class Spec(
    GapOptions,
    ContributionOptions,
    SelectionOptions,
    InteractionOptions,
    EffectOptions,
    CrossFitOptions,
    ImportanceOptions,
    PredictorOptions,
    TableOptions,
):
    """Everything that decides a result, besides the table."""

    metadata: dict[str, JsonValue] = {}
    """Returned as given."""
    webhook: str | None = Field(None, max_length=2000)
    """A URL that is called when the job ends. The operator must have listed its host."""

    @field_validator("metadata")
    @classmethod
    def _is_plain_json(cls, metadata: dict[str, JsonValue]) -> dict[str, JsonValue]:
        json.dumps(metadata, allow_nan=False, ensure_ascii=False).encode()
        return metadata


def json_types(name: str) -> set[str]:
    """The JSON types that a field takes, such as `array`; none if there is no such field."""
    return _json_types_by_field().get(name, set())


@cache
def _json_types_by_field() -> dict[str, set[str]]:
    return {
        name: {each.get("type", "object") for each in schema.get("anyOf", [schema])}
        for name, schema in Spec.model_json_schema()["properties"].items()
    }
