"""In words: by how much the outcome differs between two values of a column."""

import math

from lossgap.questions.display import words
from lossgap.questions.effects import shape
from lossgap.questions.effects.result import Effect
from lossgap.questions.importance.result import Importance, ValueContrast

MOST_DIGITS = 4
RATIOS = {
    "odds_ratio": ("odds", "are", "those"),
    "rate_ratio": ("mean", "is", "that"),
    "hazard_ratio": ("hazard", "is", "that"),
}


def spoken_contrast(row: Importance, curve: Effect | None) -> ValueContrast | None:
    """A column's clearest contrast, of those that show a difference and agree with its curve."""
    shown = [
        each
        for each in row.contrasts or []
        if not each.lower <= each.null_value <= each.upper and _agrees(each, row, curve)
    ]
    return max(shown, key=lambda each: each.clarity, default=None)


def contrast_sentence(contrast: ValueContrast, name: str, outcome: str | None) -> str:
    """`outcome` is None after a sentence that has named it."""
    start, end = words.two_values(contrast.from_, contrast.to)
    here, there = f"where {name} is {end}", f"where it is {start}"
    size, interval = rounded(contrast)
    interval = interval and f" ({interval})"
    if contrast.scale == "difference":
        side = "higher" if contrast.estimate > 0 else "lower"
        return f"{outcome or 'It'} is {size} {side}{interval} {here} than {there}."
    noun, verb, those = RATIOS[contrast.scale]
    subject = f"{noun} of {outcome}" if outcome else noun
    return f"The {subject} {here} {verb} {size} times {those} {there}{interval}."


def rounded(contrast: ValueContrast) -> tuple[str, str]:
    """Its size and interval without signs, to two digits, or more if the limits are that close.

    The interval is left out if even those do not tell its limits apart.
    """
    estimate, (lower, upper) = (
        abs(contrast.estimate),
        sorted(map(abs, (contrast.lower, contrast.upper))),
    )
    if not 1e-4 <= estimate < 1e6 or upper == lower:
        return words.figure(estimate), f"{words.figure(lower)} to {words.figure(upper)}"
    if contrast.scale in RATIOS and upper > 10 * lower:  # where the size's digits would give a 0
        return words.rough(estimate), f"{words.rough(lower)} to {words.rough(upper)}"
    first, telling = (math.floor(math.log10(it)) for it in (estimate, (upper - lower) / 3))
    last = max(min(first - 1, telling), first + 1 - MOST_DIGITS)
    size, low, high = (f"{round(it, -last):,.{max(-last, 0)}f}" for it in (estimate, lower, upper))
    return (size, f"{low} to {high}") if low != high else (words.round_figure(estimate), "")


def _agrees(contrast: ValueContrast, row: Importance, curve: Effect | None) -> bool:
    """Whether neither the row's direction nor the curve goes the other way between its values."""
    rises = contrast.estimate > contrast.null_value
    if row.direction == ("decreasing" if rises else "increasing"):
        return False
    return not (curve and shape.opposes(curve, contrast.from_, contrast.to, rises))
