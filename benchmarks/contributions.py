"""Contributions beside other packages, and the shares' cost and coverage.

python -m benchmarks.contributions peers | growth [ROWS ...] | new_row | overhead FOLDER | coverage

`peers` needs shap, and times woodelf-explainer too if that is installed. The folder holds the
public tables that default_tables.py names. Times are of the processor, on one thread.
"""

import importlib.util
import statistics
import sys
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

import lossgap
from benchmarks.default_tables import default_job
from benchmarks.services import peak_megabytes, service
from benchmarks.shared import machine, pool, publish, run_job, table, timed
from lossgap.questions.contributions.shares import Shares

PAGE = "benchmarks/results/contributions.md"
ROWS, COLUMNS, TREES, TRAINING_ROWS = 100_000, 50, 300, 20_000
PART, PEERS_BACKGROUND = 200, 100  # the rows on which slow peers are timed, and shap's background
FEW_TREES, MORE_TREES = 3, 30  # on which woodelf is timed, with all rows


def rows_of(count: int, seed: int) -> pd.DataFrame:
    values = np.random.default_rng(seed).standard_normal((count, COLUMNS), dtype=np.float32)
    return pd.DataFrame(values, columns=[f"x{at}" for at in range(COLUMNS)])


@cache
def booster(library: str) -> Any:
    """With its library's defaults, on a truth of curves, lines and products in 30 columns."""
    import lightgbm
    import xgboost

    frame = rows_of(TRAINING_ROWS, seed=0)
    x, noise = frame.to_numpy(), np.random.default_rng(2).standard_normal(len(frame))
    y = np.sin(x[:, :10]).sum(axis=1) + x[:, 10] * x[:, 11] + x[:, 12:30] @ np.linspace(0.5, 0, 18)
    kind = partial(lightgbm.LGBMRegressor, verbosity=-1)
    kind = kind if library == "LightGBM" else xgboost.XGBRegressor
    return kind(n_estimators=TREES, n_jobs=1).fit(frame, y + noise)


def processor_seconds(action: Callable[[], object]) -> float:
    started = time.process_time()
    action()
    return time.process_time() - started


def ours(model: Any, frame: pd.DataFrame) -> np.ndarray:
    """The whole job, from a frame to the contributions."""
    found = lossgap.importance(frame, model=model, explain=True, families=False).contributions
    return found[:, 6:].to_numpy()


def our_cost(model: Any, count: int) -> tuple[float, float]:
    """Seconds and peak megabytes. Call it in a process of its own."""
    frame = rows_of(count, seed=1)
    ours(model, frame[:100])
    return processor_seconds(partial(ours, model, frame)), peak_megabytes()


def apart(*arguments: Any) -> tuple[float, float]:
    with pool() as executor:
        return executor.submit(our_cost, *arguments).result()


def peers() -> None:
    import shap
    import xgboost

    frame, lines = rows_of(ROWS, seed=1), []
    part, background = frame[:PART], frame[:PEERS_BACKGROUND]
    for library in ("LightGBM", "XGBoost"):
        model = booster(library)
        seconds, megabytes = apart(model, ROWS)
        lines.append([library, f"lossgap, in {megabytes:,.0f} MB", "All", f"{seconds:.1f}", "", ""])
        explainer = shap.TreeExplainer(model, background, feature_perturbation="interventional")
        own = partial(model.predict, part, pred_contrib=True)
        if library == "XGBoost":
            own = partial(model.get_booster().predict, xgboost.DMatrix(part), pred_contribs=True)
        found = {
            ("shap", PEERS_BACKGROUND): processor_seconds(partial(explainer.shap_values, part)),
            (f"{library}'s own", "None"): processor_seconds(own),
        }
        found = {key: each * ROWS / PART for key, each in found.items()}
        if importlib.util.find_spec("woodelf"):
            found["woodelf", "All"] = _woodelf_seconds(model, frame)
        spread, expected = model.predict(background).std(), explainer.shap_values(background)
        error = np.abs(ours(model, background) - expected).max() / spread
        for (name, rows), each in found.items():
            equal = f"{error:.0e}" if name == "shap" else ""
            lines.append([library, name, rows, f"{each:,.0f}", f"{each / seconds:.1f}", equal])
            print(*lines[-1], flush=True)
    header = [
        "Model",
        "Explainer",
        "Background rows",
        "Seconds",
        "Times ours",
        "Largest difference",
    ]
    others = ["woodelf-explainer"] * bool(importlib.util.find_spec("woodelf"))
    versions = machine("shap", "lightgbm", "xgboost-cpu", *others)
    publish(PAGE, "peers", f"{table(header, lines)}\n\n{versions}")


def _woodelf_seconds(model: Any, frame: pd.DataFrame) -> float:
    """From its times on a few of the trees and on more, so that its set-up counts once."""
    import lightgbm
    from woodelf import WoodelfExplainer

    def seconds(count: int) -> float:
        if isinstance(model, lightgbm.LGBMModel):
            shuffled = lightgbm.Booster(model_str=model.booster_.model_to_string()).shuffle_models()
            some = lightgbm.Booster(model_str=shuffled.model_to_string(num_iteration=count))
        else:
            some = model.get_booster()[:: TREES // count]
        return processor_seconds(lambda: WoodelfExplainer(some, frame).shap_values(frame))

    _, few, more = map(seconds, (FEW_TREES, FEW_TREES, MORE_TREES))  # the first loads it
    return few + (more - few) * (TREES - FEW_TREES) / (MORE_TREES - FEW_TREES)


def growth(*counts: str) -> None:
    lines = []
    for count in map(int, counts or (20_000, 200_000)):
        seconds, megabytes = apart(booster("LightGBM"), count)
        size = 8 * count * COLUMNS / 2**20
        lines.append([f"{count:,}", f"{seconds:.1f}", f"{megabytes:,.0f}", f"{size:,.0f}"])
        print(*lines[-1], flush=True)
    publish(PAGE, "growth", table(["Rows", "Seconds", "Peak MB", "The table's MB"], lines))


def new_row() -> None:
    """On the clock, through HTTP."""
    frame, new = rows_of(ROWS, seed=1), rows_of(200, seed=3).to_dict("records")
    file = booster("LightGBM").booster_.model_to_string().encode()
    with service("worker", slots=1) as stack:
        model = stack.http.post("/v1/models", content=file).json()["id"]
        spec = {"target": None, "model": model, "explain": True, "families": False}
        path = f"/v1/jobs/{run_job(stack, frame.to_parquet(), **spec)['id']}"

        def ask(*rows: dict[str, float]) -> None:
            stack.http.post(f"{path}/explain", json={"rows": rows}).raise_for_status()

        def milliseconds(action: Callable[[], object]) -> float:
            return 1000 * timed(action)

        first = milliseconds(partial(ask, new[0]))
        if sys.stdin.isatty() or "--pause" in sys.argv:
            input("Press Enter once the machine is quiet.")
        times = [milliseconds(partial(ask, row)) for row in new]
        found = {
            "The first new row": first,
            "One new row, the median of 200": statistics.median(times),
            "The same, the 95th percentile": np.quantile(times, 0.95),
            "1,000 new rows": milliseconds(partial(ask, *new * 5)),
        }
        for ending in ("rows/77777", "contributions.parquet", "contributions.csv"):
            found[f"`GET {ending}`"] = milliseconds(partial(stack.http.get, f"{path}/{ending}"))
    lines = [[name, f"{each:,.0f}"] for name, each in found.items()]
    publish(PAGE, "new_row", table(["Request", "Milliseconds"], lines))


def overhead(folder: str, *names: str) -> None:
    """The time within the shares' measurement, which is steadier than a difference of two jobs."""
    spent, measure, lines = [], Shares.measure, []

    def timed_measure(*arguments: Any) -> list[Any]:
        found = []
        spent.append(processor_seconds(lambda: found.extend(measure(*arguments))))
        return found

    for name in ("diabetes", *(names or ("diabetes", "heart", "penguins", "telco", "10000x20"))):
        label, data, spec = default_job(name, Path(folder))
        spent.clear()
        with mock.patch.object(Shares, "measure", timed_measure):
            total = processor_seconds(partial(lossgap.importance, data, **{"target": "y"} | spec))
        lines.append([label, f"{total:.1f}", f"{sum(spent) / (total - sum(spent)):.0%}"])
        print(*lines[-1], flush=True)
    publish(PAGE, "overhead", table(["Table", "Seconds", "Added by shares"], lines[1:]))


SLOPES, CORRELATION = np.array([1, 0.5, 0.25, 0, 0]), 0.6


def _covers(kind: str, rows: int, seed: int) -> list[bool]:
    """For a linear truth, a share is the slope times cov(column, y) over var(y) (Pratt 1987)."""
    rng, places = np.random.default_rng(seed), np.arange(len(SLOPES))
    covariance = CORRELATION ** np.abs(places - places[:, None])
    x = rng.multivariate_normal(0 * SLOPES, covariance, rows)
    frame = pd.DataFrame(x, columns=list("abcde")).assign(y=x @ SLOPES + rng.standard_normal(rows))
    truths = SLOPES * (covariance @ SLOPES) / (SLOPES @ covariance @ SLOPES + 1)
    spec: dict[str, Any] = {"learner": "linear"}
    if kind == "A fitted function":
        spec = {"model": lambda rows: rows.to_numpy() @ SLOPES}
    quick = {"methods": "permutation", "draws": 2, "effects": 0, "interactions": 0}
    result = lossgap.importance(frame, "y", families=False, dependence="none", **quick | spec)
    shares = {row.feature: row.share for row in result.methods[0].drivers}
    pairs = zip(map(shares.get, "abcde"), truths, strict=True)
    return [share.lower - 1e-12 <= truth <= share.upper + 1e-12 for share, truth in pairs]


def coverage(count: str = "200") -> None:
    lines = []
    for kind, rows in [("The linear learner", 200), ("A fitted function", 200)]:
        covered = np.mean([_covers(kind, rows, seed) for seed in range(int(count))], axis=0)
        lines.append([kind, rows, count, *(f"{each:.0%}" for each in covered)])
        print(*lines[-1], flush=True)
    header = ["Model", "Rows", "Tables", *(f"Slope {slope:g}" for slope in SLOPES)]
    publish(PAGE, "coverage", table(header, lines))


if __name__ == "__main__":
    parts = {each.__name__: each for each in (peers, growth, new_row, overhead, coverage)}
    parts[sys.argv[1]](*(each for each in sys.argv[2:] if each != "--pause"))
