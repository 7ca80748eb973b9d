"""What the speed benchmark times: the tables, our specs and the peers."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import polars as pl
from hidimstat import CFICV, LOCOCV, PFICV
from lightgbm import LGBMRegressor
from sklearn.inspection import permutation_importance
from sklearn.model_selection import PredefinedSplit

from benchmarks.shared import BOOSTER, LEARNER, friedman, run_r_forest, typical
from lossgap.engine.folds.schemes import HeldOut
from lossgap.numerics.arrays import Floats
from tests.helpers import study_of

FEW = ("1000x20", "real")
SWEPT = ("1000x20", "3000x24", "6000x24", "12000x24", "30000x24", "5000x100", "real")
Timer = Callable[[bytes, dict[str, Any]], float]
"""(the table, our spec) -> seconds."""


@dataclass(frozen=True)
class Work:
    spec: dict[str, Any]
    peers: dict[str, Timer]
    tables: tuple[str, ...] = FEW
    fits: Timer | None = None
    """The part of the peers' time that LightGBM takes to fit."""

    @property
    def is_survival(self) -> bool:
        return "event" in self.spec


def find_table(name: str, is_survival: bool, folder: Path | None) -> tuple[str, pl.DataFrame]:
    if name == "real" and is_survival:
        pbc = pl.read_csv(folder / "pbc.csv", null_values="NA", infer_schema_length=None)
        died = (pl.col("status") == 2).cast(int)
        return "PBC", pbc.drop("", "id", strict=False).rename({"time": "y"}).with_columns(died)
    if name == "real":
        text = (folder / "titanic3.csv").read_bytes().replace(b"\r", b"\n")
        titanic = pl.read_csv(text, infer_schema_length=None).rename({"survived": "y"})
        return "Titanic", titanic.drop("name", "ticket").drop_nulls("y")
    rows, width = map(int, name.split("x"))
    columns = friedman(rows, width)
    if is_survival:
        event, censoring = np.random.default_rng(0).exponential([[1], [3]], size=(2, rows))
        event *= np.exp((14 - columns["y"]) / 5)
        columns |= {"y": np.minimum(event, censoring), "status": 1 * (event < censoring)}
    return f"{rows:,} x {width}", pl.DataFrame(columns)


def booster() -> LGBMRegressor:
    return LGBMRegressor(**BOOSTER, reg_lambda=1, n_jobs=1, force_col_wise=True, verbosity=-1)


def arrays(data: bytes, spec: dict[str, Any]) -> tuple[Floats, Floats, PredefinedSplit]:
    """The peers get our folds, with codes for text and means for gaps, off the clock."""
    study = study_of(data, "y", **spec)
    x, y, fold = study.sample.x, study.sample.outcome.y, np.empty(len(study.sample))
    x = np.where(np.isnan(x), np.nanmean(x, axis=0), x)
    for index in range(study.spec.folds):
        fold[
            HeldOut.of(study.spec, study.sample)
            .split(study.sample, study.crossfit.seed(), index)
            .test
        ] = index
    return x, y, PredefinedSplit(fold)


def on_arrays(run: Callable[[Floats, Floats, PredefinedSplit], object]) -> Timer:
    return lambda data, spec: typical(partial(run, *arrays(data, spec)), process_time)


def fit_only(x: Floats, y: Floats, folds: PredefinedSplit) -> None:
    for train, _ in folds.split():
        booster().fit(x[train], y[train])


def scikit_learn(x: Floats, y: Floats, folds: PredefinedSplit) -> None:
    for train, test in folds.split():
        model = booster().fit(x[train], y[train])
        permutation_importance(
            model, x[test], y[test], n_repeats=10, scoring="neg_mean_squared_error"
        )


def hidimstat(method: Any, **options: Any) -> Timer:
    return on_arrays(lambda x, y, cv: method(booster(), cv=cv, **options).fit_importance(x, y))


def rfsrc(formula: str) -> dict[str, Timer]:
    @cache
    def seconds(data: bytes) -> float:
        frame = pl.read_csv(io.BytesIO(data), infer_schema_length=None)
        frame = frame.with_columns(pl.col(pl.String).fill_null("missing"))
        return run_r_forest(frame, formula, subsamples=100).seconds

    return {"rfsrc": lambda data, _: seconds(data)}


BOOSTED = {"learner": LEARNER, "task": "regression"}
POINT = BOOSTED | {"interval": "none"}
FOREST = {"methods": "breiman_cutler", "interval": "subsampling"}
REGRESSION, R_REGRESSION = FOREST | {"task": "regression"}, rfsrc("y ~ .")
BARE = {"effects": 0, "interactions": 0}
WORKS = {
    "permutation": Work(
        POINT | {"methods": "permutation"},
        {"scikit-learn": on_arrays(scikit_learn), "PFICV": hidimstat(PFICV, n_permutations=10)},
        SWEPT,
        on_arrays(fit_only),
    ),
    "conditional": Work(
        POINT | {"methods": "conditional", "sampler": "linear"},
        {"CFICV": hidimstat(CFICV, n_permutations=10)},
        SWEPT,
    ),
    "loco": Work(POINT | {"methods": "loco"}, {"LOCOCV": hidimstat(LOCOCV)}),
    "intervals": Work(BOOSTED | {"methods": "conditional"}, {"CFICV": hidimstat(CFICV)}),
    "forest": Work(REGRESSION | BARE, R_REGRESSION),
    "forest+": Work(REGRESSION, R_REGRESSION),
    "survival": Work(FOREST | BARE | {"event": "status"}, rfsrc("Surv(y, status) ~ .")),
}
