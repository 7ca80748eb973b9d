"""Cut a study's fits into units of work. The cut never changes a number."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from lossgap.learners import Learner
from lossgap.methods import METHODS
from lossgap.schemes import OUT_OF_BAG, Scheme
from lossgap.study import Study

SHORTEST_UNIT, LONGEST_UNIT = 0.25, 3.0  # seconds


@dataclass(frozen=True)
class Family:
    """Methods that share their full fits."""

    scheme: Scheme
    learner: Learner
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
        self._replicates = replicates
        self._fits = family.scheme.fits(study.spec)
        self._sets = len(study.sets)
        fit, per_set = _seconds(study, family, rows)
        # Every piece repeats the full fit, so its sets must be worth several of those.
        self._chunk = min(math.ceil(max(LONGEST_UNIT, 4 * fit) / per_set), self._sets)
        self._chunks = math.ceil(self._sets / self._chunk)
        self._pieces = len(replicates) * self._fits * self._chunks
        self._per_unit = math.ceil(SHORTEST_UNIT / (fit + self._chunk * per_set))

        refits = sum(METHODS[method].refits for method in family.methods)
        self.units = math.ceil(self._pieces / self._per_unit)
        self.fits = len(replicates) * self._fits * (1 + refits * self._sets)
        self.seconds = len(replicates) * self._fits * (self._chunks * fit + self._sets * per_set)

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
    families: dict[tuple[Scheme, str], Family] = {}
    for method, (name, learner) in study.learners.items():
        scheme = METHODS[method].scheme
        families.setdefault((scheme, name), Family(scheme, learner, [])).methods.append(method)
    return list(families.values())


def _seconds(study: Study, family: Family, rows: int) -> tuple[float, float]:
    """Rough times of the full fit, and of scoring one set with all the family's methods."""
    sample, spec = study.sample, study.spec
    fit = family.learner.seconds(rows, sample.n_columns, max(sample.n_classes - 1, 1))
    drawn = 100 * rows if family.scheme is OUT_OF_BAG else rows * spec.draws / spec.folds
    per_set = 0.0
    for method in (METHODS[name] for name in family.methods):
        per_set += fit if method.refits else 2e-4 + drawn * family.learner.seconds_per_draw
        per_set += (1e-3 + 2e-6 * min(rows, 50_000)) * method.samples
    return fit, per_set
