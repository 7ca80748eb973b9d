"""Simulated pairs of tables, whose gaps and parts are known."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from scipy import signal, special

import lossgap
from benchmarks.gaps_tables import gaps_of
from lossgap.numerics.arrays import Floats

NAMES = ["a", "b", "c", "d", "e"]
SHIFT = np.array([0.5, -0.3, 0, 0.4, 0])  # d shifts and has no effect; c has one and stays
SLOPES = np.array([1, 0.8, 0.6, 0, 0])
MIXING = np.linalg.cholesky(0.7 * np.eye(5) + 0.3).T
STEP = 0.2  # of the outcome, whatever the columns are
MANY = 200_000


def straight(x: Floats) -> Floats:
    return x * SLOPES


def bent(x: Floats) -> Floats:
    a, b, c, *idle = x.T
    return np.column_stack([np.abs(a) + a / 2, np.sin(2 * b), c > 0, *(0 * each for each in idle)])


@dataclass(frozen=True)
class Design:
    name: str
    rows: int
    effects: Callable[[Floats], Floats] = straight
    has_model: bool = True
    has_classes: bool = False
    spec: dict[str, Any] = field(default_factory=dict, hash=False)

    def table(self, rng: np.random.Generator, rows: int, is_current: bool) -> pd.DataFrame:
        draws, more = rng.standard_normal((rows, 6)), {}
        if "cluster" in self.spec:
            shop = np.arange(rows) // 10
            draws = (draws + rng.standard_normal((rows, 6))[shop]) / np.sqrt(2)
            more = {"shop": shop + rows * is_current, "w": rng.exponential(size=rows) + 0.2}
        if "time_order" in self.spec:
            draws = signal.lfilter([0.6], [1, -0.8], draws, axis=0)
            more = {"day": np.arange(rows) + rows * is_current}
        x = draws[:, :5] @ MIXING + SHIFT * is_current
        y = self.effects(x).sum(axis=1) + STEP * is_current + draws[:, 5]
        if self.has_classes:
            y = (rng.random(rows) < special.expit(y + x[:, 0] * x[:, 2] / 2 - 1)).astype(int)
        return pd.DataFrame(dict(zip(NAMES, x.T, strict=True)) | more | {"y": y})

    def run(self, seed: int, rows: int | None = None) -> lossgap.Result:
        rng = np.random.default_rng([seed, 1])
        current, baseline = (self.table(rng, rows or self.rows, it) for it in (True, False))
        spec = self.spec | ({"model": self.model} if self.has_model else {})
        return gaps_of(current, "y", baseline=baseline, families=False, **spec)

    @property
    def model(self) -> Any:
        return _model(self)

    def truth(self) -> dict[tuple[str, str], float]:
        """An additive outcome's split is that of its effects. What has no closed form, since it is
        about one fitted model, is taken from two very large tables.
        """
        known = figures(self.run(10**6, MANY)) if self.has_model else {}
        truth = {key: each.estimate for key, each in known.items()}
        if self.has_classes:
            return truth
        x = np.random.default_rng(0).standard_normal((5 * MANY, 5)) @ MIXING
        parts = np.mean(self.effects(x + SHIFT) - self.effects(x), axis=0)
        exact = dict(zip(NAMES, parts, strict=True)) | {"unexplained": STEP}
        exact["gap"] = parts.sum() + STEP
        return truth | {("outcome", name): value for name, value in exact.items()}


@cache
def _model(design: Design) -> Any:
    train = design.table(np.random.default_rng(0), 3000, False)
    kind = lightgbm.LGBMClassifier if design.has_classes else lightgbm.LGBMRegressor
    return kind(num_leaves=8, n_estimators=60, n_jobs=1, verbose=-1).fit(train[NAMES], train.y)


def figures(result: lossgap.Result) -> dict[tuple[str, str], Any]:
    """Everything that has an interval of some width."""
    found: dict[tuple[str, str], Any] = {}
    for gap in result.gaps:
        found |= {(gap.of, "gap"): gap, (gap.of, "unexplained"): gap.unexplained}
        found |= {(gap.of, part.feature): part for part in gap.parts}
    return {key: each for key, each in found.items() if each and each.lower < each.upper}


DESIGNS = [
    Design("Straight effects, a learner", 500, has_model=False),
    Design("Bent effects, a learner", 1000, bent, has_model=False),
    Design("Bent effects, boosted trees", 1000, bent),
    Design("Two classes with an interaction", 1000, has_classes=True, spec={"threshold": 0.4}),
    Design("Clusters of ten, and weights", 1000, spec={"cluster": "shop", "weight": "w"}),
    Design("Autocorrelation 0.8", 2000, spec={"time_order": "day"}),
]
