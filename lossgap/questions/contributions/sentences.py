"""In words: what a share is, and what the rows' contributions are."""

from collections.abc import Iterator

from lossgap.answer import Estimate
from lossgap.questions.contributions.result import ContributionAnswers, ScaleName
from lossgap.questions.display import words
from lossgap.questions.importance import row_words
from lossgap.questions.importance.result import Importance, MethodResult

MOST_SPOKEN_OF, NOTABLE_SHARE = 4, 0.02  # of the whole model's skill
SHARE_AND_SIZE = (
    "A share is a driver's part of the model's skill, and the shares add up to it. Its importance "
    "is what would be lost without it, which is less where others can stand in."
)


def scale_words(scale: ScaleName, target: str | None, label: str | None) -> str:
    """What contributions are added to."""
    subject = target or "the prediction"
    if label is not None:
        subject = f"{target} = {label}" if target else f"class {label}"
    return {
        "target": subject,
        "log": f"the logarithm of {subject}",
        "log_odds": f"the log odds of {subject}",
        "probability": f"the chance of {subject}",
        "risk": "the risk score",
        "raw": "the model's raw score",
    }[scale]


def contribution_sentences(result: ContributionAnswers) -> list[str]:
    if not any(row.share for block in result.leading_blocks for row in block.drivers):
        return []
    meaning = words.printable(" ".join([SHARE_AND_SIZE, *_negative_shares(result)]))
    return [*map(words.printable, _shares(result)), words.Aside(meaning)]


def by_share(block: MethodResult) -> list[tuple[Importance, Estimate]]:
    """The drivers that have a share, the largest first."""
    shares = [(row, row.share) for row in block.drivers if row.share]
    return sorted(shares, key=lambda pair: -(pair[1].estimate or 0))


def _shares(result: ContributionAnswers) -> Iterator[str]:
    for block in result.leading_blocks:
        skill = block.model.skill or 0
        parts = [
            f"{words.percent(share.estimate)[:-1]} from {words.printable(row_words.name(row), 70)}"
            for row, share in by_share(block)[:MOST_SPOKEN_OF]
            if (share.estimate or 0) >= NOTABLE_SHARE * skill > 0
        ]
        if parts and any(row_words.matters(row, result) for row in block.drivers):
            whose = "The model" if block.cause is None else f"The model of cause {block.cause}"
            yield (
                f"{whose} removes {words.percent(skill)} of a blind guess's error. Of those "
                f"{words.percent(skill)[:-1]} points, it gets {words.series(parts)}."
            )


def _negative_shares(result: ContributionAnswers) -> Iterator[str]:
    names = [
        row_words.name(row)
        for block in result.methods[:1]
        for row in block.drivers
        if row.verdict == "matters" and row.share and (row.share.estimate or 0) <= -words.INVISIBLE
    ]
    if names:
        yield (
            f"A share can be negative, as for {words.series(names)}, where a driver pulls against "
            "the outcome to correct what others overstate."
        )


def driver_label(feature: str, result: ContributionAnswers) -> str:
    rows = (row for block in result.leading_blocks for row in block.drivers)
    return next((row_words.name(row) for row in rows if row.feature == feature), feature)


def row_sentences(result: ContributionAnswers) -> list[str]:
    if (found := result.explanation) is None:
        return []
    what = scale_words(found.scale, result.target, result.positive)
    parts = [
        f"{words.printable(driver_label(it.feature, result), 70)}{f' moves {what}' * (not at)} by "
        f"{words.rough(it.mean_absolute)}"
        for at, it in enumerate(found.drivers[:MOST_SPOKEN_OF])
    ]
    return [
        words.printable(f"In an average row, {words.series(parts)}."),
        words.Aside(f"Each of the {found.n_rows:,} rows has its own {found.method} contributions."),
    ]
