"""One row or block of importances in a few words, for tables and headings."""

from lossgap.models.losses import LABELS
from lossgap.questions.display.words import INVISIBLE, percent, printable
from lossgap.questions.importance.result import Drift, Importance, ImportanceAnswers, MethodResult

FEWEST_LEADING, MOST_LEADING, FEWEST_HIDDEN = 15, 35, 5


def name(row: Importance) -> str:
    """Stored results may have no labels."""
    return printable(row.label or row.feature)


def interval(row: Importance) -> str:
    """The scaled interval. One from zero to zero shows only that the model gained nothing."""
    lower, upper = row.scaled.lower, row.scaled.upper
    if lower is None or upper is None:
        return "-"
    if max(-lower, upper) < INVISIBLE:
        return "no gain"
    return f"{percent(lower)} to {percent(upper)}"


def rank(row: Importance) -> str:
    if row.rank_lower == row.rank_upper:
        return str(row.rank_lower or row.rank)
    return f"{row.rank_lower}-{row.rank_upper}"


def title(block: MethodResult, result: ImportanceAnswers) -> str:
    parts = [block.method]
    parts += [] if block.cause is None else [f"cause {block.cause}"]
    parts += [] if block.loss in (None, result.loss) else [loss(block)]
    parts += [] if block.segment is None else [f"segment {block.segment}"]
    return printable(", ".join(parts))


def variant(block: MethodResult, result: ImportanceAnswers) -> str:
    """What a heading needs to tell the block from the others on all rows."""
    is_alone = sum(each.segment is None for each in result.methods) == 1
    return "" if is_alone else f": {title(block, result)}"


def rows_used(result: ImportanceAnswers) -> str:
    sample = f"a sample of {result.rows_used:,} of " * (result.rows_used < result.n_rows)
    return f"{sample}{result.n_rows:,} rows"


def model_name(block: MethodResult) -> str:
    name = block.model.learner.name.replace("_", " ")
    return "your fitted model" if is_fitted(block) else f"the {name} model"


def loss(scored: ImportanceAnswers | MethodResult | Drift) -> str:
    return LABELS.get(scored.loss or "", scored.loss or "")


def is_fitted(block: MethodResult) -> bool:
    """Whether it is about the caller's own model."""
    return block.model.learner.name == "fitted"


def matters(row: Importance, result: ImportanceAnswers) -> bool:
    """By its verdict, or for a result without verdicts by its p-value."""
    if row.verdict:
        return row.verdict == "matters"
    return row.p_adjusted is not None and row.p_adjusted < 1 - result.interval.level


def members(driver: Importance, block: MethodResult) -> list[Importance]:
    rows = block.importances if len(driver.columns) > 1 else []
    return [row for row in rows if row.family == driver.feature]


def n_leading(block: MethodResult, result: ImportanceAnswers) -> int:
    """How many drivers a page shows at first: down to the last that matters, within limits."""
    last = max((at for at, row in enumerate(block.drivers, 1) if matters(row, result)), default=0)
    count = min(max(last, FEWEST_LEADING), MOST_LEADING)
    return len(block.drivers) if len(block.drivers) <= count + FEWEST_HIDDEN else count
