"""Every row of the sets that a job compares, where its study holds only a sample of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import polars as pl

from lossgap.analysis.study.checked import Study
from lossgap.analysis.study.comparison import RUNS
from lossgap.analysis.study.losses import check_target
from lossgap.analysis.study.offset import offset_factor
from lossgap.analysis.study.whole import WholeTable
from lossgap.models.fitted.with_codes import with_codes
from lossgap.models.learners.model import InUnit, Model
from lossgap.numerics.arrays import Floats, Ints
from lossgap.questions.gaps.sets import MoreRows
from lossgap.tables.dependence.copies import Hashes, row_hashes
from lossgap.tables.io import Column, Table
from lossgap.tables.io.coding import Coding, levels_of
from lossgap.tables.io.source import Source
from lossgap.tables.offsets import Offset
from lossgap.tables.outcomes import Classes, Outcome
from lossgap.tables.roles import refuse_negative, usable_rows
from lossgap.tables.sample import Sample

CELLS_AT_ONCE = 5_000_000  # a limit of memory


def with_every_row(study: Study, table: Table, sides: Sequence[tuple[Source, Table]]) -> Study:
    """`table` has the sets' sample. `sides` has the job's table and any baseline, each with its own
    sample.
    """
    assert study.sets
    return replace(study, sets=replace(study.sets, every_row=EveryRow(study, table, sides)))


class EveryRow:
    """Rows are counted through the table, and on through the baseline."""

    def __init__(self, study: Study, table: Table, sides: Sequence[tuple[Source, Table]]) -> None:
        assert study.sets
        self._study, self._sets = study.joint or study, study.sets
        self._tables = [WholeTable(it, table, own.read, self._study.model) for it, own in sides]
        self._starts = np.cumsum([0, *(source.n_rows for source, _ in sides)]).tolist()
        self.n_rows: int = self._starts[-1]
        roles, time = self._study.roles, study.spec.time_order
        numbers = [
            start + own.row_numbers for start, (_, own) in zip(self._starts, sides, strict=False)
        ]
        self._numbers = np.concatenate(numbers)[roles.rows]
        self._columns = {"target": roles.target} if study.spec.target else {}
        self._columns |= {field: it for field, it in roles.special.items() if field != "prediction"}
        if between := roles.special.get("between"):
            self._columns["between"] = between if between.levels else between.as_text or between
        if time and not study.spec.cluster:
            self._columns["time"] = table.column(time, "time_order")
        self._bound: tuple[object, Model] | None = None

    def read(self, start: int, stop: int) -> Iterator[MoreRows]:
        step = max(CELLS_AT_ONCE // self._sets.sample.n_columns, 1)
        for side, first in enumerate(self._starts[:-1]):
            last = min(stop, self._starts[side + 1])
            for at in range(max(start, first), last, step):
                if rows := self._read(side, slice(at - first, min(at + step, last) - first)):
                    yield rows

    def _read(self, side: int, rows: slice) -> MoreRows | None:
        study, table, numbers = self._study, self._tables[side], np.arange(rows.start, rows.stop)
        read = map(self._without_codes, table.columns(rows, list(self._columns.values())))
        columns = dict(zip(self._columns, read, strict=True))
        if "weight" in columns:
            refuse_negative(columns["weight"], "weight", "weight", numbers)
        if not len(kept := self._usable(columns, len(numbers))):
            return None
        columns = {field: column.take(kept) for field, column in columns.items()}
        codings, values = table.inputs(rows, study.codings)
        x = np.column_stack([it.encode(v)[kept] for it, v in zip(codings, values, strict=True)])
        y = self._outcome_values(columns, numbers[kept])
        segment = np.full(len(x), side)
        if "between" in columns:
            segment = self._looked_up("between", columns, self._sets.segment, -1)
        weight = columns["weight"].values / self._mean_weight if "weight" in columns else 1
        own = np.arange(len(x))
        sample = Sample(
            x, study.sample.levels, self._outcome(y, columns), weight * np.ones(len(x)), own
        )
        keys = self._keys(columns.get("cluster"), x, self._starts[side] + numbers[kept])
        twins = self._twins(keys, columns.get("time"), segment)
        model = self._model(codings) if study.model else None
        return MoreRows(replace(sample, segment=segment), ~np.isnan(y), twins, keys, model)

    def _without_codes(self, column: Column) -> Column:
        is_code = np.isin(column.values, self._study.roles.dropped_codes.get(column.name, []))
        return replace(column, values=np.where(is_code, np.nan, column.values))

    def _usable(self, columns: dict[str, Column], count: int) -> Ints:
        """By the study's own rules. Beside a baseline, a row without an outcome stays."""
        study = self._study
        special = {field: columns[field] for field in study.roles.special if field in columns}
        target = Column("", "numeric", np.zeros(count))
        target = columns.get("target", target) if self._sets.between else target
        rows, _ = usable_rows(target, special, study.spec, np.ones(count))
        if study.model and "holdout" in special:
            rows = rows[special["holdout"].values[rows] == 1]
        return rows

    def _outcome_values(self, columns: dict[str, Column], numbers: Ints) -> Floats:
        """As the sample has them, and NaN where there is none."""
        study = self._study
        if "target" not in columns:
            return np.full(len(numbers), np.nan)
        if isinstance(study.sample.outcome, Classes):
            return self._looked_up("target", columns, study.sample.outcome.y, np.nan)
        known = np.flatnonzero(~np.isnan(columns["target"].values))
        for name, loss in study.losses.items():
            check_target(loss, f"loss: {name}", columns["target"].take(known), numbers[known])
        return columns["target"].values / study.target.unit

    def _outcome(self, y: Floats, columns: dict[str, Column]) -> Outcome:
        outcome, target = self._study.sample.outcome, self._study.target
        offset = outcome.offset and Offset(
            columns["offset"].values * offset_factor(outcome.offset.link, target),
            outcome.offset.link,
        )
        return replace(outcome, y=np.where(np.isnan(y), outcome.y[0], y), offset=offset)

    def _looked_up(
        self, field: str, columns: dict[str, Column], figures: np.ndarray, otherwise: float
    ) -> np.ndarray:
        """For each row, the figure of a row of the sample that has the same value."""
        known = self._columns[field].values[self._study.roles.rows]
        rows = _places(*(np.nan_to_num(it, nan=np.inf) for it in (known, columns[field].values)))
        return np.where(rows < 0, otherwise, figures[rows])

    def _keys(self, cluster: Column | None, x: Floats, numbers: Ints) -> Hashes:
        """A random number for each row, which those of one cluster share."""
        sample, alone = self._sets.sample, row_hashes([numbers.astype(float)])
        if cluster is None:
            has_copies = sample.n_clusters < len(sample) and "time" not in self._columns
            return row_hashes(list(x.T)) if has_copies else alone
        if cluster.levels:
            by_level = pl.Series(cluster.levels).hash().to_numpy()
            shared = by_level[np.nan_to_num(cluster.values).astype(np.int64)]
        else:
            shared = row_hashes([cluster.values])
        return np.where(np.isnan(cluster.values), alone, shared)

    def _twins(self, keys: Hashes, time: Column | None, segment: Ints) -> Ints:
        """In a set that is cut into runs, a row belongs with the sample's last one before it."""
        twins, sets = _places(self._sample_keys, keys), self._sets
        if time is None:
            return twins
        times = self._columns["time"].values[self._study.roles.rows]
        for which in np.unique(segment):
            known = np.flatnonzero((sets.segment == which) & ~np.isnan(times))
            known = known[np.argsort(times[known], kind="stable")]
            if 0 < len(np.unique(sets.sample.cluster[known])) <= RUNS:
                own = (segment == which) & ~np.isnan(time.values)
                before = np.searchsorted(times[known], time.values[own], side="right") - 1
                twins[own] = known[np.maximum(before, 0)]
        return twins

    def _model(self, codings: list[Coding]) -> Model:
        """It is bound anew only for other levels."""
        study = self._study
        assert study.model
        if self._bound is None or self._bound[0] != levels_of(codings):
            model = with_codes(study.model.bind(codings, study.wanted), codings)
            unit = study.target.unit
            self._bound = levels_of(codings), model if unit == 1 else InUnit(model, unit)
        return self._bound[1]

    @cached_property
    def _sample_keys(self) -> Hashes:
        cluster = self._columns.get("cluster")
        cluster = cluster and cluster.take(self._study.roles.rows)
        return self._keys(cluster, self._sets.sample.x, self._numbers)

    @cached_property
    def _mean_weight(self) -> float:
        return float(self._columns["weight"].values[self._study.roles.rows].mean())


def _places(known: np.ndarray, wanted: np.ndarray) -> Ints:
    """Where each of the wanted values stands among those that are known, or else -1."""
    distinct, first = np.unique(known, return_index=True)
    at = np.minimum(np.searchsorted(distinct, wanted), len(distinct) - 1)
    return np.where(distinct[at] == wanted, first[at], -1)
