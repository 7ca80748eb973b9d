"""The table of methods. Each is a restriction, and a scheme that says where it is judged."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from lossgap.arrays import Floats
from lossgap.fold import Fold
from lossgap.restrictions import (
    conditional,
    distillation,
    loco,
    permutation,
    relearn,
    shapley,
    zero_coefficient,
)
from lossgap.sample import Columns
from lossgap.schemes import HELD_OUT, IN_SAMPLE, OUT_OF_BAG, Scheme

Terms = list[tuple[int, float]]
"""The positions of features, each with a weight."""


@dataclass(frozen=True)
class Method:
    restrict: Callable[[Fold, Columns], Iterator[Floats]]
    question: str
    scheme: Scheme = HELD_OUT
    refits: bool = False
    samples: bool = False
    """It draws columns given the others."""
    distils: bool = False
    """It loses accuracy even when nothing is removed, and that gap is its null value."""
    learner: str | None = None
    """The only learner that it works with."""
    blend: Callable[[Fold, Columns], Mapping[Columns, float]] | None = None
    """The importance as a weighted sum over several sets of removed columns."""

    @property
    def is_conditional(self) -> bool:
        """It credits a column only with what the other columns cannot supply."""
        return (self.refits or self.samples) and not self.blend

    def terms(self, fold: Fold, features: Sequence[Columns]) -> dict[Columns, Terms]:
        """Each set of columns that the features' blends remove, and its weights in them."""
        assert self.blend
        terms = defaultdict(list)
        for at, columns in enumerate(features):
            for removed, weight in self.blend(fold, columns).items():
                terms[removed].append((at, weight))
        return terms


METHODS = {
    "permutation": Method(
        permutation.restrict,
        "How much does the fitted model rely on this feature, even where others could stand in?",
    ),
    "conditional": Method(
        conditional.restrict,
        "How much does the fitted model rely on what this feature adds to the other columns?",
        samples=True,
    ),
    "loco": Method(
        loco.restrict,
        "How much worse does a model predict that was fitted without this feature?",
        refits=True,
    ),
    "permute_relearn": Method(
        relearn.after_shuffling,
        "How much worse does a model predict that was fitted with this feature shuffled?",
        refits=True,
    ),
    "conditional_relearn": Method(
        relearn.after_drawing,
        "How much worse does a model predict that was fitted with this feature drawn from what "
        "the other columns say about it?",
        refits=True,
        samples=True,
    ),
    "williamson": Method(
        distillation.restrict,
        "How much worse does the best imitation of the model without this feature predict new "
        "rows?",
        refits=True,
        distils=True,
    ),
    "williamson_in_sample": Method(
        distillation.restrict,
        "How much worse does the best imitation of the model without this feature fit the rows "
        "that both were trained on?",
        scheme=IN_SAMPLE,
        refits=True,
        distils=True,
    ),
    "breiman_cutler": Method(
        permutation.restrict,
        "How much does a single tree of the forest rely on this feature, on average?",
        scheme=OUT_OF_BAG,
        learner="random_forest",
    ),
    "zero_coefficient": Method(
        zero_coefficient.restrict,
        "How much worse does the linear model predict with this feature's coefficients at zero?",
        learner="linear",
    ),
    "shapley": Method(
        loco.restrict,
        "What is this feature's fair share of the model's whole gain over a constant?",
        refits=True,
        blend=shapley.blend,
    ),
}
