"""The pictures of contributions: the drivers' profiles, and one row's way to its score."""

from itertools import accumulate
from typing import NamedTuple

from lossgap.questions.contributions.result import Cell, ContributionAnswers, Profile, Reasons
from lossgap.questions.contributions.sentences import by_share, driver_label, scale_words
from lossgap.questions.display import words
from lossgap.questions.display.panels import PANEL, padded
from lossgap.questions.display.rendering import render
from lossgap.questions.display.svg import Axis, Plot, shortened
from lossgap.questions.effects.picture import curves_plot
from lossgap.questions.effects.result import Effect, EffectPoint
from lossgap.questions.importance.picture import Panel, Row, draw, level_of, mark_of

CAPTION = (
    "Each panel shows what one driver adds to the score of the rows that have each value. Bands "
    "and bars reach one standard deviation of those rows' contributions, and are no intervals. "
    "Counts may be of a random part of the rows."
)
MOST_SHARES, MOST_BARS = 10, 40


def shares_plot(result: ContributionAnswers, width: int = 760) -> Plot | None:
    """The largest shares, of any result that has some."""
    panels = [
        Panel(
            block.cause,
            [Row(row.feature, [mark_of(it)], label=row.label) for row, it in shares[:MOST_SHARES]],
            len(shares),
        )
        for block in result.leading_blocks
        if (shares := by_share(block))
    ]
    units = "Share, as % of a blind guess's error"
    return draw(panels, ["share"], level_of(result), width, units) if panels else None


def profiles_plot(result: ContributionAnswers, width: int = 760) -> Plot:
    profiles, headings = result.profiles or [], []
    for profile in profiles:
        title = driver_label(profile.feature, result)
        by = "" if profile.column == profile.feature else f", by {profile.column}"
        what = scale_words(profile.scale, result.target, profile.class_)
        if result.task == "competing_risks":  # whose profiles are the first cause's
            what += f" of cause {result.methods[0].cause}"
        headings.append(
            (shortened(title + by, PANEL - 10), shortened(f"Its part in {what}", 1.25 * PANEL))
        )
    return curves_plot(list(map(as_curve, profiles)), headings, width, "This job has no profiles.")


def as_curve(profile: Profile) -> Effect:
    """With one standard deviation in place of limits."""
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
    return Effect.model_validate(fields | {"points": points})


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
        title=shortened(name, 0.9 * width),
        predicted=shortened(f"The model predicts {predicted}", width),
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
