"""The steps of taking in a request whose cost grows with the table. reader.py runs them."""

import json
import math
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from lossgap.analysis.diagnostics import about_table, before_fitting
from lossgap.analysis.forecast import likely_forecast
from lossgap.analysis.study import Baseline, make_study
from lossgap.analysis.workflow import Analysis
from lossgap.answer import Answer, DataWarning
from lossgap.engine.plan import Forecast, Plan
from lossgap.errors import InputError
from lossgap.models.fitted.base import FittedModel
from lossgap.models.fitted.files import read_model
from lossgap.spec import Spec
from lossgap.tables.io import Table
from lossgap.tables.io.limits import SizeLimits
from lossgap.tables.io.row_groups import RowGroups
from lossgap.tables.io.source import HeldTable, Source
from lossgap.tables.io.stacking import read_baseline
from lossgap.tables.io.table import refuse_unusable
from lossgap.tables.options import ReadOptions
from lossgap_service.intake.json_text import check_size_and_unicode, parse_json
from lossgap_service.intake.limits import check_names, check_plan
from lossgap_worker.settings import Limits
from lossgap_worker.store import (
    ColumnSummary,
    Description,
    File,
    ModelDescription,
    Preview,
    TableFile,
    write_form,
)

FIRST_ROWS, LONGEST_CELL = 5, 200  # of a preview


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
    description: Description | None
    """None if it was read from its columnar form, and so is stored already."""
    forecast: Forecast
    model: ModelDescription | None
    baseline: Description | None
    samples: list[str]
    """The names of those that were written, or else empty ones: the table's, and the baseline's."""


class Forms(NamedTuple):
    """Empty files, which take columnar forms."""

    table: File | None = None
    samples: Sequence[File] = ()
    """For the table's, and the baseline's."""


class BaselineFile(NamedTuple):
    table: TableFile
    read: ReadOptions
    dataset: str | None = None
    """Where it is stored already."""


def split_body(may_be_table: bool, body: File, data: File, limits: Limits) -> dict[str, Any] | None:
    """A JSON body's fields, or None if it is itself a table. Any table in it goes to `data`."""
    _sizes(limits).check_held(body.size)
    fields = parse_json(body.read(), "The body", limits)
    if not isinstance(fields, dict):
        raise InputError("invalid_value", "The body must be a JSON object, or a multipart form.")
    has_source = "data" in fields or isinstance(fields.get("url"), str)
    if may_be_table and not (has_source and fields.keys() <= {"data", "url", "read"}):
        return None
    table = fields.pop("data", None)
    if not isinstance(table, list | dict | None):
        raise InputError("invalid_value", "data: send a list of rows, or an object of columns.")
    check_size_and_unicode(fields)
    if table is not None:
        data.append(json.dumps(table).encode())
    return fields


def describe(
    read: ReadOptions, data: TableFile, form: File | None, is_kept: bool, limits: Limits
) -> Description:
    """`form` takes the table's columnar form. Unless it `is_kept`, its job judges its columns."""
    source = _open(data, read, limits)
    table, description = _described(source)
    if is_kept:
        # No option can mend a column of nested values, but jobs can exclude it.
        refuse_unusable(c for c in table.columns if c.error and c.error.code != "unreadable_data")
    if form and isinstance(source, HeldTable):
        write_form(table, form)
    return description


def preview(read: ReadOptions, data: TableFile, limits: Limits) -> Preview:
    table, description = _described(_open(data, read, limits))
    columns = [
        [
            None if math.isnan(value) else column.label(value)[:LONGEST_CELL]
            for value in column.values[:FIRST_ROWS]
        ]
        for column in table.columns
    ]
    return Preview(**dict(description), rows=list(map(list, zip(*columns, strict=True))))


def describe_model(file: File, limits: Limits) -> ModelDescription:
    return _model_description(_read_model(file, limits))


def plan(
    spec: Spec,
    data: TableFile,
    given: File | FittedModel | None,
    baseline: BaselineFile | None,
    forms: Forms,
    is_dry: bool,
    limits: Limits,
) -> Planned:
    """`given` is a model's file or endpoint."""
    model = _read_model(given, limits) if isinstance(given, File) else given
    source = _open(data, spec.read, limits)
    other = read_baseline(partial(_open, *baseline[:2], limits)) if baseline else None
    study = make_study(source, spec, model=model, baseline=Baseline(other) if other else None)
    made = Plan(Analysis(study))
    check_plan(study, made.forecast, limits)
    warnings = before_fitting(study) if is_dry else []
    forecast = likely_forecast(made, study.sample) if is_dry else made.forecast
    if is_dry and model and model.is_remote:
        forecast = made.after_sizing_stages().forecast  # families are scored too
    described = _model_description(model) if model else None
    if forms.table and isinstance(source, HeldTable):
        write_form(source.table, forms.table)
    samples = list(map(_write_sample, (source, other), forms.samples))
    description = None if data.is_form else _described(source)[1]
    of_baseline = _described(other)[1] if other and baseline and not baseline.dataset else None
    return Planned(study.spec, warnings, description, forecast, described, of_baseline, samples)


def _write_sample(source: Source | None, file: File) -> str:
    if not (source and source.last_sample):
        return ""
    name, table = source.last_sample
    write_form(table, file)
    return name


def _read_model(file: File, limits: Limits) -> FittedModel:
    _sizes(limits).check_held(file.size)
    model = read_model(file.read())
    if (model.signature.n_columns or 0) > limits.max_columns:
        raise InputError(
            "limit_exceeded", f"model: it takes more than max_columns ({limits.max_columns})."
        )
    check_names("model's column", model.signature.columns or (), limits)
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


def _sizes(limits: Limits) -> SizeLimits:
    return SizeLimits(limits.max_body_bytes, limits.max_rows, limits.max_columns)


def _open(data: TableFile, options: ReadOptions, limits: Limits) -> Source:
    source = data.open(options, _sizes(limits))
    check_names("column", source.names, limits)
    return source


def _described(source: Source) -> tuple[Table, Description]:
    """With the rows that it is described by."""
    table, missing = source.outline() if isinstance(source, RowGroups) else (source.take(), {})
    columns = [
        ColumnSummary(name=it.name, type=it.type, missing=missing.get(it.name, it.missing))
        for it in table.columns
    ]
    return table, Description(
        n_rows=source.n_rows, columns=columns, read=table.read, warnings=about_table(table)
    )
