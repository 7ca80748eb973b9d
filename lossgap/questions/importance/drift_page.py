"""Two jobs side by side: in words, as a plot and as a page."""

from collections.abc import Iterator

from lossgap.questions.display import words
from lossgap.questions.display.rendering import render
from lossgap.questions.display.svg import WIDTHS, Plot
from lossgap.questions.importance import row_words
from lossgap.questions.importance.picture import MOST_ON_A_PAGE, Panel, Row, draw, mark_of
from lossgap.questions.importance.result import Change, Drift

MOST_SPELT_OUT = 5


def direction(item: Change, drift: Drift) -> str | None:
    """Whether it is `higher` or `lower` in a, if that is shown."""
    if item.p_adjusted is None or item.p_adjusted >= 1 - drift.level:
        return None
    return "higher" if (item.estimate or 0) > 0 else "lower"


def drift_sentences(drift: Drift) -> list[str]:
    return [words.printable(sentence) for sentence in _sentences(drift)]


def _sentences(drift: Drift) -> Iterator[str]:
    changed = [item for item in drift.items if direction(item, drift)]
    if changed:
        verb = "have" if len(changed) > 1 else "has"
        yield f"{words.series([item.feature for item in changed])} {verb} changed in importance."
    elif drift.items:
        yield "No importance is shown to have changed, allowing for how many were compared."
    for item in changed[:MOST_SPELT_OUT]:
        yield (
            f"{item.feature} is {direction(item, drift)} in a: {words.percent(item.a.estimate)} of "
            f"a blind guess's error, against {words.percent(item.b.estimate)} in b."
        )
    for side, names in (("a", drift.only_a), ("b", drift.only_b)):
        if names:
            yield f"Only {side} scores {words.series(names)}."


def drift_plot(
    drift: Drift, names: tuple[str, str], width: int = 760, most: int | None = None
) -> Plot:
    """The changed features and then the largest, up to `most`."""

    def place(item: Change) -> tuple[bool, float]:
        return not direction(item, drift), -max(item.a.estimate or 0, item.b.estimate or 0)

    rows = [
        Row(item.feature, [mark_of(item.a), mark_of(item.b)], direction(item, drift), is_bold=True)
        for item in sorted(drift.items, key=place)[:most]
    ]
    series = [f"{side}: {name}" for side, name in zip("ab", names, strict=True)]
    return draw([Panel(drift.cause, rows, len(drift.items))], series, drift.level, width)


def drift_html(drift: Drift, names: tuple[str, str]) -> str:
    plots = {size: drift_plot(drift, names, px, MOST_ON_A_PAGE).svg for size, px in WIDTHS.items()}
    said = drift_sentences(drift)
    return render(
        "questions/importance/drift.html",
        loss=row_words.loss(drift),
        drift=drift,
        names=names,
        said=said,
        leading=MOST_ON_A_PAGE,
        plots=plots,
        direction=direction,
    )
