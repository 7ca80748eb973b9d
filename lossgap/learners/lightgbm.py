"""Fit a LightGBM booster, and choose its number of trees."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from lossgap.arrays import Floats
from lossgap.encoding import mean_and_scale
from lossgap.model import Model, probabilities_from
from lossgap.sample import Sample
from lossgap.seeds import Seed
from lossgap.splits import Split, tuning_splits
from lossgap.trees.boosted import read_booster
from lossgap.trees.model import TreeModel

try:
    import lightgbm
except OSError as error:
    raise ImportError(
        "LightGBM needs the system's OpenMP library. Install it with `apt-get install libgomp1` "
        "or `brew install libomp`."
    ) from error

FIXED = {
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "feature_pre_filter": False,
    "min_data_in_bin": 1,
    "verbosity": -1,
}
MOST_ROUNDS = 1000


@dataclass(frozen=True)
class Booster(Model):
    """LightGBM's own prediction, for trees with more distinct splits than our bins hold."""

    booster: lightgbm.Booster
    link: Callable[[Floats], Floats]

    def predict(self, x: Floats) -> Floats:
        scores = self.booster.predict(x, raw_score=True, num_threads=1)
        return self.link(np.asarray(scores).reshape(len(x), -1))


def fit_booster(
    train: Sample, params: Mapping[str, float], rounds: int | None, seed: Seed
) -> Model:
    native = train_booster(train, params, rounds, seed)
    converted = read_booster(native.booster.model_to_string(), train.levels)
    if converted is None:
        return native
    return TreeModel(*converted, native.booster.num_model_per_iteration(), native.link)


def train_booster(
    train: Sample, params: Mapping[str, float], rounds: int | None, seed: Seed
) -> Booster:
    # LightGBM keeps labels in single precision, which a large offset would swallow.
    mean, scale = (0.0, 1.0) if train.n_classes else mean_and_scale(train.y, train.weight)
    settings = {**FIXED, **params, **_objective(train.n_classes), "seed": seed.integer()}
    data = lightgbm.Dataset(
        train.x,
        (train.y - mean) / scale,
        weight=None if train.has_equal_weights else train.weight,
        categorical_feature=[at for at, levels in enumerate(train.levels) if levels],
        params=settings,
    ).construct()
    rounds = rounds or _best_rounds(data, settings, tuning_splits(train, seed, enough=500))
    booster = lightgbm.Booster(settings, data)
    _advance(booster, rounds)
    return Booster(booster, probabilities_from if train.n_classes else lambda s: mean + scale * s)


def _objective(n_classes: int) -> dict[str, Any]:
    if n_classes > 2:
        return {"objective": "multiclass", "num_class": n_classes}
    return {"objective": "binary" if n_classes else "regression"}


def _best_rounds(data: lightgbm.Dataset, settings: dict[str, Any], splits: list[Split]) -> int:
    boosters = []
    for split in splits:
        booster = lightgbm.Booster(settings, data.subset(split.train.tolist()))
        boosters.append(booster.add_valid(data.subset(split.test.tolist()), "inner"))

    def loss_after(more: int) -> float:
        for booster in boosters:
            _advance(booster, more)
        return sum(booster.eval_valid()[0][2] for booster in boosters)

    rounds = best_rounds = 1
    best = loss_after(1)
    worthwhile = 3e-4 * best
    patience = 1 / settings["learning_rate"]
    while rounds < min(1.2 * best_rounds + patience, MOST_ROUNDS):
        step = 2 + rounds // 8
        rounds += step
        if (loss := loss_after(step)) < best - worthwhile:
            best, best_rounds = loss, rounds
    return best_rounds


def _advance(booster: lightgbm.Booster, rounds: int) -> None:
    for _ in range(rounds):
        if booster.update():  # no split is left
            break
