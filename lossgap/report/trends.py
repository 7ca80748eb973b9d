"""The page of a series: its alerts, and how skill, gaps and shares have moved."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from lossgap.questions.display import words
from lossgap.questions.display.panels import padded
from lossgap.questions.display.rendering import render
from lossgap.questions.display.svg import Axis, shortened
from lossgap.questions.gaps.result import AlertCode, Quantity
from lossgap.report.history import Figure, Series, SeriesItem

WIDTH, HEIGHT, LEFT, RIGHT = 360, 110, 56, 24  # pixels
MOST_DRIVERS, MOST_TICKS = 8, 4
GAPS: dict[Quantity, tuple[str, AlertCode]] = {
    "loss": ("Loss", "loss_rose"),
    "prediction": ("Mean prediction", "prediction_moved"),
    "flagged": ("Share flagged", "prediction_moved"),
    "outcome": ("Mean outcome", "outcome_moved"),
}


class Point(NamedTuple):
    """In pixels."""

    x: float
    y: float
    limits: list[float]
    has_alert: bool
    title: str


class Trend(NamedTuple):
    title: str
    points: list[Point]
    levels: list[tuple[float, str]]
    times: list[tuple[float, str]]


def trends_html(series: Series) -> str:
    items = [item for item in series.items if item.status == "succeeded"]

    def alerted(code: AlertCode) -> list[bool]:
        return [any(alert.code == code for alert in item.alerts) for item in items]

    skills = [
        None if it.skill is None else Figure(estimate=it.skill, lower=None, upper=None)
        for it in items
    ]
    overall = [_trend("Skill", skills, items, alerted("loss_rose"), is_share=True)]
    for of, (title, code) in GAPS.items():
        gaps = [it.gaps.get(of) for it in items]
        overall.append(_trend(f"{title}, minus the baseline's", gaps, items, alerted(code)))
    return render(
        "report/trends.html",
        series=series,
        latest=items[-1] if items else None,
        name_of=name_of,
        overall=list(filter(None, overall)),
        drivers=list(filter(None, _drivers(items))),
        sizes={"width": WIDTH, "height": HEIGHT, "left": LEFT},
    )


def name_of(item: SeriesItem) -> str:
    return job_name(item.metadata, item.created_at)


def job_name(metadata: Mapping[str, object], created_at: datetime) -> str:
    """A job's metadata, such as a month, or else the time at which it came."""
    plain = [str(it) for it in metadata.values() if isinstance(it, str | int | float)]
    return words.printable(", ".join(plain), 40) or f"{created_at:%Y-%m-%d %H:%M}"


def _drivers(items: Sequence[SeriesItem]) -> Iterator[Trend | None]:
    """Families may differ from job to job. Those that overlap are joined, since shares add up."""
    sizes: dict[str, float] = {}
    joined: list[set[str]] = []
    for share in (share for item in items for share in item.shares):
        sizes |= {name: sizes.get(name, 0) + abs(share.estimate) for name in share.columns}
        related = [each for each in joined if not each.isdisjoint(share.columns)]
        joined = [each for each in joined if each not in related]
        joined.append(set(share.columns).union(*related))
    for columns in sorted(joined, key=lambda own: -max(sizes[name] for name in own))[:MOST_DRIVERS]:
        figures = [_total([it for it in item.shares if columns >= {*it.columns}]) for item in items]
        blamed = [any(alert.feature in columns for alert in item.alerts) for item in items]
        title = words.series(sorted(columns, key=lambda name: (-sizes[name], name)), 3)
        yield _trend(title, figures, items, blamed, is_share=True)


def _total(shares: Sequence[Figure]) -> Figure | None:
    if len(shares) < 2:
        return next(iter(shares), None)
    return Figure(estimate=sum(each.estimate for each in shares), lower=None, upper=None)


def _trend(
    title: str,
    figures: Sequence[Figure | None],
    items: Sequence[SeriesItem],
    alerted: Sequence[bool],
    is_share: bool = False,
) -> Trend | None:
    known = {at: each for at, each in enumerate(figures) if each}
    if not known:
        return None
    ends = {at: [v for v in (it.lower, it.upper) if v is not None] for at, it in known.items()}
    reach = [0, *(it.estimate for it in known.values()), *(v for own in ends.values() for v in own)]
    across = Axis(-0.5, len(items) - 0.5, LEFT, WIDTH - RIGHT)
    up = Axis(*padded(min(reach), max(reach)), HEIGHT, 0)
    shown = words.percent if is_share else words.round_figure
    points = [
        Point(
            across.x(at),
            up.x(each.estimate),
            [up.x(end) for end in ends[at]],
            alerted[at],
            f"{name_of(items[at])}: {shown(each.estimate)}",
        )
        for at, each in known.items()
    ]
    levels = [(up.x(tick), shown(tick)) for tick in Axis(up.low, up.high, 0, 250).ticks]
    labelled = range(0, len(items), -(-len(items) // MOST_TICKS))
    times = [(across.x(at), shortened(name_of(items[at]), 90)) for at in labelled]
    return Trend(shortened(title, WIDTH), points, levels, times)
