"""Our time through a warm service, beside the peers' time in process. One thread each.

    python -m benchmarks.speed [--titanic CSV] [SHAPE ...]

The rows for randomForestSRC need Rscript on PATH, with that package.
"""

import argparse
import io
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from hidimstat import CFICV, LOCOCV, PFICV
from lightgbm import LGBMRegressor
from sklearn.inspection import permutation_importance
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from benchmarks.shared import as_csv, friedman, machine, publish, run_r_forest, table, timed
from lossgap.arrays import Floats
from tests.harness import Stack

SHAPES = ["1000x20", "5000x20", "5000x100"]
BOOSTER = {"n_estimators": 100, "num_leaves": 31, "max_bin": 63}
LEARNER = {"name": "gradient_boosting", "params": BOOSTER | {"min_samples_leaf": 20}}
FOLDS = KFold(5, shuffle=True, random_state=0)
Row = list[str]


def booster() -> LGBMRegressor:
    return LGBMRegressor(**BOOSTER, reg_lambda=1, n_jobs=1, force_col_wise=True, verbosity=-1)


def bare_fits(x: Floats, y: Floats) -> None:
    for train, _ in FOLDS.split(x):
        booster().fit(x[train], y[train])


def scikit_learn(x: Floats, y: Floats) -> None:
    for train, test in FOLDS.split(x):
        model = booster().fit(x[train], y[train])
        permutation_importance(
            model, x[test], y[test], n_repeats=10, scoring="neg_mean_squared_error"
        )


def hidimstat(method: Any, x: Floats, y: Floats, **options: Any) -> None:
    method(booster(), cv=FOLDS, **options).fit_importance(x, y)


def ours(stack: Stack, data: bytes, **spec: Any) -> float:
    def run() -> None:
        assert stack.run(data, **spec)["status"] == "succeeded"

    return timed(run)


def row(
    name: str, work: str, own: float, peer: tuple[float, str], floor: float | None, target: float
) -> Row:
    ratio = peer[0] / own
    shown = f"{ratio:.1f}" if ratio >= target else f"**{ratio:.2f}**"
    found = [
        name,
        work,
        f"{own:.2f}",
        peer[1],
        f"{peer[0]:.2f}",
        f"{floor:.2f}" if floor else "",
        shown,
        f"{target:g}",
    ]
    print(*found, file=sys.stderr)
    return found


def with_boosting(stack: Stack, name: str, data: bytes) -> Iterator[Row]:
    frame = pl.read_csv(io.BytesIO(data), infer_schema_length=None)
    # The peers take neither text nor gaps: they get codes and means, off the clock.
    frame = frame.with_columns(pl.col(pl.String).fill_null("").rank("dense")).cast(pl.Float64)
    x, y = frame.drop("y").fill_null(strategy="mean").to_numpy(), frame["y"].to_numpy()

    def peer(
        label: str, run: Callable[..., None], *first: Any, **options: Any
    ) -> tuple[float, str]:
        return timed(partial(run, *first, x, y, **options)), label

    own = partial(ours, stack, data, learner=LEARNER, task="regression")
    fits = peer("", bare_fits)[0]
    fastest = min(
        peer("scikit-learn", scikit_learn), peer("PFICV", hidimstat, PFICV, n_permutations=10)
    )
    yield row(name, "permutation", own(methods="permutation", interval="none"), fastest, fits, 5)
    conditional = peer("CFICV", hidimstat, CFICV, n_permutations=10)
    yield row(name, "conditional", own(sampler="linear", interval="none"), conditional, fits, 5)
    loco = peer("LOCOCV", hidimstat, LOCOCV)
    yield row(
        name, "loco", own(methods="loco", interval="none"), loco, fits * (1 + x.shape[1]), 1.2
    )
    halves = peer("", lambda x, y: bare_fits(x[::2], y[::2]))[0]
    yield row(
        name,
        "default, with intervals",
        own(),
        peer("CFICV", hidimstat, CFICV),
        fits + 20 * halves,
        1,
    )


def with_forests(stack: Stack) -> Iterator[Row]:
    spec = {"methods": "breiman_cutler", "interval": "subsampling"}
    columns = friedman(1000, 20)
    peer = run_r_forest(pl.DataFrame(columns), "y ~ .", subsamples=100).seconds
    yield row(
        "1000x20",
        "breiman_cutler",
        ours(stack, as_csv(columns), **spec),
        (peer, "rfsrc"),
        None,
        10,
    )

    event, censoring = np.random.default_rng(0).exponential([[1], [3]], size=(2, 1000))
    event *= np.exp((14 - columns["y"]) / 5)
    columns |= {"y": np.minimum(event, censoring), "status": 1 * (event < censoring)}
    peer = run_r_forest(pl.DataFrame(columns), "Surv(y, status) ~ .", subsamples=100).seconds
    own = ours(stack, as_csv(columns), event="status", **spec)
    yield row("1000x20", "breiman_cutler, survival", own, (peer, "rfsrc"), None, 5)


def main() -> None:
    warnings.simplefilter("ignore")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES)
    parser.add_argument("--titanic", help="titanic3.csv, as a real table with categories and gaps")
    arguments = parser.parse_args()
    tables = {shape: as_csv(friedman(*map(int, shape.split("x")))) for shape in arguments.shapes}
    if path := arguments.titanic:
        titanic = pl.read_csv(
            Path(path).read_bytes().replace(b"\r", b"\n"), infer_schema_length=None
        )
        tables["Titanic"] = (
            titanic.drop("name").rename({"survived": "y"}).drop_nulls("y").write_csv().encode()
        )
    with (
        tempfile.TemporaryDirectory() as folder,
        Stack(folder, workers=1) as stack,
        threadpool_limits(1),
    ):
        ours(stack.up(), as_csv(friedman(100, 5)), interval="none")
        rows = list(with_forests(stack)) if shutil.which("Rscript") else []
        rows += [
            found for name, data in tables.items() for found in with_boosting(stack, name, data)
        ]
    header = [
        "Table",
        "Work",
        "Ours (s)",
        "Peer",
        "Peer (s)",
        "Bare fits (s)",
        "Times as fast",
        "Target",
    ]
    versions = machine("lightgbm", "scikit-learn", "hidimstat", "numba")
    publish("performance.md", "speed", f"{table(header, rows)}\n\n{versions}")


if __name__ == "__main__":
    main()
