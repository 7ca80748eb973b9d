"""A few regressors for each column, which correct a model's errors and locate a change."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from lossgap.errors import quote
from lossgap.numerics.arrays import Flags, Floats
from lossgap.questions.display import words
from lossgap.tables.io.coding import Coding

MOST_LEVELS, FEWEST_IN_LEVEL = 30, 10
TAIL = 0.2
CLIPPED = 0.001  # of each tail, so that no single row decides a slope


class Term(NamedTuple):
    """A column's line between two limits, or a flag for the rows that lie within them."""

    column: int
    kind: Literal["line", "flag", "gap"]
    low: float
    high: float
    where: str
    """In words, the rows in which it is high."""

    def values(self, column: Floats) -> Floats | Flags:
        """From 0 to 1."""
        if self.kind == "gap":
            return np.isnan(column)
        if self.kind == "flag":
            return (column >= self.low) & (column <= self.high)
        return (np.fmin(np.fmax(column, self.low), self.high) - self.low) / (self.high - self.low)


def terms_of(x: Floats, codings: Sequence[Coding]) -> list[Term]:
    """A flag for each level. For numbers a line, and flags for both tails and for gaps."""
    return [term for at, coding in enumerate(codings) for term in _terms(at, x[:, at], coding)]


def design(terms: Sequence[Term], x: Floats) -> Floats:
    """Ones, and then the terms: shape (1 + n_terms, n_rows)."""
    columns, matrix = np.ascontiguousarray(x.T), np.empty((1 + len(terms), len(x)))
    matrix[0] = 1
    for row, term in zip(matrix[1:], terms, strict=True):
        row[:] = term.values(columns[term.column])
    return matrix


def _terms(at: int, values: Floats, coding: Coding) -> Iterator[Term]:
    def flag(low: float, high: float, relation: str, value: float) -> Term:
        shown = coding.column.shown(coding.decode(np.array([value])).values[0])
        text = quote(shown) if isinstance(shown, str) else words.value(shown)
        return Term(at, "flag", low, high, f"{coding.column.name} is {relation}{text}")

    known = values[~np.isnan(values)]
    if len(values) - len(known) >= FEWEST_IN_LEVEL:
        yield Term(at, "gap", 0, 0, f"{coding.column.name} is empty")
    distinct, counts = np.unique(known, return_counts=True)
    if coding.by_code is not None or len(distinct) <= 2:
        common = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        for level in common[len(distinct) <= 2 :]:  # of two levels, one says all
            if counts[level] >= FEWEST_IN_LEVEL:
                yield flag(distinct[level], distinct[level], "", distinct[level])
        return
    shares = np.array([CLIPPED, TAIL, 1 - TAIL, 1 - CLIPPED])
    least, low, high, most = distinct[np.searchsorted(np.cumsum(counts), shares * len(known))]
    if least < most:
        yield Term(at, "line", least, most, f"{coding.column.name} is high")
    if low < high:
        yield flag(-np.inf, low, "at most ", low)
        yield flag(high, np.inf, "at least ", high)
