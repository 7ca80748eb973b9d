"""The rule for alerts: a change must be significant, and beyond its tolerance.

A fault in one column often shows in that column's part long before it shows in the whole gap, so
both are tested. Bonferroni's bound holds all the tests of a job together to its level.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from lossgap.inference.estimates import Estimates
from lossgap.numerics.arrays import Flags, Floats
from lossgap.questions.gaps import sentences
from lossgap.questions.gaps.comparison import Comparison, Split
from lossgap.questions.gaps.means import estimates, two_sided
from lossgap.questions.gaps.result import Alert, AlertCode, Gap, Part
from lossgap.questions.gaps.verdicts import FAIR_PART

# The shares of the level. The loss gets most, since a scrambled column shows nowhere else.
LOSS, LOSS_PARTS, PREDICTION, OUTCOME = 0.1, 0.5, 0.2, 0.2
HAS_SKILL = 0.01  # the p-value from which a learner's use of a driver is more than chance


class Alerts:
    """Those of one comparison."""

    def __init__(self, comparison: Comparison, splits: Sequence[Split]) -> None:
        self._comparison, self._splits = comparison, splits
        self._limits = comparison.asked.options.tolerances
        self._asked = asked = comparison.asked
        self._alpha = (1 - asked.level) / len(asked.sets.compared)
        self._drivers = list(asked.drivers)

    def all(self) -> list[Alert]:
        """At most one of each kind, the gravest first."""
        kinds = [self._of_loss(), self._of_predictions(), self._of_outcomes()]
        if self._asked.sets.between and not self._asked.is_fitted:
            del kinds[:2]  # nobody would apply one level's learner to another level
        return [alert for found in kinds if (alert := next(found, None))]

    def _of_loss(self) -> Iterator[Alert]:
        for gap, _, found in self._of("loss"):
            least, parts = self._limits.loss * gap.versus_mean, found.value[1:]
            has_changed = np.any([self._changes(it)[0] for it in self._of("prediction")], axis=0)
            # A driver that has changed has passed a test already, so it needs no correction here.
            tested = max(int(np.count_nonzero(found.std_error[1:])), 1)
            levels = self._alpha * np.append(LOSS, np.where(has_changed, 1, LOSS_PARTS / tested))
            has_risen = (found.p_values() < levels) & (found.value >= least)
            # Other parts may clearly make up for one that has risen.
            causes = has_risen[1:] & self._is_real & (gap.upper >= least)
            if causes.any() or has_risen[0]:
                # One that has changed comes first, unless its part is surely small. The others'
                # parts may be its spill, and among related columns that can even turn its sign.
                reach = np.abs(found.limits(self._asked.level)).max(axis=0)[1:] * has_changed
                is_first = reach.max() > max(FAIR_PART * np.max(parts * causes), least)
                cause = self._largest(gap, reach if is_first else parts * causes)
                outcome = None if cause else self._of("outcome")[0].gap
                yield self._alert("loss_rose", gap, cause, outcome)

    def _of_predictions(self) -> Iterator[Alert]:
        for split in self._of("prediction"):
            has_changed, sizes = self._changes(split)
            moved, least = sizes * has_changed, self._least(split)
            has_moved = self._is_clear(split.found.take([0]), PREDICTION / 3)[0]
            has_moved &= abs(split.gap.estimate) >= least and self._asked.is_fitted
            if has_moved or (moved.any() and moved.max() >= least):
                yield self._alert("prediction_moved", split.gap, self._largest(split.gap, moved))
        if self._comparison.apart and not self._asked.is_fitted:  # which leaves no prediction
            for at, driver in enumerate(self._drivers):
                is_apart = set(self._asked.drivers[driver]) & set(self._comparison.apart)
                if is_apart and self._is_real[at]:
                    message = sentences.beyond_range(
                        name := self._comparison.columns_of(driver)[0],
                        self._comparison.shift_of(driver),
                        self._splits[0].gap,
                    )
                    yield Alert(code="prediction_moved", feature=name, message=message)

    def _of_outcomes(self) -> Iterator[Alert]:
        for split in self._of("outcome"):
            is_clear = self._is_clear(split.found.take([0]), OUTCOME)[0]
            if is_clear and abs(split.gap.estimate) >= self._least(split):
                gap, rest = split.gap, split.gap.unexplained
                causes = (it for it in gap.parts if it.verdict == "matters")
                cause = next((it for it in causes if it.estimate * gap.estimate > 0), None)
                if rest and cause and rest.estimate / cause.estimate > 1 and rest.located:
                    cause = None
                yield self._alert("outcome_moved", gap, cause, gap)

    def _changes(self, split: Split) -> tuple[Flags, Floats]:
        """Whether each driver's contributions have clearly moved or changed in size, and how far.

        A column that is emptied or constant may leave their mean where it was.
        """
        parts = split.found.take(range(1, 1 + len(self._drivers)))
        unit = self._asked.unit("prediction")
        spreads = estimates(unit * self._comparison.difference("spread", split.class_at))
        is_clear = self._is_clear(parts, PREDICTION / 3)
        if self._asked.sets.between is None:
            is_clear |= self._is_clear(spreads, PREDICTION / 3)
        is_clear &= self._comparison.differs & self._is_real
        return is_clear, np.hypot(parts.value, spreads.value)

    def _is_clear(self, found: Estimates, share: float) -> Flags:
        tested = max(int(np.count_nonzero(found.std_error)), 1) * len(self._asked.classes)
        return two_sided(found) < self._alpha * share / tested

    def _least(self, split: Split) -> float:
        """The tolerance of an outcome or a prediction, in its own units."""
        of, sums, versus = split.gap.of, self._comparison.sums, self._asked.sets.versus
        mean, square = (sums.means(it, versus, split.class_at)[0] for it in (of, f"{of} squared"))
        variance = max(square[0] - mean[0] ** 2, 0)
        if of == "prediction" and self._asked.sets.is_enough(versus, need_outcome=True):
            # A small move spoils a model whose errors are small.
            variance = min(variance, sums.means("outcome squared", versus, split.class_at)[0, 1])
        return float(getattr(self._limits, of) * self._asked.unit(of) * np.sqrt(variance))

    @cached_property
    def _is_real(self) -> Flags:
        """A learner also fits noise. Only drivers that lower its held-out loss can be causes."""
        if self._asked.is_fitted:
            return np.ones(len(self._drivers), dtype=bool)
        saved = -self._comparison.sums.means("loss", self._asked.sets.versus)[:, 1:]
        return np.asarray(estimates(saved).p_values() < HAS_SKILL)

    def _of(self, quantity: str) -> list[Split]:
        return [split for split in self._splits if split.gap.of == quantity]

    def _largest(self, gap: Gap, sizes: Floats) -> Part | None:
        name = self._drivers[int(sizes.argmax())] if sizes.any() else None
        return next((part for part in gap.parts if part.feature == name), None)

    def _alert(
        self, code: AlertCode, gap: Gap, cause: Part | None, outcome: Gap | None = None
    ) -> Alert:
        """Without a part as its cause, it is the column where the `outcome`'s change is located."""
        located = outcome.unexplained.located if outcome and outcome.unexplained else []
        feature = cause.columns[0] if cause else located[0].feature if located else None
        message = sentences.alarm(gap, cause, self._asked.sets.labels.target_name, outcome)
        return Alert(code=code, feature=feature, message=message)
