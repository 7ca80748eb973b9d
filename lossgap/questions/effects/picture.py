"""The picture of effects: a panel for each column's curve."""

import numpy as np

from lossgap.questions.display import words
from lossgap.questions.display.panels import (
    BODY,
    GAP,
    LABELS,
    LEFT,
    LINE,
    MOST_PANELS,
    PANEL,
    RIGHT,
    Dot,
    Panel,
    dot_in_row,
    laid_out,
    padded,
)
from lossgap.questions.display.svg import Axis, Plot, shortened
from lossgap.questions.effects.result import Effect, EffectAnswers
from lossgap.questions.effects.sentences import label, subject

CAPTION = (
    "Each panel shows how the model's prediction changes along one column, as real rows move a "
    "little. Ticks and grey counts show where the rows lie."
)
Heading = tuple[str, str]
"""A panel's title and caption."""


def effects_plot(result: EffectAnswers, width: int = 760) -> Plot:
    effects = (result.effects or [])[:MOST_PANELS]
    headings = [_heading(each, result) for each in effects]
    return curves_plot(effects, headings, width, "This job has no effect curves.")


def curves_plot(effects: list[Effect], headings: list[Heading], width: int, if_none: str) -> Plot:
    """All panels share one scale of effects, so that their sizes can be compared."""
    ends = [
        v for e in effects for p in e.points for v in (p.effect, p.lower, p.upper) if v is not None
    ]
    span = padded(min([0, *ends]), max([0, *ends]))
    panels = [
        (_levels if each.type == "categorical" else _curve)(each, heading, span)
        for each, heading in zip(effects, headings, strict=True)
    ]
    return laid_out(panels, width, "" if effects else if_none)


def _heading(effect: Effect, result: EffectAnswers) -> Heading:
    title = shortened(effect.feature, 220) + (" (in a family)" if effect.family else "")
    return title, shortened(f"Change in {subject(effect, result)}", PANEL)


def _levels(effect: Effect, heading: Heading, span: tuple[float, float]) -> Panel:
    axis = Axis(*span, LABELS, PANEL - 50)
    dots = [
        dot_in_row(
            axis, at, words.value(point.value), point.effect, point.lower, point.upper, point.rows
        )
        for at, point in enumerate(effect.points)
    ]
    ticks = [(axis.x(tick), words.round_figure(tick), not tick) for tick in axis.ticks]
    return Panel(*heading, LINE * len(dots), False, dots, [], ticks, [])


def _curve(effect: Effect, heading: Heading, span: tuple[float, float]) -> Panel:
    known = [point.value for point in effect.on_curve if point.value is not None]
    values = [_years(value) if isinstance(value, str) else value for value in known]
    n_apart = len(effect.points) - len(known)
    room = min(GAP, PANEL / 2 / max(n_apart, 1))  # for each point that stands apart
    across = Axis(*padded(values[0], values[-1]), LEFT, PANEL - RIGHT - room * n_apart)
    upwards = Axis(*span, 0, BODY * 2.5)  # stretched, since ticks need less room upwards

    def y(value: float) -> float:
        return round(BODY - upwards.x(value) / 2.5, 1)

    def limit(value: float | None) -> float | None:
        return None if value is None else y(value)

    places = [
        *map(across.x, values),
        *(round(across.right + room * (at + 0.6), 1) for at in range(n_apart)),
    ]
    dots = [
        Dot(x, y(p.effect), limit(p.lower), limit(p.upper), label(p), p.rows)
        for x, p in zip(places, effect.points, strict=True)
    ]
    dots, apart = dots[: len(known)], dots[len(known) :]
    marks = [(across.x(tick), words.value(float(tick))) for tick in across.ticks]
    if effect.type == "date":
        marks = [(LEFT + 34.0, dots[0].label[:10]), (across.right - 34, dots[-1].label[:10])]
    ticks = [(y(tick), words.round_figure(tick), not tick) for tick in upwards.ticks]
    return Panel(*heading, BODY, True, dots, apart, ticks, marks)


def _years(moment: str) -> float:
    return float(np.datetime64(moment, "s").astype(float)) / (365.25 * 86_400)
