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
from lossgap.questions.effects.result import Effect, EffectAnswers, EffectPoint
from lossgap.questions.effects.sentences import label, subject
from lossgap.questions.effects.shape import without_far_ends

CAPTION = (
    "Each panel shows how the model's prediction changes along one column, as real rows move a "
    "little, with intervals. Ticks and grey counts show where the rows lie. Far outliers are cut "
    "off."
)
Heading = tuple[str, str]
"""A panel's title and caption."""


def effects_plot(result: EffectAnswers, width: int = 760) -> Plot:
    effects = sorted(result.effects or [], key=lambda each: bool(_doubt(each, result)))
    effects = list(map(without_far_ends, effects[:MOST_PANELS]))
    headings = [_heading(each, result) for each in effects]
    if result.task == "classification":
        effects = list(map(_in_points, effects))
    return curves_plot(effects, headings, width, "This job has no effect curves.")


def curves_plot(effects: list[Effect], headings: list[Heading], width: int, if_none: str) -> Plot:
    """All panels share one scale of effects, so that their sizes can be compared."""
    ends = [
        v for e in effects for p in e.points for v in (p.effect, p.lower, p.upper) if v is not None
    ]
    span = padded(min([0, *ends]), max([0, *ends]))
    panels = [
        (_levels if each.type == "categorical" or len(each.on_curve) <= 2 else _curve)(
            each, heading, span
        )
        for each, heading in zip(effects, headings, strict=True)
    ]
    return laid_out(panels, width, "" if effects else if_none)


def _doubt(effect: Effect, result: EffectAnswers) -> str | None:
    """The column's verdict, if that is a reason to make little of its curve."""
    cause = effect.class_ if result.task == "competing_risks" else None
    rows = (row for it in result.leading_blocks if it.cause == cause for row in it.importances)
    verdict = next((row.verdict for row in rows if row.feature == effect.feature), None)
    return verdict if verdict in ("unclear", "negligible") else None


def _heading(effect: Effect, result: EffectAnswers) -> Heading:
    note = _doubt(effect, result) or (effect.family and "in a family")
    title = shortened(effect.feature, 250 if note else PANEL - 10) + (f" ({note})" if note else "")
    start = "Points added to" if result.task == "classification" else "Change in"
    return title, shortened(f"{start} {subject(effect, result)}", 1.25 * PANEL)


def _in_points(effect: Effect) -> Effect:
    """Chances in percentage points, as the sentences have them."""

    def scaled(point: EffectPoint) -> EffectPoint:
        figures = point.model_dump(include={"effect", "lower", "upper"}, exclude_none=True)
        return point.model_copy(update={name: 100 * value for name, value in figures.items()})

    return effect.model_copy(update={"points": list(map(scaled, effect.points))})


def _levels(effect: Effect, heading: Heading, span: tuple[float, float]) -> Panel:
    axis = Axis(*span, LABELS, PANEL - 50)
    dots = [
        dot_in_row(axis, at, label(point), point.effect, point.lower, point.upper, point.rows)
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
    marks = _value_ticks(across, is_whole=all(value % 1 == 0 for value in values))
    if effect.type == "date":
        marks = [(LEFT + 34.0, dots[0].label[:10]), (across.right - 34, dots[-1].label[:10])]
    ticks = [(y(tick), words.round_figure(tick), not tick) for tick in upwards.ticks]
    return Panel(*heading, BODY, True, dots, apart, ticks, marks)


def _value_ticks(axis: Axis, is_whole: bool) -> list[tuple[float, str]]:
    """With more digits where three would not tell them apart, as for latitudes."""
    ticks = [float(tick) for tick in axis.ticks if not (is_whole and tick % 1)]
    is_close = len(set(map(words.value, ticks))) < len(ticks)
    return [(axis.x(it), f"{it:.8g}" if is_close else words.value(it)) for it in ticks]


def _years(moment: str) -> float:
    return float(np.datetime64(moment, "s").astype(float)) / (365.25 * 86_400)
