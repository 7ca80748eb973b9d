"""Fit and score one piece of a study."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from lossgap.crossfit import Judge
from lossgap.fold import Recipe
from lossgap.intervals import INTERVALS
from lossgap.methods import METHODS, Method, Terms
from lossgap.sample import Columns, Sample
from lossgap.schedule import Batches, Piece
from lossgap.schemes import OUT_OF_BAG
from lossgap.study import Study
from lossgap.summary import Record

Samplers = Mapping[Columns, str]


class Scorer:
    """Keeps the last full fit while more of its pieces may follow."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._kept: dict[tuple[Batches, int, int], list[Judge]] = {}

    def score(self, batches: Batches, piece: Piece, samplers: Samplers) -> Iterator[Record]:
        for judge in self._judges(batches, piece, samplers):
            for name in batches.family.methods:
                sets, terms = self._sets(METHODS[name], judge, piece)
                if score := judge.score(METHODS[name], sets, is_rerun=piece.replicate > 0):
                    yield Record(
                        method=name,
                        cause=batches.family.cause,
                        replicate=piece.replicate,
                        fit=piece.fit,
                        first=piece.sets.start,
                        score=score,
                        terms=terms,
                    )

    def forget(self) -> None:
        self._kept = {}

    def _judges(self, batches: Batches, piece: Piece, samplers: Samplers) -> Iterable[Judge]:
        key = (batches, piece.replicate, piece.fit)
        if key not in self._kept:
            self.forget()
            # The out-of-bag rows of all trees would not fit in memory at once.
            if batches.chunks == 1 or batches.family.scheme is OUT_OF_BAG:
                return self._fit(batches, piece, samplers)
            self._kept[key] = list(self._fit(batches, piece, samplers))
        return self._kept[key]

    def _fit(self, batches: Batches, piece: Piece, samplers: Samplers) -> Iterator[Judge]:
        study, family = self._study, batches.family
        recipe = Recipe(
            family.learner, study.loss, study.spec.draws, samplers, study.players, batches.orderings
        )
        sample = replace(self._rows(piece.replicate), cause=family.cause)
        seed = study.seed(piece.replicate)
        for fold in family.scheme.folds(sample, study.spec, recipe, seed, piece.fit):
            yield Judge(fold, study.loss.constant(sample))

    def _sets(
        self, method: Method, judge: Judge, piece: Piece
    ) -> tuple[list[Columns], list[Terms]]:
        features = [each.columns for each in self._study.sets]
        if not method.blend:
            return features[piece.sets], []
        terms = method.terms(judge.fold, features)
        return list(terms)[piece.sets], list(terms.values())[piece.sets]

    def _rows(self, replicate: int) -> Sample:
        sample, interval = self._study.sample, self._study.spec.interval
        design = INTERVALS[interval.method].design
        if replicate == 0 or design is None or interval.subsample_size is None:
            return sample
        share = interval.subsample_size / len(sample)
        return sample.take(design.rows(sample, share, self._study.seed(), replicate - 1))
