"""The stages of the test: of each feature, and of the groups whose columns may hide each other."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from lossgap.engine.stage import ItemStage, Values
from lossgap.inference.mixed import Tester, TestOutcome
from lossgap.inference.multiplicity import adjust
from lossgap.numerics.arrays import Columns
from lossgap.numerics.records import Record
from lossgap.numerics.timings import rough_seconds
from lossgap.questions.importance.masking import (
    GROUPS_SHARE,
    GroupSearch,
    MaskedGroup,
    related_trees,
)
from lossgap.questions.importance.scope import Scope
from lossgap.tables.case_control import without_class_weights
from lossgap.tables.design.screening import design_cells
from lossgap.tables.sample import Sample
from lossgap.tables.splits import at_most

MOST_CELLS, FEWEST_ROWS, MOST_ROWS = 3_000_000, 5000, 50_000
MOST_SHARED_CELLS = 300_000  # a limit of memory: the tester of such a table outlives its stage

ByCause = tuple[int, Columns]
"""The position of a cause, and a set of columns."""


def rows_for_tests(sample: Sample) -> int:
    """The rows that tests take of a large table. So many detect effects well below `relevance`."""
    affordable = min(max(MOST_CELLS // sample.n_columns, FEWEST_ROWS), MOST_ROWS)
    return min(affordable, len(sample))


class Testing(NamedTuple):
    tester: Tester
    size_ratio: float
    """What one of its sizes is in the job's rows."""


class Testers:
    """Makes the tester of a cause when a task needs it, and keeps the last."""

    def __init__(self, scope: Scope) -> None:
        self._scope, sample = scope, scope.crossfit.sample
        is_small = sample.x.size <= MOST_SHARED_CELLS
        self._last: dict[int, Testing] = scope.crossfit.shared["testers"] if is_small else {}
        rows, columns = rows_for_tests(sample), sample.n_columns
        self.cells = design_cells(sample, rows) * sample.outcome.n_free_outputs
        self.seconds_each = rough_seconds("test", rows, self.cells, rows * columns)

    def of(self, cause: int) -> Testing:
        if cause not in self._last:
            crossfit, seed = self._scope.crossfit, self._scope.crossfit.seed().at("tests")
            rows, size_ratio = without_class_weights(crossfit.rows(cause).net_of_offset())
            rows = at_most(rows, rows_for_tests(rows), seed)
            self._last.clear()
            tester = Tester(rows, crossfit.loss.quantile, self._scope.level, seed)
            self._last[cause] = Testing(tester, size_ratio)
        return self._last[cause]


class TestStage(ItemStage[ByCause, TestOutcome]):
    __test__ = False  # for pytest, which goes by the name
    name, part_type = "tests", Values[TestOutcome]

    def __init__(self, scope: Scope, items: Sequence[ByCause]) -> None:
        self._testers = Testers(scope)
        # A family is kept apart from another only to say more, so that must not mask it.
        self._stand_ins = {family.columns: family.stand_ins for family in scope.families}
        super().__init__(items, self._testers.seconds_each)

    @classmethod
    def of_features(cls, scope: Scope) -> "TestStage":
        sets = scope.column_sets(scope.tested_methods)
        return cls(scope, list(product(scope.crossfit.causes, sets)))

    def compute(self, item: ByCause) -> TestOutcome:
        cause, columns = item
        (tester, ratio), sizes = self._testers.of(cause), ("size", "lower_size", "upper_size")
        found = tester.test(columns, self._stand_ins.get(columns, ()))
        return found.model_copy(update={name: ratio * getattr(found, name) for name in sizes})


class Searched(Record):
    has_related_columns: bool
    """Whether there was anything to search, so that the search took its part of the level."""
    groups: list[MaskedGroup]


class SearchStage(ItemStage[int, Searched]):
    """For each cause, the groups whose columns hide each other."""

    name, part_type = "groups", Values[Searched]

    def __init__(self, scope: Scope, tests: Mapping[ByCause, TestOutcome]) -> None:
        self._scope, self._tests, self._testers = scope, tests, Testers(scope)
        causes = scope.crossfit.causes if scope.searches_groups else []
        super().__init__(causes, rough_seconds("groups", self._testers.cells))

    def compute(self, item: int) -> Searched:
        scope, tester = self._scope, self._testers.of(item).tester
        sets = scope.column_sets(scope.tested_methods)
        p_values = np.array([self._tests[item, columns].p_value() for columns in sets])
        adjusted = adjust(p_values, scope.options.adjust) / (1 - GROUPS_SHARE)
        families = [each.columns for each in scope.family_features]
        related = {at for columns in families for at in columns}
        singles = [each.columns for each in scope.features if not each.is_group]
        drivers = [*families, *(each for each in singles if each[0] not in related)]
        p_by_set = dict(zip(sets, adjusted, strict=True))
        significant = [
            each
            for each in drivers
            if min(p_by_set.get(it, 1) for it in (each, *((at,) for at in each))) < 1 - scope.level
        ]
        trees = related_trees(tester.screen, drivers)
        groups = GroupSearch(tester, trees, significant, scope.level).groups()
        return Searched(has_related_columns=bool(trees), groups=groups)
