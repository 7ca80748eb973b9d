"""The answer in a few sentences that someone without statistics can repeat."""

from collections.abc import Callable, Iterator, Sequence

from lossgap.questions.display import words
from lossgap.questions.importance import row_words
from lossgap.questions.importance.methods import METHODS, Method
from lossgap.questions.importance.result import Importance, ImportanceAnswers, MethodResult

MOST_NAMED, MOST_FAMILIES, MOST_MASKED = 4, 3, 3
NOTABLE_ALONE = 0.15  # of the whole model's skill
Part = Callable[[MethodResult, ImportanceAnswers], Iterator[str]]


def headline(block: MethodResult, result: ImportanceAnswers) -> list[str]:
    """What matters, and how well the model predicts."""
    first = _what_matters if _is_tested(block) else _largest
    return _said((first, _skill, _whose), block, result)


def paragraphs(block: MethodResult, result: ImportanceAnswers) -> list[str]:
    """The rest of the answer: the largest size, the families, and what is not shown to matter."""
    groups: list[list[Part]] = [
        [_largest] * _is_tested(block),
        [_families],
        [_unclear],
        [_rows_needed],
        [_small, _rest],
    ]
    return [" ".join(said) for parts in groups if (said := _said(parts, block, result))]


def _said(parts: Sequence[Part], block: MethodResult, result: ImportanceAnswers) -> list[str]:
    return [words.printable(sentence) for part in parts for sentence in part(block, result)]


def _is_tested(block: MethodResult) -> bool:
    return block.drivers[0].p_adjusted is not None


def leakage(result: ImportanceAnswers) -> str:
    """The one warning that comes before the answer, or nothing."""
    names = [name for each in result.warnings if each.code == "leakage" for name in each.columns]
    if not (names := list(dict.fromkeys(map(words.printable, names)))):
        return ""
    verb = "give" if len(names) > 1 else "gives"
    return f"Beware: {words.series(names)} {verb} the outcome away, which distorts all below."


def _what_matters(block: MethodResult, result: ImportanceAnswers) -> Iterator[str]:
    found = [row for row in block.drivers if row_words.matters(row, result)]
    is_vague = any(row.lower is not None and row.lower <= row.null_value for row in found)
    verb = f"{'' if is_vague else 'clearly '}matter{'s' * (len(found) == 1)}"
    if len(found) > MOST_NAMED:
        count = f"{len(found):,} of {len(block.drivers):,}"
        yield f"{count} drivers {verb}, led by {_names(found[:3])}."
    elif found:
        yield f"{_names(found)} {verb}."
    elif members := [row for row in block.importances if row_words.matters(row, result)]:
        yield f"No driver is shown to matter as a whole, but the test finds {_names(members)}."
    else:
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
    sets = [words.series(row.columns) for row in families[:MOST_FAMILIES]]
    if more := len(families[MOST_FAMILIES:]):
        sets.append(f"and {more} more")
    if len(sets) == 1:
        yield f"{sets[0]} stand in for each other, so they count as one."
    elif sets:
        yield f"Columns that stand in for each other count as one: {'; '.join(sets)}."


def _unclear(block: MethodResult, result: ImportanceAnswers) -> Iterator[str]:
    unclear = [row for row in block.drivers if row.verdict == "unclear"]
    notable = max(NOTABLE_ALONE * (block.model.skill or 0), 0.02)
    masked = [row for row in unclear if row.masked_by][:MOST_MASKED]
    pairs = [
        f"{row_words.name(row)}{' adds' * (not at)} to {words.series(row.masked_by or [], 3)}"
        for at, row in enumerate(masked)
    ]
    if pairs:
        yield f"As they overlap, it is unclear whether {'; or '.join(pairs)}."
    others = [row for row in unclear if row not in masked]
    if overlapping := [row for row in others if (row.alone or 0) >= notable]:
        verb = "predict" if len(overlapping) > 1 else "predicts"
        yield (
            f"{_names(overlapping)} {verb} something alone, but it is unclear whether that adds "
            "to the other columns."
        )
    if unknown := [row for row in others if row not in overlapping]:
        yield f"More rows are needed to tell about {_names(unknown)}."


def _rows_needed(block: MethodResult, result: ImportanceAnswers) -> Iterator[str]:
    """For the rows that are nearest to being settled, and for the farthest."""
    unclear = [row for row in block.drivers if row.verdict == "unclear"]
    if not (needs := [row.rows_needed for row in unclear if row.rows_needed]):
        return
    first, last = ([row for row in unclear if row.rows_needed == it(needs)] for it in (min, max))
    which = "all that are unclear" if len(needs) == len(unclear) > 2 else _names(last)
    then = "" if first == last else f", and {max(needs):,} would settle {which}"
    yield f"About {min(needs):,} rows in all would settle {_names(first, MOST_NAMED)}{then}."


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
        start = "up" if rest.lower < words.INVISIBLE else words.percent(rest.lower)
        yield (
            f"Together, {which} do add something ({start} to {upper}), but the data do not show "
            "which of them."
        )
    elif skill > 0:
        yield f"Together, {which} add {'nothing' if upper == '0%' else f'at most {upper}'}."


def _skill(block: MethodResult, result: ImportanceAnswers) -> Iterator[str]:
    skill = block.model.skill
    if skill is not None and skill < 0:
        yield "The model predicts worse than guessing, so the sizes say little."
    elif skill is not None:
        share = words.percent(skill)
        yield f"The model removes {share} of the error of a blind guess, which uses no column."


def _whose(block: MethodResult, result: ImportanceAnswers) -> Iterator[str]:
    if row_words.is_fitted(block):
        yield (
            "This describes what this one model uses, not all that the data could tell. Rows that "
            "it was trained on flatter it."
        )


def _names(rows: list[Importance], most: int = 6) -> str:
    return words.series([words.printable(row_words.name(row), 70) for row in rows], most)
