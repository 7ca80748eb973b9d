"""The steps of taking in a request whose cost grows with the table. reader.py runs them."""

import json
from typing import Any, NamedTuple

from lossgap.diagnostics import about_table, before_fitting
from lossgap.engine.plan import Forecast, Plan
from lossgap.errors import InputError
from lossgap.fitted.base import FittedModel
from lossgap.fitted.files import read_model
from lossgap.io import Table, read_table
from lossgap.io.limits import SizeLimits
from lossgap.io.table import refuse_unusable
from lossgap.result import Answer, DataWarning
from lossgap.spec import ReadOptions, Spec
from lossgap.study import make_study
from lossgap_service.intake.json_text import check_size_and_unicode, parse_json
from lossgap_worker.settings import Limits
from lossgap_worker.store import ColumnSummary, Description, ModelDescription


class DryRun(Answer):
    """What a job would do."""

    spec: Spec
    warnings: list[DataWarning]
    """Those that need no fit."""
    fits: int
    estimated_seconds: float
    """Rough, for the workers that are alive now."""
    rows_sent: int | None
    """At most so many rows go to a model's endpoint, besides those of retries."""


class Planned(NamedTuple):
    """A job that has passed every check."""

    spec: Spec
    warnings: list[DataWarning]
    description: Description
    forecast: Forecast
    model: ModelDescription | None


def split_body(
    body_may_be_table: bool, body: bytes, limits: Limits
) -> tuple[dict[str, Any], bytes | None]:
    """A JSON body as its fields, and the table in its `data`."""
    fields = parse_json(body, "The body", limits)
    if not isinstance(fields, dict):
        raise InputError("invalid_value", "The body must be a JSON object, or a multipart form.")
    if body_may_be_table and not ("data" in fields and fields.keys() <= {"data", "read"}):
        return {}, body
    data = fields.pop("data", None)
    if not isinstance(data, list | dict | None):
        raise InputError("invalid_value", "data: send a list of rows, or an object of columns.")
    check_size_and_unicode(fields)
    return fields, None if data is None else json.dumps(data).encode()


def describe(read: ReadOptions, data: bytes, limits: Limits) -> Description:
    table = _read(data, read, limits)
    # No option can mend a column of nested values, but jobs can exclude it.
    refuse_unusable(c for c in table.columns if c.error and c.error.code != "unreadable_data")
    return _description(table)


def describe_model(data: bytes, limits: Limits) -> ModelDescription:
    return _model_description(_read_model(data, limits))


def plan(
    spec: Spec, given: bytes | FittedModel | None, is_dry: bool, data: bytes, limits: Limits
) -> Planned:
    """`given` is a model's file or endpoint."""
    model = _read_model(given, limits) if isinstance(given, bytes) else given
    table = _read(data, spec.read, limits)
    made = Plan(make_study(table, spec, model=model))
    _check_cost(made, limits)
    warnings = before_fitting(made.study) if is_dry else []
    forecast = made.forecast
    if is_dry and model and model.is_remote:
        forecast = made.with_families().forecast  # which are scored too
    described = _model_description(model) if model else None
    return Planned(made.study.spec, warnings, _description(table), forecast, described)


def _read_model(data: bytes, limits: Limits) -> FittedModel:
    model = read_model(data)
    if (model.signature.n_columns or 0) > limits.max_columns:
        raise InputError(
            "limit_exceeded", f"model: it takes more than max_columns ({limits.max_columns})."
        )
    return model


def _model_description(model: FittedModel) -> ModelDescription:
    signature = model.signature
    return ModelDescription(
        format=model.format,
        task=signature.task or "regression",
        columns=signature.columns,
        n_columns=signature.n_columns,
        classes=signature.classes or [*range(signature.n_classes or 0)] or None,
    )


def _read(data: bytes, options: ReadOptions, limits: Limits) -> Table:
    sizes = SizeLimits(limits.max_body_bytes, limits.max_rows, limits.max_columns)
    return read_table(data, options, sizes)


def _description(table: Table) -> Description:
    columns = [ColumnSummary(name=c.name, type=c.type, missing=c.missing) for c in table.columns]
    return Description(
        n_rows=table.n_rows, columns=columns, read=table.read, warnings=about_table(table)
    )


def _check_cost(plan: Plan, limits: Limits) -> None:
    if plan.forecast.fits > limits.max_fits:
        raise InputError(
            "limit_exceeded",
            f"The job needs {plan.forecast.fits} fits, more than max_fits ({limits.max_fits}). "
            "Use fewer features, folds, repeats or subsamples.",
        )
    for learner in plan.study.learners.values():
        trees = learner.spec.params.get("n_estimators")
        if isinstance(trees, int | float) and trees > limits.max_trees:
            raise InputError(
                "limit_exceeded",
                f"learner.params.n_estimators: more than max_trees ({limits.max_trees}).",
            )
