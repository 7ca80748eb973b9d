"""Small panels side by side, each with a curve or with a row for each of some dots."""

from collections.abc import Sequence
from typing import NamedTuple

from lossgap.questions.display.rendering import render
from lossgap.questions.display.svg import Axis, Plot, shortened

PANEL, HEAD, BODY, FOOT, LINE = 370, 42, 110, 32, 17  # pixels
LEFT, RIGHT, GAP, LABELS = 52, 14, 56, 140
MOST_PANELS = 60


class Dot(NamedTuple):
    """A point in pixels. Its limits lie along the panel's axis of effects."""

    x: float
    y: float
    lower: float | None
    upper: float | None
    label: str
    rows: int | None


class Panel(NamedTuple):
    title: str
    caption: str
    height: float
    is_curve: bool
    """Otherwise it has a row for each dot."""
    dots: list[Dot]
    apart: list[Dot]
    """Those beside a curve: gaps, and codes for them."""
    effect_ticks: list[tuple[float, str, bool]]
    """The place, the text, and whether to stress it."""
    value_ticks: list[tuple[float, str]]


def laid_out(panels: Sequence[Panel], width: int, note: str) -> Plot:
    return Plot(_stacked(panels, width, note), tuple(_stacked([it], PANEL, "") for it in panels))


def _stacked(panels: Sequence[Panel], width: int, note: str) -> str:
    """Each panel goes below the shortest stack so far."""
    heights, placed = [0.0] * max(width // PANEL, 1), []
    for panel in panels:
        stack = heights.index(min(heights))
        placed.append((stack * PANEL, heights[stack], panel))
        heights[stack] += HEAD + panel.height + FOOT
    sizes = {"head": HEAD, "left": LEFT, "right": PANEL - RIGHT, "height": max(*heights, HEAD)}
    return render("questions/display/panels.svg", placed=placed, width=width, note=note, **sizes)


def padded(low: float, high: float) -> tuple[float, float]:
    slack = 0.04 * (high - low or 1)
    return low - slack, high + slack


def dot_in_row(
    axis: Axis,
    at: int,
    label: str,
    value: float,
    lower: float | None,
    upper: float | None,
    rows: int | None,
) -> Dot:
    limits = (None if end is None else axis.x(end) for end in (lower, upper))
    return Dot(
        axis.x(value),
        LINE * (at + 0.5),
        next(limits),
        next(limits),
        shortened(label, 1.2 * LABELS),
        rows,
    )
