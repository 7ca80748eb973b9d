"""One row's size and limits, made to agree with its test. The verdict is then read from these.

The test tells whether a feature adds anything, and the learner how much. Where the two conflict,
the test is trusted: it is the more sensitive, and it does not rest on one learner or on draws.
"""

from dataclasses import dataclass
from typing import NamedTuple

from lossgap.inference.mixed import TestOutcome

MISSED = 0.05  # of the test's size: a learner that gains less has hardly used the feature
STANDS_IN = 0.15  # of the model's skill: at most so much is put down to imperfect draws


class Size(NamedTuple):
    """A scaled importance with its limits, less the method's null value."""

    estimate: float
    lower: float
    upper: float

    def at_least(self, other: "Size") -> "Size":
        return Size(*map(max, self, other))


@dataclass(frozen=True)
class Agreement:
    """The rules for the rows of one block."""

    level: float
    relevance: float
    skill: float
    ratio_to_loco: float = 1

    def agreed(
        self, size: Size, p_value: float, p_adjusted: float, test: TestOutcome | None
    ) -> Size:
        """`test` is None if the p-value is the interval's own."""
        if p_adjusted < 1 - self.level:
            if test and self.is_missed(size, test):
                return self.by_test(test)
            if test and self._stands_in(size, test) and self.by_test(test).upper < self.relevance:
                return self.by_test(test)
            if test and size.lower <= 0:
                size = self._halfway_to(test, size)
            size = size.at_least(Size(0, 0, 0))
            if size.upper >= self.relevance:
                return size
        elif p_value >= 1 - self.level:
            if test and self._stands_in(size, test):
                size = size._replace(estimate=self.by_test(test).estimate)
            size = size._replace(lower=min(size.lower, 0), upper=max(size.upper, 0))
        # A learner may shrink a weak effect to nothing, so its limit alone bounds nothing.
        return size._replace(upper=max(size.upper, self.by_test(test).upper)) if test else size

    def is_missed(self, size: Size, test: TestOutcome) -> bool:
        """Whether the learner has found next to nothing where the test allows a relevant effect."""
        own = self.by_test(test)
        is_unused = size.estimate <= MISSED * own.estimate and size.upper < own.estimate
        is_unused |= size.upper < self.relevance
        return is_unused and own.estimate > 0 and own.upper >= self.relevance

    def unbounded(self, size: Size) -> Size:
        """For a feature that nothing shows to be small, though its own limit is low."""
        return size._replace(upper=max(size.upper, self.relevance))

    def by_test(self, test: TestOutcome) -> Size:
        figures = (test.size, test.lower_size, test.upper_size)
        return Size(*(self.ratio_to_loco * each for each in figures))

    def _halfway_to(self, test: TestOutcome, size: Size) -> Size:
        """Where only the test shows an effect, the learner's size is much the luck of the folds."""
        own = self.by_test(test)
        estimate = max(size.estimate, (max(size.estimate, 0) + own.estimate) / 2)
        return Size(estimate, size.lower, max(size.upper, (size.upper + own.upper) / 2, estimate))

    def _stands_in(self, size: Size, test: TestOutcome) -> bool:
        """Whether the learner may use it only to fit a column that it follows. The test cannot
        speak for a column whose rare levels it has left out.
        """
        is_small_gain = self.by_test(test).estimate < size.estimate < STANDS_IN * self.skill
        return test.depends_nonlinearly and test.is_bounded and is_small_gain
