"""Checks of the data alone. Each warning names the columns, and what was done or is to do."""

from collections.abc import Iterator

from lossgap.answer import DataWarning
from lossgap.tables.checks import columns, dependence, leakage, rows, target, values
from lossgap.tables.prepared import Prepared


def check_data(data: Prepared, folds: int, has_model: bool) -> Iterator[DataWarning]:
    """`has_model` says that a fitted model has settled what the columns and the target mean."""
    if data.options.target is None:
        yield from values.of_used_columns(data.roles)
        yield from dependence.detected(data)
        yield from rows.dropped(data)
        return
    yield from leakage.single_columns(data)
    yield from leakage.sums(data)
    yield from values.of_used_columns(data.roles)
    if not has_model:
        yield from target.coded_target(data)
        yield from target.censored_target(data)
    yield from dependence.detected(data)
    yield from dependence.few_stretches(data)
    yield from dependence.not_allowed_for(data)
    yield from rows.dropped(data)
    yield from rows.few(data)
    yield from rows.rare_classes(data, folds)
    yield from columns.left_out(data)
    yield from columns.constant(data)
