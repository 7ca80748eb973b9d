"""Tables to try things on: one real, and the simulations of the papers."""

from collections.abc import Callable

import numpy as np
import polars as pl
from scipy import special

from lossgap.numerics.arrays import Floats
from lossgap.validation import one_of

Example = dict[str, Floats]

HOOKER_MENTCH_COEFFICIENTS = np.array([1, 1, 1, 1, 1, 0, 0.5, 0.8, 1.2, 1.5])


def diabetes() -> Example:
    """Efron, Hastie, Johnstone and Tibshirani (2004), from scikit-learn's copy."""
    from sklearn.datasets import load_diabetes

    data = load_diabetes(scaled=False)
    return dict(zip(data.feature_names, data.data.T, strict=True)) | {"progression": data.target}


def hooker_mentch(rows: int = 2000, seed: int = 0, rho: float = 0.9) -> Example:
    """A linear outcome of uniform columns, of which x1 and x2 are correlated."""
    rng = np.random.default_rng(seed)
    normal = rng.standard_normal((rows, 10))
    normal[:, 1] = rho * normal[:, 0] + np.sqrt(1 - rho**2) * normal[:, 1]
    x = special.ndtr(normal)
    return _named(x, x @ HOOKER_MENTCH_COEFFICIENTS + 0.1 * rng.standard_normal(rows))


def williamson_a(rows: int = 1000, seed: int = 0) -> Example:
    """Steps, powers and a cosine of 6 among 15 independent columns."""
    rng = np.random.default_rng(seed)
    return _with_williamson_outcome(2 * rng.standard_normal((rows, 15)), rng)


def williamson_b(rows: int = 1000, seed: int = 0) -> Example:
    """The same outcome, with three blocks of five correlated columns."""
    rng = np.random.default_rng(seed)
    blocks = [
        mean
        + np.sqrt(rho) * rng.standard_normal((rows, 1))
        + np.sqrt(1 - rho) * rng.standard_normal((rows, 5))
        for mean, rho in ((0, 0.15), (3, 0.5), (-2, 0.85))
    ]
    return _with_williamson_outcome(np.hstack(blocks), rng)


def williamson_binary(rows: int = 1000, seed: int = 0) -> Example:
    """A probit outcome of x1 and x2; x3 and x4 are noise."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, 4))
    return _named(x, (2.5 * x[:, 0] + 3.5 * x[:, 1] + rng.standard_normal(rows) > 0).astype(float))


def _with_williamson_outcome(x: Floats, rng: np.random.Generator) -> Example:
    x1, x2, x3, x6, x7, x11 = x[:, [0, 1, 2, 5, 6, 10]].T
    steps = np.floor(x1) * ((x1 >= -2) & (x1 < 2)) + (x2 <= 0) + (x3 > 0)
    mean = steps + np.abs(x6 / 4) ** 3 + np.abs(x7 / 4) ** 5 + 7 / 3 * np.cos(x11 / 2)
    return _named(x, mean + rng.standard_normal(len(x)))


def _named(x: Floats, y: Floats) -> Example:
    return {f"x{at}": values for at, values in enumerate(x.T, 1)} | {"y": y}


EXAMPLES: dict[str, Callable[[], Example]] = {
    "diabetes": diabetes,
    "hooker_mentch": hooker_mentch,
    "williamson_a": williamson_a,
    "williamson_b": williamson_b,
    "williamson_binary": williamson_binary,
}


def example_csv(name: str) -> str:
    return pl.DataFrame(EXAMPLES[one_of(name, EXAMPLES, "example")]()).write_csv()
