"""The stage that explains every row of the table, a range of rows to a task."""

import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import polars as pl

from lossgap.engine.folds.schemes import HeldOut
from lossgap.engine.stage import LONGEST_TASK, Cost, FilePiece, Stage, WithPieces
from lossgap.models.contributions import Explainer
from lossgap.models.contributions.explainer import DRAWS, MOST_BACKGROUND
from lossgap.models.fitted.base import FittedModel, Wanted
from lossgap.models.fitted.targets import later_class
from lossgap.models.learners.model import Model
from lossgap.models.learners.own_estimator import OwnEstimator
from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.records import Array
from lossgap.questions.contributions.cost import opaque_scale, way_of
from lossgap.questions.contributions.files import (
    PREFIX,
    ROWS_IN_A_GROUP,
    Layout,
    cells_of,
    lines_of,
)
from lossgap.questions.contributions.options import ExplainSpec
from lossgap.questions.contributions.players import players_of
from lossgap.questions.contributions.result import ScaleName
from lossgap.questions.contributions.scores import Scores
from lossgap.questions.contributions.setting import OffsetRule, Setting
from lossgap.questions.importance.scope import Scope
from lossgap.tables.io import Column
from lossgap.tables.io.coding import Coding, levels_of
from lossgap.tables.splits import Split

CELLS_IN_A_PIECE, MOST_SHORT_PIECES = 2_000_000, 200
# A larger table gives a random part as background. Its mean is then off by 0.3% of the spread.
BACKGROUND_ROWS, BACKGROUND_CELLS, FEWEST_IN_BACKGROUND = 100_000, 10_000_000, 2000
OUTSIDE = -1
"""The fold of a row that the job did not use, such as one without a target."""
LEFT_OUT = -2
"""That of a row which cannot be explained."""


class TableRows(Protocol):
    """Gives any range of the table's rows."""

    @property
    def n_rows(self) -> int: ...

    def columns(self, rows: slice, like: Sequence[Column]) -> list[Column]: ...

    def inputs(self, rows: slice, codings: Sequence[Coding]) -> tuple[list[Coding], list[Floats]]:
        """The codings with any levels that only these rows have, and their columns' values."""


@dataclass(frozen=True)
class Asked:
    """What explaining the rows takes beyond the job's scope."""

    options: ExplainSpec
    rows: Ints
    """The table's row of each of the sample's."""
    ids: Column | None
    offset: Column | None
    other_columns: list[str]
    """The table's columns that are no input of the model."""
    wanted: Wanted
    codings: Sequence[Coding]
    model: FittedModel | None
    table: TableRows
    baseline: tuple[list[Column], Floats] | None
    """The model's columns and the weights of the rows that are the background, if those are not
    the table's own."""
    is_sampled: bool


class Written(WithPieces):
    """What the result says of the rows that have been explained."""

    sizes: Array = np.zeros(1)
    """The number of lines, and then each player's sum of absolute contributions."""
    is_exact: bool = True
    scale: ScaleName | None = None


class RowStage(Stage[Written, Written]):
    """The last task writes the layout, and what new rows are explained with."""

    name, part_type, output_type = "contributions", Written, Written

    def __init__(self, scope: Scope, asked: Asked) -> None:
        self._scope, self._asked, self._sample = scope, asked, scope.crossfit.sample
        self._learner = scope.learners[scope.methods[0]].learner
        self.players = players_of(scope, scope.methods[0])
        self._scores = Scores.of(
            scope.labels.target, 1 if scope.model else scope.labels.target.unit
        )
        self._scheme = HeldOut.of(scope.crossfit.options, self._sample)
        self._explainers: dict[int, Explainer] = {}
        self._bound_to: list[tuple[str, ...]] = []
        self.n_rows = asked.table.n_rows
        self._plan_pieces()

    def run(self, task: int) -> Written:
        if task == len(self._edges) - 1:
            return self._write_setting()
        rows = slice(self._edges[task], self._edges[task + 1])
        asked = self._asked
        codings, values = asked.table.inputs(rows, self._setting.codings)
        figures, written = self._figures(rows, replace(self._setting, codings=codings), values)
        named = pl.Series(dtype=pl.String).extend_constant(None, rows.stop - rows.start)
        cells = [cells_of(it.column, own) for it, own in zip(codings, values, strict=True)]
        frames = {"values": pl.DataFrame({str(at): each for at, each in enumerate(cells)})}
        if asked.ids:
            (ids,) = asked.table.columns(rows, [asked.ids])
            named = cells_of(ids, ids.values, as_text=True)
            frames["ids"] = pl.DataFrame({"id": named, "is_number": ids.type == "numeric"})
        frames["contributions"] = lines_of(rows.start, named, self._scores.shown_classes, figures)
        pieces = [FilePiece(name, task, _parquet(frame)) for name, frame in frames.items()]
        return written.model_copy(update={"pieces": pieces})

    def combine(self, parts: Iterable[Written]) -> Written:
        found = list(parts)
        return Written(
            sizes=sum((each.sizes for each in found), np.zeros(1 + len(self.players))),
            is_exact=all(each.is_exact for each in found),
            scale=found[-1].scale if found else None,
        )

    def release_memory(self) -> None:
        self._explainers = {}

    def _plan_pieces(self) -> None:
        """A piece takes a few seconds, or as long as a slot needs to get ready for its first."""
        scope, sample, players = self._scope, self._sample, len(self.players)
        way = way_of(scope, scope.methods[0], players)
        most = MOST_BACKGROUND if way.predictions else BACKGROUND_ROWS
        most = min(most, max(BACKGROUND_CELLS // sample.n_columns, FEWEST_IN_BACKGROUND))
        self.n_background = min(
            len(self._asked.baseline[1] if self._asked.baseline else sample), most
        )
        n_fits = 0 if scope.model else 1 + min(self._scheme.n_fits, self._scheme.n_folds)
        fit = self._learner.seconds(len(sample), sample.n_columns, sample.outcome.n_free_outputs)
        ready = n_fits * fit + max(n_fits, 1) * self.n_background * way.seconds / 2
        per_row = way.seconds * (DRAWS if way.predictions else 1) + 1e-7 * sample.n_columns
        cells = self.n_rows * (players * len(self._scores.shown_classes) + sample.n_columns) / 2
        by_time = min(self.n_rows * per_row / max(LONGEST_TASK, ready), MOST_SHORT_PIECES)
        count = min(math.ceil(max(by_time, cells / CELLS_IN_A_PIECE)), self.n_rows)
        self._edges = [self.n_rows * at // count for at in range(count + 1)]
        self.cost = Cost(
            n_tasks=count + 1,
            seconds=ready + self.n_rows * per_row,
            longest_task=ready + self.n_rows * per_row / count,
            fits=n_fits,
            predictions=(way.predictions + 2)
            * (DRAWS * self.n_rows + (count + 1) * (self.n_background + 1)),
        )

    def _figures(
        self, rows: slice, setting: Setting, values: list[Floats]
    ) -> tuple[dict[str, Floats], Written]:
        """Each row by the model of its fold."""
        asked, x = self._asked, setting.encode(values)
        folds, offsets = self._folds(rows, x), np.zeros(len(x))
        if asked.offset:
            offsets = asked.table.columns(rows, [asked.offset])[0].values
        if asked.model and levels_of(setting.codings) != self._bound_to:
            self._explainers, self._bound_to = {}, levels_of(setting.codings)
        names = ["base", "score", "prediction", *(PREFIX + name for name in self.players)]
        found = np.full((len(names), len(x), len(self._scores.shown_classes)), np.nan)
        is_exact = True
        for fold in np.unique(folds[folds != LEFT_OUT]).tolist():
            if fold not in self._explainers:
                self._explainers[fold] = setting.explainer(self._model(fold, setting))
            explainer, own = self._explainers[fold], np.flatnonzero(folds == fold)
            figures = setting.figures(explainer, x[own], offsets[own])
            found[:, own] = list(setting.named(figures).values())
            is_exact &= explainer.is_exact
        sizes = np.append(np.isfinite(found[1]).sum(), np.nansum(np.abs(found[3:]), axis=(1, 2)))
        return dict(zip(names, found, strict=True)), Written(sizes=sizes, is_exact=is_exact)

    def _write_setting(self) -> Written:
        setting, model = self._setting, self._model(OUTSIDE, self._setting)
        scale = setting.scale(setting.explainer(model))
        layout = Layout(
            options=self._asked.options,
            players=self.players,
            columns=self._scope.labels.columns,
            classes=self._scores.shown_classes,
            scale=scale,
            edges=self._edges,
        )
        pieces = [FilePiece("layout", 0, layout.model_dump_json().encode())]
        if content := setting.dump(None if self._scope.model else model):
            pieces.append(FilePiece("explainer", 0, content))
        return Written(pieces=pieces, scale=scale)

    def _model(self, fold: int, setting: Setting) -> Model:
        """A fold's is the one that its importances were measured on."""
        if self._asked.model:
            return setting.bind(self._asked.model)
        seed = self._scope.crossfit.seed()
        if fold == OUTSIDE:
            return self._learner.fit(self._sample, seed.at("all rows"))
        return self._learner.fit(self._sample.take(self._splits[fold].train), seed.at(fold))

    @cached_property
    def _splits(self) -> dict[int, Split]:
        scheme, seed = self._scheme, self._scope.crossfit.seed()
        fits = range(0 if self._scope.model else min(scheme.n_fits, scheme.n_folds))
        return {fit: split for fit in fits if (split := scheme.split(self._sample, seed, fit))}

    def _folds(self, rows: slice, x: Floats) -> Ints:
        """For each row, the first fold that held it out, or else the first of all."""
        asked, sample, folds = self._asked, self._sample, np.full(len(x), OUTSIDE)
        if isinstance(self._learner, OwnEstimator):
            # Nothing says that it can take a level or a gap that it has never met.
            is_new = (x >= np.where(sample.levels, sample.levels, np.inf)).any(axis=1)
            is_new |= (np.isnan(x) & ~np.isnan(sample.x).any(axis=0)).any(axis=1)
            folds[is_new | (not asked.is_sampled)] = LEFT_OUT
        of_sample = np.full(len(sample), min(self._splits, default=OUTSIDE))
        for fold, split in reversed(self._splits.items()):
            of_sample[split.test] = fold
        is_here = (asked.rows >= rows.start) & (asked.rows < rows.stop)
        folds[asked.rows[is_here] - rows.start] = of_sample[is_here]
        return folds

    @cached_property
    def _setting(self) -> Setting:
        scope, asked, sample = self._scope, self._asked, self._sample
        codings = list(asked.codings)
        x, weight = sample.x, sample.weight
        if asked.baseline:
            columns, weight = asked.baseline
            x = np.empty((len(weight), len(codings)))
            for at, column in enumerate(columns):
                codings[at], values = codings[at].with_levels_of(column)
                x[:, at] = (codings[at].complete() if scope.model else codings[at]).encode(values)
        if len(x) > self.n_background:
            rng = scope.crossfit.seed().at("background").rng()
            rows = np.sort(rng.choice(len(x), self.n_background, replace=False))
            x, weight = x[rows], weight[rows]
        offset = None
        if asked.offset and sample.outcome.offset:
            is_flipped = self._scores.classes and later_class(self._scores.classes) == 0
            link = sample.outcome.offset.link
            factor = 1 / self._scores.unit if link == "identity" else -1 if is_flipped else 1
            offset = OffsetRule(asked.offset.name, link, factor)
        return Setting(
            options=asked.options,
            players=self.players,
            scores=self._scores,
            codings=[each.complete() for each in codings] if scope.model else codings,
            background=x,
            weight=weight,
            offset=offset,
            other_columns=asked.other_columns,
            wanted=asked.wanted,
            opaque_scale=opaque_scale(scope),
            seed=scope.crossfit.seed().at("contributions"),
        )


def _parquet(frame: pl.DataFrame) -> bytes:
    file = io.BytesIO()
    frame.write_parquet(file, compression="lz4", statistics=False, row_group_size=ROWS_IN_A_GROUP)
    return file.getvalue()
