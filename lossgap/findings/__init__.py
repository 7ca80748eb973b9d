"""Warnings that prevent wrong conclusions. Each names the columns and what to do next."""

from collections.abc import Mapping, Sequence

from lossgap.findings import columns, fits, rows
from lossgap.result import DataWarning, MethodResult
from lossgap.sample import Columns
from lossgap.samplers.choice import Choice
from lossgap.study import Study

BEFORE_FITTING = (
    rows.dropped,
    rows.few,
    rows.rare_classes,
    columns.left_out,
    columns.constant,
)
AFTER_FITTING = (fits.weak_model, fits.distillation_gap, fits.missing_figures)


def before_fitting(study: Study) -> list[DataWarning]:
    return [warning for check in BEFORE_FITTING for warning in check(study)]


def after_fitting(
    study: Study, choices: Mapping[Columns, Choice], blocks: Sequence[MethodResult]
) -> list[DataWarning]:
    return [warning for check in AFTER_FITTING for warning in check(study, blocks)]
