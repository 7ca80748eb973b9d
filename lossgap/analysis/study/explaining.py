"""Check that a job's rows can be explained, and find the column that names them."""

from dataclasses import replace

import numpy as np

from lossgap.errors import InputError
from lossgap.questions.contributions.options import ExplainSpec
from lossgap.spec import Spec
from lossgap.tables.io import Table
from lossgap.tables.io.table import refuse_unusable
from lossgap.tables.target import Target


def with_row_names(table: Table, spec: Spec) -> tuple[Table, Spec]:
    """The id is marked as the rows' names, which are no feature unless the spec asks for it."""
    if not isinstance(options := spec.explain, ExplainSpec) or options.id is None:
        return table, spec
    ids = table.column(options.id, "explain.id")
    refuse_unusable([ids])
    if (np.abs(ids.values) > 2**53).any():
        raise InputError(
            "ambiguous_data",
            "explain.id: its numbers are so long that they would lose their last digits. Make "
            "the column categorical in read.types.",
        )
    columns = tuple(replace(it, is_row_names=True) if it is ids else it for it in table.columns)
    options = options.model_copy(update={"id": ids.name})
    return replace(table, columns=columns), spec.model_copy(update={"explain": options})


def check_task(spec: Spec, target: Target) -> None:
    if spec.explain and target.task == "competing_risks":
        raise InputError(
            "cannot_explain",
            "explain: competing risks have a model for each cause, and so no one score. Set task "
            "to survival, with one cause in event_values.",
        )
