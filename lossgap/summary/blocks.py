"""One method's table of importances."""

import math

import numpy as np

from lossgap.arrays import Floats
from lossgap.crossfit import BASELINE, GAP, NULL, WEIGHT
from lossgap.intervals.adjust import adjust
from lossgap.methods import METHODS
from lossgap.result import Adjusted, Estimate, Importance, MethodResult, ModelSummary
from lossgap.schemes import IN_SAMPLE
from lossgap.study import Study
from lossgap.summary.inference import Inference, infer
from lossgap.summary.tally import Tally, ratio


def method_result(study: Study, name: str, tally: Tally) -> MethodResult:
    method = METHODS[name]
    plain, scaled, excess = _inferences(study, tally, method.distils)
    p_adjusted = adjust(excess.p_value, study.spec.adjust)
    loss, baseline = float(tally.full[0, 0]), float(tally.baseline[0, 0])
    model = ModelSummary(
        learner=study.learners[name].spec,
        loss=loss,
        baseline_loss=baseline,
        skill=1 - loss / baseline if baseline else None,
    )
    has_sums_of_squares = method.scheme is IN_SAMPLE and study.loss_name in (
        "squared_error",
        "brier",
    )

    def importance(rank: int, at: int) -> Importance:
        members = study.sets[at].members
        k = _size_factor(study.sample.n_columns, len(members))
        adjusted = Adjusted(k_scaled=_number(k * scaled.estimate[at]))
        if has_sums_of_squares:
            adjusted = _by_freedom(study, model, plain.estimate[at], len(members), adjusted)
        return Importance(
            feature=study.sets[at].name,
            columns=members,
            rank=rank,
            **_estimate(plain, at).model_dump(),
            null_value=tally.null[0, at],
            p_value=_number(excess.p_value[at]),
            p_adjusted=_number(p_adjusted[at]),
            scaled=_estimate(scaled, at),
            adjusted=adjusted,
        )

    order = np.argsort(-plain.estimate, kind="stable").tolist()
    importances = [importance(rank, at) for rank, at in enumerate(order, 1)]
    return MethodResult(method=name, question=method.question, model=model, importances=importances)


def _inferences(study: Study, tally: Tally, scales_by_fold: bool) -> list[Inference]:
    """For the estimates, the scaled estimates, and the excess over the null value."""
    excess, share = tally.gap - tally.null, ratio(tally.gap, tally.baseline)

    def error(weights: dict[int, Floats | float]) -> Floats:
        contrast = np.zeros((len(study.sets), 4))
        for quantity, weight in weights.items():
            contrast[:, quantity] = weight
        return tally.error_over_rows(contrast)

    scaled_error = ratio(error({GAP: 1, BASELINE: -share[0]}), tally.baseline[0])
    return [
        infer(study, tally.gap, error({GAP: 1, WEIGHT: -tally.gap[0]})),
        infer(study, tally.scaled_by_fold if scales_by_fold else share, scaled_error),
        infer(study, excess, error({GAP: 1, NULL: -1, WEIGHT: -excess[0]})),
    ]


def _estimate(inference: Inference, at: int) -> Estimate:
    return Estimate(**{f: _number(getattr(inference, f)[at]) for f in Estimate.model_fields})


def _number(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _size_factor(columns: int, size: int) -> float:
    return 1.0 if size == 1 else math.log(columns / size) / math.log(columns)


def _by_freedom(
    study: Study, model: ModelSummary, gap: float, size: int, adjusted: Adjusted
) -> Adjusted:
    """The analogue of adjusted R squared, without and with the size factor."""
    n, p = len(study.sample), study.sample.n_columns
    if n <= p + 1:
        return adjusted
    variance = model.baseline_loss / (n - 1)
    restricted = (model.loss + gap) / (n - (p - size) - 1) / variance
    full = model.loss / (n - p - 1) / variance
    return Adjusted(
        degrees_of_freedom=restricted - full,
        log_ratio=_size_factor(p, size) * restricted - full,
        k_scaled=adjusted.k_scaled,
    )
