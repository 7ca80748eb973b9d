"""The pictures of contributions: the drivers' profiles, and one row's way to its score."""

from itertools import accumulate
from typing import NamedTuple

from lossgap.questions.contributions.result import Cell, ContributionAnswers, Reasons
from lossgap.questions.contributions.sentences import scale_words
from lossgap.questions.display import words
from lossgap.questions.display.panels import PANEL, padded
from lossgap.questions.display.rendering import render
from lossgap.questions.display.svg import Axis, Plot, shortened
from lossgap.questions.effects.picture import curves_plot
from lossgap.questions.effects.result import Effect, EffectPoint

CAPTION = (
    "Each panel shows what one driver adds to the score of the rows that have each value. Bands "
    "and bars reach one standard deviation of those rows' contributions, and are no intervals. "
    "Counts may be of a random part of the rows."
)
MOST_BARS = 40


def profiles_plot(result: ContributionAnswers, width: int = 760) -> Plot:
    curves, headings = [], []
    labels = {row.feature: row.label for block in result.methods[:1] for row in block.drivers}
    for profile in result.profiles or []:
        points = [
            EffectPoint(
                **each.model_dump(include={"value", "rows", "apart"}),
                effect=each.mean,
                lower=each.mean - each.spread,
                upper=each.mean + each.spread,
            )
            for each in profile.points
        ]
        fields = {"feature": profile.column, "type": profile.type, "family": None}
        curves.append(Effect.model_validate(fields | {"points": points}))
        whose = (
            "Its part" if profile.column == profile.feature else f"By {profile.column}: its part"
        )
        title = labels.get(profile.feature) or profile.feature
        what = scale_words(profile.scale, result.target, profile.class_)
        headings.append(
            (shortened(title, 0.8 * PANEL), shortened(f"{whose} in {what}", 1.2 * PANEL))
        )
    return curves_plot(curves, headings, width, "This job has no profiles.")


class Bar(NamedTuple):
    label: str
    value: str
    start: float
    end: float
    figure: str
    rises: bool


def reasons_plot(found: Reasons, target: str | None, width: int = 760) -> Plot:
    """A waterfall from the base, by each reason in turn, to the row's own figure."""
    shown = found.reasons[:MOST_BARS]
    steps = [(each.feature, _in_words(each.value), each.contribution) for each in shown]
    if others := found.others + sum(each.contribution for each in found.reasons[MOST_BARS:]):
        steps.append(("All others", "", others))
    ends = list(accumulate((step for *_, step in steps), initial=found.base))
    room = 0.4 * width
    axis = Axis(*padded(min(ends), max(ends)), room + 56, width - 64)
    bars = [
        Bar(
            shortened(name, 1.15 * room),
            shortened(value, 1.3 * room),
            axis.x(start),
            axis.x(start + step),
            ("+" if step > 0 else "") + words.figure(step),
            step > 0,
        )
        for (name, value, step), start in zip(steps, ends, strict=False)
    ]
    name = f"Row {found.row}" if found.id is None else f"{found.id} (row {found.row})"
    predicted = words.figure(found.prediction)
    if found.class_ is not None:
        predicted = f"a {words.percent(found.prediction)} chance of {found.class_}"
    svg = render(
        "questions/contributions/reasons.svg",
        title=shortened(f"{name}: the model predicts {predicted}", 0.95 * width),
        caption=shortened(f"What moves {scale_words(found.scale, target, found.class_)}", width),
        bars=bars,
        base=(axis.x(ends[0]), words.figure(ends[0])),
        total=(axis.x(ends[-1]), words.figure(ends[-1])),
        width=width,
    )
    return Plot(svg)


def _in_words(value: Cell | dict[str, Cell]) -> str:
    """A row's own value, with more digits than an axis has."""
    if isinstance(value, dict):
        return ", ".join(map(_in_words, value.values()))
    return f"{value:.7g}" if isinstance(value, float) else words.value(value)
