"""For each leading driver, which way it acts and by how much, in the table's own units.

An amount is the test's contrast, where that shows a difference. Otherwise it is read off a curve
that the page draws, and has no interval. A family's is read off the sum of its members'
contributions if possible, since the model may split that sum among them in any way.
"""

import math
from typing import NamedTuple

from lossgap.questions.contributions.picture import as_curve
from lossgap.questions.contributions.result import Cell
from lossgap.questions.display import words
from lossgap.questions.effects import shape
from lossgap.questions.effects.contrast_words import RATIOS, rounded
from lossgap.questions.effects.result import Effect
from lossgap.questions.effects.sentences import SpokenColumn, leading_curves, spoken_columns
from lossgap.questions.importance import row_words
from lossgap.questions.importance.contrasts import LARGEST_LOGARITHM
from lossgap.questions.importance.methods import METHODS
from lossgap.questions.importance.result import Importance, MethodResult, ValueContrast
from lossgap.result import ResultData

MOST_FINDINGS = 6
LONGEST, LONGEST_REPEATED = 60, 20  # characters of a name
PROFILE_SCALES = {
    "target": "difference",
    "probability": "chance",
    "log": "rate_ratio",
    "log_odds": "odds_ratio",
}


class Change(NamedTuple):
    """How the outcome differs where a column is at `end` rather than at `start`."""

    column: str
    start: Cell
    end: Cell
    rises: bool
    amount: str
    interval: str = ""
    turn: str = ""
    """Where the column's curve turns, if it does."""


class Finding(NamedTuple):
    driver: Importance
    change: Change | None

    @property
    def where(self) -> str:
        """The two values that the change is between."""
        if self.change is None:
            return ""
        column, start, end = self.change[:3]
        is_repeat = column == self.driver.feature and len(column) > LONGEST_REPEATED
        said = ("it" if is_repeat else column, *words.two_values(end, start))
        return "where {} is {} rather than {}".format(
            *(words.printable(it, LONGEST) for it in said)
        )


def findings(block: MethodResult, result: ResultData) -> list[Finding]:
    """Of the first drivers that matter, or without a test of those that score highest."""
    spoken = [it for it in spoken_columns(result) if it.cause == block.cause]
    drivers = [
        row
        for row in block.drivers
        if row_words.matters(row, result) or (row.p_adjusted is None and row.estimate > 0)
    ]
    return [Finding(it, _change(it, spoken, block, result)) for it in drivers[:MOST_FINDINGS]]


def caption(found: list[Finding], block: MethodResult, result: ResultData) -> str:
    changes = [each.change for each in found if each.change]
    n_mattering = sum(row_words.matters(row, result) for row in block.drivers)
    said = [f"These are the first {len(found)} of {n_mattering:,}."] * (n_mattering > len(found))
    said.append(
        "Importance is the rise in error without the driver, as a share of a blind guess's error."
    )
    if block.method in METHODS and METHODS[block.method].is_conditional:
        said.append("It is small where other columns can make up for the driver.")
    if any(each.interval for each in changes) or found[0].driver.scaled.lower is not None:
        said.append(f"Ranges are {100 * result.interval.level:g}% intervals.")
    if changes:
        said.append("Amounts compare rows that are otherwise alike, and show no cause and effect.")
    if any(each.amount.startswith("about") for each in changes):
        said.append("Those with “about” are read off the model's curves below.")
    return " ".join(said)


def _change(
    driver: Importance, spoken: list[SpokenColumn], block: MethodResult, result: ResultData
) -> Change | None:
    own = [each for each in spoken if each.name in driver.columns]
    if contrasts := [(each, each.contrast) for each in own if each.contrast]:
        column, contrast = max(contrasts, key=lambda pair: pair[1].clarity)
        return _from_contrast(contrast)._replace(turn=_turn(column.curve, column.row))
    curves = [(each.curve, each.row) for each in own if each.curve]
    if (len(driver.columns) > 1 or not curves) and (joint := _from_profile(driver, block, result)):
        return joint
    if not curves:
        return None
    curve, row = max(curves, key=lambda it: bool(it[1] and row_words.matters(it[1], result)))
    scale = {"regression": "difference", "classification": "chance"}.get(result.task, "risk")
    change = _from_curve(curve, row, scale, has_size=len(driver.columns) == 1)
    if scale == "chance" and result.positive is None:
        return change._replace(amount=f"{change.amount} to be {curve.class_}")
    return change


def _from_contrast(contrast: ValueContrast) -> Change:
    size, interval = rounded(contrast)
    rises = contrast.estimate > contrast.null_value
    amount = _amount(size, rises, contrast.scale)
    return Change(contrast.feature, contrast.from_, contrast.to, rises, amount, interval)


def _from_profile(driver: Importance, block: MethodResult, result: ResultData) -> Change | None:
    """None unless it is in units that people know, and goes the way of its column's own curve."""
    profile = next((it for it in result.profiles or [] if it.feature == driver.feature), None)
    has_one_score = result.task == "regression" or result.positive is not None
    if not (profile and has_one_score and profile.scale in PROFILE_SCALES):
        return None
    joint = as_curve(profile)
    if len(joint.on_curve) < 2 or not shape.movement(joint):
        return None
    row = next((it for it in block.importances if it.feature == profile.column), None)
    is_steady = row and row.direction in ("increasing", "decreasing")
    change = _from_curve(joint, row if is_steady else None, PROFILE_SCALES[profile.scale])
    own = leading_curves(result, block.cause).get(profile.column)
    is_opposed = own and shape.opposes(own, change.start, change.end, change.rises)
    return None if is_opposed else _with_round_values(change)


def _with_round_values(change: Change) -> Change:
    """A profile's values are means of bins, whose last digits say nothing."""
    start, end = change.start, change.end
    if not (isinstance(start, float) and isinstance(end, float)) or start == end:
        return change
    digits = 1 - math.floor(math.log10(abs(end - start)))
    return change._replace(start=round(start, digits), end=round(end, digits))


def _from_curve(curve: Effect, row: Importance | None, scale: str, has_size: bool = True) -> Change:
    start, end = shape.compared_points(curve, row.direction if row else None)
    step = end.effect - start.effect
    size = (
        math.exp(min(step, LARGEST_LOGARITHM))
        if scale in RATIOS
        else abs(step) * (100 if scale == "chance" else 1)
    )
    amount = _amount(f"about {words.rough(size)}" if has_size else "", step > 0, scale)
    return Change(curve.feature, start.value, end.value, step > 0, amount, turn=_turn(curve, row))


def _amount(size: str, rises: bool, scale: str) -> str:
    """A risk score has no units, and a family's member has no size of its own."""
    side, chance = ("higher", "more likely") if rises else ("lower", "less likely")
    points = size and f"{size} point{'s' * (size != 'about 1')}"
    return {
        "difference": f"{size} {side}",
        "chance": f"{points} {chance}",
        "risk": f"a {side} risk",
        "odds_ratio": f"{size} times the odds",
        "rate_ratio": f"{size} times as high",
        "hazard_ratio": f"{size} times the hazard",
    }[scale].strip()


def _turn(curve: Effect | None, row: Importance | None) -> str:
    if not curve or curve.type == "categorical" or len(curve.on_curve) < 3:
        return ""
    if shape.way_of(curve, row.direction if row else None) != "mixed":
        return ""
    (has_peak, has_dip), (low, high) = shape.turns(curve), shape.extremes(curve)
    if has_peak == has_dip:
        return "it goes up and down" * has_peak
    side, point = ("highest", high) if has_peak else ("lowest", low)
    return f"{side} near {words.value(point.value)}"
