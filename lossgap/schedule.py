"""Cut a study's fits into units of work. The cut never changes a number."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from lossgap.learners import Learner
from lossgap.methods import METHODS
from lossgap.restrictions import shapley
from lossgap.schemes import OUT_OF_BAG, Scheme
from lossgap.study import Study

SHORTEST_UNIT, LONGEST_UNIT = 0.25, 2.0  # seconds


@dataclass(frozen=True)
class Family:
    """Methods that share their full fits."""

    scheme: Scheme
    learner: Learner
    cause: int
    methods: list[str]


class Piece(NamedTuple):
    """One full fit, and the sets of columns that are scored on it: the features, or for a method
    that blends, the sets that it removes.
    """

    replicate: int
    fit: int
    sets: slice


class Batches:
    """The pieces of one family on some replicates, dealt into units of about equal time."""

    def __init__(self, study: Study, family: Family, replicates: range, rows: int) -> None:
        self.family = family
        self.orderings = _orderings(study, rows)
        self._replicates = replicates
        self._fits = family.scheme.fits(study.spec)
        methods = [METHODS[name] for name in family.methods]
        self._sets = len(study.sets)
        if methods[0].blend:
            self._sets = shapley.most_sets(len(study.players), self._sets, self.orderings)
        refits = sum(method.refits * self._sets + method.distils for method in methods)
        outputs = max(study.sample.n_classes - 1, 1)
        fit = family.learner.seconds(rows, study.sample.n_columns, outputs)
        per_set = refits * fit / self._sets + _draw_seconds(study, family, rows)

        # A piece may have to repeat the full fit, so its sets should be worth as much.
        self._chunk = min(math.ceil(max(LONGEST_UNIT, fit) / per_set), self._sets)
        self.chunks = math.ceil(self._sets / self._chunk)
        self._pieces = len(replicates) * self._fits * self.chunks
        piece_seconds = fit + self._chunk * per_set
        self._per_unit = math.ceil(SHORTEST_UNIT / piece_seconds)

        self.units = math.ceil(self._pieces / self._per_unit)
        self.unit_seconds = min(self._per_unit, self._pieces) * piece_seconds
        self.fits = len(replicates) * self._fits * (1 + refits)
        self.seconds = len(replicates) * self._fits * (fit + self._sets * per_set)

    def pieces(self, unit: int) -> Iterator[Piece]:
        for piece in range(self._pieces)[unit * self._per_unit :][: self._per_unit]:
            rest, chunk = divmod(piece, self.chunks)
            replicate, fit = divmod(rest, self._fits)
            sets = slice(chunk * self._chunk, (chunk + 1) * self._chunk)
            yield Piece(self._replicates[replicate], fit, sets)


def schedule(study: Study) -> list[Batches]:
    interval = study.spec.interval
    runs = [(range(1), len(study.sample))]
    if interval.subsamples and interval.subsample_size:
        runs.append((range(1, interval.subsamples + 1), interval.subsample_size))
    return [Batches(study, family, *run) for run in runs for family in _families(study)]


def _families(study: Study) -> list[Family]:
    families: dict[tuple[object, ...], Family] = {}
    for (method, (name, learner)), cause in product(study.learners.items(), study.causes):
        scheme = METHODS[method].scheme
        key = (scheme, name, cause, METHODS[method].blend)
        families.setdefault(key, Family(scheme, learner, cause, [])).methods.append(method)
    return list(families.values())


def _orderings(study: Study, rows: int) -> int:
    """One on a subsample, and in proportion on the table. The error from sampling orderings then
    shrinks like that from sampling rows, and the interval includes it.
    """
    size = study.spec.interval.subsample_size or len(study.sample) // 2
    return round(rows / size + 0.4)


def _draw_seconds(study: Study, family: Family, rows: int) -> float:
    """A rough time to score one set with all the family's methods, apart from their refits."""
    spec = study.spec
    drawn = 5 * rows if family.scheme is OUT_OF_BAG else rows * spec.draws / spec.folds
    seconds = 0.0
    for method in (METHODS[name] for name in family.methods):
        seconds += 2e-4 + (not method.refits) * drawn * family.learner.seconds_per_draw
        seconds += method.samples * (1e-3 + 2e-6 * min(rows, 50_000))
    return seconds
