"""The fields of a spec that ask why two sets of rows differ."""

from pydantic import Field

from lossgap.validation import Strict


class Tolerances(Strict):
    """The least changes that raise an alert. They are conventions."""

    loss: float = Field(0.02, ge=0)
    """As a share of the baseline's loss."""
    prediction: float = Field(0.1, ge=0)
    """In standard deviations of the baseline's predictions, or of its errors if smaller."""
    outcome: float = Field(0.05, ge=0)
    """In standard deviations of the baseline's outcomes."""


class GapOptions(Strict):
    """What the table is compared with. `between` is among the table's own options."""

    baseline: str | None = None
    """Rows to compare the table with, such as last month's: a file, or a stored dataset's id."""
    series: str | None = Field(None, max_length=100, pattern=r"^\w[\w .:@+-]*$")
    """On a service, a name for a model's history. Its first job is the later ones' baseline."""
    threshold: float | None = Field(None, gt=0, lt=1)
    """For gaps with two classes: the probability from which a row is flagged."""
    tolerances: Tolerances = Tolerances()
    """The least changes that raise an alert."""
