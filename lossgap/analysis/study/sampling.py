"""How many rows of a large table a job uses, and which."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from lossgap.answer import DataWarning
from lossgap.errors import InputError
from lossgap.numerics.seeds import Seed
from lossgap.spec import Spec
from lossgap.tables.drawing import Design, draw
from lossgap.tables.identifiers import with_counters_marked
from lossgap.tables.io import Table
from lossgap.tables.io.source import HeldTable, Source
from lossgap.tables.io.table import find_name
from lossgap.tables.roles import Roles

WHOLE_UP_TO = 100_000  # rows, of which `auto` takes no sample
VARIANCE = 1.0
"""Of the root of a scaled importance near `relevance`, times the rows. It is 1 for the slope of a
regression without skill. benchmarks/tuning/rows.py sets it."""
FEWEST_ROWS = 20_000  # so that curves and pairs are clear too, however high `relevance` is
MOST_GROWTH, MOST_CELLS = 4, 10_000_000  # limits of time and memory, for rows that are worth less
FEWEST_CLUSTERS, FEWEST_CLUSTERS_AUTO = 20, 100
SET_ASIDE = {"classes": 0.2, "by": 0.2, "between": 0.2, "holdout": 1.0}
"""The part of a sample in which each level of such a column has an equal claim."""
SETTLED = ("cluster", "time_order", "time_folds", "include", "task", "detected")
"""The fields that a study may fill in from a sample, and that may call for another."""


def rows_to_settle(relevance: float, level: float, n_columns: int) -> float:
    """How many independent rows leave no column `unclear`.

    The root r of a scaled importance has the standard error s = √(VARIANCE / n). A column matters
    if r > a s, where a is the normal quantile with Bonferroni's correction, and is negligible if
    r + b s < √relevance, where b is the one without. Every r does one or the other once

        n ≥ VARIANCE (a + b)² / relevance.
    """
    a, b = -special.ndtri((1 - level) / 2 / np.array([n_columns, 1]))
    return float(VARIANCE * (a + b) ** 2 / relevance) if relevance else math.inf


class Sampler:
    """Takes a job's rows from its table, or from its baseline."""

    def __init__(
        self, data: Table | Source, has_model: bool, has_baseline: bool, is_baseline: bool = False
    ) -> None:
        self.source, self._has_model = (
            HeldTable(data) if isinstance(data, Table) else data,
            has_model,
        )
        self._has_baseline, self._is_baseline = has_baseline, is_baseline

    def table(self, spec: Spec, keeps_all_rows: bool = False) -> Table:
        """With `keeps_all_rows`, the table still has the rows that are not drawn."""
        source, design = self.source, self.design(spec)
        if design is None:
            return source.take()
        if keeps_all_rows:
            return replace(source.take(), drawn=draw(source, design))
        name = repr(design)
        if source.last_sample and source.last_sample[0] == name:
            return source.last_sample[1]
        table = source.find_sample(name) if source.find_sample else None
        if table is None:
            # Where no row is of use, any will do for the study to say why.
            drawn = draw(source, design) or draw(source, Design(*design[:4]))
            assert drawn
            table = with_counters_marked(replace(source.take(drawn.rows), drawn=drawn))
        source.last_sample = name, table
        return table

    def design(self, spec: Spec) -> Design | None:
        """None if all rows are used."""
        if not (sizes := self._sizes(spec)):
            return None
        target, event, weight, holdout = (
            self._name(spec, field) for field in ("target", "event", "weight", "holdout")
        )
        # Rows without an outcome still have predictions to compare.
        needed = [None if self._has_baseline else target, event, weight, holdout]
        needed += [self._name(spec, "offset")]
        if spec.time_folds == "forward" and not self._is_baseline:
            needed.append(self._name(spec, "time_order"))
        classes = event or (target if target and self._holds_classes(target, spec) else None)
        strata = {"classes": classes, "holdout": None if self._has_model else holdout}
        strata |= {field: self._name(spec, field) for field in ("by", "between")}
        return Design(
            *sizes,
            FEWEST_CLUSTERS_AUTO if spec.max_rows == "auto" else FEWEST_CLUSTERS,
            Seed((spec.seed, "baseline's rows" if self._is_baseline else "rows")),
            needed=tuple(filter(None, needed)),
            weight=weight,
            held_out=holdout if self._has_model else None,
            cluster=self._name(spec, "cluster"),
            classes=classes,
            is_censored=event is not None,
            strata=tuple((name, SET_ASIDE[field]) for field, name in strata.items() if name),
            target=target,
        )

    def _sizes(self, spec: Spec) -> tuple[int, int] | None:
        """The rows that would be enough, and the most that may be taken."""
        n_rows, n_columns = self.source.n_rows, len(self.source.names)
        if isinstance(spec.max_rows, int):
            return (spec.max_rows, spec.max_rows) if spec.max_rows < n_rows else None
        enough = max(rows_to_settle(spec.relevance, spec.interval.level, n_columns), FEWEST_ROWS)
        if spec.max_rows == "all" or n_rows <= max(WHOLE_UP_TO, enough):
            return None
        size = int(round(enough, -3))
        return size, int(np.clip(MOST_CELLS // n_columns, size, MOST_GROWTH * size))

    def _name(self, spec: Spec, field: str) -> str | None:
        """A baseline may lack the column."""
        names, wanted = self.source.names, getattr(spec, field)
        try:
            return None if wanted is None else names[find_name(wanted, names, field)]
        except InputError:
            if self._is_baseline:
                return None
            raise

    def _holds_classes(self, target: str, spec: Spec) -> bool:
        if spec.task != "auto":
            return spec.task == "classification"
        if self.source.holds_labels(target):
            return True
        seen = np.empty(0)
        for (values,) in self.source.scan([target]):
            if len(seen := np.union1d(seen, values[~np.isnan(values)])) > 2:
                return False
        return True


def note_on_sample(roles: Roles) -> list[DataWarning]:
    n_rows, rows_used = roles.n_usable, len(roles.rows)
    is_weighted = bool(np.ptp(roles.sampling_weight) > 0)
    weighted = ", with more of those that are rare, which count less to make up for it"
    note = DataWarning(
        code="rows_sampled",
        message=f"A random sample of {rows_used:,} of the {n_rows:,} rows was used"
        f"{weighted * is_weighted}. For narrower intervals, set max_rows to more rows, or to all.",
        columns=[],
        handled=True,
    )
    return [note] if rows_used < n_rows else []
