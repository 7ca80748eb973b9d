"""Cut a study's fits into units of work. The cut never changes a number."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from lossgap.learners import Learner
from lossgap.methods import METHODS, Method
from lossgap.restrictions import shapley
from lossgap.schemes import OUT_OF_BAG, Scheme
from lossgap.study import Study

SHORTEST_UNIT, LONGEST_UNIT = 0.25, 3.0  # seconds


@dataclass(frozen=True)
class Family:
    """Methods that share their full fits."""

    scheme: Scheme
    learner: Learner
    cause: int
    methods: list[str]


class Piece(NamedTuple):
    """One full fit, and the feature sets that are scored on it."""

    replicate: int
    fit: int
    sets: range


class Batches:
    """The pieces of one family on some replicates, dealt into units of about equal time."""

    def __init__(self, study: Study, family: Family, replicates: range, rows: int) -> None:
        self.family = family
        self.orderings = _orderings(study, rows)
        self._replicates = replicates
        self._fits = family.scheme.fits(study.spec)
        self._sets = len(study.sets)
        methods = [METHODS[name] for name in family.methods]
        refits = sum(self._refits(method, study) for method in methods)
        outputs = max(study.sample.n_classes - 1, 1)
        fit = family.learner.seconds(rows, study.sample.n_columns, outputs)
        per_set = refits * fit / self._sets + _draw_seconds(study, family, rows)

        # Every piece repeats the full fit, so its sets must be worth several of those.
        self._chunk = min(math.ceil(max(LONGEST_UNIT, 4 * fit) / per_set), self._sets)
        if any(method.blend for method in methods):  # its sets share their refits
            self._chunk = self._sets
        self._chunks = math.ceil(self._sets / self._chunk)
        self._pieces = len(replicates) * self._fits * self._chunks
        self._per_unit = math.ceil(SHORTEST_UNIT / (fit + self._chunk * per_set))

        self.units = math.ceil(self._pieces / self._per_unit)
        self.fits = len(replicates) * self._fits * (1 + refits)
        self.seconds = len(replicates) * self._fits * (self._chunks * fit + self._sets * per_set)

    def _refits(self, method: Method, study: Study) -> int:
        if method.blend:
            return shapley.refits(len(study.players), self.orderings)
        return method.refits * self._sets + method.distils

    def pieces(self, unit: int) -> Iterator[Piece]:
        for piece in range(self._pieces)[unit * self._per_unit :][: self._per_unit]:
            rest, chunk = divmod(piece, self._chunks)
            replicate, fit = divmod(rest, self._fits)
            sets = range(self._sets)[chunk * self._chunk :][: self._chunk]
            yield Piece(self._replicates[replicate], fit, sets)


def schedule(study: Study) -> list[Batches]:
    interval = study.spec.interval
    runs = [(range(1), len(study.sample))]
    if interval.subsamples and interval.subsample_size:
        runs.append((range(1, interval.subsamples + 1), interval.subsample_size))
    return [Batches(study, family, *run) for run in runs for family in _families(study)]


def _families(study: Study) -> list[Family]:
    families: dict[tuple[Scheme, str, int], Family] = {}
    for (method, (name, learner)), cause in product(study.learners.items(), study.causes):
        scheme = METHODS[method].scheme
        family = families.setdefault((scheme, name, cause), Family(scheme, learner, cause, []))
        family.methods.append(method)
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
