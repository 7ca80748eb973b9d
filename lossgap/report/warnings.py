"""Warnings, grouped by their code and cut short."""

from collections import defaultdict
from typing import NamedTuple

from lossgap.answer import DataWarning
from lossgap.questions.display import words
from lossgap.result import ResultData

GISTS = {
    "redundant": "The other columns predict some of these, so each adds little by itself",
    "correlated": "These rise and fall together, so one can hide or flatter another",
    "shared_gaps": "These are missing together, which predicts the outcome but is credited to none",
    "stand_in": "The first of each pair may only help the learner to fit the second",
    "rough_interval": "The intervals of these correlated columns may be too narrow",
    "similar_levels": "These have levels that differ only in spelling",
}
"""For the codes that a table can draw many times, what they all say."""
TITLES = {
    "coded_target": "Classes or amounts",
    "constant": "Constant columns",
    "correlated": "Correlated columns",
    "identifier": "Ids",
    "missed_by_learner": "Missed by the model",
    "missing_code": "Codes for gaps",
    "poor_sampler": "Sizes may be inflated",
    "redundant": "Overlapping columns",
    "stand_in": "Stand-ins",
}
"""For the codes that make poor headings."""
WITH_JSON = ("redundant", "correlated", "shared_gaps")  # kept out of the way even in one warning
MOST_SETS = 4


class WarningGroup(NamedTuple):
    code: str
    text: str
    details: list[str]
    """The full messages, if the text is only their gist."""

    @property
    def title(self) -> str:
        return TITLES.get(self.code) or self.code.replace("_", " ").capitalize()


def grouped(result: ResultData, handled: bool) -> list[WarningGroup]:
    """The notes on what the job has dealt with, or else the warnings proper."""
    by_code = defaultdict(list)
    for warning in (each for each in result.warnings if each.handled == handled):
        by_code[warning.code].append(warning)
    return [_group(code, warnings) for code, warnings in by_code.items()]


def _group(code: str, warnings: list[DataWarning]) -> WarningGroup:
    messages = [words.printable(warning.message) for warning in warnings]
    if code not in GISTS or (len(warnings) == 1 and code not in WITH_JSON):
        return WarningGroup(code, " ".join(messages), [])
    sets = [words.series(warning.columns, most=5) for warning in warnings[:MOST_SETS]]
    if more := len(warnings[MOST_SETS:]):
        sets.append(f"and {more} more")
    return WarningGroup(code, words.printable(f"{GISTS[code]}: {'; '.join(sets)}."), messages)
