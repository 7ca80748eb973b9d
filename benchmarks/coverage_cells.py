"""The cells of the coverage study, and the tables that they are made of.

x1, x2 and x3 drive the outcome. x4 is noise with a correlation of 0.9 to x1, and x5 is noise
that follows the square of x2, or its product with x1. All but x2 are scored.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.signal import lfilter

from benchmarks.shared import named
from lossgap.numerics.arrays import Floats

MATTER, NOISE = ["x1", "x3"], ["x4", "x5"]
CLUSTER_SIZE = 5


@dataclass(frozen=True)
class Cell:
    outcome: str
    rows: int
    learner: str
    methods: list[str]
    structure: str = ""
    trees: int | None = None
    interval: dict[str, Any] = field(default_factory=lambda: {"method": "half_sampling"})
    effect: float = 0.7
    """The coefficient of x3."""
    padding: int = 0
    """Further columns of plain noise, which are not scored."""

    @property
    def is_default(self) -> bool:
        """Whether the job is as users get it. The others test by their interval, to measure it."""
        return self.learner in ("auto", "additive")

    @property
    def name(self) -> str:
        learner = self.learner + (f" ({self.trees} trees)" if self.trees else "")
        size = self.interval.get("subsample_size")
        parts = [self.outcome, self.structure, f"n = {self.rows}", size and f"m = {size}"]
        parts += ["weak x3"] * (self.effect < 0.7)
        parts += [f"{5 + self.padding} columns"] * bool(self.padding)
        return ", ".join([*filter(None, parts), learner])

    def spec(self) -> dict[str, Any]:
        roles = {
            "clustered": {"cluster": "unit"},
            "autocorrelated": {"time_order": "time"},
            "weighted": {"weight": "weight"},
        }
        events = {"survival": [1], "competing risks": [1, 2]}.get(self.outcome)
        return {
            "target": "y",
            "features": MATTER + NOISE,
            "methods": self.methods,
            "learner": {
                "name": self.learner,
                "params": {"n_estimators": self.trees} if self.trees else {},
            },
            "interval": self.interval,
            "effects": 0,
            **({} if self.is_default else {"test": "interval", "families": False}),
            **roles.get(self.structure, {}),
            **({"event": "status", "event_values": events} if events else {}),
        }

    def table(self, seed: int) -> dict[str, Floats]:
        rng = np.random.default_rng([seed, self.rows])
        x1, x2, x3, e4, e5, noise = self._normals(rng).T
        bend = x2 * x1 if self.structure == "interacting" else x2**2 - 1
        x = np.column_stack([x1, x2, x3, 0.9 * x1 + 0.19**0.5 * e4, bend + 1 + 0.5 * e5])
        # Trees get a curved signal, for which x5 is a tempting stand-in.
        signal = x1 + 0.7 * (x2 if self.learner == "linear" else bend) + self.effect * x3
        extra = {
            "clustered": {"unit": np.arange(self.rows) // CLUSTER_SIZE},
            "autocorrelated": {"time": np.arange(self.rows)},
            "weighted": {"weight": rng.gamma(2, size=self.rows)},
        }
        outcome = self._outcome(signal, noise, rng)
        x = np.hstack([x, rng.standard_normal((self.rows, self.padding))])
        return named(x, **outcome, **extra.get(self.structure, {}))

    def population_share(self, feature: str) -> float:
        """The R² that the best model loses without a column; with an interaction, at most that."""
        is_product = self.structure == "interacting"
        added = {"x1": 0.19 * (1.49 if is_product else 1), "x3": self.effect**2}.get(feature, 0)
        return added / (2 + 0.49 * (1 if is_product else 2) + self.effect**2)

    def population_value(self, method: str, feature: str) -> float | None:
        variance = {"x1": 1.0, "x3": self.effect**2}[feature]
        added = variance * (0.19 if feature == "x1" else 1)
        known = {
            "permutation": 2 * variance,
            "conditional": 2 * added,
            "zero_coefficient": variance,
        }
        is_known = self.outcome == "regression" and self.structure != "interacting"
        if not is_known or method in ("breiman_cutler", "shapley"):
            return None
        return known.get(method, added)

    def _normals(self, rng: np.random.Generator) -> Floats:
        if self.structure == "autocorrelated":
            return lfilter([0.51**0.5], [1, -0.7], rng.standard_normal((self.rows + 50, 6)), 0)[50:]
        own = rng.standard_normal((self.rows, 6))
        if self.structure != "clustered":
            return own
        shared = rng.standard_normal((self.rows // CLUSTER_SIZE, 6)).repeat(CLUSTER_SIZE, axis=0)
        return 0.7**0.5 * shared + 0.3**0.5 * own

    def _outcome(
        self, signal: Floats, noise: Floats, rng: np.random.Generator
    ) -> dict[str, Floats]:
        if self.outcome == "regression":
            return {"y": signal + noise}
        if self.outcome in ("balanced", "5% positives"):
            cut = 0 if self.outcome == "balanced" else 3.0 if self.learner == "linear" else 3.2
            return {"y": 1.0 * (signal + 1.15 * noise > cut)}
        rates = [np.full(self.rows, 0.4), np.exp(signal)]
        if self.outcome == "competing risks":
            rates.append(0.7 * np.exp(-signal / 2))
        times = rng.exponential(1 / np.array(rates))
        return {"y": times.min(axis=0), "status": times.argmin(axis=0)}


TWO = ["permutation", "conditional"]
THREE = [*TWO, "loco"]
REFITS = ["loco", "permute_relearn", "conditional_relearn", "williamson", "williamson_in_sample"]
SUBSAMPLING, INFLUENCE = {"method": "subsampling"}, {"method": "influence"}

CELLS = [
    Cell("regression", 200, "gradient_boosting", TWO),
    Cell("regression", 1000, "gradient_boosting", TWO, trees=60),
    Cell("regression", 200, "random_forest", [*THREE, "breiman_cutler"], trees=30),
    Cell("regression", 200, "linear", [*TWO, *REFITS, "zero_coefficient"]),
    Cell("balanced", 200, "linear", [*THREE, "zero_coefficient"]),
    Cell("5% positives", 200, "linear", TWO),
    Cell("5% positives", 1000, "gradient_boosting", TWO, trees=30),
    Cell("regression", 500, "linear", THREE, "clustered"),
    Cell("regression", 1000, "linear", THREE, "autocorrelated"),
    Cell("regression", 200, "linear", THREE, "weighted"),
    Cell("survival", 200, "random_forest", ["conditional", "breiman_cutler"], trees=30),
    Cell("competing risks", 300, "random_forest", ["breiman_cutler"], trees=30),
    Cell("regression", 200, "linear", ["shapley"]),
    Cell("regression", 200, "linear", ["permutation", "loco"], interval=SUBSAMPLING),
    Cell("regression", 1000, "random_forest", ["breiman_cutler"], trees=30, interval=SUBSAMPLING),
    Cell("regression", 200, "linear", REFITS, interval=INFLUENCE),
    Cell(
        "regression",
        1000,
        "gradient_boosting",
        ["loco", "williamson"],
        trees=60,
        interval=INFLUENCE,
    ),
    Cell("regression", 10_000, "linear", THREE, interval={"subsample_size": 200}),
    Cell(
        "regression", 25_000, "gradient_boosting", TWO, trees=40, interval={"subsample_size": 500}
    ),
    Cell("balanced", 10_000, "linear", TWO, interval={"subsample_size": 500}),
    Cell("regression", 200, "gradient_boosting", ["loco"], trees=40),
    Cell("balanced", 200, "random_forest", [*TWO, "breiman_cutler"], trees=30),
    Cell("survival", 200, "linear", THREE),
    Cell("regression", 250, "auto", [*TWO, "sobol"]),
    # The scaled importance of x3 is 0.005, not far above the default `relevance`.
    Cell("regression", 1200, "auto", ["sobol"], effect=0.1224),
    Cell("balanced", 400, "auto", ["sobol"]),
    Cell("regression", 400, "additive", ["sobol"], "clustered"),
    Cell("regression", 800, "additive", ["sobol"], "autocorrelated"),
    Cell("survival", 300, "additive", ["sobol"]),
    Cell("regression", 400, "auto", ["sobol"], "interacting"),
    # The trees' columns are screened on the whole table, but not on its halves.
    Cell("regression", 6500, "auto", ["sobol"], "interacting", padding=8),
]
