"""The fields of a result that belong to no one question."""

from lossgap.answer import Answer, DataWarning
from lossgap.tables.options import PredictionTask


class IntervalSummary(Answer):
    method: str
    level: float
    covers: str


class Provenance(Answer):
    data_sha256: str
    versions: dict[str, str]
    model_sha256: str | None = None
    """Of the caller's model, if that was a file."""
    baseline_sha256: str | None = None


class JobFacts(Answer):
    """What was predicted from how many rows, and what could mislead."""

    task: PredictionTask
    target: str | None = None
    positive: str | None = None
    """Of two classes, the one that directions, curves and contrasts are about."""
    loss: str
    n_rows: int
    """The table's usable rows."""
    rows_used: int
    """Those that importances, curves and pairs rest on: fewer if they are a sample."""
    effective_rows: float | None = None
    """How many independent rows of equal weight these are worth. Null if they are just that."""
    interval: IntervalSummary
    warnings: list[DataWarning]
    provenance: Provenance
