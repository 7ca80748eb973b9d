"""The steps of taking in a request whose cost grows with the table.

Each takes JSON and bytes, and returns JSON and bytes, so that it can run in another process.
"""

import json
from collections.abc import Callable
from typing import Any

from lossgap.errors import InputError
from lossgap.findings import about_table, before_fitting
from lossgap.plan import Cut, Plan
from lossgap.result import Answer, DataWarning
from lossgap.spec import ReadOptions, Spec
from lossgap.study import make_study
from lossgap.table import Table, read_table
from lossgap.table.limits import SizeLimits
from lossgap.table.model import refuse_doubts
from lossgap_service.intake.json_text import check_fields, parse_json
from lossgap_worker.jobs.models import ColumnSummary, Description
from lossgap_worker.settings import Limits

Step = Callable[[Any, bytes, Limits], tuple[Any, bytes]]


class DryRun(Answer):
    """What a job would do."""

    spec: Spec
    warnings: list[DataWarning]
    """Those that need no fit."""
    fits: int
    estimated_seconds: float
    """Rough, for the workers that are alive now."""


class Planned(DryRun):
    description: Description
    cut: Cut


def split_body(may_be_bare: bool, body: bytes, limits: Limits) -> tuple[Any, bytes]:
    """A JSON body as its fields, and the table in its `data`."""
    fields = parse_json(body, "The body", limits)
    if not isinstance(fields, dict):
        raise InputError("invalid_value", "The body must be a JSON object, or a multipart form.")
    if may_be_bare and not ("data" in fields and fields.keys() <= {"data", "read"}):
        return {}, body
    data = fields.pop("data", None)
    if not isinstance(data, list | dict | None):
        raise InputError("invalid_value", "data: send a list of rows, or an object of columns.")
    check_fields(fields)
    return fields, b"" if data is None else json.dumps(data).encode()


def describe(read: Any, data: bytes, limits: Limits) -> tuple[Any, bytes]:
    table = _read(data, ReadOptions.model_validate(read), limits)
    # No option can mend a column of nested values, but jobs can exclude it.
    refuse_doubts(c for c in table.columns if c.doubt and c.doubt.code != "unreadable_data")
    return _description(table).model_dump(mode="json"), b""


def plan(asked: Any, data: bytes, limits: Limits) -> tuple[Any, bytes]:
    spec = Spec.model_validate(asked["spec"])
    table = _read(data, spec.read, limits)
    made = Plan(make_study(table, spec))
    _check_cost(made, limits)
    planned = Planned(
        spec=made.study.spec,
        warnings=before_fitting(made.study) if asked["warn"] else [],
        fits=made.fits,
        estimated_seconds=made.seconds,
        description=_description(table),
        cut=made.cut,
    )
    return planned.model_dump(mode="json"), b""


STEPS: dict[str, Step] = {step.__name__: step for step in (split_body, describe, plan)}


def _read(data: bytes, options: ReadOptions, limits: Limits) -> Table:
    sizes = SizeLimits(limits.max_body_bytes, limits.max_rows, limits.max_columns)
    return read_table(data, options, sizes)


def _description(table: Table) -> Description:
    columns = [ColumnSummary(name=c.name, type=c.type, missing=c.missing) for c in table.columns]
    return Description(
        n_rows=table.n_rows, columns=columns, read=table.read, warnings=about_table(table)
    )


def _check_cost(plan: Plan, limits: Limits) -> None:
    if plan.fits > limits.max_fits:
        raise InputError(
            "limit_exceeded",
            f"The job needs {plan.fits} fits, more than max_fits ({limits.max_fits}). Use fewer "
            "features, folds, repeats or subsamples.",
        )
    for learner in plan.study.learners.values():
        trees = learner.spec.params.get("n_estimators")
        if isinstance(trees, int | float) and trees > limits.max_trees:
            raise InputError(
                "limit_exceeded",
                f"learner.params.n_estimators: more than max_trees ({limits.max_trees}).",
            )
