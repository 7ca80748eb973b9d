"""The field of a spec that asks for every row's contributions."""

from typing import Any, Literal

from pydantic import Field, field_validator

from lossgap.validation import Strict, parse

MOST_REASONS = 1000


class ExplainSpec(Strict):
    """How rows are named and explained."""

    id: str | None = None
    """The column that names the rows. It is no feature of a learner."""
    top: int = Field(4, ge=1, le=MOST_REASONS)
    """How many reasons one row is given."""
    scale: Literal["score", "prediction"] = "score"
    """What contributions add up to: the model's score, such as log odds, or its prediction."""


class ContributionOptions(Strict):
    """Whether to explain the rows."""

    explain: bool | ExplainSpec = False
    """Also split each row's score into a contribution of each driver."""

    @field_validator("explain", mode="before")
    @classmethod
    def _is_flag_or_explain_spec(cls, given: Any) -> Any:
        return parse(ExplainSpec, given) if isinstance(given, dict) else given
