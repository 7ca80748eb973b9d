"""Warnings about rows that are not independent, and notes on what was done about them."""

from collections.abc import Iterator

import numpy as np

from lossgap.answer import DataWarning
from lossgap.errors import quote
from lossgap.tables.dependence import Copies, find_dependence, find_exact_copies
from lossgap.tables.dependence.ids import repeating_id
from lossgap.tables.options import TableOptions
from lossgap.tables.prepared import Prepared
from lossgap.tables.serial import memory_along

NOTABLE_INFLATION, FEWEST_STRETCHES, FEWEST_COPIES = 1.8, 30, 5
TURN_OFF = "To treat the rows as independent, set dependence to none."
TURN_ON = "Unless the rows are independent, set dependence to auto."


def detected(data: Prepared) -> Iterator[DataWarning]:
    """What was done about a column that was found."""
    options = data.options
    if options.cluster and "cluster" in options.detected:
        role = "" if options.cluster in data.names else ", and it is no feature"
        yield DataWarning(
            code="identifier",
            message=f"{quote(options.cluster)} is an id that repeats, so it is the cluster: "
            f"{len(data.sample)} rows count as {data.sample.n_clusters} units{role}. {TURN_OFF}",
            columns=[options.cluster],
            handled=True,
        )
    if options.time_order and "time_order" in options.detected:
        yield DataWarning(
            code="time_dependence",
            message=f"{_alike_in(options.time_order)}, so folds and intervals take whole blocks "
            "of neighbouring rows. To score models on later rows only, name it as time_order. "
            f"{TURN_OFF}",
            columns=[options.time_order],
            handled=True,
        )


def _alike_in(name: str) -> str:
    return f"Rows that are close in {quote(name)} are alike, in the outcome and in other columns"


def copies_warning(copies: Copies, options: TableOptions, is_handled: bool) -> DataWarning:
    if copies.are_exact:
        what = "repeat an earlier row in every column used, more than chance explains"
    else:
        what = "nearly repeat another, or lie on a line between two, as after oversampling"
    if is_handled:
        action = (
            f"Such rows stay together in every fold and subsample, and count as one. {TURN_OFF}"
        )
    else:
        way_out = "Remove them, or name a cluster that holds them together."
        action = "A copy on each side of a split flatters the model and narrows intervals. "
        action += way_out if options.cluster or options.time_order else TURN_ON
    return DataWarning(
        code="duplicate_rows" if copies.are_exact else "near_duplicates",
        message=f"{copies.n_repeats} rows {what}. {action}",
        columns=[options.target] if options.target else [],
        handled=is_handled,
    )


def not_allowed_for(data: Prepared) -> Iterator[DataWarning]:
    """The dependence that the spec's own `dependence`, `cluster` or `time_order` leaves."""
    options, sample = data.options, data.sample
    if options.cluster or options.time_order:
        if (
            not options.cluster
            and options.time_folds == "forward"
            and (column := repeating_id(data))
        ):
            yield _repeating_id(column.name, "If its rows belong together, name it as cluster.")
        copies = find_exact_copies(sample)
        if copies and np.sum(sample.cluster != sample.cluster[copies.originals]) >= FEWEST_COPIES:
            yield copies_warning(copies, options, is_handled=False)
    elif options.dependence == "none":
        found = find_dependence(data)
        if found.cluster:
            yield _repeating_id(found.cluster, TURN_ON)
        if found.time_order:
            yield DataWarning(
                code="time_dependence",
                message=f"{_alike_in(found.time_order)}, so noise can seem to matter. {TURN_ON}",
                columns=[found.time_order],
            )
        if found.copies:
            yield copies_warning(found.copies, options, is_handled=False)


def _repeating_id(name: str, advice: str) -> DataWarning:
    return DataWarning(
        code="identifier",
        message=f"{quote(name)} looks like an id that repeats, so intervals may be too narrow. "
        f"{advice}",
        columns=[name],
    )


def few_stretches(data: Prepared) -> Iterator[DataWarning]:
    if data.options.time_order is None or data.options.cluster:
        return
    sample, times = data.sample, data.roles.special["time_order"].values[data.roles.rows]
    factor = memory_along(sample, times, has_trend=False).inflation
    if factor > NOTABLE_INFLATION and len(sample) / factor < FEWEST_STRETCHES:
        yield DataWarning(
            code="few_rows",
            message=f"Rows change so slowly along {quote(data.options.time_order)} that they are "
            f"worth at most {len(sample) / factor:.0f} independent ones. Intervals are rough, and "
            "a slow column can seem to matter by chance. Use changes from one time to the next "
            "in place of levels, or a longer record.",
            columns=[data.options.time_order],
        )
