"""The question of gaps: why a mean differs between two sets of rows."""

from collections.abc import Mapping

from lossgap.answer import DataWarning
from lossgap.engine.stage import ItemStage, Steps, Values
from lossgap.numerics.records import Record
from lossgap.questions.base import Question
from lossgap.questions.gaps.alerts import Alerts
from lossgap.questions.gaps.asked import Asked
from lossgap.questions.gaps.comparison import Comparison
from lossgap.questions.gaps.means import Sums
from lossgap.questions.gaps.ranges import RangeStage
from lossgap.questions.gaps.result import Alert, Gap
from lossgap.questions.gaps.shifts import NOTABLE
from lossgap.questions.gaps.sums import SumStage
from lossgap.questions.result import JobFacts

STRAY = 8  # times the next largest shift in the family; a convention


class Compared(Record):
    gaps: list[Gap]
    alerts: list[Alert]
    warnings: list[DataWarning]


class StrayStage(ItemStage[str, list[int]]):
    """One item, "all": the columns that have shifted far more than the rest of their family.

    Such a column has stopped standing in for the others, whose spread would drown its part.
    """

    name, part_type = "strays before gaps", Values[list[int]]

    def __init__(self, asked: Asked) -> None:
        self._sets, self._families = asked.sets, [] if asked.sets.between else asked.families
        super().__init__(["all"] * bool(self._families), 5e-3 * asked.sets.sample.n_columns)

    def compute(self, item: str) -> list[int]:
        shifts, strays = self._sets.shifts(self._sets.compared[0]), []
        for family in self._families:
            *others, first = sorted(family, key=lambda at: shifts[at].finding.size)
            if shifts[first].finding.size > STRAY * max(shifts[others[-1]].finding.size, NOTABLE):
                strays.append(first)
        return strays


class ComparisonStage(ItemStage[int, Compared]):
    """For each set, its gaps and alerts."""

    name, part_type = "gaps", Values[Compared]

    def __init__(self, asked: Asked, blocks: list[Sums]) -> None:
        self._asked, self._blocks, sample = asked, blocks, asked.sets.sample
        super().__init__(asked.sets.compared, 0.05 + 2e-6 * len(sample) + 5e-3 * sample.n_columns)

    def compute(self, item: int) -> Compared:
        comparison = Comparison(self._asked, Sums.joined(self._blocks), item)
        splits = list(comparison.splits())
        return Compared(
            gaps=[split.gap for split in splits],
            alerts=Alerts(comparison, splits).all(),
            warnings=comparison.warnings(),
        )


class GapQuestion(Question[JobFacts]):
    needs_outcome = False

    def __init__(self, asked: Asked | None) -> None:
        self._asked, self._found = asked, list[Compared]()

    def prepare(self) -> Steps[None]:
        if self._asked:
            strays = yield from StrayStage(self._asked).by_item()
            asked = self._asked.with_apart(strays.get("all", []))
            rows = asked.sets.every_row
            sums = yield from (RangeStage(asked, rows) if rows else SumStage(asked)).request()
            self._found = (yield from ComparisonStage(asked, sums.values).request()).values

    def answer(self, result: JobFacts) -> Mapping[str, object]:
        if not self._asked:
            return {}
        warnings = [warning for each in self._found for warning in each.warnings]
        return {
            "gaps": [gap for each in self._found for gap in each.gaps],
            "alerts": [alert for each in self._found for alert in each.alerts],
            "warnings": [*result.warnings, *warnings],
        }
