"""One method's table of importances."""

import math

import numpy as np

from lossgap.arrays import Floats
from lossgap.crossfit import BASELINE, GAP, NULL, WEIGHT
from lossgap.intervals.adjust import adjust
from lossgap.methods import METHODS
from lossgap.result import Adjusted, Importance, MethodResult, ModelSummary
from lossgap.schemes import IN_SAMPLE
from lossgap.study import Study
from lossgap.summary.comparing import Reruns
from lossgap.summary.inference import Sampling, number
from lossgap.summary.tally import Tally, ratio


class Block:
    def __init__(self, study: Study, method: str, cause: str | None, tally: Tally) -> None:
        self._study, self._method, self._tally = study, METHODS[method], tally
        sample = study.sample
        sampling = Sampling(
            interval=study.spec.interval, n_rows=len(sample), n_units=sample.n_units
        )
        error = tally.error_over_rows({GAP: 1, WEIGHT: -tally.gap[0]})
        self.reruns = Reruns(
            method=method,
            cause=cause,
            features=[each.name for each in study.sets],
            sampling=sampling,
            values=[[number(value) for value in row] for row in tally.gap],
            errors_over_rows=error.tolist(),
        )
        # An importance is roughly a squared effect, and so skewed. Refits on half the rows are
        # noisy enough to make up for that.
        are_skewed = not self._method.refits
        self._plain = sampling.infer(tally.gap, error, are_skewed)
        self._scaled = sampling.infer(*self._scaled_values(), are_skewed)
        excess = tally.gap - tally.null
        error = tally.error_over_rows({GAP: 1, NULL: -1, WEIGHT: -excess[0]})
        self._p_values = sampling.infer(excess, error).p_value

    def result(self) -> MethodResult:
        bounds = self.reruns.rank_bounds()
        p_adjusted = adjust(self._p_values, self._study.spec.adjust)
        importances = [
            Importance(
                feature=self._study.sets[at].name,
                columns=self._study.sets[at].members,
                rank=rank,
                rank_lower=bounds[at][0],
                rank_upper=bounds[at][1],
                **dict(self._plain.estimate_at(at)),
                null_value=self._tally.null[0, at],
                p_value=number(self._p_values[at]),
                p_adjusted=number(p_adjusted[at]),
                scaled=self._scaled.estimate_at(at),
                adjusted=self._adjusted(at),
            )
            for rank, at in enumerate(np.argsort(-self._plain.estimate, kind="stable").tolist(), 1)
        ]
        return MethodResult(
            method=self.reruns.method,
            cause=self.reruns.cause,
            question=self._method.question,
            model=self._model(),
            importances=importances,
        )

    def _model(self) -> ModelSummary:
        loss, baseline = self._tally.full[0, 0], self._tally.baseline[0, 0]
        return ModelSummary(
            learner=self._study.learners[self.reruns.method].spec,
            loss=loss,
            baseline_loss=baseline,
            skill=1 - loss / baseline if baseline else None,
        )

    def _scaled_values(self) -> tuple[Floats, Floats]:
        """The scaled estimates and reruns, and their error over rows."""
        tally = self._tally
        share = ratio(tally.gap, tally.baseline)
        error = ratio(tally.error_over_rows({GAP: 1, BASELINE: -share[0]}), tally.baseline[0])
        # Williamson scales each fold by itself, and then averages.
        return tally.scaled_by_fold if self._method.distils else share, error

    def _adjusted(self, at: int) -> Adjusted:
        study, tally = self._study, self._tally
        n, p, size = len(study.sample), study.sample.n_columns, len(study.sets[at].columns)
        k = 1.0 if size == 1 else math.log(p / size) / math.log(p)
        k_scaled = number(k * self._scaled.estimate[at])
        has_squares = study.loss_name in ("squared_error", "brier")
        if self._method.scheme is not IN_SAMPLE or not has_squares or n <= p + 1:
            return Adjusted(k_scaled=k_scaled)
        variance = tally.baseline[0, at] / (n - 1)
        restricted = (tally.full[0, at] + tally.gap[0, at]) / (n - (p - size) - 1) / variance
        full = tally.full[0, at] / (n - p - 1) / variance
        return Adjusted(
            degrees_of_freedom=restricted - full, log_ratio=k * restricted - full, k_scaled=k_scaled
        )
