"""The tables that constants are tuned on: simulated ones, and public ones from a folder.

The tables on which the manual reports figures are not among them.
"""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lossgap.analysis.study import make_study
from lossgap.models.learners import Learner
from lossgap.models.losses import make_loss
from lossgap.numerics.arrays import Floats
from lossgap.numerics.seeds import Seed
from lossgap.spec import Spec
from lossgap.tables.io import read_table
from lossgap.tables.outcomes import Classes, Numeric, Quantile, TimeToEvent
from lossgap.tables.sample import Sample

SEED = Seed(("tuning",))
TARGETS = {
    "auto": "mpg",
    "boston": "medv",
    "concrete": "compressive_strength",
    "credit": "Status",
    "hitters": "Salary",
    "hmda": "deny",
    "nhefs": "wt82_71",
    "pima": "diabetes",
    "prestige": "prestige",
    "schools": "read",
}


class Case(NamedTuple):
    train: Sample
    test: Sample
    is_real: bool
    seed: Seed


def data_folder(description: str) -> Path:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("folder", type=Path, help=f"with CSV files named {', '.join(TARGETS)}")
    return parser.parse_args().folder


def usual_cases(folder: Path, simulated_count: int = 30, splits: int = 2) -> list[Case]:
    """Those with 60 to 1,500 training rows."""
    sizes = np.geomspace(60, 1500, simulated_count).astype(int)
    return [
        *(simulated(rows, SEED.at(at)) for at, rows in enumerate(sizes)),
        *(real(folder, name, 1500, SEED.at(name, k)) for name in TARGETS for k in range(splits)),
    ]


def simulated(rows: int, seed: Seed, fewest_columns: int = 5) -> Case:
    """Correlated columns, some skewed, curved or categorical, and a signal of any strength."""
    rng, size = seed.rng(), rows + 1000
    width, rho = rng.integers(fewest_columns, 25), rng.uniform(0, 0.85)
    z = rng.normal(size=(size, width))
    for at in range(1, width):
        z[:, at] = rho * z[:, at - 1] + np.sqrt(1 - rho**2) * z[:, at]
    z[:, -1] = 0.6 * (z[:, -2] ** 2 - 1) + 0.5 * z[:, -1]
    slopes = rng.normal(size=width) * (rng.random(width) < rng.uniform(0.1, 0.8))
    a, b, c, d = z[:, rng.permutation(width)[:4]].T
    signal = z @ slopes + rng.normal(size=3) @ [np.sin(2 * a), np.abs(b), c * d]
    y = signal + signal.std() * 10 ** rng.uniform(-0.7, 0.4) * rng.normal(size=size)
    levels = tuple(rng.choice([0, 0, 0, 0, 0, 4, 25], width).tolist())
    for at, count in enumerate(levels):
        if count:
            cuts = np.sort(rng.normal(size=count - 1))
            z[:, at] = rng.permutation(count)[np.digitize(z[:, at], cuts)]
        elif rng.random() < 0.25:
            z[:, at] = np.exp(z[:, at])
    is_high = y > np.quantile(y, rng.uniform(0.5, 0.85))
    outcome = Classes(1.0 * is_high, 2) if rng.random() < 0.4 else Numeric(y)
    return _split(Sample(z, levels, outcome, np.ones(size), np.arange(size)), rows, False, seed)


def real(folder: Path, name: str, most_rows: int, seed: Seed) -> Case:
    sample = _read(folder / f"{name}.csv", TARGETS[name])
    return _split(sample, min(2 * len(sample) // 3, most_rows), True, seed)


@cache
def _read(path: Path, target: str) -> Sample:
    return make_study(read_table(path), Spec(target=target, dependence="none")).sample


def _split(sample: Sample, rows: int, is_real: bool, seed: Seed) -> Case:
    order = seed.at("split").rng().permutation(len(sample))
    return Case(sample.take(order[:rows]), sample.take(order[rows:][:1000]), is_real, seed)


def with_columns(sample: Sample, columns: Floats) -> Sample:
    levels = sample.levels + (0,) * columns.shape[1]
    return replace(sample, x=np.hstack([sample.x, columns]), levels=levels)


def widened(case: Case) -> Case:
    """With so many columns of noise that the additive learner screens them."""
    rng = case.seed.at("noise").rng()

    def widen(sample: Sample) -> Sample:
        return with_columns(sample, rng.normal(size=(len(sample), 130)))

    return case._replace(train=widen(case.train), test=widen(case.test))


def standardised_numbers(sample: Sample, fewest_values: int = 16) -> Floats:
    """The numeric columns with many values, and 0 for gaps: shape (n_columns, n_rows)."""
    numbers = [x for x, levels in zip(sample.x.T, sample.levels, strict=True) if not levels]
    usable = [x for x in numbers if len(np.unique(x)) >= fewest_values]
    return np.nan_to_num([(x - np.nanmean(x)) / np.nanstd(x) for x in usable])


def with_outcome_as(kind: type, cases: list[Case]) -> list[Case]:
    """The numeric outcomes as their 90% quantile, or as times that are censored at random."""

    def convert(sample: Sample, seed: Seed) -> Sample:
        y = sample.outcome.y
        if kind is Quantile:
            return sample.with_outcome(Quantile(y, 0.9))
        ends = seed.at("censoring").rng().permutation(y)
        return sample.with_outcome(TimeToEvent(np.minimum(y, ends), 1 * (y <= ends), 1))

    return [
        case._replace(train=convert(case.train, case.seed), test=convert(case.test, case.seed))
        for case in cases
        if type(case.train.outcome) is Numeric
    ]


def held_out_loss(learner: Learner, case: Case) -> float:
    """As a share of the loss of a constant."""
    train, test = case.train, case.test
    if isinstance(train.outcome, Quantile):
        loss = make_loss(Numeric, "pinball", train.outcome.level)
    else:
        loss = make_loss(type(train.outcome), train.outcome.default_loss, 0.5)
    predicted = learner.fit(train, case.seed).predict(test.x)
    both = np.array([predicted, np.tile(train.constant, (len(test), 1))])
    own, baseline = loss.mean(test.outcome, test.weight, both)
    return float(own / baseline)
