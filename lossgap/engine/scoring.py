"""The stage that fits the models of some measurements, and takes those on every fold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any

import numpy as np

from lossgap.engine.folds.fold import FitSettings, Fold
from lossgap.engine.folds.whole import PartOfWhole
from lossgap.engine.measurement import Fits, Key, Measurement
from lossgap.engine.schedule import Batch, Piece, schedule
from lossgap.engine.stage import Cost, Stage, Steps, Values
from lossgap.numerics.arrays import Floats, Ints
from lossgap.numerics.records import Array, Record
from lossgap.tables.sample import Sample
from lossgap.tables.splits import at_most, random_groups

Totals = list[tuple[Key, Array]]


class PieceTotals(Record):
    """What one piece adds to one measurement."""

    measurement: int
    replicate: int
    totals: Totals


def take(measurements: Sequence[Measurement[Any]]) -> Steps[None]:
    """Have the measurements taken in one stage, and give each its totals."""
    output = yield from ScoringStage(measurements).request()
    for measurement, totals in zip(measurements, output.values, strict=False):
        measurement.totals, measurement.is_taken = dict(totals), True


class ScoringStage(Stage[Values[PieceTotals], Values[Totals]]):
    name, part_type, output_type = "scoring", Values[PieceTotals], Values[Totals]

    def __init__(self, measurements: Sequence[Measurement[Any]]) -> None:
        self._measurements, self._batches = measurements, schedule(measurements)
        self._last_fit: dict[tuple[Batch, int, int], list[Fold]] = {}
        self._tables: dict[Fits, tuple[Sample, Ints]] = {}
        self.cost = Cost.total(each.cost for each in self._batches)

    def run(self, task: int) -> Values[PieceTotals]:
        batch, place = self._batch_of(task)
        pieces = batch.pieces(place)
        return self.part_type(values=[each for it in pieces for each in self._measure(batch, it)])

    def combine(self, parts: Iterable[Values[PieceTotals]]) -> Values[Totals]:
        sums: list[dict[Key, Floats]] = [{} for _ in self._measurements]
        for piece in (each for part in parts for each in part.values):
            own = sums[piece.measurement]
            replicates = self._measurements[piece.measurement].fits.replicates
            for key, total in piece.totals:
                if key not in own:
                    own[key] = np.zeros((len(replicates), *total.shape))
                own[key][replicates.index(piece.replicate)] += total
        return self.output_type(values=[list(own.items()) for own in sums])

    def task_seconds(self, task: int) -> float:
        cost = self._batch_of(task)[0].cost
        return cost.seconds / cost.n_tasks

    def placeholder(self) -> Values[Totals]:
        return self.output_type(values=[]) if self._batches else self.combine([])

    def release_memory(self) -> None:
        self._last_fit = {}

    def _batch_of(self, task: int) -> tuple[Batch, int]:
        """And the task's place in it."""
        for batch in self._batches:
            if task < batch.cost.n_tasks:
                break
            task -= batch.cost.n_tasks
        return batch, task

    def _measure(self, batch: Batch, piece: Piece) -> Iterator[PieceTotals]:
        sums: dict[int, dict[Key, Any]] = defaultdict(lambda: defaultdict(float))
        for fold in self._folds(batch, piece):
            for at, item in _in_turns(batch, fold, piece.items):
                for key, total in batch.measurements[at].measure(fold, item):
                    sums[at][key] = sums[at][key] + total
        for at, totals in sums.items():
            yield PieceTotals(measurement=at, replicate=piece.replicate, totals=[*totals.items()])

    def _folds(self, batch: Batch, piece: Piece) -> Iterable[Fold]:
        """The folds of the piece's fit, which is kept while more of its pieces may follow."""
        key = (batch, piece.replicate, piece.fit)
        if key not in self._last_fit:
            self.release_memory()
            if batch.pieces_per_fit == 1 or batch.fits.scheme.has_many_folds:
                return self._fit(batch.fits, piece)
            self._last_fit[key] = list(self._fit(batch.fits, piece))
        return self._last_fit[key]

    def _fit(self, fits: Fits, piece: Piece) -> Iterator[Fold]:
        crossfit, seed = fits.crossfit, fits.crossfit.seed(piece.replicate)
        places, groups = crossfit.places(fits.cause, piece.replicate), None
        if fits.on_subsamples:
            rows = crossfit.rows(fits.cause).take(places)
        else:
            rows, groups = self._table(fits)
        is_cut = not fits.on_subsamples and fits.n_rows < len(crossfit.sample)
        whole = None if is_cut else crossfit.whole(fits.cause)
        settings = FitSettings(
            learner=fits.replicate_learner,
            views=[(crossfit.losses[loss], segment) for loss, segment in crossfit.views],
            draws=crossfit.options.draws,
            samplers=fits.samplers,
            groups=groups,
            part=PartOfWhole(whole, places) if whole else None,
        )
        return fits.scheme.folds(rows, settings, seed, piece.fit)

    def _table(self, fits: Fits) -> tuple[Sample, Ints]:
        """The rows of fits on the whole table, and their clusters' groups."""
        if fits not in self._tables:
            seed = fits.crossfit.seed()
            rows = at_most(fits.crossfit.rows(fits.cause), fits.n_rows, seed.at("rows"))
            n_groups = min(fits.scheme.n_groups(rows), rows.n_clusters)
            self._tables = {fits: (rows, random_groups(rows, n_groups, seed.at("groups")))}
        return self._tables[fits]


def _in_turns(batch: Batch, fold: Fold, share: slice) -> Iterator[tuple[int, Any]]:
    """Each measurement's position with its first item, then with its second, and so on.

    Measurements of the same columns then find the sampler that the fold has just fitted.
    """
    queues = [
        [(at, item) for item in each.items(fold)[share]] for at, each in batch.measurements.items()
    ]
    return (pair for turn in zip_longest(*queues) for pair in turn if pair)
