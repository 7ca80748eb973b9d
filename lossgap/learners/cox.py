"""Cox regression, with Efron's handling of ties. Competing events get a model of their own."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lossgap.arrays import Flags, Floats
from lossgap.hazards import Timeline
from lossgap.ridge import Spectrum, minimise
from lossgap.sample import Sample

INTERVALS = 40  # of time, over which competing hazards are combined


def fit_cox(
    matrix: Floats, train: Sample, spectrum: Spectrum, alpha: float
) -> tuple[Floats, Callable[[Floats], Floats]]:
    """Coefficients for this cause and for any others, and the way from scores to predictions."""
    timeline, is_other = Timeline.of(train.y), train.has_ended & ~train.is_event
    kinds = [train.is_event, is_other] if is_other.any() else [train.is_event]
    fits = [_coefficients(matrix, train, timeline, kind, spectrum, alpha) for kind in kinds]

    spread = np.quantile(train.y[train.has_ended], np.linspace(0, 1, INTERVALS))
    times = np.unique(np.append(train.horizons, spread if len(kinds) > 1 else []))
    baselines = []
    for kind, coefficients in zip(kinds, fits, strict=True):
        exposure = timeline.at_risk(train.weight * _exp(matrix @ coefficients))
        breslow = np.cumsum(timeline.total(train.weight * kind) / exposure)
        baselines.append(np.diff(timeline.at(breslow, times, start=0), prepend=0))
    return np.column_stack(fits), _Curves(times, np.array(baselines), train.horizons)


@dataclass(frozen=True)
class _Curves:
    times: Floats
    baselines: Floats
    """Kinds of event by times: the hazard since the time before."""
    horizons: tuple[float, ...]

    def __call__(self, scores: Floats) -> Floats:
        own = _exp(scores[..., :1]) * self.baselines[0]
        total = _exp(scores) @ self.baselines
        surviving = np.exp(total - np.cumsum(total, axis=-1))
        steps = surviving * -np.expm1(-total) * own / np.where(total > 0, total, 1)
        risk = scores[..., :1]
        if len(self.baselines) > 1:
            risk = steps @ (1 - self.times / (self.times[-1] or 1))[:, None]
        incidence = np.cumsum(steps, axis=-1)[..., np.searchsorted(self.times, self.horizons)]
        return np.concatenate([risk, incidence], axis=-1)


def _coefficients(
    matrix: Floats, train: Sample, timeline: Timeline, died: Flags, spectrum: Spectrum, alpha: float
) -> Floats:
    """Minimise the negative partial log likelihood plus alpha / 2 times the squares."""
    weight = train.weight
    axes = spectrum.vectors / np.sqrt(died.mean() * spectrum.values + alpha)
    design, penalty = matrix @ axes, alpha * (axes**2).sum(axis=0)
    # One term for each event. Efron takes a growing part of the tied ones out of the risk set.
    step = np.sort(timeline.step[died])
    tied = np.bincount(step)[step]
    part = (np.arange(len(step)) - np.searchsorted(step, step)) / tied
    term_weight = timeline.total(weight * died)[step] / tied

    def by_time(terms: Floats) -> Floats:
        return np.bincount(step, terms, len(timeline.times)).astype(float)

    def objective(solution: Floats) -> tuple[float, Floats]:
        scores = design @ solution
        risk = weight * _exp(scores)
        exposure = timeline.at_risk(risk)[step] - part * timeline.total(risk * died)[step]
        loss = term_weight @ np.log(exposure) - (weight * died) @ scores
        shares = term_weight / exposure
        hazard = np.cumsum(by_time(shares))[timeline.step]
        hazard -= died * by_time(part * shares)[timeline.step]
        slope = design.T @ (risk * hazard - weight * died) + penalty * solution
        return loss + penalty @ solution**2 / 2, slope

    coefficients: Floats = axes @ minimise(objective, np.zeros(design.shape[1]))
    return coefficients


def _exp(scores: Floats) -> Floats:
    return np.exp(np.clip(scores, -200, 200))
