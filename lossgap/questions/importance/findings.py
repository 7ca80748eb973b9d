"""What is known of one set of columns besides its importance, and the p-value that this gives."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from lossgap.inference.cluster_sums import ClusterSums
from lossgap.inference.mixed import TestOutcome
from lossgap.inference.mixed.pairs import PairOutcome
from lossgap.models.samplers.selection import SamplerChoice
from lossgap.numerics.arrays import Columns
from lossgap.questions.importance import projections
from lossgap.questions.importance.result import ValueContrast
from lossgap.questions.importance.scope import Scope
from lossgap.tables.sample import Sample

HEAVIEST = 0.15  # one row's share of all weight


@dataclass(frozen=True)
class Findings:
    outcome: TestOutcome
    sampler: SamplerChoice | None
    projection: ClusterSums | None
    alone: float | None
    rows_suit_draws: bool
    stand_ins: Columns
    """The other columns that predict much of these."""
    contrasts: list[ValueContrast]
    p_of_pair: float = 1
    """The least adjusted p-value of a pair that matters, and that needs these columns."""

    def with_pairs(
        self, columns: Columns, pairs: Sequence[PairOutcome], scope: Scope
    ) -> "Findings":
        """Without one of its columns a pair is lost too, unless a relative can take the place.

        A pair's test has no guard against standing in for an interaction of other columns. So it
        shows that its columns are needed only if all of its interval is relevant.
        """
        families = scope.families
        own = {at for at in columns if not self.outcome.is_redundant or len(columns) > 1}
        own -= {at for it in families if not own.issuperset(it.columns) for at in it.columns}
        if not (lost := [pair for pair in pairs if not own.isdisjoint(pair.columns)]):
            return self
        test = self.outcome
        sizes = {
            "size": max(test.size, *(pair.size for pair in lost)),
            "lower_size": max(test.lower_size, *(pair.lower for pair in lost)),
            "upper_size": max(test.upper_size, *(pair.upper for pair in lost)),
        }
        clear = [pair for pair in lost if pair.lower >= scope.options.relevance]
        p_value = min((pair.p_adjusted for pair in clear), default=1)
        return replace(self, outcome=test.model_copy(update=sizes), p_of_pair=p_value)

    @property
    def has_sound_draws(self) -> bool:
        """Whether the draws follow the columns' conditional law."""
        is_hard = self.sampler and (self.sampler.is_poor or self.sampler.sampler == "flexible")
        return self.rows_suit_draws and not (is_hard or self.outcome.depends_nonlinearly)

    def p_value(self, is_about_mean: bool) -> float:
        """The test's. The job's own model has a say only for a mean, and with sound draws."""
        if self.projection and self.has_sound_draws and is_about_mean:
            return self.outcome.p_value(projections.p_value(self.projection))
        return self.outcome.p_value()

    def population_lower(
        self, level: float, p_value: float | None, is_residual: bool
    ) -> float | None:
        """Poor draws can make a bound out of nothing, so then the test must agree."""
        if not self.projection:
            return None
        bound = projections.population_lower(self.projection, level)
        if self.has_sound_draws:
            return bound
        if p_value is None:
            return None
        if p_value >= 1 - level:
            return 0.0
        return min(bound, self.outcome.size) if is_residual else bound


def suits_draws(sample: Sample) -> bool:
    """Not if donors come from the past alone, or one row outweighs them."""
    return sample.period is None and bool(sample.weight.max() <= HEAVIEST * len(sample))
