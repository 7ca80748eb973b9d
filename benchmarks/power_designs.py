"""The designs of the power study.

x1 has a weak effect, whose size the study sets. x2 and x3 are strong causes, and every later
column is noise. All columns have a correlation of 0.3, unless a design says otherwise.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.signal import lfilter

from benchmarks.shared import named
from lossgap.numerics.arrays import Floats

Shape = Callable[[Floats], Floats]
"""A function of the columns, which have the shape (n_rows, n_columns)."""

OUTCOMES: dict[str, Callable[[Floats, Floats, np.random.Generator], Any]] = {
    "number": lambda signal, noise, rng: signal + noise,
    "heavy tails": lambda signal, noise, rng: signal + rng.standard_t(3, len(signal)) / 3**0.5,
    "count": lambda signal, noise, rng: 1.0 * rng.poisson(2 * np.exp(signal / 2)),
    "two classes": lambda signal, noise, rng: 1.0 * (signal > rng.logistic(size=len(signal))),
    "5% positives": lambda signal, noise, rng: 1.0 * (signal > rng.logistic(3.4, 1, len(signal))),
    "four classes": lambda signal, noise, rng: np.argmax(
        np.outer(signal, [0, 1, -1, 0.5]) + rng.gumbel(size=(len(signal), 4)), axis=1
    ),
    "survival": lambda signal, noise, rng: rng.exponential(np.exp(-signal)),
}
CLASSES = ("two classes", "5% positives", "four classes")


@dataclass(frozen=True)
class Design:
    name: str
    rows: int
    outcome: str = "number"
    columns: int = 6
    shape: Shape | None = None
    """The form of x1's effect, where it is not straight."""
    followed: Shape | None = None
    """A further cause, which the noise column x4 follows."""
    transform: Shape = field(default=lambda x: x)
    levels: int = 0
    """If not zero, x1 and x4 are categories."""
    cluster_size: int = 1
    is_serial: bool = False

    def spec(self) -> dict[str, Any]:
        return {
            "target": "y",
            **({"cluster": "unit"} if self.cluster_size > 1 else {}),
            **({"time_order": "time"} if self.is_serial else {}),
            **({"event": "status"} if self.outcome == "survival" else {}),
            **({"task": "classification"} if self.outcome in CLASSES else {}),
            **({"task": "regression"} if self.outcome == "count" else {}),
        }

    def table(self, effect: float, seed: int) -> tuple[dict[str, Any], Floats]:
        """The table, and x1's term in the signal before it is multiplied by the effect."""
        rng = np.random.default_rng([2026, seed, *self.name.encode(), self.rows])
        normals = self._normals(rng)
        x = self.transform(0.3**0.5 * normals[:, :1] + 0.7**0.5 * normals[:, 2:])
        signal = 0.7 * x[:, 1] / x[:, 1].std() - 0.6 * x[:, 2] / x[:, 2].std()
        if self.followed:
            cause = self.followed(x) / self.followed(x).std()
            x[:, 3], signal = cause + 0.5 * rng.standard_normal(self.rows), signal + 0.8 * cause
        if self.levels:
            x[:, [0, 3]] = np.digitize(x[:, [0, 3]], np.linspace(-1.3, 1.3, self.levels - 1))
        term = self.shape(x) if self.shape else x[:, 0] % 3 if self.levels else x[:, 0]
        term = (term - term.mean()) / term.std()
        y = OUTCOMES[self.outcome](signal + effect * term, normals[:, 1], rng)
        table: dict[str, Any] = named(x, y=y)
        if self.levels:
            table |= {name: [f"level {at:.0f}" for at in table[name]] for name in ("x1", "x4")}
        return table | self._roles(y, rng), term

    def _normals(self, rng: np.random.Generator) -> Floats:
        """The columns' common factor, the outcome's noise, and each column's own part."""
        width = self.columns + 2
        if self.is_serial:
            shocks = rng.standard_normal((self.rows + 50, width))
            return lfilter([0.8], [1, -0.6], shocks, axis=0)[50:]
        shared = rng.standard_normal((self.rows // self.cluster_size, width))
        own = rng.standard_normal((self.rows, width))
        return (shared.repeat(self.cluster_size, axis=0) + own) / 2**0.5

    def _roles(self, y: Floats, rng: np.random.Generator) -> dict[str, Any]:
        if self.outcome == "survival":
            censoring = rng.uniform(0, 3, self.rows)
            return {"y": np.minimum(y, censoring), "status": y < censoring}
        if self.cluster_size > 1:
            return {"unit": np.arange(self.rows) // self.cluster_size}
        return {"time": np.arange(self.rows)} if self.is_serial else {}


def _bend(x: Floats) -> Floats:
    return np.cosh(np.clip(x[:, 1], -2, 2))


def _interaction(x: Floats) -> Floats:
    return x[:, 1] * np.tanh(x[:, 2])


def _kink(x: Floats) -> Floats:
    return np.maximum(x[:, 1], x[:, 2])


DESIGNS = [
    *(Design("Straight", rows) for rows in (100, 300, 2000, 25_000)),
    Design("Heavy tails", 300, "heavy tails"),
    Design("Skewed columns", 400, transform=lambda x: np.exp(0.8 * x)),
    Design("Categories of 5 levels", 400, levels=5),
    Design("50 columns", 400, columns=50),
    Design("Counts", 400, "count"),
    Design("Two classes", 500, "two classes"),
    Design("5% positives", 1000, "5% positives"),
    Design("Four classes", 500, "four classes"),
    Design("Survival", 400, "survival"),
    Design("60 clusters", 480, cluster_size=8),
    Design("Serial rows", 1000, is_serial=True),
    Design("A U", 300, shape=lambda x: np.abs(x[:, 0]) ** 1.5),
    Design("A bump", 500, shape=lambda x: np.exp(-(x[:, 0] ** 2) / 2)),
    Design("A U, two classes", 800, "two classes", shape=lambda x: x[:, 0] ** 2),
    Design("An interaction", 400, shape=lambda x: x[:, 0] * x[:, 1]),
    *(Design("Noise follows a bend", rows, followed=_bend) for rows in (100, 1000, 25_000)),
    *(
        Design("Noise follows an interaction", n, followed=_interaction)
        for n in (100, 1000, 25_000)
    ),
    *(Design("Noise follows a kinked interaction", n, followed=_kink) for n in (150, 1000)),
]
