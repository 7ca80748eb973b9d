"""A study as numbered units of work, in three stages: prepare, score, combine.

A unit is a pure function of the study, its number and the outputs of earlier stages, and its
output is plain JSON. The library runs units in a loop; the service runs them on many machines.
"""

import math
from collections.abc import Sequence
from functools import cache, cached_property
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

from lossgap.learners import Learner
from lossgap.methods import METHODS
from lossgap.sample import Columns
from lossgap.samplers.choice import Audition, Choice, audition_seconds
from lossgap.schedule import SHORTEST_UNIT, schedule
from lossgap.scoring import Scorer
from lossgap.spec import Spec
from lossgap.study import Study, make_study
from lossgap.summary import Record, summarise
from lossgap.table import read_table

Output = Any


class Cut(NamedTuple):
    """What it takes to hand out a plan's units."""

    stages: list[int]
    total: int
    longest_unit: float
    """In seconds, roughly."""


class Plan:
    def __init__(self, study: Study) -> None:
        self.study = study
        self._batches = schedule(study)
        self._sampled = _sampled_sets(study)
        auditions, each = len(self._sampled), audition_seconds(study.sample, study.spec.sampler)
        self._auditions_per_unit = math.ceil(SHORTEST_UNIT / each)
        self._prepare_units = math.ceil(auditions / self._auditions_per_unit)
        self.units = self._prepare_units + sum(batches.units for batches in self._batches) + 1
        self.fits = sum(batches.fits for batches in self._batches)
        self.seconds = each * auditions + sum(batches.seconds for batches in self._batches)
        """A rough time on one core."""
        self._scorer = Scorer(study)

    @property
    def stages(self) -> list[int]:
        """The first unit of each stage. A unit may start once all earlier stages are done."""
        return sorted({0, self._prepare_units, self.units - 1})

    @property
    def cut(self) -> Cut:
        return Cut(self.stages, self.units, max(each.unit_seconds for each in self._batches))

    def needs(self, unit: int) -> range:
        """The units whose outputs this one takes."""
        return range(max(start for start in self.stages if start <= unit))

    def run(self, unit: int, earlier: Sequence[Output]) -> Output:
        """The last unit's output holds the `result`, and the `reruns` that comparisons need."""
        # With more threads, sums would be ordered differently from one machine to the next.
        with _thread_pools().limit(limits=1):
            if unit < self._prepare_units:
                return self._prepare(unit)
            choices = self._choices(earlier[: self._prepare_units])
            if unit < self.units - 1:
                return self._score(unit - self._prepare_units, choices)
            return self._combine(choices, earlier[self._prepare_units :])

    @cached_property
    def _audition(self) -> Audition:
        return Audition(self.study.sample, self.study.seed().at("audition"))

    def _prepare(self, unit: int) -> list[Choice]:
        sets = self._sampled[unit * self._auditions_per_unit :][: self._auditions_per_unit]
        return [self._audition.choose(columns, self.study.spec.sampler) for columns in sets]

    def _choices(self, prepared: Sequence[list[Choice]]) -> dict[Columns, Choice]:
        made = [choice for choices in prepared for choice in choices]
        return dict(zip(self._sampled, made, strict=True))

    def _score(self, unit: int, choices: dict[Columns, Choice]) -> list[Record]:
        for batches in self._batches:
            if unit < batches.units:
                break
            unit -= batches.units
        samplers = {columns: choice["sampler"] for columns, choice in choices.items()}
        return [
            record
            for piece in batches.pieces(unit)
            for record in self._scorer.score(batches, piece, samplers)
        ]

    def _combine(self, choices: dict[Columns, Choice], scored: Sequence[list[Record]]) -> Output:
        records = [record for output in scored for record in output]
        result, reruns = summarise(self.study, choices, records)
        return {
            "result": result.model_dump(mode="json"),
            "reruns": [block.model_dump(mode="json") for block in reruns],
        }

    def rest(self) -> None:
        """Free the memory that is only kept in case the next unit is this plan's too."""
        self._scorer.forget()


def plan_for(data: object, spec: Spec, own_learner: Learner | None = None) -> Plan:
    return Plan(make_study(read_table(data, spec.read), spec, own_learner))


def _sampled_sets(study: Study) -> list[Columns]:
    """The sets that some method draws given other columns."""
    if not any(METHODS[method].samples for method in study.spec.methods):
        return []
    sets = dict.fromkeys(each.columns for each in study.sets)
    return [columns for columns in sets if len(columns) < study.sample.n_columns]


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
