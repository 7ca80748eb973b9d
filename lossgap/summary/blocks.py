"""The block of a result that holds one method's importances."""

import math

import numpy as np

from lossgap.folds.schemes import IN_SAMPLE
from lossgap.inference.comparisons import Replicates
from lossgap.inference.estimates import Estimates
from lossgap.inference.multiplicity import adjust
from lossgap.inference.sampling import Sampling, number
from lossgap.methods import METHODS
from lossgap.result import Adjusted, Importance, MethodResult, ModelSummary
from lossgap.study import Study
from lossgap.study.settings import undefined_loss


class Block:
    """The inference for one method and cause."""

    def __init__(self, study: Study, name: str, cause: str | None, estimates: Estimates) -> None:
        if np.isnan(estimates.baseline_loss[0, 0]):
            raise undefined_loss(study.spec)
        self._study, self._method, self._estimates = study, METHODS[name], estimates
        rows, clusters = len(study.sample), study.sample.n_clusters
        sampling = Sampling(interval=study.spec.interval, n_rows=rows, n_clusters=clusters)
        self.replicates = Replicates(
            method=name,
            cause=cause,
            features=list(study.columns),
            sampling=sampling,
            values=[[number(value) for value in row] for row in estimates.gap],
            errors_over_rows=estimates.gap_error().tolist(),
        )
        # An importance is roughly a squared effect, and so skewed. Refits on half the rows are
        # noisy enough to make up for that.
        are_skewed = not self._method.refits
        # Williamson scales each fold by itself, and then averages.
        scaled = estimates.scaled_by_fold if self._method.distils else estimates.scaled
        self._plain = sampling.infer(estimates.gap, estimates.gap_error(), are_skewed)
        self._scaled = sampling.infer(scaled, estimates.scaled_error(), are_skewed)
        self._p_values = sampling.infer(estimates.excess, estimates.excess_error()).p_value

    def result(self) -> MethodResult:
        bounds = self.replicates.rank_bounds()
        p_adjusted = adjust(self._p_values, self._study.spec.adjust)
        importances = [
            Importance(
                feature=self._study.features[at].name,
                columns=self._study.features[at].members,
                rank=rank,
                rank_lower=bounds[at][0],
                rank_upper=bounds[at][1],
                **dict(self._plain.estimate_at(at)),
                null_value=self._estimates.null_gap[0, 0],
                p_value=number(self._p_values[at]),
                p_adjusted=number(p_adjusted[at]),
                scaled=self._scaled.estimate_at(at),
                adjusted=self._adjusted(at),
            )
            for rank, at in enumerate(np.argsort(-self._plain.estimate, kind="stable").tolist(), 1)
        ]
        return MethodResult(
            method=self.replicates.method,
            cause=self.replicates.cause,
            question=self._method.question,
            model=self._model(),
            importances=importances,
        )

    def _model(self) -> ModelSummary:
        loss, baseline = self._estimates.full_loss[0, 0], self._estimates.baseline_loss[0, 0]
        return ModelSummary(
            learner=self._study.learners[self.replicates.method].spec,
            loss=loss,
            baseline_loss=baseline,
            skill=1 - loss / baseline if baseline else None,
        )

    def _adjusted(self, at: int) -> Adjusted:
        """The size adjustments from section 3 of the discussion of Williamson's paper."""
        study, estimates = self._study, self._estimates
        n, p, size = len(study.sample), study.sample.n_columns, len(study.features[at].columns)
        k = 1.0 if size == 1 else math.log(p / size) / math.log(p)
        k_scaled = number(k * self._scaled.estimate[at])
        if self._method.scheme is not IN_SAMPLE or not study.loss.is_quadratic or n <= p + 1:
            return Adjusted(k_scaled=k_scaled)
        variance = estimates.baseline_loss[0, 0] / (n - 1)
        loss = estimates.full_loss[0, 0]
        restricted = (loss + estimates.gap[0, at]) / (n - (p - size) - 1) / variance
        full = loss / (n - p - 1) / variance
        return Adjusted(
            degrees_of_freedom=restricted - full, log_ratio=k * restricted - full, k_scaled=k_scaled
        )
