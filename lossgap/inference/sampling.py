"""From replicates to intervals and p-values."""

import math
from dataclasses import dataclass

import numpy as np
from pydantic import AliasChoices, BaseModel, Field

from lossgap.inference.intervals import INTERVALS, ConfidenceLimits, ReplicateEstimates
from lossgap.numerics.arrays import Floats
from lossgap.result import Estimate
from lossgap.spec import IntervalSpec


@dataclass(frozen=True)
class Inference:
    """Estimates with their uncertainty, each of shape (n_features,); NaN where there is none."""

    estimate: Floats
    std_error: Floats
    lower: Floats
    upper: Floats
    p_value: Floats
    two_sided_p_value: Floats

    def estimate_at(self, at: int) -> Estimate:
        return Estimate(**{name: number(getattr(self, name)[at]) for name in Estimate.model_fields})


class Sampling(BaseModel):
    """How the subsamples were drawn, and from what."""

    interval: IntervalSpec
    n_rows: int
    n_clusters: int = Field(validation_alias=AliasChoices("n_clusters", "n_units"))  # format 1

    def infer(self, values: Floats, error_over_rows: Floats, are_skewed: bool = False) -> Inference:
        """Infer from `values`, of shape (n_replicates, n_features), the whole table's first."""
        estimate, candidates = values[0], self._candidates(values, error_over_rows, are_skewed)
        if not candidates:
            return Inference(estimate, *np.full((5, len(estimate)), np.nan))
        beyond = np.max([each.p_values(np.abs(estimate)) for each in candidates], axis=0)
        return Inference(
            estimate,
            std_error=np.max([each.std_error for each in candidates], axis=0),
            lower=np.min([each.lower for each in candidates], axis=0),
            upper=np.max([each.upper for each in candidates], axis=0),
            p_value=np.max([each.p_values(estimate) for each in candidates], axis=0),
            two_sided_p_value=np.minimum(2 * beyond, 1),
        )

    def _candidates(
        self, values: Floats, error_over_rows: Floats, are_skewed: bool
    ) -> list[ConfidenceLimits]:
        """The limits of which the widest count. Subsamples can be blind to a rare value that the
        full folds split on, so the normal limits from the error over rows are among them.
        """
        asked, interval = self.interval, INTERVALS[self.interval.method]
        over_rows = ConfidenceLimits.around(values[0], error_over_rows, math.inf, asked.level)
        if not (interval.design and interval.limits and asked.subsample_size):
            return [] if asked.method == "none" else [over_rows]
        subsampled = _complete(values[1:], interval.design.together)
        if len(subsampled) < 2:
            return []
        share = asked.subsample_size / self.n_rows
        replicates = ReplicateEstimates(values[0], subsampled, share, self.n_clusters, are_skewed)
        return [over_rows, interval.limits(replicates, asked.level)]


def _complete(subsampled: Floats, together: int) -> Floats:
    """The subsamples without those that failed, and those drawn together with them."""
    failed = np.isnan(subsampled).any(axis=1).reshape(-1, together).any(axis=1)
    return subsampled[~np.repeat(failed, together)]


def number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None
