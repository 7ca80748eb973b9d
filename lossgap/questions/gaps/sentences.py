"""In words: how large a gap is, where it comes from, and what an alert is about."""

from collections.abc import Iterator

from lossgap.models.losses import LABELS
from lossgap.questions.display import words
from lossgap.questions.gaps.result import Difference, Gap, GapAnswers, Part
from lossgap.questions.gaps.shifts import SAME

MOST_GAPS, MOST_PARTS = 6, 3
CAPTION = (
    "Each bar is what one driver adds to the gap, with its interval; dark bars matter. This "
    "describes the data and the model. It shows no cause and effect, and is no legal finding."
)


def leading_gaps(result: GapAnswers) -> list[Gap]:
    """Those to tell of, in order. A learner only serves to split the outcome's gap."""
    order, alpha = ["outcome", "flagged", "prediction", "loss"], 1 - result.interval.level
    if any(gap.is_of_model and gap.between is None for gap in result.gaps):
        order = ["loss", "prediction", "flagged", "outcome"]
    gaps = (gap for gap in result.gaps if gap.is_of_model or gap.of in order[:2])
    told = sorted(gaps, key=lambda it: (is_quiet(it, alpha), order.index(it.of), it.p_value))
    return told[:MOST_GAPS]


def is_quiet(gap: Gap, alpha: float) -> bool:
    is_located = gap.unexplained and gap.unexplained.located
    return gap.p_value >= alpha and not (_causes(gap) or is_located)


def gap_title(result: GapAnswers) -> str:
    between = result.gaps[0].between
    if between is None:
        return "What has changed since the baseline"
    return words.printable(f"Why {result.target or 'the prediction'} differs by {between}")


def gap_sentences(result: GapAnswers) -> list[str]:
    """A few on each gap. Against a baseline, the first tells whether there is an alert."""
    has_baseline = bool(result.gaps) and result.gaps[0].between is None
    return [alerts_in_short(result)] * has_baseline + [" ".join(it) for _, it in paragraphs(result)]


def paragraphs(result: GapAnswers) -> Iterator[tuple[Gap, list[str]]]:
    """Each gap's size, and then its causes. How a column differs is told only once."""
    alpha, told = 1 - result.interval.level, set[tuple[str, str]]()
    for gap in leading_gaps(result):
        known = {feature for segment, feature in told if segment == gap.segment}
        chance = " That may be chance." * (gap.p_value >= alpha)
        said = [headline(gap, result.target) + chance, *_details(gap, alpha, known)]
        told |= {(gap.segment, part.feature) for part in _causes(gap)[:MOST_PARTS]}
        yield gap, list(map(words.printable, said))


def alerts_in_short(result: GapAnswers) -> str:
    events = {
        "loss_rose": "the loss rose",
        "prediction_moved": "the predictions moved",
        "outcome_moved": "the outcome moved",
    }
    by_cause: dict[str | None, list[str]] = {}
    for alert in result.alerts:
        by_cause.setdefault(alert.feature, []).append(events[alert.code])
    told = [words.series(own) + f", led by {name}" * bool(name) for name, own in by_cause.items()]
    if not told:
        return "No alert: nothing has changed both clearly and beyond its tolerance."
    return words.printable(f"Alert: {'; '.join(told)}.")


def subject(gap: Gap, target: str | None) -> str:
    if gap.of == "loss":
        return f"The {LABELS[str(gap.loss)]}"
    if gap.of == "flagged":
        return f"The share flagged as {gap.class_}"
    if gap.of == "outcome":
        return f"The share with {target} = {gap.class_}" if gap.class_ else f"The mean of {target}"
    return f"The mean probability of {gap.class_}" if gap.class_ else "The mean prediction"


def headline(gap: Gap, target: str | None) -> str:
    own, other = mean(gap, gap.segment_mean), mean(gap, gap.versus_mean)
    if gap.between is None:
        verb = "rose" if gap.lower > 0 else "fell" if gap.upper < 0 else "went"
        return f"{subject(gap, target)} {verb} from {other} to {own}: {_with_limits(gap, gap)}."
    return (
        f"{subject(gap, target)} is {own} where {gap.between} is {gap.segment}, against {other} "
        f"where it is {gap.versus}: {_with_limits(gap, gap)}."
    )


def alarm(gap: Gap, cause: Part | None, target: str, outcome: Gap | None = None) -> str:
    """It ends with where the `outcome`'s relation to the columns has changed."""
    said = [headline(gap, target)]
    # Its contributions may have changed in size alone, or its part be lost among its relatives'.
    if cause and (cause.lower <= 0 <= cause.upper or (gap.of == "loss" and cause.estimate < 0)):
        said.append(f"{cause.label} has changed: {cause.shift}.")
    elif cause:
        said.append(f"{_cause(gap, cause)}.")
    return words.printable(" ".join([*said, *(_located(outcome) if outcome else ())]))


def beyond_range(column: str, shift: str, gap: Gap) -> str:
    return words.printable(
        f"{column} predicts the outcome, and in {gap.segment} it has left the range that it has in "
        f"{gap.versus}: {shift}."
    )


def mean(gap: Gap, value: float) -> str:
    """With digits enough to tell the gap's two means apart."""
    if gap.class_:
        return f"{value:.{1 if max(gap.segment_mean, gap.versus_mean) >= 0.02 else 3}%}"
    is_too_rough = words.figure(gap.segment_mean) == words.figure(gap.versus_mean)
    return f"{value:,.6g}" if is_too_rough and gap.lower * gap.upper > 0 else words.figure(value)


def amount(gap: Gap, value: float) -> str:
    """A change with its sign. That of a share is in points."""
    value *= 100 if gap.class_ else 1
    shown = f"{value:#.2g}" if 1e-4 <= abs(value) < 9.95 else words.figure(value)
    return "+" * (value > 0) + shown


def _with_limits(gap: Gap, of: Difference) -> str:
    estimate, lower, upper = (amount(gap, each) for each in (of.estimate, of.lower, of.upper))
    return f"{estimate}{' points' * bool(gap.class_)} ({lower} to {upper})"


def _details(gap: Gap, alpha: float, known: set[str]) -> Iterator[str]:
    if (rest := gap.unexplained) is None:
        yield "The two sets hardly overlap, so it is not split."
        return
    causes, is_clear = _causes(gap), gap.p_value < alpha
    yield from (f"{_cause(gap, part, part.feature in known)}." for part in causes[:MOST_PARTS])
    if others := [part.label for part in causes[MOST_PARTS:]]:
        yield f"Less comes from {words.series(others, 5)}."
    if is_clear and not causes:
        yield "No one column clearly accounts for it."
    if gap.of == "outcome" and (is_clear or causes):
        meaning = ": rows that are alike have other outcomes" * (rest.p_value < alpha)
        yield f"The columns leave {_with_limits(gap, rest)} unexplained{meaning}."
    elif gap.of == "loss" and is_clear and rest.p_value < alpha:
        yield f"The outcomes account for {_with_limits(gap, rest)}, even under a constant guess."
    yield from _located(gap)


def _causes(gap: Gap) -> list[Part]:
    return [part for part in gap.parts if part.verdict == "matters"]


def _cause(gap: Gap, part: Part, is_known: bool = False) -> str:
    said = f"{part.label} accounts for {_with_limits(gap, part)}"
    if is_known:
        return said
    if part.feature == gap.between:
        return f"{said}: the model takes it as an input"
    if part.shift != SAME:
        return f"{said}{', through' if len(part.columns) > 1 else ':'} {part.shift}"
    if gap.of == "loss":
        fit = "less" if part.estimate > 0 else "more"
        return f"{said}: its values are {SAME}, but tell {fit} about the outcome"
    return said


def _located(gap: Gap) -> Iterator[str]:
    if gap.unexplained and (places := [each.change for each in gap.unexplained.located]):
        than = f"where {gap.between} is {gap.versus}" if gap.between else "in the baseline"
        yield f"Compared with like rows {than}, the outcome is {words.series(places)}."
