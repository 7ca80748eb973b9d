"""In words: what a share is, and what the rows' contributions are."""

from collections.abc import Iterator

from lossgap.questions.contributions.result import ContributionAnswers, ScaleName
from lossgap.questions.display import words
from lossgap.questions.importance import row_words

MOST_SPOKEN_OF = 4
SHARE_AND_SIZE = (
    "A share is a driver's part of the skill, and the shares add up to it. Its size, or "
    "importance, is what would be lost without it, which is less where others can stand in."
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
    said = (*_negative_shares(result), *_rows(result))
    has_shares = any(row.share for block in result.methods for row in block.drivers)
    return [*[SHARE_AND_SIZE] * has_shares, *map(words.printable, said)]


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


def _rows(result: ContributionAnswers) -> Iterator[str]:
    if (found := result.explanation) is None:
        return
    what = scale_words(found.scale, result.target, result.positive)
    parts = [
        f"{words.printable(it.feature, 70)}{f' moves {what}' * (not at)} by "
        f"{words.figure(it.mean_absolute)}"
        for at, it in enumerate(found.drivers[:MOST_SPOKEN_OF])
    ]
    yield (
        f"Each of the {found.n_rows:,} rows has its contributions ({found.method}). On average, "
        f"{words.series(parts)}."
    )
