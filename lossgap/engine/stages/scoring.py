"""The stage that fits every model, on the table and its subsamples, and scores its loss gaps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import groupby

import numpy as np

from lossgap.data.sample import Sample
from lossgap.effects import Grid
from lossgap.engine.accumulator import Accumulator
from lossgap.engine.crossfit import FoldScore, FoldScorer
from lossgap.engine.fold_view import FoldView
from lossgap.engine.schedule import Batch, Piece, schedule
from lossgap.engine.stage import Cost, Stage
from lossgap.engine.stages.effects import LocalEffects, effect_outputs
from lossgap.engine.stages.projections import (
    Projected,
    pool_folds,
    projected_methods,
    projects_while_scoring,
)
from lossgap.folds.fold import FitSettings, Fold
from lossgap.folds.schemes import ALL_FOLDS
from lossgap.folds.whole import Whole
from lossgap.inference.cluster_sums import ClusterSums
from lossgap.inference.estimates import LossMeans
from lossgap.inference.intervals import INTERVALS
from lossgap.inference.projection import project
from lossgap.methods import METHODS
from lossgap.numerics.arrays import Columns, Floats
from lossgap.numerics.records import Array, Record
from lossgap.study import Study


class PieceScores(Record):
    """The scores of one piece: by method, then for each fold, then by view."""

    batch: int
    replicate: int
    fit: int
    scores: dict[str, list[dict[int, FoldScore]]]
    moves: dict[int, Array] = {}
    """By column, its `Grid.totals`."""
    projected: list[Projected] = []


class TaskScores(Record):
    pieces: list[PieceScores]


class Scores(Record):
    estimates: dict[str, list[list[LossMeans]]] = {}
    """By method, then by cause, then by view."""
    effects: list[dict[int, LocalEffects]] = []
    """By cause, and then by column."""
    projected: list[Projected] = []

    def joined(self, later: "Scores") -> "Scores":
        """With the replicates of a later stage below its own."""
        if not later.estimates or not self.estimates:
            return self
        estimates = {
            name: [
                list(map(LossMeans.joined, *pair))
                for pair in zip(own, later.estimates[name], strict=True)
            ]
            for name, own in self.estimates.items()
        }
        effects = [
            own
            | {
                at: LocalEffects(changes=np.vstack([own[at].changes, more[at].changes]))
                for at in more
            }
            for own, more in zip(self.effects, later.effects, strict=True)
        ]
        return Scores(estimates=estimates, effects=effects, projected=self.projected)


class ScoringStage(Stage[TaskScores, Scores]):
    name = "scoring"
    part_type, output_type = TaskScores, Scores

    def __init__(
        self,
        study: Study,
        samplers: Mapping[Columns, str],
        replicates: range,
        grids: Mapping[int, Grid],
    ) -> None:
        """The first method's fits also move along the grids."""
        self._study, self._samplers, self._replicates, self._grids = (
            study,
            samplers,
            replicates,
            grids,
        )
        self._batches = schedule(study, replicates)
        self._last_fit: dict[tuple[Batch, int, int], list[FoldScorer]] = {}
        self._wholes: dict[int, Whole] = {}
        costs = [each.cost for each in self._batches] or [Cost(0, 0, 0)]
        n_tasks, seconds, longest, fits, _ = zip(*costs, strict=True)
        self.cost = Cost(sum(n_tasks), sum(seconds), max(longest), sum(fits))

    def run(self, task: int) -> TaskScores:
        index = 0
        while task >= self._batches[index].cost.n_tasks:
            task, index = task - self._batches[index].cost.n_tasks, index + 1
        pieces = self._batches[index].pieces(task)
        return TaskScores(pieces=[self._score(index, piece) for piece in pieces])

    def combine(self, parts: Iterable[TaskScores]) -> Scores:
        study, count, outputs = self._study, len(self._replicates), len(effect_outputs(self._study))
        sums = {
            name: [
                [Accumulator(count, len(study.scored(name))) for _ in study.views]
                for _ in study.causes
            ]
            for name in study.spec.methods
        }
        moves = [
            {at: np.zeros((count, grid.n_steps, outputs + 1)) for at, grid in self._grids.items()}
            for _ in study.causes
        ]
        pieces, projected = (piece for part in parts for piece in part.pieces), []
        for (batch, replicate, _), group in groupby(
            pieces, lambda p: (p.batch, p.replicate, p.fit)
        ):
            of_fit, cause = list(group), self._batches[batch].shared.cause_index
            place = self._replicates.index(replicate)
            projected += [each for piece in of_fit for each in piece.projected]
            for at, totals in of_fit[0].moves.items():
                moves[cause][at][place] += totals
            for method in of_fit[0].scores:
                for fold in zip(*(piece.scores[method] for piece in of_fit), strict=True):
                    for view in fold[0]:
                        sums[method][cause][view].add(place, [piece[view] for piece in fold])
        clusters = [study.rows_of(view).n_clusters for view in study.views]
        return Scores(
            estimates={
                name: [list(map(Accumulator.estimates, views, clusters)) for views in by_cause]
                for name, by_cause in sums.items()
            },
            effects=[{at: LocalEffects.of(each[at]) for at in each} for each in moves],
            projected=pool_folds(projected),
        )

    def placeholder(self) -> Scores:
        return Scores()

    def release_memory(self) -> None:
        self._last_fit = {}

    def _score(self, index: int, piece: Piece) -> PieceScores:
        batch, scores, moves = self._batches[index], defaultdict(list), dict[int, Floats]()
        has_moves = self._study.spec.methods[0] in batch.shared.methods and piece.terms.start == 0
        has_moves &= not (piece.draws and piece.draws.start)
        projecting, projected = self._projecting(batch, piece), list[Projected]()
        for whole in self._scorers(batch, piece):
            scorer = whole.for_draws(piece.draws) if piece.draws else whole
            terms = batch.contrast.terms(scorer.fold.seed)[piece.terms]
            for name in batch.shared.methods:
                learner, sums = self._study.learners[name].name, dict[Columns, ClusterSums]()
                then = partial(_project_into, sums, scorer.fold) if name == projecting else None
                scores[name].append(scorer.score(METHODS[name], terms, piece.replicate > 0, then))
                projected += [Projected(learner=learner, columns=c, sums=sums[c]) for c in sums]
            if has_moves and self._grids:
                probe, outputs = scorer.fold.probe(), effect_outputs(self._study)
                for at, grid in self._grids.items():
                    moves[at] = moves.get(at, 0) + grid.totals(probe, outputs)[0]
        return PieceScores(
            batch=index,
            replicate=piece.replicate,
            fit=piece.fit,
            scores=scores,
            moves=moves,
            projected=projected,
        )

    def _projecting(self, batch: Batch, piece: Piece) -> str | None:
        """The method along with which this piece's fold is projected on, if any."""
        study = self._study
        if piece.replicate or piece.fit >= study.spec.folds or not projects_while_scoring(study):
            return None
        return next((m for m in projected_methods(study) if m in batch.shared.methods), None)

    def _scorers(self, batch: Batch, piece: Piece) -> Iterable[FoldScorer]:
        """The scorers of the piece's fit, which is kept while more of its pieces may follow."""
        key = (batch, piece.replicate, piece.fit)
        if key not in self._last_fit:
            self.release_memory()
            if batch.pieces_per_fit == 1 or batch.shared.scheme.has_many_folds:
                return self._fit(batch, piece)
            self._last_fit[key] = list(self._fit(batch, piece))
        return self._last_fit[key]

    def _fit(self, batch: Batch, piece: Piece) -> Iterator[FoldScorer]:
        study, shared = self._study, batch.shared
        whole = self._whole(shared.cause_index) if shared.scheme is ALL_FOLDS else None
        settings = FitSettings(
            shared.learner, study.loss, study.spec.draws, self._samplers, whole=whole
        )
        sample, seed = self._rows(shared.cause_index, piece.replicate), study.seed(piece.replicate)
        overall = {
            n: loss.constant(sample.outcome, sample.weight) for n, loss in study.losses.items()
        }
        for fold in shared.scheme.folds(sample, study.spec, settings, seed, piece.fit):
            views = [
                FoldView(fold, study.losses[n], segment, overall[n]) for n, segment in study.views
            ]
            if (scorer := FoldScorer(fold, dict(enumerate(views)))).is_defined:
                yield scorer

    def _whole(self, cause_index: int) -> Whole | None:
        study = self._study
        if cause_index not in self._wholes and Whole.is_affordable(study.sample):
            self._wholes = {cause_index: Whole(study.sample_for(cause_index), study.seed())}
        return self._wholes.get(cause_index)

    def _rows(self, cause_index: int, replicate: int) -> Sample:
        sample, interval = self._study.sample_for(cause_index), self._study.spec.interval
        design = INTERVALS[interval.method].design
        if replicate == 0 or design is None or interval.subsample_size is None:
            return sample
        share = interval.subsample_size / len(sample)
        return sample.take(design.rows(sample, share, self._study.seed(), replicate - 1))


def _project_into(sums: dict[Columns, ClusterSums], fold: Fold, columns: Columns) -> None:
    sums[columns] = project(fold, columns)
