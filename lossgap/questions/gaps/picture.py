"""The picture of a gap: a waterfall from one mean to the other."""

from itertools import accumulate
from typing import NamedTuple

from lossgap.questions.display import words
from lossgap.questions.display.panels import padded
from lossgap.questions.display.rendering import render
from lossgap.questions.display.svg import WIDTHS, Axis, Plot, pixels, shortened
from lossgap.questions.gaps import sentences
from lossgap.questions.gaps.result import Difference, Gap, GapAnswers
from lossgap.questions.gaps.shifts import SAME

MOST_BARS, FEWEST_BARS = 8, 3
NOTES = {"loss": "the outcomes themselves", "flagged": "the shape of the scores"}
SPILL = 0.5  # of the width of the gap's interval, from which the others' sum needs a word
HEAD, ROW, FOOT, FIGURES = 28, 32, 36, 62  # pixels


class Step(NamedTuple):
    label: str
    note: str
    size: float
    of: Difference | None
    """What has its interval."""
    is_dark: bool = False


class Bar(NamedTuple):
    """In pixels. A mean has no length."""

    label: str
    note: str
    figure: str
    start: float
    end: float
    limits: list[float]
    colour: str


class Panel(NamedTuple):
    title: str
    bars: list[Bar]
    ticks: list[tuple[float, str]]


def drawn_gaps(result: GapAnswers) -> list[Gap]:
    """Each that has something to show, or else the first."""
    gaps, alpha = sentences.leading_gaps(result), 1 - result.interval.level
    return [gap for gap in gaps if gap.parts and not sentences.is_quiet(gap, alpha)] or gaps[:1]


def waterfall(result: GapAnswers, width: int = WIDTHS["wide"], only: Gap | None = None) -> Plot:
    panels = [_panel(gap, result, width) for gap in ([only] if only else drawn_gaps(result))]
    tops = list(accumulate((HEAD + ROW * len(it.bars) + FOOT for it in panels), initial=0))
    placed, height = zip(tops, panels, strict=False), tops[-1] or HEAD
    sizes = {"width": width, "height": height, "head": HEAD, "row": ROW}
    return Plot(render("questions/gaps/waterfall.svg", placed=list(placed), **sizes))


def _panel(gap: Gap, result: GapAnswers, width: int) -> Panel:
    steps, room = _steps(gap, 1 - result.interval.level), 0.45 * width
    starts = list(accumulate((step.size for step in steps), initial=gap.versus_mean))
    limits = [
        [start + step.of.lower, start + step.of.upper] if step.of else []
        for start, step in zip(starts, steps, strict=False)
    ]
    reach = [*starts, *(end for each in limits for end in each)]
    axis = Axis(*padded(min(reach), max(reach)), room, width - FIGURES)

    def level(name: str, value: float) -> Bar:
        label = shortened(f"{gap.between} = {name}" if gap.between else name, 1.15 * room)
        return Bar(label, "", sentences.mean(gap, value), axis.x(value), axis.x(value), [], "")

    bars = [
        Bar(
            shortened(step.label, 1.15 * room),
            _fitted(step.note, 1.2 * room),
            sentences.amount(gap, step.size),
            axis.x(start),
            axis.x(start + step.size),
            [axis.x(end) for end in ends],
            ("#c2500a" if step.size > 0 else "#1b5e9e") if step.is_dark else "#c4c8cf",
        )
        for start, step, ends in zip(starts, steps, limits, strict=False)
    ]
    ticks = [
        (axis.x(tick), f"{100 * tick:.6g}%" if gap.class_ else f"{tick:,.6g}")
        for tick in Axis(axis.low, axis.high, 0, max(0.7 * (axis.right - axis.left), 150)).ticks
    ]
    title = shortened(sentences.subject(gap, result.target), width)
    ends = level(gap.versus, gap.versus_mean), level(gap.segment, gap.segment_mean)
    return Panel(title, [ends[0], *bars, ends[1]], ticks)


def _steps(gap: Gap, alpha: float) -> list[Step]:
    if (rest := gap.unexplained) is None:
        return [Step("the gap", "not split", gap.estimate, gap, gap.p_value < alpha)]
    parts = sorted(gap.parts, key=lambda part: part.verdict != "matters")
    count = min(max(sum(part.verdict == "matters" for part in parts), FEWEST_BARS), MOST_BARS)
    count += len(parts) == count + 1
    steps = [
        Step(it.label, it.shift * (it.shift != SAME), it.estimate, it, it.verdict == "matters")
        for it in parts[:count]
    ]
    if others := parts[count:]:
        size = sum(it.estimate for it in others)
        is_spill = all(it.shift == SAME for it in others) and abs(size) > SPILL * (
            gap.upper - gap.lower
        )
        note = "much the same; they act with those above" * is_spill
        steps.append(Step(f"{len(others)} others", note, size, None))
    if gap.of != "prediction":
        note = NOTES.get(gap.of) or words.series([each.change for each in rest.located] or [""])
        steps.append(Step("unexplained", note, rest.estimate, rest, rest.p_value < alpha))
    return steps


def _fitted(note: str, room: float) -> str:
    """A note that is too long loses its last clauses first."""
    while pixels(note) > room and ", " in note:
        note = note.rpartition(", ")[0]
    return shortened(note, room)
