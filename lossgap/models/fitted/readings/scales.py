"""Is the model's output on another scale than the target, such as log odds or logarithms?"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lossgap.models.fitted.links import exponential_minus_one, sigmoid
from lossgap.models.fitted.readings.evidence import CERTAIN, Reading, Trial
from lossgap.models.learners.model import exponential
from lossgap.numerics.arrays import Floats

# Drift also moves the output, and some scale may happen to move it part of the way back. The
# true scale does about as well as the best straight line through the output: it may fall short
# by this share of the line's gain, or of a constant's loss if that is less.
SHORTFALL = 0.25
# Trees whose output is so many times too small or too large were trained in another unit.
FAR_OFF = 5
CLEARLY = 3  # standard errors


class Scale(NamedTuple):
    link: str | None
    """None if no option can state it."""
    meaning: str
    predictions: Floats
    borrows_level: bool = False
    """Whether it is undone with the target's own mean or range, which helps any model."""


def other_scale(trial: Trial) -> Reading | None:
    if trial.wanted.classes or trial.model.link_name:
        return None
    scales = sorted(_scales(trial), key=lambda it: trial.loss(_within_range(trial, it.predictions)))
    if not scales:
        return _out_of_reach(trial)
    # A scale that a link states is preferred, unless another is clearly better.
    best = next((it for it in scales if it.link and _is_as_good(trial, it, scales[0])), scales[0])
    reading = _reading(trial, _log_or_log1p(trial) if best.link in ("log", "log1p") else best)
    is_found = reading and reading.evidence.is_decisive()
    return reading if is_found else _out_of_reach(trial) or reading


def _is_as_good(trial: Trial, scale: Scale, best: Scale) -> bool:
    first, second = (_within_range(trial, it.predictions) for it in (scale, best))
    behind = trial.compare(first, second)
    return behind.z < CLEARLY and behind.gain < SHORTFALL


def _scales(trial: Trial) -> Iterator[Scale]:
    """The usual transformations of a target that suit this one, each undone."""
    raw, y = trial.ours, trial.y
    if y.min() >= 0 and y.max() <= 1:
        yield Scale("logit", "log odds", sigmoid(raw))
        if np.isin(y, (0, 1)).all():
            if trial.loss(sigmoid(-raw)) < 1:  # the order of classes is checked with the link
                yield Scale("logit", "log odds", sigmoid(-raw))
            return
    if y.min() >= 0:
        yield from _logarithms(raw)
        for base in (2, 10):
            yield Scale(None, f"logarithms to base {base}", exponential(raw * np.log(base)))
        yield Scale(None, "square roots", np.maximum(raw, 0) ** 2)
    # On a target that is nearly standard already, these would only undo a drift in its level.
    if not 0.5 < y.std() < 2 or abs(y.mean()) > 3:
        yield Scale(None, "standard scores", y.mean() + y.std() * raw, True)
    if y.min() < -0.5 or y.max() > 2:
        yield Scale(None, "values scaled from 0 to 1", y.min() + np.ptp(y) * raw, True)


def _logarithms(raw: Floats) -> tuple[Scale, Scale]:
    return (
        Scale("log", "logarithms", exponential(raw)),
        Scale("log1p", "logarithms of one more than the target", exponential_minus_one(raw)),
    )


def _log_or_log1p(trial: Trial) -> Scale:
    """The two are told apart by the level that training would have matched.

    That is the mean of log(y), of y itself for a custom Poisson objective, or of log(1 + y).
    The loss cannot tell, since exp of a mean logarithm falls short of the mean.
    """
    raw, y = trial.ours, trial.y
    log, log1p = _logarithms(raw)
    errors = np.log1p(y) - raw
    off, noise = abs(errors.mean()), errors.std() / np.sqrt(len(y))
    if y.min() > 0:
        return log1p if off + CLEARLY * noise < abs((np.log(y) - raw).mean()) else log
    # Zero has no logarithm, so here log1p is the likelier one.
    return (
        log1p if off < max(CLEARLY * noise, abs(np.log(y.mean() / log.predictions.mean()))) else log
    )


def _reading(trial: Trial, scale: Scale) -> Reading | None:
    raw, theirs = trial.ours, _within_range(trial, scale.predictions)
    evidence = trial.compare(raw, theirs)
    by_line = trial.compare(raw, trial.y.mean() + trial.slope(raw) * (raw - raw.mean())).gain
    is_mostly_clipped = (theirs != scale.predictions).mean() > 0.5
    if is_mostly_clipped or evidence.gain < by_line - SHORTFALL * min(by_line, 1):
        return None
    if _may_lack_exposure(trial, theirs):
        return None
    if scale.borrows_level and trial.compare(np.full_like(raw, trial.y.mean()), theirs).z < 1:
        return None
    finding = f"its output looks like {scale.meaning}: read so, {trial.fits(scale.predictions)}."
    if scale.link is None:
        return Reading({}, f"{finding} {_no_option(trial)}", trial.loss(theirs), evidence)
    message = (
        f"{finding} To score it as it is, the link is identity. Otherwise "
        f"{trial.model.advice(link=scale.link)}"
    )
    return Reading({"link": scale.link}, message, trial.loss(theirs), evidence)


def _within_range(trial: Trial, predictions: Floats) -> Floats:
    """The exponential of one outlying score must not decide between scales."""
    return np.clip(predictions, trial.y.min(), trial.y.max())


def _may_lack_exposure(trial: Trial, theirs: Floats) -> bool:
    """Whether a mere factor does about as well, as for a model of rates without its offset."""
    # Trees for rates would state a log link, and a rate is not negative.
    if trial.model.output_range() or np.quantile(trial.ours, 0.05) < 0:
        return False
    by_factor, theirs = (_at_best_factor(trial, each) for each in (trial.ours, theirs))
    lead, skill = trial.compare(by_factor, theirs), 1 - trial.loss(theirs)
    # Near 1, exp(s) is almost e times s, so only clear evidence tells the two apart.
    is_close = lead.gain < SHORTFALL * skill or trial.ours.mean() < 2
    return lead.gain <= 0 or (is_close and lead.z < CLEARLY)


def _at_best_factor(trial: Trial, predictions: Floats) -> Floats:
    factors = np.geomspace(0.25, 4, 81) * trial.y.mean() / (predictions.mean() or 1)
    return min((_within_range(trial, it * predictions) for it in factors), key=trial.loss)


def _out_of_reach(trial: Trial) -> Reading | None:
    """Trees that no input could bring near the target, so that drift in a column is not why."""
    if (bounds := trial.model.output_range()) is None:
        return None
    y, raw = trial.y, trial.ours
    is_too_small = FAR_OFF * np.abs(bounds).max() < abs(y.mean()) - 2 * y.std() / np.sqrt(len(y))
    is_too_large = np.median(np.abs(raw)) > FAR_OFF * np.abs(y).max()
    if not (is_too_small or is_too_large):
        return None
    message = (
        f"its output runs from {raw.min():.3g} to {raw.max():.3g}, but the target from "
        f"{y.min():.3g} to {y.max():.3g}, so it was trained on another scale, or with an offset "
        f"that the field offset must name. {_no_option(trial)}"
    )
    return Reading({}, message, trial.loss(raw), CERTAIN)


def _no_option(trial: Trial) -> str:
    return (
        "No link undoes that scale. Give the target on the scale of training, or pass a function "
        f"that converts the output. To score it as it is, {trial.model.advice(link='identity')}"
    )
