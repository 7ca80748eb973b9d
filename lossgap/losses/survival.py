"""Losses for censored times. A prediction is a risk, and then the incidence at each horizon."""

from collections.abc import Callable, Sequence

import numpy as np

from lossgap.arrays import Floats
from lossgap.hazards import Timeline
from lossgap.sample import Sample

HORIZONS = 20


def discordance(rows: Sample, predictions: Floats) -> Floats:
    """One minus Harrell's C."""
    return discordance_by_block(rows, [slice(0, len(rows))])(predictions)


def discordance_by_block(rows: Sample, blocks: Sequence[slice]) -> Callable[[Floats], Floats]:
    from lossgap.losses.pairs import discordant_shares

    ends = np.array([block.stop for block in blocks])
    times, is_event = _times_to_event(rows), rows.is_event
    order = np.lexsort((is_event, -times, np.repeat(ends, np.diff(ends, prepend=0))))
    arranged = (times[order], is_event[order], rows.weight[order], ends)
    # Rounding keeps tied risks tied, however their sums were ordered.
    return lambda predictions: np.array(
        [discordant_shares(draw[order, 0].round(9), *arranged) for draw in predictions]
    )


def has_comparable_pair(rows: Sample) -> bool:
    times, is_event = _times_to_event(rows), rows.is_event
    first = times[is_event].min(initial=np.inf)
    return bool(is_event.any() and ((times > first) | ((times == first) & ~is_event)).any())


def _times_to_event(rows: Sample) -> Floats:
    """A row that had another event never has this one (Wolbers et al. 2014)."""
    return np.where(rows.has_ended & ~rows.is_event, np.inf, rows.y)


def integrated_brier(rows: Sample, predictions: Floats) -> Floats:
    """Rows count by the inverse of their chance to be still uncensored, as these rows show it."""
    timeline, horizons = Timeline.of(rows.y), np.array(rows.horizons)
    uncensored = timeline.uncensored(rows.weight, rows.has_ended)
    is_past = rows.y[:, None] <= horizons
    just_before = np.append(1, uncensored)[timeline.step, None]
    chance = np.where(is_past, just_before, timeline.at(uncensored, horizons, start=1))
    is_known = (~is_past | rows.has_ended[:, None]) & (chance > 0)
    weight = is_known * rows.weight[:, None] / np.where(is_known, chance, 1) / rows.weight.sum()
    errors = (predictions[..., 1:] - (is_past & rows.is_event[:, None])) ** 2
    scores = np.einsum("drh,rh->dh", errors, weight)
    # The horizons are evenly spaced, so this is the trapezoid rule.
    means: Floats = (scores[:, 1:] + scores[:, :-1]).mean(axis=1, keepdims=True) / 2
    return means


def horizons_for(rows: Sample) -> tuple[float, ...]:
    first, last = np.quantile(rows.y[rows.has_ended], [0.05, 0.9])
    return tuple(np.linspace(first, last, HORIZONS).tolist())
