"""Notes on the numbers that were taken for codes for gaps."""

from collections.abc import Iterator, Mapping, Sequence

from lossgap.answer import DataWarning
from lossgap.errors import quote
from lossgap.tables.codes import codes_by_column, spelt, stated_as_numbers
from lossgap.tables.io import Table
from lossgap.tables.roles import Roles

MOST_NAMED = 12
AS_FEATURES = (
    "Each is a point of its own in models, tests and curves, as a gap is. A fitted model, or a "
    "pipeline of your own, gets the values as they are."
)

Codes = Mapping[str, Sequence[float]]


def of_table(table: Table) -> Iterator[DataWarning]:
    codes = codes_by_column(table.columns, stated_as_numbers(table, table.read))
    yield from _note(codes, "In a feature, each will be a point of its own, as a gap is.")


def of_used_columns(roles: Roles) -> Iterator[DataWarning]:
    yield from _note(roles.dropped_codes, "Their rows were left out.")
    yield from _note(roles.codes, AS_FEATURES)


def _note(codes: Codes, done: str) -> Iterator[DataWarning]:
    if not codes:
        return
    named = [f"{', '.join(map(spelt, codes[name]))} in {quote(name)}" for name in codes]
    more = f"; and more in {len(named) - MOST_NAMED} columns" * (len(named) > MOST_NAMED)
    yield DataWarning(
        code="missing_code",
        message="These lie far from their columns' other values, so they may stand for a gap or "
        "for none: "
        f"{'; '.join(named[:MOST_NAMED])}{more}. {done} To count them as plain numbers, make "
        "the column numeric in read.types.",
        columns=list(codes),
        handled=True,
    )
