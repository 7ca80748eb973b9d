"""Warnings that prevent wrong conclusions. Each names the columns and what to do next."""

from lossgap.analysis.diagnostics import callers, spelling
from lossgap.analysis.study import Study
from lossgap.answer import DataWarning
from lossgap.questions.importance import warnings
from lossgap.questions.importance.scope import Scope
from lossgap.tables.checks import check_data, columns, values
from lossgap.tables.identifiers import identifier_names
from lossgap.tables.io import Table
from lossgap.tables.prepared import Prepared

BEFORE_FITTING = (
    callers.own_estimator,
    callers.unseen_levels,
    callers.column_order,
    callers.split_clusters,
    spelling.of_used_columns,
)


def about_table(table: Table) -> list[DataWarning]:
    """The warnings that need no target."""
    return [
        *table.warnings,
        *values.of_table(table),
        *spelling.of_table(table),
        *columns.identifiers(identifier_names(table.columns)),
        *columns.unusable(table.columns),
        *columns.constants(
            (column.name, column.values) for column in table.columns if not column.error
        ),
    ]


def before_fitting(study: Study, scope: Scope | None = None) -> list[DataWarning]:
    """`scope` is the study's own, once its learner is chosen and its families are found."""
    data = Prepared(study.spec, study.roles, study.target, study.sample, study.crossfit.seed())
    return [
        *spelling.of_reading(study),
        *study.notes,
        *(study.sets.warnings if study.sets else ()),
        *check_data(data, study.spec.folds, study.model is not None),
        *(each for check in BEFORE_FITTING for each in check(study)),
        *(warnings.before_fitting(scope or study.scope) if study.spec.target is not None else ()),
    ]
