"""The answer in a few sentences that someone without statistics can repeat."""

from collections.abc import Iterator

from lossgap.questions.display import words
from lossgap.questions.importance import row_words
from lossgap.questions.importance.methods import METHODS, Method
from lossgap.questions.importance.result import Importance, ImportanceAnswers, MethodResult

MOST_FAMILIES, MOST_MASKED = 3, 3
MOST_SHARES, NOTABLE_SHARE = 4, 0.02  # of the whole model's skill
NOTABLE_ALONE = 0.15  # of the whole model's skill


def sentences(block: MethodResult, result: ImportanceAnswers) -> list[str]:
    parts = (_leakage, _what_matters, _largest, _families, _skill, _unclear, _small, _rest, _whose)
    return [words.printable(sentence) for part in parts for sentence in part(block, result)]


def _leakage(block: MethodResult, result: ImportanceAnswers) -> Iterator[str]:
    names = [name for each in result.warnings if each.code == "leakage" for name in each.columns]
    if names:
        verb = "give" if len(names) > 1 else "gives"
        yield f"Beware: {words.series(names)} {verb} the outcome away, which distorts all below."


def _what_matters(block: MethodResult, result: ImportanceAnswers) -> Iterator[str]:
    if found := [row for row in block.drivers if row_words.matters(row, result)]:
        is_vague = any(row.lower is not None and row.lower <= row.null_value for row in found)
        yield f"{_names(found)} {'' if is_vague else 'clearly '}matter{'s' * (len(found) == 1)}."
    elif block.drivers[0].p_adjusted is not None and not any(
        row_words.matters(row, result) for row in block.importances
    ):
        yield "No column is shown to matter, allowing for how many were tested."


def _largest(block: MethodResult, result: ImportanceAnswers) -> Iterator[str]:
    top = block.drivers[0]
    if top.estimate <= top.null_value:
        yield "The model gains nothing from any one of the features scored."
        return
    size = f"{words.figure(top.estimate)}"
    if top.scaled.estimate is not None:
        size = f"{words.percent(top.scaled.estimate)} of a blind guess's error"
    if top.scaled.lower is not None:
        size += f" ({100 * result.interval.level:g}% interval: {row_words.interval(top)})"
    leads = (
        "matters most"
        if top.rank_upper == 1 and row_words.matters(top, result)
        else "scores highest"
    )
    # A later server may know methods that this client does not.
    effect = METHODS.get(block.method, Method).size.format(size=size)
    yield f"{row_words.name(top)} {leads}: {effect}."
    if top.lower is None:
        yield "There is no interval to say how sure that is."


def _families(block: MethodResult, result: ImportanceAnswers) -> Iterator[str]:
    families = [row for row in block.drivers if row_words.members(row, block)]
    for row in families[:MOST_FAMILIES]:
        yield f"{words.series(row.columns)} stand in for each other, so they count as one."
    if more := len(families[MOST_FAMILIES:]):
        yield f"So {'do' if more > 1 else 'does'} {more} more set{'s' * (more > 1)} of columns."


def _unclear(block: MethodResult, result: ImportanceAnswers) -> Iterator[str]:
    unclear = [row for row in block.drivers if row.verdict == "unclear"]
    notable = max(NOTABLE_ALONE * (block.model.skill or 0), 0.02)
    masked = [row for row in unclear if row.masked_by][:MOST_MASKED]
    for row in masked:
        hiding = row.masked_by or []
        yield (
            f"It is unclear whether {row_words.name(row)} adds to {words.series(hiding, 4)}, which "
            f"overlap{'s' * (len(hiding) == 1)} with it."
        )
    others = [row for row in unclear if row not in masked]
    if overlapping := [row for row in others if (row.alone or 0) >= notable]:
        verb = "predict" if len(overlapping) > 1 else "predicts"
        yield (
            f"{_names(overlapping)} {verb} something alone, but it is unclear whether that adds "
            "to the other columns."
        )
    if unknown := [row for row in others if row not in overlapping]:
        yield f"More rows are needed to tell about {_names(unknown)}."
    yield from _rows_needed(unclear)


def _rows_needed(unclear: list[Importance]) -> Iterator[str]:
    """For the rows that are nearest to being settled, and for the farthest."""
    if not (needs := [row.rows_needed for row in unclear if row.rows_needed]):
        return
    first, last = ([row for row in unclear if row.rows_needed == it(needs)] for it in (min, max))
    which = "all that are unclear" if len(needs) == len(unclear) > 2 else _names(last)
    then = "" if first == last else f", and {max(needs):,} would settle {which}"
    yield f"About {min(needs):,} rows in all would settle {_names(first)}{then}."


def _small(block: MethodResult, result: ImportanceAnswers) -> Iterator[str]:
    if small := [row for row in block.drivers if row.verdict == "negligible"]:
        if row_words.is_fitted(block) and not METHODS.get(block.method, Method).uses_sampler:
            yield f"The model gains next to nothing from {_names(small)}."
        else:
            verb = "add" if len(small) > 1 else "adds"
            yield f"{_names(small)} {verb} next to nothing to the rest."


def _rest(block: MethodResult, result: ImportanceAnswers) -> Iterator[str]:
    """A model without skill bounds nothing, and one column has its own row."""
    rest, skill = block.rest, block.model.skill or 0
    if rest is None or len(rest.columns) < 2:
        return
    upper = words.percent(max(rest.upper, 0))
    if not set(rest.columns) <= {name for row in block.importances for name in row.columns}:
        span = f"{words.percent(max(rest.lower, 0))} to {upper}"
        yield f"Together, the other {len(rest.columns):,} columns, scored or not, add {span}."
        return
    is_all = not any(row_words.matters(row, result) for row in block.drivers)
    which = f"the {len(rest.columns):,} columns{'' if is_all else ' that are not shown to matter'}"
    if rest.p_value < 1 - result.interval.level and rest.estimate > words.INVISIBLE:
        yield (
            f"Together, {which} do add something ({words.percent(rest.lower)} to {upper}), but the "
            "data do not show which of them."
        )
    elif skill > 0:
        yield f"Together, {which} add {'nothing' if upper == '0%' else f'at most {upper}'}."


def _skill(block: MethodResult, result: ImportanceAnswers) -> Iterator[str]:
    skill = block.model.skill
    if skill is not None and skill < 0:
        yield "The model predicts worse than guessing, so the sizes say little."
    elif skill is not None:
        yield f"The model removes {words.percent(skill)} of the error of a blind guess."
        shares = [(row.share.estimate or 0, row) for row in block.drivers if row.share]
        parts = [
            f"{words.percent(share)[:-1]} from {words.printable(row_words.name(row), 70)}"
            for share, row in sorted(shares, key=lambda pair: -pair[0])[:MOST_SHARES]
            if share >= NOTABLE_SHARE * skill
        ]
        if parts and any(row_words.matters(row, result) for row in block.drivers):
            yield f"Of those {words.percent(skill)[:-1]} points, it gets {words.series(parts)}."


def _whose(block: MethodResult, result: ImportanceAnswers) -> Iterator[str]:
    if row_words.is_fitted(block):
        yield (
            "This describes what this one model uses, not all that the data could tell. Rows that "
            "it was trained on flatter it."
        )


def _names(rows: list[Importance]) -> str:
    return words.series([words.printable(row_words.name(row), 70) for row in rows])
