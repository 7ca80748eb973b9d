"""The forest plot.

Methods differ in the shape of their marks, so the plot reads the same without colour.
"""

from typing import NamedTuple

from lossgap.answer import Estimate
from lossgap.questions.display.rendering import render
from lossgap.questions.display.svg import Axis, Plot, pixels, shortened
from lossgap.questions.importance.result import (
    Importance,
    ImportanceAnswers,
    MethodResult,
    require_importances,
)
from lossgap.questions.importance.row_words import members

COLOURS = ("#1b5e9e", "#c2500a", "#1a7a55", "#8a3fa0", "#444444")
SHAPES = (
    "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",  # circle
    "M-3.5-3.5h7v7h-7z",  # square
    "M0-4.5L4.5 3.5h-9z",  # triangle
    "M0-5L5 0L0 5L-5 0z",  # diamond
    "M0 4.5L4.5-3.5h-9z",  # triangle, downwards
)
LINE, PER_METHOD, MARGIN, NOTE = 18, 11, 24, 68  # pixels
UNITS = "Importance, as % of a blind guess's error"
MOST_MEMBERS = 4
MOST_ON_A_PAGE = 40  # or the tables would be far out of sight


class Style(NamedTuple):
    name: str
    shape: str
    colour: str
    fill: str


class Mark(NamedTuple):
    """One importance and its limits, as percentages of the baseline's loss."""

    estimate: float
    lower: float | None
    upper: float | None
    null_value: float


class Row(NamedTuple):
    """A driver, or a member of the driver above it."""

    feature: str
    marks: list[Mark | None]
    """One for each series, such as a method."""
    note: str | None = None
    """A word at its right end."""
    is_bold: bool = False
    is_member: bool = False
    label: str | None = None


class Panel(NamedTuple):
    cause: str | None
    rows: list[Row]
    n_drivers: int


def forest_plot(
    result: ImportanceAnswers, width: int = 760, most: int | None = None, has_members: bool = True
) -> Plot:
    """Plot the first `most` drivers, or all."""
    require_importances(result)
    methods = list(dict.fromkeys(block.method for block in result.main_blocks))
    causes = dict.fromkeys(block.cause for block in result.main_blocks)
    panels = [
        _panel([it for it in result.main_blocks if it.cause == cause], most, has_members)
        for cause in causes
    ]
    return draw(panels, methods, level_of(result), width)


def level_of(result: ImportanceAnswers) -> float | None:
    return None if result.interval.method == "none" else result.interval.level


def draw(
    panels: list[Panel], series: list[str], level: float | None, width: int, units: str = UNITS
) -> Plot:
    """`level` is that of the intervals, if there are any. One series alone needs no legend."""
    rows = [row for panel in panels for row in panel.rows]
    labels = {row.feature: _label(row, 0.45 * width) for row in rows}
    marks = [mark for row in rows for mark in row.marks if mark]
    ends = [end for mark in marks for end in mark if end is not None]
    low, high = min([0, *ends]), max([0, *ends])
    slack = 0.03 * (high - low or 1)
    left = 16 + round(max([20, *map(pixels, labels.values())]))
    right = width - (NOTE if any(row.note for row in rows) else MARGIN)
    svg = render(
        "questions/importance/picture.svg",
        level=level,
        units=units,
        width=width,
        panels=panels,
        styles=[_style(shortened(name, width - left - 24), at) for at, name in enumerate(series)],
        axis=Axis(low - slack, high + slack, left, right),
        labels=labels,
        has_null=any(mark.null_value for mark in marks),
        row_height=12 + PER_METHOD * len(series),
        per_method=PER_METHOD,
        line=LINE,
    )
    return Plot(svg)


def _label(row: Row, room: float) -> str:
    """A family's loses the word "more" before it loses letters of its member's name."""
    label = row.label or row.feature
    if label != row.feature and pixels(label) > room:
        label = label.replace(" more)", ")")
    return shortened(label, room)


def _panel(blocks: list[MethodResult], most: int | None, has_members: bool) -> Panel:
    """The first method's rows, in its order and with its verdicts."""
    tables = [{row.feature: row for row in (*each.importances, *each.drivers)} for each in blocks]
    first, n_members = blocks[0], (most and MOST_MEMBERS) if has_members else 0

    def row_of(row: Importance) -> Row:
        marks = [_mark(t.get(row.feature), b) for t, b in zip(tables, blocks, strict=True)]
        is_bold = row.verdict == "matters"
        return Row(row.feature, marks, row.verdict, is_bold, bool(row.family), row.label)

    rows = [
        row_of(row)
        for driver in first.drivers[:most]
        for row in (driver, *members(driver, first)[:n_members])
    ]
    return Panel(first.cause, rows, len(first.drivers))


def _mark(row: Importance | None, block: MethodResult) -> Mark | None:
    return mark_of(row.scaled, row.null_value / (block.model.baseline_loss or 1)) if row else None


def mark_of(scaled: Estimate, null_value: float = 0) -> Mark | None:
    if scaled.estimate is None:
        return None
    lower, upper = (end and 100 * end for end in (scaled.lower, scaled.upper))
    return Mark(100 * scaled.estimate, lower, upper, 100 * null_value)


def _style(name: str, at: int) -> Style:
    turn, place = divmod(at, len(SHAPES))
    return Style(name, SHAPES[place], COLOURS[place], "#fff" if turn else COLOURS[place])
