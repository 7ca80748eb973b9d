"""Read the sets of rows that a job compares: the table and its baseline, or a column's levels."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lossgap.analysis.study.checked import Study
from lossgap.answer import DataWarning
from lossgap.errors import InputError, listing, quote
from lossgap.numerics.arrays import Flags, Floats, Ints
from lossgap.questions.gaps.sets import BASELINE, CURRENT, FEWEST_CLUSTERS, FEWEST_ROWS, Sets
from lossgap.spec import Spec
from lossgap.tables.dependence import find_exact_copies
from lossgap.tables.io import Column, Table
from lossgap.tables.io.source import Source
from lossgap.tables.io.stacking import counterpart
from lossgap.tables.io.table import refuse_unusable
from lossgap.tables.segments import read_segments

RUNS = 8
"""Of each set, along time. A mean remembers longer than a slope, so these runs are few and long."""
ENOUGH = f"{FEWEST_ROWS} rows, in {FEWEST_CLUSTERS} or more clusters"


class Baseline(NamedTuple):
    table: Table | Source
    frame: object = None
    """The caller's two frames as one, whose types their own model or estimator is given."""


def check_fields(spec: Spec, has_baseline: bool) -> None:
    given = {"series": spec.series, "baseline": has_baseline, "between": spec.between}
    field = next((name for name, value in given.items() if value), None)
    if spec.between and field != "between":
        raise InputError("conflicting_fields", f"between: give either it or {field}, not both.")
    if field and spec.event:
        raise InputError(
            "conflicting_fields", f"{field}: it compares means, which censored times do not have."
        )
    if spec.threshold is not None and not field:
        raise InputError(
            "conflicting_fields", "threshold: it is for gaps. Give baseline or between as well."
        )


def check_threshold(study: Study) -> None:
    if study.spec.threshold is not None and study.target.positive is None:
        raise InputError("conflicting_fields", "threshold: it takes two classes. Leave it out.")


def between_levels(study: Study) -> Sets:
    column = study.roles.special["between"]
    codes, names = read_segments(column, study.roles.rows, "between")
    sample = replace(study.sample, segment=codes, holdout=None, period=None)
    if not study.spec.cluster and (time := study.roles.special.get("time_order")):
        sample = replace(sample, cluster=_runs(time.values[study.roles.rows], codes))
    labels, counts = replace(study.scope.labels, segments=names), np.bincount(codes)
    has_outcome = np.full(len(sample), study.spec.target is not None)
    sets = Sets(sample, labels, int(counts.argmax()), [], has_outcome, column.name)
    small = [at for at in range(len(names)) if not sets.is_enough(at)]
    compared = [at for at in range(len(names)) if at != sets.versus and at not in small]
    sizes = ", ".join(f"{quote(names[at])} ({counts[at]} rows)" for at in small[:12])
    if not compared or sets.versus in small:
        raise InputError(
            "too_few_rows",
            f"between: {quote(column.name)} needs two levels with at least {ENOUGH}. "
            + (f"Too small: {sizes}." if small else f"It is always {quote(names[0])}."),
        )
    warning = DataWarning(
        code="small_levels",
        message=f"These levels of {quote(column.name)} get no gap, since that takes {ENOUGH}: "
        f"{sizes}{' and more' * (len(small) > 12)}. Merge them to compare them.",
        columns=[column.name],
    )
    return replace(sets, compared=compared, warnings=[warning] * bool(small))


class Joined:
    """The rows of a table and of its baseline, with the columns that the table's study uses."""

    def __init__(self, study: Study, table: Table, baseline: Table, both: Table) -> None:
        self._study, self._own, self._baseline, self._both = study, table, baseline, both
        spec = study.spec
        self._left_out = [] if study.model else list(filter(self._names_the_set, study.names))
        inputs = [name for name in study.names if name not in self._left_out]
        if not inputs:
            raise InputError(
                "no_features",
                f"baseline: only {listing(self._left_out)} is left, and it is a time.",
            )
        self._check_alike()
        kept = ("cluster", "weight", "offset", *["holdout"] * bool(study.model))
        special = {
            field: column.name
            for field, column in study.roles.special.items()
            if field in kept and (field != "holdout" or counterpart(baseline, column.name))
        }
        names = {*inputs, *special.values(), spec.target}
        columns = tuple(map(self._usable, both.columns))
        self.table = replace(self._both, columns=columns)
        self.spec = Spec(
            **spec.model_dump(include=SHARED, exclude_none=True),
            **special,
            include=[name for name in inputs if name not in (spec.weight, spec.offset)],
            exclude=[column.name for column in columns if column.name not in names],
            dependence="none",
            folds=2,
        )
        """Of a study of those rows, which serves only to give them one coding and one model."""

    def sets(self, joint: Study) -> Sets:
        rows, spec = joint.roles.rows, self._study.spec
        segment = (rows >= self._own.n_rows).astype(np.int64)
        sample = replace(joint.sample, segment=segment)
        if spec.time_order and not spec.cluster:
            sample = replace(sample, cluster=_runs(self._given(spec.time_order)[rows], segment))
        elif spec.dependence == "auto" and not spec.cluster:
            copies = find_exact_copies(sample)
            sample = replace(sample, cluster=copies.originals) if copies else sample
        labels = replace(joint.scope.labels, segments=(CURRENT, BASELINE))
        sets = Sets(sample, labels, 1, [0], self._has_outcome[rows])
        for which, name in enumerate(("the table", "it")):
            if not sets.is_enough(which, need_outcome=not joint.model):
                what = "" if joint.model else f" with a value of {quote(spec.target)}"
                raise InputError(
                    "too_few_rows",
                    f"baseline: {name} has {len(sets.rows(which, not joint.model))} usable "
                    f"rows{what}, but a gap takes {ENOUGH}.",
                )
        return replace(sets, warnings=list(self._warnings(sets)))

    def _check_alike(self) -> None:
        study = self._study
        if study.model and study.model.signature.goes_by_position:
            order = [it.name for it in self._baseline.columns if it.name in study.names]
            if order != [name for name in study.names if name in order]:
                raise InputError(
                    "columns_differ",
                    "baseline: its columns come in another order than the table's, and the model "
                    "has no names for them. Give its order in model_options.columns.",
                )
        if study.target.positive and study.spec.target:
            column = self._both.column(study.spec.target, "target")
            seen = np.unique(column.values[~np.isnan(column.values)])
            if len(seen) > 2 and not column.error:
                raise InputError(
                    "columns_differ",
                    f"baseline: {quote(column.name)} has two classes in the table, but the two "
                    f"tables have {listing(map(column.label, seen))}. Spell them alike.",
                )

    @property
    def _has_outcome(self) -> Flags:
        if (target := self._study.spec.target) is None:
            return np.zeros(self._both.n_rows, dtype=bool)
        return ~np.isnan(self._both.column(target, "target").values)

    def _usable(self, column: Column) -> Column:
        """The baseline may lack what was only found in the table, and for a model the target."""
        spec = self._study.spec
        is_found = column.name in (getattr(spec, field) for field in spec.detected)
        may_lack = is_found or (column.name == spec.target and self._study.model)
        if may_lack and not counterpart(self._baseline, column.name):
            column = replace(column, error=None)
        return _filled(column) if column.name == spec.target else column

    def _given(self, name: str) -> Floats:
        refuse_unusable([column := self._usable(self._both.column(name, "baseline"))])
        return column.values

    def _names_the_set(self, name: str) -> bool:
        """Whether it is a time or a label such as the month's, by which no outcome is explained."""
        column = self._both.column(name, "baseline")
        own, other = np.split(column.values, [self._own.n_rows])
        is_label = (own == own[0]).all() and (other == other[0]).all() and own[0] != other[0]
        return bool(is_label) or column.type == "date" or name == self._study.spec.time_order

    def _warnings(self, sets: Sets) -> Iterator[DataWarning]:
        study, target = self._study, self._study.spec.target
        for each in self._baseline.warnings:
            if set(each.columns) <= {*study.names, target}:
                yield each.model_copy(update={"message": f"In the baseline: {each.message}"})
        if self._left_out:
            yield DataWarning(
                code="columns_differ",
                message=f"The gaps leave out {listing(self._left_out)}, since a time or a table's "
                "label tells only which table a row is from.",
                columns=self._left_out,
                handled=True,
            )
        gone = [it.name for it in self._baseline.columns if not counterpart(self._own, it.name)]
        if gone and not (study.model and study.model.signature.columns):
            yield DataWarning(
                code="columns_differ",
                message=f"Only the baseline has {listing(gone)}, which no gap is split by.",
                columns=gone,
            )
        if target and not sets.is_enough(sets.versus, need_outcome=True):
            yield DataWarning(
                code="unlabelled_baseline",
                message=f"The baseline has {len(sets.rows(sets.versus, True))} rows with a value "
                f"of {quote(target)}, too few to compare outcomes and losses.",
                columns=[target],
            )


SHARED = {"target", "task", "positive", "model_options", "loss", "quantile", "read", "seed"}


def _filled(target: Column) -> Column:
    """With a stand-in for each gap, so that rows whose outcome is not yet known stay."""
    is_gap = np.isnan(target.values)
    values = np.where(is_gap, target.values[is_gap.argmin()], target.values)
    return replace(target, values=values, as_text=target.as_text and _filled(target.as_text))


def _runs(times: Floats, segment: Ints) -> Ints:
    """Each set's rows as runs in time. Those of a set with hardly any times are independent."""
    cluster = np.arange(len(times))
    for which in np.unique(segment):
        rows = np.flatnonzero((segment == which) & ~np.isnan(times))
        runs = np.searchsorted(np.sort(times[rows]), times[rows]) * RUNS // max(len(rows), 1)
        _, first, codes = np.unique(runs, return_index=True, return_inverse=True)
        if len(first) >= FEWEST_CLUSTERS:
            cluster[rows] = rows[first][codes]
    return cluster
