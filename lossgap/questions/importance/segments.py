"""The leading drivers in every segment, side by side and in words."""

from collections.abc import Iterator
from typing import NamedTuple

from lossgap.questions.display import words
from lossgap.questions.importance import row_words
from lossgap.questions.importance.result import Importance, ImportanceAnswers, MethodResult

MOST_ROWS = 15


class SegmentTable(NamedTuple):
    """One method's leading drivers in every segment."""

    overall: MethodResult
    labels: list[str]
    segments: list[tuple[MethodResult, list[Importance]]]


def segment_tables(result: ImportanceAnswers) -> Iterator[SegmentTable]:
    for overall in (block for block in result.methods if block.segment is None):
        key, names = (
            (overall.method, overall.cause, overall.loss),
            [r.feature for r in overall.drivers],
        )
        blocks = [
            b for b in result.methods if (b.method, b.cause, b.loss) == key and b is not overall
        ]
        leaders = [b.drivers[0].feature for b in blocks if row_words.matters(b.drivers[0], result)]
        names = list(dict.fromkeys([*names[:MOST_ROWS], *leaders]))
        by_name = [{row.feature: row for row in block.drivers} for block in blocks]
        if blocks:
            rows = [[each[name] for name in names] for each in by_name]
            yield SegmentTable(
                overall, list(map(row_words.name, rows[0])), list(zip(blocks, rows, strict=True))
            )


def segment_sentences(table: SegmentTable, by: str) -> list[str]:
    leaders: dict[str, list[str]] = {}
    for block, _ in table.segments:
        if block.drivers[0].estimate > block.drivers[0].null_value:
            leaders.setdefault(row_words.name(block.drivers[0]), []).append(block.segment or "")
    if [len(table.segments)] == [len(segments) for segments in leaders.values()]:
        return [words.printable(f"{name} scores highest in every segment.") for name in leaders]
    return [
        words.printable(f"{name} scores highest where {by} is {words.series(segments, last='or')}.")
        for name, segments in leaders.items()
    ]
