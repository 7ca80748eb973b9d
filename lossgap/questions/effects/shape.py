"""What is read off a curve: how far it moves, where it turns, and two points to compare."""

import math
from statistics import median

import numpy as np

from lossgap.questions.effects.result import Effect, EffectPoint
from lossgap.questions.importance.result import Direction

Value = float | str | None
NOTABLE_TURN = 0.1  # of a curve's range: by so much a peak must stand above both ends
FEW_VALUES = 4  # such as classes of travel; a curve of more values has at least five points


def movement(effect: Effect) -> float:
    return sum(point.rows * abs(point.effect) for point in effect.points)


def firm_points(effect: Effect) -> list[EffectPoint]:
    """All levels, or the points where many rows lie: far out, a few can take a curve anywhere."""
    if effect.type == "categorical":
        return effect.points
    usual = median(point.rows for point in effect.on_curve)
    firm = [point for point in effect.on_curve if point.rows >= usual / 2]
    return firm if len(firm) > 2 else effect.on_curve


def extremes(effect: Effect) -> tuple[EffectPoint, EffectPoint]:
    """The lowest and the highest of the firm points."""
    points = firm_points(effect)
    return min(points, key=lambda it: it.effect), max(points, key=lambda it: it.effect)


def turns(effect: Effect) -> tuple[bool, bool]:
    """Whether a number's curve has a peak between its ends, and whether it has a dip."""
    points, (low, high) = firm_points(effect), extremes(effect)
    ends, least = (points[0], points[-1]), NOTABLE_TURN * (high.effect - low.effect)

    def is_off(turn: EffectPoint, end: EffectPoint) -> bool:
        """Within the end's band, it may be chance."""
        is_in_band = end.lower is not None and end.lower <= turn.effect <= (end.upper or 0)
        return abs(turn.effect - end.effect) > least and not is_in_band

    return all(is_off(high, end) for end in ends), all(is_off(low, end) for end in ends)


def without_far_ends(effect: Effect) -> Effect:
    """For a picture, in which an outlier would squeeze all the other rows into a corner."""
    points = effect.on_curve
    numbers = [point.value for point in points if isinstance(point.value, float)]
    if effect.type == "categorical" or len(numbers) < 4:
        return effect
    inner, firm = numbers[-2] - numbers[1], firm_points(effect)
    steps = ((points[0], numbers[1] - numbers[0]), (points[-1], numbers[-1] - numbers[-2]))
    far = [end for end, step in steps if step > inner and end not in firm]
    return effect.model_copy(update={"points": [it for it in effect.points if it not in far]})


def way_of(effect: Effect, direction: Direction | None) -> Direction:
    """Which way a number's curve goes. Without a `direction`, as for many classes, by its shape."""
    if direction or any(turns(effect)):
        return direction or "mixed"
    points = firm_points(effect)
    return "increasing" if points[-1].effect > points[0].effect else "decreasing"


def compared_points(effect: Effect, direction: Direction | None) -> tuple[EffectPoint, EffectPoint]:
    """A number's quartiles, if they show the way that its curve goes. Otherwise its extremes, as
    for one with only a few values.
    """
    if effect.type == "categorical" or (way := way_of(effect, direction)) == "mixed":
        return extremes(effect)
    rows = np.cumsum([point.rows for point in effect.on_curve])
    lower, upper = (effect.on_curve[at] for at in np.searchsorted(rows / rows[-1], [0.25, 0.75]))
    change = upper.effect - lower.effect
    if len(effect.on_curve) > FEW_VALUES and (change > 0 if way == "increasing" else change < 0):
        return lower, upper
    low, high = extremes(effect)
    return (low, high) if way == "increasing" else (high, low)


def opposes(effect: Effect, start: Value, end: Value, rises: bool) -> bool:
    """Whether the curve goes the other way between two values."""
    change = _height(effect, end) - _height(effect, start)
    return change < 0 if rises else change > 0


def _height(effect: Effect, value: Value) -> float:
    """NaN at a level that the curve lacks."""
    if effect.type == "categorical" or value is None:
        return next((point.effect for point in effect.points if point.value == value), math.nan)
    kind = "datetime64[s]" if effect.type == "date" else "float"
    at, *places = np.array([value, *(it.value for it in effect.on_curve)], kind).astype(float)
    return float(np.interp(at, places, [point.effect for point in effect.on_curve]))
