"""In words: which way the columns act, and by how much."""

from collections.abc import Iterator
from itertools import islice
from statistics import median
from typing import NamedTuple

import numpy as np

from lossgap.questions.display import words
from lossgap.questions.effects.contrast_words import contrast_sentence, spoken_contrast
from lossgap.questions.effects.result import Effect, EffectAnswers, EffectPoint
from lossgap.questions.importance import row_words
from lossgap.questions.importance.result import Direction, Importance, ValueContrast

FEWEST_GAPS = 10
MOST_SPOKEN_OF = 10
MIXED_CURVE = 0.3  # so much of its movement counts, as among relatives a zigzag is mostly chance
NOTABLE_TURN = 0.1  # of a curve's range: by so much a peak must stand above both ends


def subject(effect: Effect, result: EffectAnswers) -> str:
    """What the curve's height is."""
    target = result.target or "the outcome"
    if result.task == "classification":
        return f"the chance of {target} = {effect.class_}"
    if result.task == "regression":
        return f"the predicted quantile of {target}" if result.loss == "pinball" else target
    return "the risk" if effect.class_ is None else f"the risk of cause {effect.class_}"


def label(point: EffectPoint) -> str:
    """A code is given in full, since 99999 is not 100,000."""
    is_code = point.apart and isinstance(point.value, float)
    return f"{point.value:.15g}" if is_code else words.value(point.value)


def effect_sentences(result: EffectAnswers) -> list[str]:
    """For each leading column that matters, which way it acts and by how much. Then cautions."""
    said, has_contrasts, cautioned = list[str](), False, dict[str, str]()
    for column in islice(_spoken_of(result), MOST_SPOKEN_OF):
        said.append(_about(column, result))
        has_contrasts |= bool(column.contrast)
        if column.family and column.curve:
            cautioned[column.family.feature] = words.series(column.family.columns)
    if has_contrasts:
        said.append(
            f"These figures hold the other columns fixed, with {100 * result.interval.level:g}% "
            "intervals in brackets. They compare rows, and need not be what a change would cause."
        )
    if cautioned:
        said.append(
            f"The curves of {'; and of '.join(cautioned.values())} are unsafe to read alone: the "
            "model may put a family's joint effect on any member, even with opposite signs."
        )
    return [words.printable(sentence) for sentence in said]


class _Column(NamedTuple):
    """One that has something to be said about it: a curve, a contrast or both."""

    row: Importance | None
    family: Importance | None
    cause: str | None
    curve: Effect | None
    contrast: ValueContrast | None


def _spoken_of(result: EffectAnswers) -> Iterator[_Column]:
    """Those with a curve come first, in the order of the curves."""
    first = [block for block in result.main_blocks if block.method == result.methods[0].method]
    rows = {(it.cause, row.feature): row for it in first for row in (*it.drivers, *it.importances)}
    effects = [each for each in _largest_of_each_column(result) if _movement(each)]
    curves = {
        (each.class_ if result.task == "competing_risks" else None, each.feature): each
        for each in effects
    }
    mixed = {row.feature for row in rows.values() if row.direction == "mixed"}

    def clarity(effect: Effect) -> float:
        return _movement(effect) * (MIXED_CURVE if effect.feature in mixed else 1)

    for cause, name in dict.fromkeys([*curves, *rows]):
        row, curve = rows.get((cause, name)), curves.get((cause, name))
        matters = row is not None and row_words.matters(row, result)
        contrast = (
            spoken_contrast(row, curve) if row and matters and row.columns == [name] else None
        )
        # Of a family that matters, the member with the clearest curve speaks for all.
        relatives = (each for each in effects if curve and each.family == curve.family)
        speaks = (
            row and row.verdict == "shared" and curve is max(relatives, key=clarity, default=None)
        )
        if contrast or (curve and (matters or speaks or not row or row.p_adjusted is None)):
            family = rows.get((cause, curve.family or "")) if curve else None
            yield _Column(row, family, cause, curve, contrast)


def _about(column: _Column, result: EffectAnswers) -> str:
    """A contrast between a column's only two values says all that its curve would."""
    row, _, cause, curve, contrast = column
    way = _sentence(curve, row, result) if curve else ""
    if not (row and contrast):
        return way
    if curve and len(curve.points) > 2:
        return f"{way} {contrast_sentence(contrast, row_words.name(row), None)}"
    return contrast_sentence(contrast, row_words.name(row), _outcome(cause, result))


def _outcome(cause: str | None, result: EffectAnswers) -> str:
    """What a contrast is about."""
    target = result.target or "the outcome"
    if result.task == "classification":
        return f"{target} = {result.positive}"
    if result.task == "regression":
        return f"The predicted quantile of {target}" if result.loss == "pinball" else target
    return "the event" if cause is None else f"cause {cause}"


def _largest_of_each_column(result: EffectAnswers) -> Iterator[Effect]:
    """Of several classes, the one whose chance a column moves most."""
    for name in dict.fromkeys(effect.feature for effect in result.effects or []):
        yield max((each for each in result.effects or [] if each.feature == name), key=_movement)


def _movement(effect: Effect) -> float:
    return sum(point.rows * abs(point.effect) for point in effect.points)


def _sentence(effect: Effect, row: Importance | None, result: EffectAnswers) -> str:
    what, name = subject(effect, result), row_words.name(row) if row else effect.feature
    what = what if what == result.target else what[0].upper() + what[1:]
    known = effect.points if effect.type == "categorical" else effect.on_curve
    # Far out, a few rows can take a number's curve anywhere.
    usual = median(point.rows for point in known)
    firm = [it for it in known if it.rows >= usual / 2 and effect.type != "categorical"]
    points = firm if len(firm) > 2 else known
    high, low = (
        words.value(pick(points, key=lambda point: point.effect).value) for pick in (max, min)
    )
    if len(effect.points) == len(known) == 2:
        return f"{what} is higher where {name} is {high} than where it is {low}."
    if effect.type == "categorical":
        return f"{what} is highest where {name} is {high}, and lowest where it is {low}."
    text = _course(points, row.direction if row else None, name, effect.type == "date")
    return f"{what} {text}{''.join(map(_about_gap, effect.points[len(known) :]))}."


def _course(points: list[EffectPoint], way: Direction | None, name: str, is_date: bool) -> str:
    """How a number's curve goes. Without a `way`, as with several classes, its shape tells."""
    heights = np.array([point.effect for point in points])
    as_it_rises = f"as {name} {'gets later' if is_date else 'rises'}"
    top, bottom, ends = int(heights.argmax()), int(heights.argmin()), heights[[0, -1]]
    has_peak, has_dip = (
        gap > NOTABLE_TURN * np.ptp(heights)
        for gap in (heights[top] - ends.max(), ends.min() - heights[bottom])
    )
    high, low = (words.value(points[at].value) for at in (top, bottom))
    if way is None and not (has_peak or has_dip):
        way = "increasing" if top > bottom else "decreasing"
    if way in ("increasing", "decreasing"):
        return f"{'rises' if way == 'increasing' else 'falls'} {as_it_rises}"
    if has_peak == has_dip:
        return f"is highest where {name} is near {high}, and lowest near {low}"
    first, turn, then = ("rises", high, "falls") if has_peak else ("falls", low, "rises")
    return f"{first} with {name} up to about {turn}, and then {then}"


def _about_gap(point: EffectPoint) -> str:
    if point.lower is None or point.upper is None or point.rows < FEWEST_GAPS:
        return ""
    side = "above" if point.lower > 0 else "below" if point.upper < 0 else None
    return f"; where it is {label(point)}, it is {side} average" if side else ""
