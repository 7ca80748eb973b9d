"""In words: where the skill comes from, and what the rows' contributions are."""

from collections.abc import Iterator

from lossgap.questions.contributions.result import ContributionAnswers, ScaleName
from lossgap.questions.display import words
from lossgap.questions.importance import row_words
from lossgap.questions.importance.result import Importance

MOST_SPOKEN_OF = 4
SHARE_AND_SIZE = (
    "A share is a driver's part of the skill, and the shares add up to it. A size is what would be "
    "lost without that driver, which is less where others can stand in."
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
    return [words.printable(each) for each in (*_shares(result), *_rows(result))]


def _shares(result: ContributionAnswers) -> Iterator[str]:
    blocks = [it for it in result.main_blocks if it.method == result.methods[0].method]
    for block in blocks:
        rows = [row for row in block.drivers if _share(row) >= words.INVISIBLE]
        if not rows or (skill := block.model.skill or 0) <= 0:
            continue
        leading = sorted(rows, key=lambda row: -_share(row))[:MOST_SPOKEN_OF]
        parts = [f"{words.percent(_share(row))} from {row_words.name(row)}" for row in leading]
        cause = "" if block.cause is None else f" for cause {block.cause}"
        yield f"Of its {words.percent(skill)} skill{cause}, the model gets {words.series(parts)}."
    if any(row.share for block in blocks for row in block.drivers):
        yield SHARE_AND_SIZE


def _share(row: Importance) -> float:
    return (row.share and row.share.estimate) or 0


def _rows(result: ContributionAnswers) -> Iterator[str]:
    if (found := result.explanation) is None:
        return
    what = scale_words(found.scale, result.target, result.positive)
    parts = [
        f"{words.printable(each.feature, 70)} by {words.figure(each.mean_absolute)}"
        for each in found.drivers[:MOST_SPOKEN_OF]
    ]
    yield (
        f"Each of the {found.n_rows:,} rows has its contributions ({found.method}). On average, "
        f"{what} is moved most by {words.series(parts)}."
    )
