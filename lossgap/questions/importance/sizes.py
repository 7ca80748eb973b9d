"""The sizes of one method's importances: their estimates, and the adjustments for groups."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from lossgap.answer import Estimate
from lossgap.engine.crossfit import CrossFit
from lossgap.engine.folds.schemes import InSample
from lossgap.inference.estimates import Estimates, ratio_of_totals
from lossgap.inference.options import IntervalSpec
from lossgap.numerics.arrays import Floats, finite_or_none, ratio
from lossgap.questions.importance.agreement import Size
from lossgap.questions.importance.measurement import GapTotals
from lossgap.questions.importance.methods import Method
from lossgap.questions.importance.result import Adjusted
from lossgap.tables.segments import View

FEWEST_IN_SEGMENT, FEWEST_CLUSTERS = 30, 8

VARIANCE_RATIOS = {1: 1.2, 2: 3.5}
"""An importance's whole variance over that over rows, by `Method.ratio_to_loco`. To first order it
is 1 for a refit. A shuffle's gap is the training rows' slope times the test rows', which doubles
its error and so gives 4. benchmarks/tuning/intervals.py sets them."""
LEAST_KEPT = 0.25
"""Of a fitted model's variance, once the pairings' chance is taken out. That part is at most half
in expectation, and its estimate is itself noisy."""


class Sizes:
    """The importances of the features that one method scores, for one cause and view."""

    def __init__(
        self,
        crossfit: CrossFit,
        method: Method,
        view: View,
        table: GapTotals,
        subsamples: GapTotals | None,
        rivals_shifts: Floats | None = None,
    ) -> None:
        self._crossfit, self._method, self._view = crossfit, method, view
        sample = crossfit.sample
        rows = (
            sample if view.segment is None else sample.only(()).take(sample.rows_in(view.segment))
        )
        self.n_rows, self._maker = len(rows), crossfit.interval_maker
        is_small = len(rows) < FEWEST_IN_SEGMENT or rows.n_clusters < FEWEST_CLUSTERS
        is_undefined = crossfit.n_subsamples and not subsamples
        if (view.segment is not None and is_small) or is_undefined:
            self._maker = replace(self._maker, interval=IntervalSpec(method="none"))

        self.baseline_loss = float(table.baseline_loss.sum() / table.weight.sum())
        self.null_value = float(table.null_gap.sum() / table.weight.sum())
        runs = subsamples or table
        self.plain = self._estimates(
            over_rows(table, table.weight), ratio(runs.gap, runs.weight[:, None])
        )
        fixed = over_rows(table, table.baseline_loss)
        subsampled = ratio(runs.gap, runs.baseline_loss[:, None])
        if method.regresses_fitted_values:  # Williamson scales each fold, and then averages
            value = table.scaled_by_fold.sum(axis=0) / table.weight.sum()
            fixed = fixed.replaced(value=value)
            subsampled = ratio(runs.scaled_by_fold, runs.weight[:, None])
        self.scaled = self._estimates(fixed, subsampled)
        """As shares of the baseline's loss, which varies too."""
        if rivals_shifts is not None and self.baseline_loss:
            # The runner-up's estimate is at most two standard errors away.
            least = np.abs(rivals_shifts) / 2
            self.plain = self.plain.with_error_at_least(least)
            self.scaled = self.scaled.with_error_at_least(least / self.baseline_loss)

    @cached_property
    def measured(self) -> list[Size]:
        """The scaled figures, less the null value. NaN where there are none.

        A limit that would fall on the other side of zero than the plain one is that one, scaled.
        """
        level, baseline = self._crossfit.options.interval.level, self.baseline_loss or np.nan
        plain = (np.array(self.plain.limits(level)) - self.null_value) / baseline
        figures = np.array([self.scaled.value, *self.scaled.limits(level)]) - self._scaled_null
        figures[1:] = np.where(figures[1:] * plain < 0, plain, figures[1:])
        return [Size(*each) for each in figures.T.tolist()]

    def records(self, agreed: Sequence[Size], unit: float) -> list[tuple[Estimate, Estimate]]:
        """The plain and the scaled figures of each feature, with any changes in `agreed`."""
        level = self._crossfit.options.interval.level
        both = zip(self.plain.records(level, unit), self.scaled.records(level), strict=True)
        found = []
        for (plain, scaled), measured, size in zip(
            both, self.measured, agreed or self.measured, strict=True
        ):
            final = {name: figure + self._scaled_null for name, figure in size._asdict().items()}
            changed = {
                name: unit * (self.null_value + figure * self.baseline_loss)
                for name, figure, before in zip(Size._fields, size, measured, strict=True)
                if agreed and figure != before
            }
            scaled = scaled.model_copy(update={n: finite_or_none(v) for n, v in final.items()})
            found.append((_in_order(plain.model_copy(update=changed)), scaled))
        return found

    @property
    def _scaled_null(self) -> float:
        return self.null_value / (self.baseline_loss or np.nan)

    def adjusted(self, at: int, size: int, model_loss: float) -> Adjusted:
        """The adjustments for a group of `size` of the p columns, on n rows.

        With k = log(p / size) / log(p), and R and F the restricted and the full model's residual
        variances as shares of the outcome's, they are R - F, k R - F, and k times the scaled
        importance (section 3 of the discussion of Williamson).
        """
        n, p = self._crossfit.sample.x.shape
        k = 1.0 if size == 1 else math.log(p / size) / math.log(p)
        k_scaled = finite_or_none(k * self.scaled.value[at])
        is_quadratic = self._crossfit.losses[self._view.loss].is_quadratic
        applies = self._method.scheme is InSample and is_quadratic and self._view.segment is None
        if not applies or n <= p + 1:
            return Adjusted(k_scaled=k_scaled)
        variance = self.baseline_loss / (n - 1)
        restricted = (model_loss + self.plain.value[at]) / (n - (p - size) - 1) / variance
        full = model_loss / (n - p - 1) / variance
        return Adjusted(
            degrees_of_freedom=restricted - full, log_ratio=k * restricted - full, k_scaled=k_scaled
        )

    def _estimates(self, fixed: Estimates, subsampled: Floats) -> Estimates:
        method, crossfit = self._method, self._crossfit
        # Shapley's shares are differences of squared effects, and Williamson's have a null value.
        are_squares = method.contrast.is_identity and not method.regresses_fitted_values
        # The ratios are those of a mean over rows that each serve both to fit and to score.
        has_ratio = (
            are_squares
            and crossfit.losses[self._view.loss].is_mean
            and self._view.segment is None
            and crossfit.sample.holdout is None
        )
        variance_ratio = VARIANCE_RATIOS[method.ratio_to_loco] if has_ratio else None
        return self._maker.estimates(fixed, subsampled, are_squares, variance_ratio)


def over_rows(table: GapTotals, denominators: Floats) -> Estimates:
    """The gaps' totals over these, with the error that they have if the models are held fixed."""
    counts = (table.weight > 0) | table.gap.any(axis=1)  # a group may only have lent its values
    gap, weight = table.gap[counts], table.weight[counts]
    estimates = ratio_of_totals(gap, denominators[counts])
    squares = np.sum((gap - np.outer(weight, gap.sum(axis=0) / weight.sum())) ** 2, axis=0)
    kept = np.maximum(1 - np.nan_to_num(ratio(table.pairing, squares)), LEAST_KEPT)
    return estimates.replaced(deviations=estimates.deviations * np.sqrt(kept))


def _in_order(figures: Estimate) -> Estimate:
    """With limits that hold the estimate, of which one may have changed without the other."""
    if figures.estimate is None or figures.lower is None or figures.upper is None:
        return figures
    lower, upper = min(figures.lower, figures.estimate), max(figures.upper, figures.estimate)
    return figures.model_copy(update={"lower": lower, "upper": upper})
