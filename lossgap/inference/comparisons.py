"""Differences between features, and the confidence sets for ranks that follow from them."""

import numpy as np
from pydantic import BaseModel

from lossgap.errors import InputError, listing
from lossgap.inference.multiplicity import adjust
from lossgap.inference.sampling import Inference, Sampling, number
from lossgap.io.table import find_name
from lossgap.numerics.arrays import Floats
from lossgap.result import Comparison


class Replicates(BaseModel):
    """One method's importances on the table and on each subsample, kept beside the result."""

    method: str
    cause: str | None
    features: list[str]
    sampling: Sampling
    values: list[list[float | None]]
    """Shape (n_replicates, n_features), the whole table's first."""
    errors_over_rows: list[float]

    def rank_bounds(self) -> list[tuple[int | None, int | None]]:
        """For each feature, the ranks that its comparisons with all others leave possible."""
        values, count = np.array(self.values, dtype=float), len(self.features)
        bounds: list[tuple[int | None, int | None]] = []
        for at in range(count):
            lead = self._differences(values, at, [other for other in range(count) if other != at])
            if len(values) == 1 or np.isnan(lead.p_value).any():
                return [(None, None)] * count
            is_clear = adjust(lead.two_sided_p_value, "holm") < 1 - self.sampling.interval.level
            above, below = (is_clear & (lead.estimate * sign > 0) for sign in (-1, 1))
            bounds.append((1 + int(above.sum()), count - int(below.sum())))
        return bounds

    def compare(self, a: str, b: str) -> Comparison:
        if len(self.values) == 1:
            raise InputError(
                "not_comparable",
                f"The interval {self.sampling.interval.method} has no subsamples to compare with. "
                "Run the job with half_sampling.",
            )
        first, second = find_name(a, self.features, "a"), find_name(b, self.features, "b")
        lead = self._differences(np.array(self.values, dtype=float), first, [second])
        return Comparison(**dict(lead.estimate_at(0)), p_value=number(lead.two_sided_p_value[0]))

    def _differences(self, values: Floats, at: int, others: list[int]) -> Inference:
        errors = np.array(self.errors_over_rows)
        # However two estimates are correlated, their difference has at least this error.
        floor = np.abs(errors[at] - errors[others])
        return self.sampling.infer(values[:, [at]] - values[:, others], floor)


def pick_block(blocks: list[Replicates], method: str | None, cause: str | None) -> Replicates:
    """The first block with this method and cause; None matches any."""
    for field, wanted in (("method", method), ("cause", cause)):
        known = dict.fromkeys(getattr(block, field) for block in blocks)
        if wanted is not None and wanted not in known:
            advice = "Leave it out." if None in known else f"It has {listing(known)}."
            raise InputError("unknown_value", f"{field}: the job has no such {field}. {advice}")
        blocks = [block for block in blocks if wanted in (None, getattr(block, field))]
    return blocks[0]
