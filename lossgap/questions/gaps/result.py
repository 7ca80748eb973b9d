"""The records of gaps and alerts."""

from typing import Literal

from pydantic import ConfigDict, Field

from lossgap.answer import Answer
from lossgap.questions.result import JobFacts

Quantity = Literal["outcome", "prediction", "loss", "flagged"]
Verdict = Literal["matters", "negligible", "unclear"]
AlertCode = Literal["loss_rose", "prediction_moved", "outcome_moved"]


class Difference(Answer):
    estimate: float
    lower: float
    upper: float
    p_value: float
    """Two-sided."""


class Part(Difference):
    """What one driver adds to a gap."""

    feature: str
    label: str
    """A short name for people. For a family, the member that differs most and how many more."""
    columns: list[str]
    """The one that differs most comes first."""
    p_adjusted: float
    """For the number of drivers."""
    verdict: Verdict
    """It `matters` if it is significant, and not tiny beside the largest part."""
    shift: str
    """In words, how the column itself differs between the two sets."""


class Location(Answer):
    """A column that goes with the outcome in another way than in `versus`."""

    feature: str
    p_adjusted: float
    change: str
    """In words, such as "higher where plan is basic"."""


class Unexplained(Difference):
    """What the parts leave of a gap.

    Of the outcome: like rows have other outcomes. Of the loss: a constant's loss differs too. Of
    the share flagged: the scores crowd otherwise around the threshold.
    """

    located: list[Location] = []
    """Only for the outcome, the clearest first."""


class Gap(Difference):
    """A mean in `segment` minus that in `versus`."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    of: Quantity
    segment: str
    versus: str
    between: str | None
    """The column whose levels these are, unless they are `current` and `baseline`."""
    class_: str | None = Field(validation_alias="class", serialization_alias="class")
    """The class whose share or probability it is about."""
    loss: str | None
    is_of_model: bool
    """Whether it rests on your own model, rather than on a learner fitted to `versus`."""
    segment_mean: float
    versus_mean: float
    parts: list[Part]
    """The largest first. With `unexplained`, they add up to the gap."""
    unexplained: Unexplained | None
    """Null, with no parts, if the two sets hardly overlap."""


class Alert(Answer):
    """A change that is both significant and beyond the spec's `tolerances`."""

    code: AlertCode
    feature: str | None
    """The column that is the leading cause, if one is."""
    message: str


class GapAnswers(JobFacts):
    """A result as far as gaps go."""

    gaps: list[Gap] = []
    alerts: list[Alert] = []
