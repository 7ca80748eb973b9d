"""One block of a result: a method's sizes, p-values, verdicts and ranks for one cause and view."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from lossgap.inference.differences import RankSet, rank_sets
from lossgap.inference.mixed import TestOutcome
from lossgap.inference.multiplicity import adjust
from lossgap.numerics.arrays import Columns, Floats, finite_or_none
from lossgap.questions.importance.agreement import Agreement, Size
from lossgap.questions.importance.comparisons import Comparer
from lossgap.questions.importance.features import Feature
from lossgap.questions.importance.findings import Findings
from lossgap.questions.importance.masking import GROUPS_SHARE
from lossgap.questions.importance.methods import METHODS
from lossgap.questions.importance.projections import has_population_bound
from lossgap.questions.importance.result import (
    Importance,
    MethodResult,
    ModelSummary,
    Rest,
    Verdict,
)
from lossgap.questions.importance.scope import Scope
from lossgap.questions.importance.sizes import Sizes
from lossgap.questions.importance.verdicts import VerdictRule
from lossgap.tables.segments import View

LEAST_SKILL = 0.002  # the default `relevance`: a model with less has none, and so bounds nothing


class Block:
    """Features are named by their position among those that the method scores."""

    def __init__(
        self,
        scope: Scope,
        name: str,
        cause: int,
        view: View,
        sizes: Sizes,
        model_loss: float,
        findings: Sequence[Findings],
    ) -> None:
        self.name, self.cause, self.view = name, cause, view
        self._scope, self._sizes = scope, sizes
        self._model_loss, self._findings = model_loss, findings
        self._scored, self.test = scope.scored(name), scope.test(name, view)
        self._unit = scope.labels.target.unit ** scope.crossfit.losses[view.loss].degree
        self._skill = 1 - model_loss / sizes.baseline_loss if sizes.baseline_loss else None
        self._rule = VerdictRule(scope.level, scope.options.relevance)
        self.agreement = Agreement(
            scope.level, scope.options.relevance, self._skill or 0, METHODS[name].ratio_to_loco
        )
        families = scope.family_features if METHODS[name].contrast.is_identity else []
        by_column = {at: self._scored.index(each) for each in families for at in each.columns}
        self._family_of = {
            at: by_column[each.columns[0]]
            for at, each in enumerate(self._scored)
            if not each.is_group and each.columns[0] in by_column
        }
        self._drivers = [at for at in range(len(self._scored)) if at not in self._family_of]
        self._p_values, self._p_adjusted = self._tested()
        self._agreed = self._agreed_sizes()
        self._figures = sizes.records(self._agreed, self._unit)

    @cached_property
    def comparer(self) -> Comparer:
        labels, segment = self._scope.labels, self.view.segment
        values = np.array([plain.estimate for plain, _ in self._figures], float) / self._unit
        return Comparer(
            method=self.name,
            cause=labels.causes[self.cause],
            loss=self.view.loss,
            segment=None if segment is None else labels.segments[segment],
            features=[each.name for each in self._scored],
            estimates=self._sizes.plain.replaced(value=values),
            level=self._scope.level,
            unit=self._unit,
        )

    @property
    def rest_columns(self) -> Columns:
        """Those in no driver that matters. None without verdicts."""
        mattering = [self._scored[at] for at in self._drivers if self._verdict(at) == "matters"]
        taken = [column for each in mattering for column in each.columns]
        return tuple(self._scope.crossfit.sample.others(taken)) if self._agreed else ()

    @property
    def missed(self) -> list[Feature]:
        """The drivers whose size is the test's, because the learner has not found their effect."""
        return [
            self._scored[at]
            for at in self._drivers
            if (test := self._outcome(at))
            and self._verdict(at) == "matters"
            and self.agreement.is_missed(self._sizes.measured[at], test)
        ]

    @property
    def poorly_drawn(self) -> set[Columns]:
        """The features whose draws are poor, unless the test, which has none, allows their size."""
        return {
            self._scored[at].columns
            for at, findings in enumerate(self._findings)
            if METHODS[self.name].uses_sampler and findings.sampler and findings.sampler.is_poor
            if not self._is_within_test(at)
        }

    def result(self, rest: Rest | None) -> MethodResult:
        importances = self._ranked(list(range(len(self._scope.features))))
        return MethodResult(
            method=self.name,
            cause=self.comparer.cause,
            question=METHODS[self.name].question,
            model=ModelSummary(
                learner=self._scope.learners[self.name].spec,
                loss=self._unit * self._model_loss,
                baseline_loss=self._unit * self._sizes.baseline_loss,
                skill=self._skill,
            ),
            importances=importances,
            test=self.test,
            drivers=self._ranked(self._drivers) if self._family_of else importances,
            loss=self.view.loss,
            segment=self.comparer.segment,
            n_rows=self._sizes.n_rows,
            rest=rest,
        )

    def _tested(self) -> tuple[Floats, Floats]:
        """The p-values, and those adjusted. What a member adds, its family adds too."""
        scope, method = self._scope, self._scope.options.adjust
        if self.test == "none":
            p_values = np.full(len(self._scored), np.nan)
        elif self.test == "interval":
            p_values = self._sizes.plain.p_values(self._sizes.null_value)
        else:
            is_about_mean = scope.crossfit.loss.quantile is None
            p_values = np.array([each.p_value(is_about_mean) for each in self._findings])
        adjusted = adjust(p_values, method).copy()
        if self.test == "residual" and scope.searched is not None and method != "none":
            found = np.array([scope.searched.get(each.columns, 0) for each in self._scored])
            adjusted[found == 0] = adjust(p_values[found == 0], method) / (1 - GROUPS_SHARE)
            adjusted = np.minimum(np.where(found, found * p_values, adjusted), 1)
        if self.test == "residual":
            of_pairs = [each.p_of_pair for each in self._findings]
            p_values, adjusted = np.minimum(p_values, of_pairs), np.minimum(adjusted, of_pairs)
        for member, family in self._family_of.items():
            if self.test == "residual":
                p_values[family] = min(p_values[family], p_values[member])
            adjusted[family] = min(adjusted[family], adjusted[member])
        return p_values, adjusted

    def _agreed_sizes(self) -> list[Size]:
        """None unless the block has an interval and a test."""
        measured = self._sizes.measured
        if np.isnan(self._p_adjusted).any() or np.isnan(measured).any():
            return []
        sizes = []
        for at, size in enumerate(measured):
            size = self.agreement.agreed(
                size, self._p_values[at], self._p_adjusted[at], self._outcome(at)
            )
            sizes.append(size if self._is_bounded(at) else self.agreement.unbounded(size))
        for member, family in self._family_of.items():
            sizes[family] = sizes[family].at_least(sizes[member])
        for member, family in self._family_of.items():
            # Beside its relatives a member adds little, whatever they tell together.
            if self._rule.verdict(sizes[family], self._p_adjusted[family]) == "unclear":
                sizes[member] = self.agreement.unbounded(sizes[member])
        return sizes

    def _is_bounded(self, at: int) -> bool:
        """Whether a low upper limit shows that the feature is small."""
        if self.view.segment is None and (self._skill or 0) < LEAST_SKILL:
            return False
        if (test := self._outcome(at)) is None:  # "0 to 0" shows only that a learner never used it
            return bool(self._scope.model or self._sizes.scaled.std_error[at])
        predicts_alone = (self._findings[at].alone or 0) > self._scope.options.relevance
        is_masked = predicts_alone and test.is_redundant and at not in self._family_of
        return test.is_bounded and not is_masked

    def _is_within_test(self, at: int) -> bool:
        if not (self._agreed and (test := self._outcome(at))):
            return False
        return self._agreed[at].estimate <= self.agreement.by_test(test).upper

    def _outcome(self, at: int) -> TestOutcome | None:
        return self._findings[at].outcome if self.test == "residual" else None

    def _verdict(self, at: int) -> Verdict | None:
        if not self._agreed:
            return None
        family = self._verdict(self._family_of[at]) if at in self._family_of else None
        return self._rule.verdict(self._agreed[at], self._p_adjusted[at], family)

    def _ranked(self, among: list[int]) -> list[Importance]:
        estimates = self.comparer.estimates
        sets = rank_sets(estimates, among, self._scope.level)
        order = np.argsort(-estimates.value[among], kind="stable").tolist()
        return [self._row(among[at], rank, sets[at]) for rank, at in enumerate(order, 1)]

    def _row(self, at: int, rank: int, rank_set: RankSet) -> Importance:
        feature, family, verdict = self._scored[at], self._family_of.get(at), self._verdict(at)
        (plain, scaled), findings = self._figures[at], self._findings[at]
        is_main = self.view == self._scope.crossfit.views[0]
        return Importance(
            feature=feature.name,
            columns=feature.members,
            rank=rank,
            rank_lower=rank_set[0],
            rank_upper=rank_set[1],
            **plain.model_dump(exclude={"df", "scale"}),
            null_value=self._unit * self._sizes.null_value,
            p_value=finite_or_none(self._p_values[at]),
            p_adjusted=finite_or_none(self._p_adjusted[at]),
            scaled=scaled,
            adjusted=self._sizes.adjusted(at, len(feature.columns), self._model_loss),
            verdict=verdict,
            family=None if family is None else self._scored[family].name,
            alone=findings.alone if is_main else None,
            population_lower=self._population_lower(at),
            masked_by=self._masked_by(at) if verdict in ("unclear", "shared") else None,
            rows_needed=self._rows_needed(at) if verdict == "unclear" else None,
            contrasts=findings.contrasts if self.test == "residual" else None,
        )

    def _masked_by(self, at: int) -> list[str]:
        own, hiding = self._scored[at].columns, list(self._findings[at].stand_ins)
        if at in self._family_of:
            hiding += self._scored[self._family_of[at]].columns
        elif not METHODS[self.name].is_conditional:
            return []
        return [
            self._scope.labels.columns[each] for each in dict.fromkeys(hiding) if each not in own
        ]

    def _rows_needed(self, at: int) -> int | None:
        """By the test's own figures, where it has any, since the verdict rests on the test."""
        test = self._outcome(at)
        size = self.agreement.by_test(test) if test and test.upper_size else self._agreed[at]
        return self._rule.rows_needed(size, self._sizes.n_rows, len(self._scored))

    def _population_lower(self, at: int) -> float | None:
        if self.view.segment is not None or not has_population_bound(self._scope, self.name):
            return None
        p_value, is_residual = finite_or_none(self._p_values[at]), self.test == "residual"
        return self._findings[at].population_lower(self._scope.level, p_value, is_residual)
