"""A series as callers see it, and what it keeps of each result."""

from datetime import datetime
from typing import Self

from pydantic import JsonValue

from lossgap.answer import Answer
from lossgap.questions.gaps.result import Alert, Quantity
from lossgap.result import ResultData

MOST_SHARES = 50


class Figure(Answer):
    estimate: float
    lower: float | None
    upper: float | None


class DriverShare(Figure):
    feature: str
    columns: list[str]


class Digest(Answer):
    """The figures of a result that are followed over time. Empty until the job has succeeded."""

    n_rows: int | None = None
    skill: float | None = None
    shares: list[DriverShare] = []
    """The leading drivers' parts of the skill."""
    gaps: dict[Quantity, Figure] = {}
    """Against the baseline that the job had. Of more than two classes, only the loss's."""
    alerts: list[Alert] = []

    @classmethod
    def of(cls, result: ResultData) -> Self:
        block = next(iter(result.main_blocks), None)
        shares = [
            DriverShare(feature=row.feature, columns=row.columns, **row.share.model_dump())
            for row in (block.drivers if block else ())
            if row.share and row.share.estimate is not None
        ]
        kinds = [gap.of for gap in result.gaps]
        return cls(
            n_rows=result.n_rows,
            skill=block.model.skill if block else None,
            shares=sorted(shares, key=lambda each: -abs(each.estimate))[:MOST_SHARES],
            gaps={
                gap.of: Figure(estimate=gap.estimate, lower=gap.lower, upper=gap.upper)
                for gap in result.gaps
                if kinds.count(gap.of) == 1
            },
            alerts=result.alerts,
        )


class SeriesItem(Digest):
    job: str
    status: str
    created_at: datetime
    metadata: dict[str, JsonValue]


class SeriesHead(Answer):
    name: str
    baseline: str
    """The job whose table later jobs are compared with. The table stays if the job is deleted."""
    dataset: str
    """That table."""


class Series(SeriesHead):
    items: list[SeriesItem]
    """Oldest first."""
