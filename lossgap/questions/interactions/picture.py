"""The picture of pairs: for each that matters, lines that would be parallel if it did not."""

import math
from itertools import groupby
from typing import NamedTuple

from lossgap.questions.display import words
from lossgap.questions.display.panels import LEFT, LINE, PANEL, padded
from lossgap.questions.display.rendering import render
from lossgap.questions.display.svg import Axis, Plot, pixels, shortened
from lossgap.questions.importance.picture import COLOURS, SHAPES
from lossgap.questions.interactions.result import Interaction, InteractionAnswers, JointEffect
from lossgap.questions.interactions.sentences import RATIOS, n_on_curve, names, size, subject

CAPTION = (
    "Each panel shows one column's effect at some values of the other, against an average row. "
    "Lines would be parallel if the two did not act together. A number is shown at its quantiles, "
    "and only where rows lie."
)
HEAD, BODY, FOOT, LEGEND = 44, 130, 44, 108  # pixels
STYLES = list(zip(COLOURS, SHAPES, strict=True))  # shapes tell the lines apart without colour
SLANTED = 30  # more at the foot, for labels that would not fit side by side


class Line(NamedTuple):
    label: str
    points: list[tuple[float, float, int]]
    """x, y and the rows there."""
    runs: list[list[tuple[float, float]]]
    """The points that are joined."""


class Panel(NamedTuple):
    title: str
    caption: str
    across: str
    by: str
    lines: list[Line]
    effect_ticks: list[tuple[float, str]]
    value_ticks: list[tuple[float, str]]
    is_ordered: bool
    is_slanted: bool


def interactions_plot(result: InteractionAnswers, width: int = 760) -> Plot:
    panels = [_panel(each, each.joint, result) for each in result.mattering_pairs if each.joint]
    return Plot(_in_rows(panels, width), tuple(_in_rows([each], PANEL) for each in panels))


def _in_rows(panels: list[Panel], width: int) -> str:
    per_row, placed, top = max(width // PANEL, 1), [], 0
    for start in range(0, len(panels), per_row):
        row = panels[start : start + per_row]
        placed += [(at * PANEL, top + HEAD, panel) for at, panel in enumerate(row)]
        top += HEAD + BODY + FOOT + SLANTED * any(each.is_slanted for each in row)
    sizes = {"left": LEFT, "right": PANEL - LEGEND, "body": BODY, "line": LINE, "slanted": SLANTED}
    template = "questions/interactions/picture.svg"
    return render(template, placed=placed, width=width, height=top or HEAD, styles=STYLES, **sizes)


def _panel(pair: Interaction, joint: JointEffect, result: InteractionAnswers) -> Panel:
    is_ratio = joint.scale in RATIOS
    on_link = math.log10 if is_ratio else float
    shown = [on_link(it) for line in joint.lines for it in line.effects if it is not None]
    upwards = Axis(*padded(min([0, *shown]), max([0, *shown])), 0, 2 * BODY)
    room = (PANEL - LEGEND - LEFT) / len(joint.values)
    places = [round(LEFT + room * (at + 0.5), 1) for at in range(len(joint.values))]

    def y(value: float) -> float:
        return round(BODY - upwards.x(value) / 2, 1)

    def line(label: str, effects: list[float | None], rows: list[int]) -> Line:
        points = {
            at: (places[at], y(on_link(effect)), rows[at])
            for at, effect in enumerate(effects)
            if effect is not None
        }
        joined = [at for at in points if at < n_on_curve(joint)]
        runs = groupby(enumerate(joined), key=lambda each: each[1] - each[0])
        paths = [[points[at][:2] for _, at in run] for _, run in runs]
        return Line(shortened(label, LEGEND), list(points.values()), paths)

    labels = [words.value(value) for value in joint.values]
    is_slanted = max(map(pixels, labels)) > 1.05 * room
    what = (
        f"Factor on {subject(joint, result)}" if is_ratio else f"Change in {subject(joint, result)}"
    )
    return Panel(
        title=shortened(names(pair), PANEL - 10),
        caption=shortened(f"{what}. Adds {size(pair)}", 1.35 * PANEL),
        across=shortened(joint.across, PANEL - LEGEND),
        by=shortened(joint.by, 1.1 * LEGEND),
        lines=[line(words.value(it.value), it.effects, it.rows) for it in joint.lines],
        effect_ticks=[(y(at), text) for at, text in _ticks(upwards, is_ratio)],
        value_ticks=[(x, shortened(label, 100)) for x, label in zip(places, labels, strict=True)],
        is_ordered=joint.is_ordered,
        is_slanted=is_slanted,
    )


def _ticks(axis: Axis, is_ratio: bool) -> list[tuple[float, str]]:
    """Ratios are even on the logarithm's scale, rounded to what is written."""
    if not is_ratio:
        return [(tick, words.round_figure(tick)) for tick in axis.ticks]
    digits = 1 if axis.high - axis.low > 1 else 2
    ratios = (float(f"{10**tick:.{digits}g}") for tick in axis.ticks)
    return [(math.log10(each), words.round_figure(each)) for each in dict.fromkeys(ratios)]
