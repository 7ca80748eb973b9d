"""In words: which way the columns act, and by how much."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from lossgap.questions.display import words
from lossgap.questions.effects import shape
from lossgap.questions.effects.contrast_words import contrast_sentence, spoken_contrast
from lossgap.questions.effects.result import Effect, EffectAnswers, EffectPoint
from lossgap.questions.importance import row_words
from lossgap.questions.importance.result import Direction, Importance, ValueContrast

FEWEST_GAPS = 10
MOST_SPOKEN_OF = 10
MIXED_CURVE = 0.3  # so much of its movement counts, as among relatives a zigzag is mostly chance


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
    for column in islice(spoken_columns(result), MOST_SPOKEN_OF):
        said.append(_about(column, result))
        has_contrasts |= bool(column.contrast)
        if column.family and column.curve:
            cautioned[column.family.feature] = row_words.name(column.family)
    asides = []
    if has_contrasts:
        asides.append(
            f"These figures hold the other columns fixed, with {100 * result.interval.level:g}% "
            "intervals in brackets. They compare rows, and need not be what a change would cause."
        )
    if cautioned:
        asides.append(
            f"The curves within {words.series([*cautioned.values()])} are unsafe to read alone: "
            "the model may put a family's joint effect on any member, even with opposite signs."
        )
    return [*map(words.printable, said), *(words.Aside(words.printable(it)) for it in asides)]


class SpokenColumn(NamedTuple):
    """One that has something to be said about it: a curve, a contrast or both."""

    name: str
    cause: str | None
    row: Importance | None
    family: Importance | None
    curve: Effect | None
    contrast: ValueContrast | None


def spoken_columns(result: EffectAnswers) -> Iterator[SpokenColumn]:
    """Cause by cause, in the order of the drivers."""
    for block in result.leading_blocks:
        rows = {row.feature: row for row in (*block.drivers, *block.importances)}
        curves = leading_curves(result, block.cause)
        for name in dict.fromkeys(name for driver in block.drivers for name in driver.columns):
            row, curve = rows.get(name), curves.get(name)
            matters = row is not None and row_words.matters(row, result)
            is_single = row is not None and row.columns == [name]
            contrast = spoken_contrast(row, curve) if row and matters and is_single else None
            is_untested = row is None or row.p_adjusted is None
            if contrast or (curve and (matters or is_untested or _speaks(curve, curves, rows))):
                family = rows.get(curve.family or "") if curve else None
                yield SpokenColumn(name, block.cause, row, family, curve, contrast)


def leading_curves(result: EffectAnswers, cause: str | None) -> dict[str, Effect]:
    """By column. Of several classes, that of the one whose chance the column moves most."""
    own = [it for it in result.effects or [] if cause in (None, it.class_) and shape.movement(it)]
    return {each.feature: each for each in sorted(own, key=shape.movement)}


def _speaks(curve: Effect, curves: dict[str, Effect], rows: dict[str, Importance]) -> bool:
    """Of a family that matters, the member with the clearest curve speaks for all."""

    def clarity(effect: Effect) -> float:
        is_mixed = effect.feature in rows and rows[effect.feature].direction == "mixed"
        return shape.movement(effect) * (MIXED_CURVE if is_mixed else 1)

    relatives = (each for each in curves.values() if each.family == curve.family)
    return rows[curve.feature].verdict == "shared" and curve is max(relatives, key=clarity)


def _about(column: SpokenColumn, result: EffectAnswers) -> str:
    _, cause, row, _, curve, contrast = column
    way = _sentence(curve, row, result) if curve else ""
    if not (row and contrast):
        return way
    if curve and _adds_to_contrast(curve):
        return f"{way} {contrast_sentence(contrast, row_words.name(row), None)}"
    return contrast_sentence(contrast, row_words.name(row), outcome_words(cause, result))


def _adds_to_contrast(curve: Effect) -> bool:
    """Not with two values alone, or if it is unclear which level is the highest."""
    low, high = shape.extremes(curve)
    overlap = low.upper is not None and high.lower is not None and high.lower <= low.upper
    return len(curve.points) > 2 and not (curve.type == "categorical" and overlap)


def outcome_words(cause: str | None, result: EffectAnswers) -> str:
    """What a contrast is about."""
    target = result.target or "the outcome"
    if result.task == "classification":
        return target if result.positive is None else f"{target} = {result.positive}"
    if result.task == "regression":
        return f"The predicted quantile of {target}" if result.loss == "pinball" else target
    return "the event" if cause is None else f"cause {cause}"


def _sentence(effect: Effect, row: Importance | None, result: EffectAnswers) -> str:
    what, name = subject(effect, result), row_words.name(row) if row else effect.feature
    what = words.capital(what, result.target)
    known = effect.points if effect.type == "categorical" else effect.on_curve
    low, high = (words.value(point.value) for point in shape.extremes(effect))
    if len(effect.points) == len(known) == 2:
        return f"{what} is higher where {name} is {high} than where it is {low}."
    if effect.type == "categorical":
        return f"{what} is highest where {name} is {high}, and lowest where it is {low}."
    text = _course(effect, row.direction if row else None, name)
    return f"{what} {text}{''.join(map(_about_gap, effect.points[len(known) :]))}."


def _course(effect: Effect, direction: Direction | None, name: str) -> str:
    """How a number's curve goes."""
    if (way := shape.way_of(effect, direction)) != "mixed":
        verb = "rises" if way == "increasing" else "falls"
        return f"{verb} as {name} {'gets later' if effect.type == 'date' else 'rises'}"
    has_peak, has_dip = shape.turns(effect)
    low, high = (words.value(point.value) for point in shape.extremes(effect))
    if has_peak == has_dip:
        return f"is highest where {name} is near {high}, and lowest near {low}"
    first, turn, then = ("rises", high, "falls") if has_peak else ("falls", low, "rises")
    return f"{first} with {name} up to about {turn}, and then {then}"


def _about_gap(point: EffectPoint) -> str:
    if point.lower is None or point.upper is None or point.rows < FEWEST_GAPS:
        return ""
    side = "above" if point.lower > 0 else "below" if point.upper < 0 else None
    return f"; where it is {label(point)}, it is {side} average" if side else ""
