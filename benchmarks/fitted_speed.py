"""A fitted model's permutation importance beside scikit-learn's: python -m benchmarks.fitted_speed

Each side runs in a fresh process with one thread, on the same frame and the same trees.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.shared import friedman, machine, pool, publish, table

ROWS, COLUMNS, TREES, DRAWS = 100_000, 50, 300, 10


def frame(seed: int) -> tuple[pd.DataFrame, pd.Series]:
    x = pd.DataFrame(friedman(ROWS, COLUMNS, seed))
    return x, x.pop("y")


def train(library: str) -> Any:
    from lightgbm import LGBMRegressor
    from xgboost import XGBRegressor

    kind = partial(LGBMRegressor, verbose=-1) if library == "LightGBM" else XGBRegressor
    return kind(n_estimators=TREES, n_jobs=1).fit(*frame(0))


def ours(model: Any, draws: int) -> tuple[float, float, list[float]]:
    import lossgap
    from lossgap_worker.runtime.loading import load_all

    load_all()
    x, y = frame(1)
    started = time.process_time()
    result = lossgap.importance(x.assign(y=y), "y", model=model, methods="permutation", draws=draws)
    seconds, found = time.process_time() - started, result.methods[0].importances
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2
    return seconds, peak, [{row.feature: row.estimate for row in found}[name] for name in x]


def theirs(model: Any) -> tuple[float, list[float]]:
    from sklearn.inspection import permutation_importance

    x, y = frame(1)
    started = time.process_time()
    found = permutation_importance(model, x, y, scoring="neg_mean_squared_error", n_repeats=DRAWS)
    return time.process_time() - started, found.importances_mean.tolist()


def alone(function: Any, *arguments: object) -> Any:
    executor: ProcessPoolExecutor = pool()
    with executor:
        return executor.submit(function, *arguments).result()


def main() -> None:
    rows = []
    for library in ("LightGBM", "XGBoost"):
        model = alone(train, library)
        seconds, peak, estimates = alone(ours, model, DRAWS)
        peer_seconds, expected = alone(theirs, model)
        apart = np.abs(np.subtract(estimates, expected)).max() / max(expected)
        figures = f"{seconds:.1f} s", f"{peer_seconds:.0f} s", f"{peer_seconds / seconds:.0f}"
        rows.append([library, *figures, f"{peak:.2f} GB", f"{apart:.1%}"])
    header = ["Model", "lossgap", "scikit-learn", "Times as fast", "Our peak memory", "Apart"]
    versions = machine("lightgbm", "xgboost-cpu", "scikit-learn")
    publish("benchmarks/results/fitted.md", "fitted_speed", f"{table(header, rows)}\n\n{versions}")


if __name__ == "__main__":
    main()
