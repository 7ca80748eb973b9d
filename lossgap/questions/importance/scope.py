"""The scope of a job's importances: what is scored, by which methods, models and test."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from lossgap.engine.crossfit import CrossFit
from lossgap.engine.folds import schemes
from lossgap.engine.folds.schemes import AllFolds, HeldOut, InParts, NoFit, Scheme
from lossgap.engine.race import Winner
from lossgap.models.fitted.base import FittedModel
from lossgap.models.learners import NamedLearner
from lossgap.numerics.arrays import Columns
from lossgap.questions.base import Labels
from lossgap.questions.importance.features import Feature, family_features
from lossgap.questions.importance.methods import METHODS
from lossgap.questions.importance.options import ImportanceOptions, Test
from lossgap.tables.families import Family
from lossgap.tables.segments import View

# These bound the memory of one fold of the caller's model.
ROWS_PER_FOLD, PREDICTIONS_PER_FOLD, DRAWN_PER_FOLD = 20_000, 200_000, 5_000_000
FEWER_GROUPS, ROWS_FOR_ALL_GROUPS = 40, 4000

SUBSAMPLE_FOLDS = 3
"""More give the same widths in more time, and two narrow the bands: benchmarks/tuning/folds.py."""


@dataclass(frozen=True)
class Scope:
    crossfit: CrossFit
    labels: Labels
    options: ImportanceOptions
    features: Sequence[Feature]
    learners: Mapping[str, NamedLearner]
    """By method, in the order asked for. Until the race has ended, `auto` stands for one."""
    model: FittedModel | None = None
    """The caller's own, which every learner then answers with."""
    rivals: Mapping[str, NamedLearner] = field(default_factory=dict)
    """By method, the runner-up of a close race."""
    families: Sequence[Family] = ()
    """Empty until a stage has found them."""
    stand_ins: Mapping[int, Columns] = field(default_factory=dict)
    """For each column, the others that predict much of it."""
    searched: Mapping[Columns, float] | None = None
    """The families that the search for masked columns has found, each with the factor on its
    p-value. None if there was no search."""

    @property
    def methods(self) -> list[str]:
        return list(self.learners)

    @property
    def level(self) -> float:
        return self.crossfit.options.interval.level

    @property
    def tested_methods(self) -> list[str]:
        return [method for method in self.methods if self.test(method) == "residual"]

    @property
    def has_families(self) -> bool:
        is_used = any(METHODS[method].contrast.is_identity for method in self.methods)
        has_singles = not all(feature.is_group for feature in self.features)
        has_several = len(self.labels.columns) > 1
        return bool(self.options.families) and is_used and has_singles and has_several

    @property
    def searches_groups(self) -> bool:
        """What is asked of a fitted model is known beforehand, so no group is added for one."""
        return bool(self.tested_methods) and self.has_families and not self.model

    @property
    def has_plain_folds(self) -> bool:
        """Whether each fold is trained on all the others."""
        sample, resampling = self.crossfit.sample, self.crossfit.options.resampling
        return resampling == "k_fold" and sample.holdout is None and sample.period is None

    @cached_property
    def family_features(self) -> list[Feature]:
        return family_features(self.families, self.features, self.labels.columns)

    def with_winner(self, winner: Winner) -> "Scope":
        """With this learner in place of `auto`."""
        raced = [method for method, each in self.learners.items() if each.name == "auto"]
        learners = {**self.learners, **dict.fromkeys(raced, NamedLearner.of(winner.name))}
        if not (winner.runner_up and self.crossfit.has_interval):
            return replace(self, learners=learners)
        rivals = dict.fromkeys(raced, NamedLearner.of(winner.runner_up))
        return replace(self, learners=learners, rivals=rivals)

    def with_groups(self, groups: Mapping[Columns, float]) -> "Scope":
        """With these groups as families, in place of those that they contain."""
        taken = {column for columns in groups for column in columns}
        kept = [family for family in self.families if taken.isdisjoint(family.columns)]
        found = [Family(columns, redundant=columns[0], explained=0) for columns in groups]
        return replace(self, families=sorted([*kept, *found]), searched=groups)

    def scored(self, method: str) -> list[Feature]:
        """The features, and then the families. A contrast that shares out credit needs none."""
        families = self.family_features if METHODS[method].contrast.is_identity else []
        named = {each.name for each in self.features} if families else set()
        return [*self.features, *(each for each in families if each.name not in named)]

    def column_sets(self, methods: Iterable[str]) -> list[Columns]:
        """The distinct sets of columns that any of these methods scores."""
        return list(dict.fromkeys(each.columns for m in methods for each in self.scored(m)))

    def test(self, method: str, view: View | None = None) -> Test:
        """The residual test is about all rows, and about what the job's own loss predicts."""
        test, crossfit = self._own_test(method), self.crossfit
        is_other = view and (
            view.segment is not None
            or crossfit.losses[view.loss].quantile != crossfit.loss.quantile
        )
        return "interval" if is_other and test == "residual" else test

    def scheme(self, name: str, on_subsamples: bool = False) -> Scheme:
        """The method's own scheme, or a quicker form of it for subsamples and for huge tables."""
        method, options, sample = METHODS[name], self.crossfit.options, self.crossfit.sample
        if self.model:
            return self.fitted_scheme(name)
        kind = method.scheme
        if kind is HeldOut and not method.refits and self.has_plain_folds:
            are_means = all(loss.is_mean for loss in self.crossfit.losses.values())
            is_huge = len(sample) > 2 * schemes.PART_ROWS * options.folds and sample.is_plain
            # Subsamples only tell how much an estimate varies, so their folds may share work.
            if on_subsamples:
                return AllFolds(min(options.folds, SUBSAMPLE_FOLDS), options.repeats)
            kind = InParts if are_means and is_huge else HeldOut
        return kind.of(options, sample)

    def fitted_scheme(self, name: str) -> NoFit:
        """As few folds of the caller's model as its samplers and memory allow."""
        assert self.model
        method, options, sample = METHODS[name], self.crossfit.options, self.crossfit.sample
        features = {each.name: each.columns for each in self.scored(name)}
        contrast, per_row = method.contrast(features, sample.n_columns), self.model.seconds_per_row
        rows = min(ROWS_PER_FOLD, PREDICTIONS_PER_FOLD // sample.outcome.prediction_size)
        if not contrast.is_identity:  # trees have no short cut for many columns at once
            rows, per_row = rows // 10, max(per_row, min(15 * per_row, 3e-6))
        rows = max(min(rows, DRAWN_PER_FOLD // options.draws), 1)
        wanted = max(math.ceil(len(sample) / rows), options.folds if method.uses_sampler else 1)
        scheme = NoFit(wanted, seconds_per_row=per_row)
        if contrast.is_sampled:
            # Each group is a fold with terms of its own, so the interval includes their error.
            wanted = FEWER_GROUPS if len(sample) < ROWS_FOR_ALL_GROUPS else schemes.GROUPS
            scheme = replace(scheme, most_groups=wanted)
        return replace(scheme, n_folds=min(wanted, scheme.n_groups(sample), sample.n_clusters))

    def _own_test(self, method: str) -> Test:
        if self.options.test != "auto":
            return self.options.test
        if not self.crossfit.has_interval:
            return "none"
        return "residual" if METHODS[method].is_conditional and not self.model else "interval"
