"""The records of pairs of columns that act together."""

from typing import Literal

from pydantic import ConfigDict, Field

from lossgap.answer import Answer, Estimate
from lossgap.questions.importance.result import ImportanceAnswers

Value = float | str | None
"""A number, a date or a level. Null stands for a gap."""


class JointLine(Answer):
    """The effect along one column, at one value of the other."""

    value: Value
    effects: list[float | None]
    """Null where too few rows lie."""
    rows: list[int]
    """The rows that lie nearest to each point."""


class JointEffect(Answer):
    """What two columns do together, against an average row and with the others held fixed."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    across: str
    values: list[Value]
    """Of the column `across`: levels, or else quantiles and any gap."""
    is_ordered: bool
    by: str
    lines: list[JointLine]
    """For some values of the column `by`."""
    scale: Literal["difference", "odds_ratio", "rate_ratio", "hazard_ratio"]
    class_: str | None = Field(None, alias="class")
    """The class that it is about."""


class Interaction(Answer):
    """The test of whether the effects of two columns add up, on the scale of the link."""

    features: list[str]
    cause: str | None = None
    scaled: Estimate
    """The loss that the pair saves beyond each column's own effect and the other pairs that
    matter, as a share of a blind guess's. For a fitted model, a share of its score's variance."""
    p_value: float
    p_adjusted: float
    """For all pairs that were screened, whatever the spec's `adjust`, and for a few odd rows."""
    verdict: Literal["matters", "negligible", "unclear"]
    joint: JointEffect | None = None
    """For a pair that matters."""


class InteractionAnswers(ImportanceAnswers):
    """A result as far as pairs go."""

    interactions: list[Interaction] | None = None
    """The clearest first."""

    @property
    def mattering_pairs(self) -> list[Interaction]:
        return [each for each in self.interactions or [] if each.verdict == "matters"]
