"""The stage that chooses a sampler for each feature, once for the whole job."""

from collections.abc import Iterable
from functools import cached_property

from lossgap.engine.stage import Cost, Stage
from lossgap.inference.estimates import Record
from lossgap.methods import METHODS
from lossgap.numerics.arrays import Columns
from lossgap.samplers.selection import SamplerChoice, SamplerSelector, selection_seconds
from lossgap.study import Study


class SamplerChoices(Record):
    choices: list[tuple[Columns, SamplerChoice]]

    @property
    def names(self) -> dict[Columns, str]:
        return {columns: choice.sampler for columns, choice in self.choices}

    @property
    def poor(self) -> set[Columns]:
        return {columns for columns, choice in self.choices if choice.is_poor}


class SamplerStage(Stage[SamplerChoices, SamplerChoices]):
    name = "samplers"
    part_type = output_type = SamplerChoices

    def __init__(self, study: Study) -> None:
        self._study, sample = study, study.sample
        is_needed = any(METHODS[method].samples for method in study.spec.methods)
        distinct = dict.fromkeys(study.columns.values()) if is_needed else {}
        self._sets = [columns for columns in distinct if len(columns) < sample.n_columns]
        self.cost = Cost.of_items(len(self._sets), selection_seconds(sample, study.spec.sampler))

    def run(self, task: int) -> SamplerChoices:
        sets, asked = self._sets[self.cost.items(task, len(self._sets))], self._study.spec.sampler
        return SamplerChoices(choices=[(each, self._selector.choose(each, asked)) for each in sets])

    def combine(self, parts: Iterable[SamplerChoices]) -> SamplerChoices:
        return SamplerChoices(choices=[choice for part in parts for choice in part.choices])

    @cached_property
    def _selector(self) -> SamplerSelector:
        # The name of a random stream is part of every released number.
        return SamplerSelector(self._study.sample, self._study.seed().at("audition"))
