"""Populations with a fixed model, and that model's true importances by plain simulation."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from math import comb
from typing import Any

import lightgbm
import numpy as np
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from benchmarks.shared import named
from lossgap.numerics.arrays import Floats

ROWS_FOR_TRUTH = 400_000


@dataclass(frozen=True)
class Design:
    """Normal columns, each correlated with its neighbours. The first three drive the outcome."""

    title: str
    rows: int
    methods: tuple[str, ...] = ("permutation", "conditional", "sobol")
    columns: int = 5
    rho: float = 0.5
    loss: str = "squared_error"
    is_boosted: bool = True
    """Otherwise the model is a formula with wrong slopes."""
    dependence: str | None = None
    """cluster, time_order or weight."""
    spec: dict[str, Any] = field(default_factory=dict, hash=False)

    @property
    def covariance(self) -> Floats:
        places = np.arange(self.columns)
        return self.rho ** np.abs(places[:, None] - places)

    def table(self, rows: int, seed: int, is_plain: bool = False) -> dict[str, Floats]:
        """With `is_plain`, independent rows of the same population."""
        rng, kind = np.random.default_rng([seed, rows]), None if is_plain else self.dependence
        normals, more = rng.standard_normal((rows, self.columns + 1)), {}
        if kind == "cluster":
            more["cluster"] = np.arange(rows) // 8
            normals = (normals + rng.standard_normal(normals.shape)[more["cluster"]]) / np.sqrt(2)
        elif kind == "time_order":
            more["time_order"] = np.arange(rows)
            for at in range(1, rows):
                normals[at] = 0.6 * normals[at - 1] + 0.8 * normals[at]
        elif kind == "weight":
            more["weight"] = rng.lognormal(0, 0.6, rows)
        x = normals[:, 1:] @ np.linalg.cholesky(self.covariance).T
        mean = x[:, 0] + np.sin(1.5 * x[:, 1]) + 0.5 * x[:, 2] * (1 + np.tanh(x[:, 0]))
        is_numeric = self.loss == "squared_error"
        y = mean + normals[:, 0] if is_numeric else 1.0 * (rng.random(rows) < expit(mean - 0.5))
        return named(x, y=y, **more)

    def matrix(self, table: Any) -> Floats:
        return np.column_stack([table[f"x{at + 1}"] for at in range(self.columns)])

    def formula(self, rows: Any) -> Floats:
        x = rows if isinstance(rows, np.ndarray) else self.matrix(rows)
        return 1.4 * x[:, 0] + 0.3 * x[:, 1] + 0.5 * x[:, 2] * x[:, 0] + 0.2 * x[:, 3]


@cache
def model_of(design: Design) -> tuple[Any, Callable[[Floats], Floats]]:
    """What a job is given, and its predictions for a matrix."""
    if not design.is_boosted:
        return design.formula, design.formula
    table = design.table(1500, seed=10**6, is_plain=True)
    objective = "regression" if design.loss == "squared_error" else "binary"
    names = [f"x{at + 1}" for at in range(design.columns)]
    booster = lightgbm.train(
        {"objective": objective, "num_leaves": 8, "verbosity": -1, "num_threads": 1},
        lightgbm.Dataset(design.matrix(table), table["y"], feature_name=names),
        num_boost_round=50,
    )
    return booster.model_to_string().encode(), booster.predict


def truth(design: Design, method: str, column: int) -> float:
    if method != "shapley":
        return _gap(design, method, (column,))
    # Only the formula is given many columns, and it ignores all but the first four.
    players = range(design.columns if design.is_boosted else 4)
    others, share = [at for at in players if at != column], 0.0
    for size in range(len(others) + 1) if column in players else ():
        for before in combinations(others, size):
            both = tuple(sorted([*before, column]))
            step = _gap(design, method, both) - _gap(design, method, before)
            share += step / (len(players) * comb(len(others), size))
    return share


@cache
def _gap(design: Design, method: str, removed: tuple[int, ...]) -> float:
    table, rng = design.table(ROWS_FOR_TRUTH, 10**6 + 1, is_plain=True), np.random.default_rng(0)
    x, y, predict = design.matrix(table), table["y"], model_of(design)[1]

    def with_draws() -> Floats:
        drawn, precision = x.copy(), np.linalg.inv(design.covariance)
        if method in ("permutation", "shapley"):
            drawn[:, removed] = x[rng.permutation(len(x))][:, removed]
        else:
            (at,) = removed
            drawn[:, at] += rng.normal(size=len(x)) / np.sqrt(precision[at, at])
            drawn[:, at] -= x @ precision[at] / precision[at, at]
        return predict(drawn)

    full = _loss(design.loss, y, predict(x))
    if method in ("permutation", "conditional"):
        return float(np.mean([_loss(design.loss, y, with_draws()) for _ in range(4)])) - full
    # Two independent means give the squared error of the exact mean, with no error of their own.
    first, second = (np.mean([with_draws() for _ in range(2)], axis=0) for _ in range(2))
    return float(np.mean((y - first) * (y - second))) - full


def _loss(name: str, y: Floats, predictions: Floats) -> float:
    if name == "auc":
        return 1 - float(roc_auc_score(y, predictions))
    if name == "log_loss":
        return float(-np.mean(np.log(np.where(y == 1, predictions, 1 - predictions))))
    return float(np.mean((y - predictions) ** 2))


ALL, BY_LOSSES = ("permutation", "conditional", "sobol", "shapley"), ("permutation", "conditional")
DESIGNS = [
    Design("Boosted trees", 200, ALL),
    Design("Boosted trees", 1000, ALL),
    Design("Boosted trees", 10_000),
    Design("A wrong formula", 500, ALL, is_boosted=False),
    Design("The same with 12 columns", 500, ALL, columns=12, is_boosted=False),
    Design("Correlation 0.85", 1000, rho=0.85),
    Design("Two classes, log loss", 500, BY_LOSSES, loss="log_loss"),
    Design("Two classes, AUC", 500, BY_LOSSES, loss="auc"),
    Design("60 clusters", 480, dependence="cluster"),
    Design("Serial rows", 1000, dependence="time_order"),
    Design("Weights", 500, dependence="weight"),
    Design("One draw", 500, BY_LOSSES, spec={"draws": 1}),
]
