"""In words: which pairs act together, and how."""

import math
from collections.abc import Iterator
from itertools import combinations, pairwise
from typing import NamedTuple

from lossgap.questions.display import words
from lossgap.questions.importance import row_words
from lossgap.questions.interactions.result import (
    Interaction,
    InteractionAnswers,
    JointEffect,
    JointLine,
)

MOST_SPOKEN_OF = 3
MOST_FOLD = 1000  # a larger ratio only says that the outcome is all but certain
RATIOS = {"odds_ratio": "odds", "rate_ratio": "mean", "hazard_ratio": "hazard"}


def names(pair: Interaction) -> str:
    cause = "" if pair.cause is None else f" (cause {pair.cause})"
    return words.series([words.printable(name, 60) for name in pair.features]) + cause


def size(pair: Interaction) -> str:
    figures = (pair.scaled.estimate, pair.scaled.lower, pair.scaled.upper)
    return "{} ({} to {})".format(*map(words.percent, figures))


def subject(joint: JointEffect, result: InteractionAnswers) -> str:
    """What the effects are of."""
    target = result.target or "the outcome"
    if joint.scale == "hazard_ratio":
        return "the hazard"
    if joint.scale == "odds_ratio":
        return f"the odds of {target} = {joint.class_}"
    if row_words.is_fitted(result.methods[0]):
        return f"the predicted {target}"
    if result.loss in ("pinball", "absolute_error"):
        return f"the {'quantile' if result.loss == 'pinball' else 'median'} of {target}"
    return target if joint.scale == "difference" else f"the mean of {target}"


def n_on_curve(joint: JointEffect) -> int:
    """A number's values ascend. Those that follow stand apart: a gap, a code or a heap of zeros."""
    for at, (before, value) in enumerate(pairwise(joint.values), 1):
        is_back = isinstance(before, float) and isinstance(value, float) and value < before
        if joint.is_ordered and (value is None or is_back):
            return at
    return len(joint.values)


def interaction_sentences(result: InteractionAnswers) -> list[str]:
    if not result.interactions:
        return []
    if not (pairs := result.mattering_pairs):
        return [_none_found(result)]
    said = [
        f"{names(pair)} act together, which adds {size(pair)}.{_how(pair.joint, result)}"
        for pair in pairs[:MOST_SPOKEN_OF]
    ]
    if more := list(map(names, pairs[MOST_SPOKEN_OF:])):
        said.append(f"These act together too: {'; '.join(more)}.")
    meaning = words.Aside(_meaning(pairs[0].joint, result))
    return [*map(words.printable, (*said, *_relatives(result))), meaning]


def _none_found(result: InteractionAnswers) -> str:
    if any(pair.p_adjusted < 1 - result.interval.level for pair in result.interactions or []):
        return "Where two columns act together, that adds next to nothing."
    return "No two columns are shown to act together, allowing for how many pairs there are."


def _relatives(result: InteractionAnswers) -> Iterator[str]:
    """Which member of a family gets into a pair is largely chance."""
    paired = {name for pair in result.mattering_pairs for name in pair.features}
    block, found = result.methods[0], []
    for family in (row for row in block.drivers if row_words.members(row, block)):
        own = [name for name in family.columns if name in paired]
        if own and (others := [name for name in family.columns if name not in paired]):
            found.append(f"{words.series(own)} for {words.series(others, 4)}")
    if found:
        yield f"Relatives move together here, and one stands for all: {'; '.join(found)}."


def _meaning(joint: JointEffect | None, result: InteractionAnswers) -> str:
    combine = "add up. Effects that multiply, as they often do on a price, also count"
    if joint and joint.scale in RATIOS:
        combine = f"multiply the {RATIOS[joint.scale]}"
    whole = "a blind guess's error"
    if row_words.is_fitted(result.methods[0]):
        whole = "the variance of this model's score, whether or not the outcome bears it out"
    return (
        f"Two columns act together if their effects do not simply {combine}. What a pair adds is a "
        f"share of {whole}."
    )


class _Contrast(NamedTuple):
    """The change between two points of the axis, on each of two lines."""

    clarity: float
    start: int
    end: int
    lines: list[tuple[JointLine, float]]


def _how(joint: JointEffect | None, result: InteractionAnswers) -> str:
    """By the clearest contrast. There is none if no two lines have rows at the same two points."""
    if not joint or not (contrasts := list(_contrasts(joint))):
        return ""
    # Two values are easier to picture than a value and a gap.
    _, start, end, lines = max(contrasts, key=lambda it: (it.end < n_on_curve(joint), it.clarity))
    (one, change), (other, other_change) = sorted(lines, key=lambda each: -abs(each[1]))
    first, second = _changes(change, other_change, joint.scale)
    return (
        f" As {joint.across} goes from {words.value(joint.values[start])} to "
        f"{words.value(joint.values[end])}, {subject(joint, result)} {first} where {joint.by} is "
        f"{words.value(one.value)}, but {second} where it is {words.value(other.value)}."
    )


def _contrasts(joint: JointEffect) -> Iterator[_Contrast]:
    """Clarity is the difference of the two changes, over its error if rows varied alike."""
    on_link = math.log if joint.scale in RATIOS else float
    for start, end in combinations(range(len(joint.values)), 2):
        changes = [
            (line, on_link(after) - on_link(before))
            for line in joint.lines
            if (before := line.effects[start]) is not None
            and (after := line.effects[end]) is not None
        ]
        for one, other in combinations(changes, 2):
            variance = sum(1 / line.rows[at] for line, _ in (one, other) for at in (start, end))
            yield _Contrast(abs(one[1] - other[1]) / variance**0.5, start, end, [one, other])


def _changes(larger: float, smaller: float, scale: str) -> tuple[str, str]:
    ending = "" if scale == "odds_ratio" else "s"

    def verb(change: float) -> str:
        return ("rise" if change > 0 else "fall") + ending

    def amount(change: float) -> str:
        if scale not in RATIOS:
            return f"by {words.rough(abs(change))}"
        if abs(change) > math.log(MOST_FOLD):
            return f"more than {MOST_FOLD:,}-fold"
        if abs(larger) >= math.log(2):
            return f"{words.rough(math.exp(abs(change)))}-fold"
        return f"by {abs(math.expm1(change)):.0%}"

    first = f"{verb(larger)} {amount(larger)}"
    is_lost_in_rounding = amount(smaller) == "1-fold"
    if is_lost_in_rounding or abs(smaller) < min(
        abs(larger) / 20, 0.1 if scale in RATIOS else math.inf
    ):
        return first, f"hardly change{ending}"
    return first, f"{'only' if larger * smaller > 0 else verb(smaller)} {amount(smaller)}"
