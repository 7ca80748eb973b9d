"""The stages that find which columns the others predict, and then grow their families."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lossgap.engine.crossfit import CrossFit
from lossgap.engine.stage import ItemStage, Steps, Values
from lossgap.numerics.arrays import Columns
from lossgap.numerics.timings import rough_seconds
from lossgap.questions.importance.scope import Scope
from lossgap.questions.importance.shared_gaps import telling_gaps, with_gap_families
from lossgap.tables.design.screening import design_cells
from lossgap.tables.families import Family, FamilyFinder, exact_families
from lossgap.tables.families.growth import REDUNDANT, most_rows

MASKING = 1 / 3  # of a column's variance: its test then needs half as many rows again
MOST_STAND_INS = 3


def find_families(scope: Scope) -> Steps[Scope]:
    """The scope with its families, if it is to have any."""
    if not scope.has_families:
        return scope
    found = yield from RedundancyStage(scope.crossfit).by_item()
    explained = {column: each.share for column, each in found.items()}
    families = yield from FamilyStage(scope.crossfit, explained).by_item()
    stand_ins = {column: each.stand_ins for column, each in found.items()}
    return replace(scope, families=families.get("all", []), stand_ins=stand_ins)


class Explained(NamedTuple):
    share: float
    """Of a column's variance, that the others predict."""
    stand_ins: Columns
    """Those with the largest parts in that, if it is notable."""


class RedundancyStage(ItemStage[int, Explained]):
    name, part_type, sizes_later_stages = "redundancy", Values[Explained], True

    def __init__(self, crossfit: CrossFit) -> None:
        self._crossfit = crossfit
        super().__init__(range(crossfit.sample.n_columns), _seconds(crossfit))

    def compute(self, item: int) -> Explained:
        share, parts = self._finder.explain(item, [item])
        leading = np.argsort(-parts, kind="stable")[: MOST_STAND_INS * (share >= MASKING)]
        return Explained(share, tuple(leading[parts[leading] >= parts.max() / 3].tolist()))

    @cached_property
    def _finder(self) -> FamilyFinder:
        return _finder(self._crossfit)


class FamilyStage(ItemStage[str, list[Family]]):
    """One item, "all", since each family depends on those grown before it."""

    name, part_type, sizes_later_stages = "families", Values[list[Family]], True

    def __init__(self, crossfit: CrossFit, explained: Mapping[int, float]) -> None:
        self._crossfit, self._explained = crossfit, explained
        fits = 2 + 2 * sum(share >= REDUNDANT for share in explained.values())
        super().__init__(["all"], fits * _seconds(crossfit))

    def compute(self, item: str) -> list[Family]:
        sample, seed = self._crossfit.sample, self._crossfit.seed()
        exact = exact_families(sample, seed.at("exact"))
        grown = _finder(self._crossfit).grow(exact, self._explained)
        return with_gap_families(grown, telling_gaps(sample, seed))


def _finder(crossfit: CrossFit) -> FamilyFinder:
    return FamilyFinder(crossfit.sample, crossfit.seed().at("families"))


def _seconds(crossfit: CrossFit) -> float:
    sample = crossfit.sample
    rows, columns = min(len(sample), most_rows(sample)), sample.n_columns
    return rough_seconds("redundancy", design_cells(sample, rows), rows * columns)
