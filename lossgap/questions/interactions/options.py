"""The field of a spec that asks for pairs of columns."""

from pydantic import Field

from lossgap.validation import Strict


class InteractionOptions(Strict):
    """How many pairs to report."""

    interactions: int | None = Field(None, ge=0, le=100)
    """How many pairs of columns that may act together to report: 10 by default, or 0 if the
    interval is none."""
