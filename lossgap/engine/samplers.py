"""The stage that chooses a sampler for each set of columns, once for the whole job."""

from collections.abc import Iterable
from functools import cached_property

from lossgap.engine.crossfit import CrossFit
from lossgap.engine.stage import ItemStage, Values
from lossgap.models.samplers.selection import SamplerChoice, SamplerSelector, selection_seconds
from lossgap.numerics.arrays import Columns


class SamplerStage(ItemStage[Columns, SamplerChoice]):
    name, part_type = "samplers", Values[SamplerChoice]

    def __init__(self, crossfit: CrossFit, sets: Iterable[Columns]) -> None:
        self._crossfit, sample = crossfit, crossfit.sample
        partial = [columns for columns in sets if len(columns) < sample.n_columns]
        super().__init__(partial, selection_seconds(sample, crossfit.options.sampler))

    def compute(self, item: Columns) -> SamplerChoice:
        return self._selector.choose(item, self._crossfit.options.sampler)

    @cached_property
    def _selector(self) -> SamplerSelector:
        crossfit, whole = self._crossfit, self._crossfit.whole(0)
        return SamplerSelector(
            crossfit.sample, crossfit.seed().at("samplers"), whole.pool if whole else None
        )
