"""Fit a LightGBM booster, choose its number of trees, and refit it without some columns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from lossgap.arrays import Floats
from lossgap.encoding import mean_and_scale
from lossgap.model import Model, Replacer, probabilities_from
from lossgap.sample import Columns, Sample
from lossgap.seeds import Seed
from lossgap.splits import tuning_splits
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

Settings = dict[str, Any]


class Booster(Model):
    """Keeps its binned rows, so that refits need not bin them again."""

    def __init__(
        self, train: Sample, params: Mapping[str, float], rounds: int | None, seed: Seed
    ) -> None:
        # LightGBM keeps labels in single precision, which a large offset would swallow.
        mean, scale = (0.0, 1.0) if train.n_classes else mean_and_scale(train.y, train.weight)
        self._link = probabilities_from if train.n_classes else lambda s: mean + scale * s
        self._train = train
        self._settings = {**FIXED, **params, **_objective(train), "seed": seed.integer()}
        self._data = _dataset(train, (train.y - mean) / scale, self._settings)
        self._tuning = [
            (self._data.subset(split.train.tolist()), self._data.subset(split.test.tolist()))
            for split in ([] if rounds else tuning_splits(train, seed, enough=500))
        ]
        self._rounds, self._used_in_tuning = (rounds, set()) if rounds else self._tune({})
        self.native = _advance(lightgbm.Booster(self._settings, self._data), self._rounds)

    @cached_property
    def trees(self) -> TreeModel | None:
        """None if a column has more distinct splits than our bins hold."""
        converted = read_booster(self.native.model_to_string(), self._train.levels)
        outputs = self.native.num_model_per_iteration()
        return converted and TreeModel(*converted, outputs, self._link)

    def predict(self, x: Floats) -> Floats:
        return self.trees.predict(x) if self.trees else self._link(_scores(self.native, x))

    def replacer(self, x: Floats) -> Replacer:
        return self.trees.replacer(x) if self.trees else super().replacer(x)

    def refit_without(self, columns: Columns) -> Model | None:
        """The trees before the first split on these columns would come out the same, so they
        are kept. Later ones are grown on the same bins, with no gain from these columns.
        """
        if self.trees is None:
            return None
        barred = {
            "feature_contri": [1 * (at not in columns) for at in range(self._train.n_columns)]
        }
        rounds = self._tune(barred)[0] if self._used_in_tuning & set(columns) else self._rounds
        kept = min(self.trees.trees_before(columns) // self.trees.outputs, rounds)
        early = replace(self.trees.first(kept * self.trees.outputs), link=lambda sums: sums)
        if kept == rounds:
            return replace(early, link=self._link)
        self._data.set_field(
            "init_score", early.predict(self._train.x).ravel("F") if kept else None
        )
        late = _advance(lightgbm.Booster(self._settings | barred, self._data), rounds - kept)
        return _Continued(early, late, self._link)

    def _tune(self, barred: Settings) -> tuple[int, set[int]]:
        """The best number of rounds, and the columns that had a say in it."""
        boosters = [
            lightgbm.Booster(self._settings | barred, train).add_valid(test, "inner")
            for train, test in self._tuning
        ]
        rounds = _best_rounds(boosters, patience=1 / self._settings["learning_rate"])
        splits = np.sum([booster.feature_importance() for booster in boosters], axis=0)
        return rounds, set(np.flatnonzero(splits).tolist())


@dataclass(frozen=True)
class _Continued(Model):
    early: Model
    late: lightgbm.Booster
    link: Callable[[Floats], Floats]

    def predict(self, x: Floats) -> Floats:
        return self.link(self.early.predict(x) + _scores(self.late, x))


def _dataset(train: Sample, label: Floats, settings: Settings) -> lightgbm.Dataset:
    return lightgbm.Dataset(
        train.x,
        label,
        weight=None if train.has_equal_weights else train.weight,
        categorical_feature=[at for at, levels in enumerate(train.levels) if levels],
        params=settings,
    ).construct()


def _objective(train: Sample) -> Settings:
    if train.n_classes > 2:
        return {"objective": "multiclass", "num_class": train.n_classes}
    return {"objective": "binary" if train.n_classes else "regression"}


def _best_rounds(boosters: list[lightgbm.Booster], patience: float) -> int:
    def loss_after(more: int) -> float:
        return sum(_advance(booster, more).eval_valid()[0][2] for booster in boosters)

    rounds = best_rounds = 1
    best = loss_after(1)
    worthwhile = 3e-4 * best
    while rounds < min(1.2 * best_rounds + patience, MOST_ROUNDS):
        step = 2 + rounds // 8
        rounds += step
        if (loss := loss_after(step)) < best - worthwhile:
            best, best_rounds = loss, rounds
    return best_rounds


def _advance(booster: lightgbm.Booster, rounds: int) -> lightgbm.Booster:
    for _ in range(rounds):
        if booster.update():  # no split is left
            break
    return booster


def _scores(booster: lightgbm.Booster, x: Floats) -> Floats:
    return np.asarray(booster.predict(x, raw_score=True, num_threads=1)).reshape(len(x), -1)
