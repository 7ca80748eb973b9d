"""Differences between features, and the confidence sets for ranks that follow from them."""

from functools import cached_property

import numpy as np
from pydantic import BaseModel

from lossgap.errors import InputError, listing
from lossgap.inference.interval_maker import Inference, IntervalMaker, finite_or_none
from lossgap.inference.multiplicity import adjust
from lossgap.inference.roots import Roots
from lossgap.io.table import find_name
from lossgap.numerics.arrays import Floats
from lossgap.result import Comparison


class Comparer(BaseModel):
    """One method's importances on the table and on each subsample, kept beside the result."""

    method: str
    cause: str | None
    features: list[str]
    sampling: IntervalMaker
    values: list[list[float | None]]
    """Shape (n_replicates, n_features), the whole table's first."""
    errors_over_rows: list[float]
    """Shape (n_features,)."""

    def rank_bounds(self, among: list[int]) -> list[tuple[int | None, int | None]]:
        """For each of these features, the ranks that its comparisons with the others leave."""
        bounds: list[tuple[int | None, int | None]] = []
        for at in among:
            others = [other for other in among if other != at]
            if len(self.values) == 1 or np.isnan(p_values := self._p_values(at, others)).any():
                return [(None, None)] * len(among)
            is_clear = adjust(p_values, "holm") < 1 - self.sampling.interval.level
            lead = self._values[0, at] - self._values[0, others]
            above, below = (int(np.sum(is_clear & (lead * sign > 0))) for sign in (-1, 1))
            bounds.append((1 + above, len(among) - below))
        return bounds

    def compare(self, a: str, b: str) -> Comparison:
        if len(self.values) == 1:
            raise InputError(
                "not_comparable",
                f"The interval {self.sampling.interval.method} has no subsamples to compare with. "
                "Run the job with half_sampling.",
            )
        first, second = find_name(a, self.features, "a"), find_name(b, self.features, "b")
        found = dict(self._differences(first, [second]).estimate_at(0))
        if self._roots and first != second:
            figures = self._roots.difference(first, second, self.sampling.interval.level)
            found["std_error"], found["lower"], found["upper"] = figures
        return Comparison(**found, p_value=finite_or_none(self._p_values(first, [second])[0]))

    @cached_property
    def _values(self) -> Floats:
        return np.array(self.values, dtype=float)

    @cached_property
    def _roots(self) -> Roots | None:
        return self.sampling.roots(self._values, np.array(self.errors_over_rows))

    def _p_values(self, at: int, others: list[int]) -> Floats:
        if self._roots:
            return self._roots.p_values(at, others)
        return self._differences(at, others).two_sided_p_value

    def _differences(self, at: int, others: list[int]) -> Inference:
        errors = np.array(self.errors_over_rows)
        # However two estimates are correlated, their difference has at least this error.
        floor = np.abs(errors[at] - errors[others])
        return self.sampling.infer(self._values[:, [at]] - self._values[:, others], floor)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Comparer) and self.model_dump() == other.model_dump()


def pick_block(blocks: list[Comparer], method: str | None, cause: str | None) -> Comparer:
    """The first block with this method and cause; None matches any."""
    for field, wanted in (("method", method), ("cause", cause)):
        known = dict.fromkeys(getattr(block, field) for block in blocks)
        if wanted is not None and wanted not in known:
            advice = "Leave it out." if None in known else f"It has {listing(known)}."
            raise InputError("unknown_value", f"{field}: the job has no such {field}. {advice}")
        blocks = [block for block in blocks if wanted in (None, getattr(block, field))]
    return blocks[0]
