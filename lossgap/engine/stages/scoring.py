"""The stage that fits every model, on the table and its subsamples, and scores its loss gaps."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby

from lossgap.data.sample import Sample
from lossgap.engine.accumulator import Accumulator
from lossgap.engine.crossfit import FoldScore, FoldScorer
from lossgap.engine.schedule import Batch, Piece, schedule
from lossgap.engine.stage import Cost, Stage
from lossgap.folds.fold import FitSettings
from lossgap.inference.estimates import LossMeans
from lossgap.inference.intervals import INTERVALS
from lossgap.methods import METHODS
from lossgap.numerics.arrays import Columns
from lossgap.numerics.records import Record
from lossgap.study import Study


class PieceScores(Record):
    """The scores of one piece, by method and then by fold."""

    batch: int
    replicate: int
    fit: int
    scores: dict[str, list[FoldScore]]


class TaskScores(Record):
    pieces: list[PieceScores]


class Scores(Record):
    estimates: dict[str, list[LossMeans]]
    """By method, and then by cause."""


class ScoringStage(Stage[TaskScores, Scores]):
    name = "scoring"
    part_type, output_type = TaskScores, Scores

    def __init__(self, study: Study, samplers: Mapping[Columns, str]) -> None:
        self._study, self._samplers, self._batches = study, samplers, schedule(study)
        self._last_fit: dict[tuple[Batch, int, int], list[FoldScorer]] = {}
        n_tasks, seconds, longest, fits, _ = zip(*(b.cost for b in self._batches), strict=True)
        self.cost = Cost(sum(n_tasks), sum(seconds), max(longest), sum(fits))

    def run(self, task: int) -> TaskScores:
        index = 0
        while task >= self._batches[index].cost.n_tasks:
            task, index = task - self._batches[index].cost.n_tasks, index + 1
        pieces = self._batches[index].pieces(task)
        return TaskScores(pieces=[self._score(index, piece) for piece in pieces])

    def combine(self, parts: Iterable[TaskScores]) -> Scores:
        study = self._study
        replicates = 1 + (study.spec.interval.subsamples or 0)
        sums = {
            name: [Accumulator(replicates, len(study.scored(name))) for _ in study.causes]
            for name in study.spec.methods
        }
        pieces = (piece for part in parts for piece in part.pieces)
        for (batch, replicate, _), group in groupby(
            pieces, lambda p: (p.batch, p.replicate, p.fit)
        ):
            of_fit = list(group)
            for method in of_fit[0].scores:
                for fold in zip(*(piece.scores[method] for piece in of_fit), strict=True):
                    sums[method][self._batches[batch].shared.cause_index].add(replicate, fold)
        clusters = study.sample.n_clusters
        return Scores(estimates={m: [each.estimates(clusters) for each in sums[m]] for m in sums})

    def placeholder(self) -> Scores:
        return Scores(estimates={})

    def release_memory(self) -> None:
        self._last_fit = {}

    def _score(self, index: int, piece: Piece) -> PieceScores:
        batch, scores = self._batches[index], defaultdict(list)
        for scorer in self._scorers(batch, piece):
            terms = batch.contrast.terms(scorer.fold.seed)[piece.terms]
            for name in batch.shared.methods:
                scores[name].append(scorer.score(METHODS[name], terms, piece.replicate > 0))
        return PieceScores(batch=index, replicate=piece.replicate, fit=piece.fit, scores=scores)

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
        settings = FitSettings(shared.learner, study.loss, study.spec.draws, self._samplers)
        sample, seed = self._rows(shared.cause_index, piece.replicate), study.seed(piece.replicate)
        for fold in shared.scheme.folds(sample, study.spec, settings, seed, piece.fit):
            scorer = FoldScorer(fold, study.loss.constant(sample.outcome, sample.weight))
            if scorer.is_defined:
                yield scorer

    def _rows(self, cause_index: int, replicate: int) -> Sample:
        sample, interval = self._study.sample_for(cause_index), self._study.spec.interval
        design = INTERVALS[interval.method].design
        if replicate == 0 or design is None or interval.subsample_size is None:
            return sample
        share = interval.subsample_size / len(sample)
        return sample.take(design.rows(sample, share, self._study.seed(), replicate - 1))
