"""Simulated outcomes on real columns, in which it is known whether any two columns act together."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import lightgbm
import numpy as np
from scipy import special, stats
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

from benchmarks.real_tables import AIM, MOST_ROWS_TO_FIT, Table, _outcome, columns_of
from lossgap.inference.mixed.pairs_terms import Pair
from lossgap.numerics.arrays import Floats
from lossgap.tables.design.encoding import Encoder
from lossgap.tables.sample import Sample

BENDS = (np.square, np.abs, np.sign, np.tanh, np.sin, lambda z: np.log(z - z.min() + 0.1))


class Line(NamedTuple):
    """One line of the benchmark."""

    truth: str
    """How each column acts alone: as in a `straight`, `smooth` or `steps` fit of the real outcome,
    or by made-up `bends`."""
    product: str = ""
    """Of two columns' `values` or `ranks`, if there is one."""
    outcome: str = "number"
    noise: str = "shuffled"
    """The real residuals `shuffled`, or left in their rows with random `signs`."""


class Case(NamedTuple):
    sample: Sample
    pair: Pair
    product: Floats


def make_case(table: Table, folder: Path, line: Line, seed: int) -> Case:
    sample = columns_of(table, folder)
    rng = np.random.default_rng([seed, *f"{table.source} {line}".encode()])
    is_made_up = line.truth == "bends"
    signal, residuals = _additive_fit(table, folder, "smooth" if is_made_up else line.truth)
    signal = _bends(sample, rng) if is_made_up else signal
    signs = rng.choice([-1, 1], len(sample))
    noise = rng.permutation(residuals) if line.noise == "shuffled" else signs * residuals
    if line.outcome != "number":
        signal = (signal - signal.mean()) / signal.std() / (1 + (line.outcome == "count"))
    usable = [at for at, levels in enumerate(sample.levels) if levels <= 2]
    a, b = sorted(rng.choice(usable, 2, replace=False).tolist())
    factors = sample.x[:, [a, b]]
    if line.product == "ranks":
        factors = stats.rankdata(factors, axis=0, nan_policy="omit")
    product = np.nan_to_num(factors - np.nanmean(factors, axis=0)).prod(axis=1)
    if line.product:
        information = special.expit(signal) * special.expit(-signal)
        spread = noise.std() if line.outcome == "number" else information.mean() ** -0.5
        left = np.linalg.norm(_less_lines(sample, product))
        size = AIM * spread / max(left, 0.01 * np.linalg.norm(product))
        signal = signal + signs[0] * size * product
    return Case(sample.with_outcome(_outcome(line.outcome, signal, noise, rng)), (a, b), product)


def least_squares(case: Case) -> float:
    """The p-value of the product, beside lines in all columns."""
    x, y = _less_lines(case.sample, np.column_stack([case.product, case.sample.outcome.y])).T
    spare = len(x) - Encoder(case.sample).matrix.shape[1] - 2
    explained = (x @ y) ** 2 / max(x @ x, 1e-12)
    return float(stats.f.sf(spare * explained / (y @ y - explained), 1, spare))


def _bends(sample: Sample, rng: np.random.Generator) -> Floats:
    """A sum over half of the columns, with a variance of one."""
    signal = np.zeros(len(sample))
    for at in rng.permutation(sample.n_columns)[: -(-sample.n_columns // 2)]:
        values = sample.x[:, at]
        scores = np.nan_to_num(values - np.nanmean(values)) / np.nanstd(values)
        effect = BENDS[rng.integers(len(BENDS))](scores)
        signal += effect / max(effect.std(), 1e-3)
    return signal / max(signal.std(), 1e-3)


def _less_lines(sample: Sample, values: Floats) -> Floats:
    design = np.column_stack([np.ones(len(sample)), Encoder(sample).matrix])
    return values - design @ np.linalg.lstsq(design, values)[0]


@cache
def _additive_fit(table: Table, folder: Path, truth: str) -> tuple[Floats, Floats]:
    """Of the table's real outcome: the fitted values and the residuals."""
    sample = columns_of(table, folder)
    x, y = Encoder(sample, most_levels=20).matrix, sample.targets[:, 0]
    y = (y - y.mean()) / y.std()
    model = {
        "straight": Ridge(1e-3),
        "smooth": make_pipeline(SplineTransformer(n_knots=6), Ridge(0.3)),
        "steps": lightgbm.LGBMRegressor(
            n_estimators=200, num_leaves=2, min_child_samples=5, verbose=-1, n_jobs=1
        ),
    }[truth]
    some = np.random.default_rng(0).permutation(len(y))[:MOST_ROWS_TO_FIT]
    signal = model.fit(x[some], y[some]).predict(x)
    return signal, y - signal - np.mean(y - signal)
