"""From the sums to one set's gaps."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lossgap.answer import DataWarning
from lossgap.errors import quote
from lossgap.inference.estimates import Estimates
from lossgap.inference.multiplicity import adjust
from lossgap.numerics.arrays import Flags, Floats, ratio
from lossgap.questions.display import words
from lossgap.questions.gaps.asked import Asked
from lossgap.questions.gaps.means import Sums, estimates, minus, two_sided
from lossgap.questions.gaps.outcome import OutcomeSplit, leading_terms
from lossgap.questions.gaps.result import Difference, Gap, Location, Part, Quantity, Unexplained
from lossgap.questions.gaps.shifts import SAME
from lossgap.questions.gaps.verdicts import verdicts

MOST_BARE = 0.1  # of a set's rows, that may lie where the other set has next to none
MOST_NAMED = 3


class Split(NamedTuple):
    """A gap, with what an alert needs beyond its record."""

    gap: Gap
    class_at: int
    found: Estimates
    """The gap, and then each driver's part in the order of the drivers."""


class Comparison:
    """One set against `versus`."""

    def __init__(self, asked: Asked, sums: Sums, which: int) -> None:
        self.asked, self.sums, self._sets = asked, sums, asked.sets
        self.sides = (which, asked.sets.versus)
        self._shifts = asked.sets.shifts(which)
        self.has_outcomes = all(asked.sets.is_enough(it, need_outcome=True) for it in self.sides)

    def splits(self) -> Iterator[Split]:
        """A learner's predictions are left out where it would have to extrapolate."""
        classes = range(len(self.asked.classes))
        if self.has_outcomes:
            yield from map(self._of_outcome, classes)
        if self.asked.is_fitted or not self.apart:
            yield from (self._of("prediction", at) for at in classes)
            yield from [self._of("loss", 0)] if self.has_outcomes else []
            yield from [self._of_flags()] if self.asked.threshold else []

    def difference(self, name: str, class_at: int = 0) -> Floats:
        return minus(*self._means(name, class_at))

    @cached_property
    def apart(self) -> list[int]:
        """The columns in which the sets hardly overlap, so that no outcome can be explained."""
        if not self.has_outcomes:
            return []
        return [at for at in self._bare if self._is_used(at)] or self._split.far_columns()

    @cached_property
    def differs(self) -> Flags:
        """For each driver, whether its own values do."""
        return np.array([self.shift_of(driver) != SAME for driver in self.asked.drivers])

    def warnings(self) -> list[DataWarning]:
        if not self.apart:
            return []
        names, (own, other) = self._sets.labels.columns, self._names
        named = [f"{quote(names[at])} ({self._shifts[at].finding.text})" for at in self.apart]
        lost = "is not split, since that would rest on extrapolation"
        advice = "" if self.asked.is_fitted else " Exclude such columns to split it by the others."
        message = (
            f"The rows of {quote(own)} hardly overlap with those of {quote(other)} in "
            f"{words.series(named, 4)}. So the outcome's gap {lost}.{advice}"
        )
        columns = [names[at] for at in self.apart]
        return [DataWarning(code="poor_overlap", message=message, columns=columns)]

    def columns_of(self, driver: str) -> list[str]:
        """The one that differs most comes first."""
        return [self._sets.labels.columns[at] for at in self._by_shift(driver)] or [driver]

    def shift_of(self, driver: str) -> str:
        columns, names = self._by_shift(driver), self._sets.labels.columns
        if len(columns) < 2:
            return self._shifts[columns[0]].finding.text if columns else "the offset"
        moved = (at for at in columns[:MOST_NAMED] if self._shifts[at].finding.size)
        return words.series(
            [f"{names[at]} ({self._shifts[at].finding.text})" for at in moved] or [SAME]
        )

    def _of(self, quantity: Quantity, class_at: int) -> Split:
        figures = self.difference(quantity, class_at)
        return self._assemble(quantity, class_at, figures, [])

    def _of_flags(self) -> Split:
        """The soft flag's parts, times the slope of the flag on it in both sets together."""
        figures, flag = self.difference("flagged"), np.mean(self._means("flagged", 0), axis=0)[:, 0]
        soft, product, square = np.mean(self._means("soft flag", 0), axis=0).T
        figures[:, 1:] *= np.nan_to_num(ratio(product - soft * flag, square - soft**2))[:, None]
        return self._assemble("flagged", 0, figures, [])

    def _of_outcome(self, class_at: int) -> Split:
        figures = self.difference("outcome", class_at)
        if self.apart:
            return self._assemble("outcome", class_at, figures[:, :1], [])
        residuals, names = self._means("residuals", class_at), self._sets.labels.columns
        driver_of = {at: n for n, own in enumerate(self.asked.drivers.values()) for at in own}
        for term, added in zip(
            self._split.terms, self._split.corrections(residuals).T, strict=True
        ):
            figures[:, 1 + driver_of[term.column]] += added
        located: dict[int, Location] = {}
        for term, is_higher, p_value in self._split.locate(residuals, 1 - self.asked.level):
            change = f"{'higher' if is_higher else 'lower'} where {term.where}"
            found = Location(feature=names[term.column], p_adjusted=p_value, change=change)
            located.setdefault(term.column, found)
        return self._assemble("outcome", class_at, figures, list(located.values()))

    def _assemble(
        self, quantity: Quantity, class_at: int, figures: Floats, located: list[Location]
    ) -> Split:
        """`figures` has the gap, and then the parts if there are any."""
        unit = self.asked.unit(quantity)
        rest = minus(figures[:, :1], figures[:, 1:].sum(axis=1, keepdims=True))
        found = estimates(unit * np.hstack([figures, rest]))
        whole, *parts, unexplained = _records(found, self.asked.level)
        own, other = (unit * float(each[0, 0]) for each in self._means(quantity, class_at))
        gap = Gap(
            **dict(whole),
            of=quantity,
            segment=self._names[0],
            versus=self._names[1],
            between=self._sets.between,
            class_=None if quantity == "loss" else list(self.asked.classes)[class_at],
            loss=self.asked.loss_name if quantity == "loss" else None,
            is_of_model=self.asked.is_fitted,
            segment_mean=own,
            versus_mean=other,
            parts=[],
            unexplained=Unexplained(**dict(unexplained), located=located) if parts else None,
        )
        gap = gap.model_copy(update={"parts": self._parts(parts, gap)}) if parts else gap
        return Split(gap, class_at, found.take(range(figures.shape[1])))

    def _parts(self, records: list[Difference], gap: Gap) -> list[Part]:
        p_values = np.array([each.p_value for each in records])
        adjusted, is_tested = np.ones(len(records)), [it.lower < it.upper for it in records]
        adjusted[is_tested] = adjust(p_values[is_tested], self.asked.adjust)
        is_clear = adjusted < 1 - self.asked.level
        found = verdicts(records, is_clear, self.differs, gap, self.asked.options.tolerances.loss)
        parts = []
        for at, driver in enumerate(self.asked.drivers):
            first, *others = columns = self.columns_of(driver)
            if gap.of == "outcome" and at == self.asked.between_at:
                continue  # what the model makes of the level itself is no mix of other columns
            parts.append(
                Part(
                    **dict(records[at]),
                    feature=driver,
                    label=words.printable(first, 60) + f" (+{len(others)} more)" * bool(others),
                    columns=columns,
                    p_adjusted=adjusted[at],
                    verdict=found[at],
                    shift=self.shift_of(driver),
                )
            )
        return sorted(parts, key=lambda part: -abs(part.estimate))

    @cached_property
    def _split(self) -> OutcomeSplit:
        classes = range(len(self.asked.classes))
        products = [self.difference("residuals", at)[:, 1:] for at in classes]
        columns = np.array([term.column for term in self._sets.terms], dtype=np.int64)
        barred = [*self._bare, *self.asked.drivers.get(self._sets.between or "", ())]
        places = leading_terms([self.difference("terms"), *products], ~np.isin(columns, barred))
        means = self._means("terms", 0)
        return OutcomeSplit(self._sets, self.sides[0], self.asked.group, means, places)

    @cached_property
    def _bare(self) -> list[int]:
        shares = {at: shift.bare_share for at, shift in enumerate(self._shifts)}
        bare = (at for at, share in shares.items() if share > MOST_BARE)
        own = self.asked.drivers.get(self._sets.between or "", ())
        return sorted((at for at in bare if at not in own), key=lambda at: -shares[at])

    def _is_used(self, column: int) -> bool:
        """Whether its driver has any contribution."""
        at = next(n for n, own in enumerate(self.asked.drivers.values()) if column in own)
        return bool(self.sums.by_name["spread"][..., 1 + at].any())

    def _by_shift(self, driver: str) -> list[int]:
        return sorted(self.asked.drivers[driver], key=lambda at: -self._shifts[at].finding.size)

    def _means(self, name: str, class_at: int) -> list[Floats]:
        return [self.sums.means(name, side, class_at) for side in self.sides]

    @property
    def _names(self) -> list[str]:
        return [self._sets.labels.segments[side] for side in self.sides]


def _records(found: Estimates, level: float) -> list[Difference]:
    names = ("estimate", "lower", "upper", "p_value")
    figures = np.array([found.value, *found.limits(level), two_sided(found)])
    return [Difference(**dict(zip(names, each, strict=True))) for each in figures.T.tolist()]
