"""Fit a LightGBM booster, choose its number of trees, and refit it without some columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from lossgap.models.learners.model import (
    Link,
    Model,
    Replacer,
    exponential,
    identity,
    probabilities_from,
)
from lossgap.models.learners.terms import Rescaled, Term, Terms
from lossgap.models.learners.tree_model import TreeModel
from lossgap.models.trees.boosted import read_booster, read_gains
from lossgap.numerics.arrays import Columns, Floats
from lossgap.numerics.gaps import for_trees
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.encoding import mean_and_scale
from lossgap.tables.outcomes import Classes, Positive, Quantile
from lossgap.tables.sample import Sample
from lossgap.tables.splits import tuning_splits

try:
    import lightgbm as lightgbm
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
MOST_ROUNDS, ROWS_TO_TUNE_ON = 1000, 500  # limits of time
# benchmarks/tuning/trees.py sets the rest.
# Early stopping ignores gains below this share of the first loss, which are chance and cost trees.
LEAST_IMPROVEMENT = 3e-4
PATIENCE = 1  # it waits for so many rounds over the learning rate, and a fifth of those so far
# A column passes the screen if its best split beats that of all the random decoys by this factor.
# Without the margin, one in DECOYS + 1 useless columns would pass.
DECOYS, DECOY_MARGIN = 5, 1.2

Settings = dict[str, Any]


class Booster(Model):
    """A fitted LightGBM model. It keeps its binned rows, so that refits need not bin them."""

    def __init__(
        self,
        train: Sample,
        params: Mapping[str, float],
        rounds: int | None,
        seed: Seed,
        offset: Floats | None = None,
    ) -> None:
        """With an offset, which holds another model's scores, it predicts what to add to those.

        Without `rounds`, inner folds choose their number.
        """
        objective, self._labels, link = _objective(train)
        self._intercept: float | None = None
        if offset is None and isinstance(classes := train.outcome, Classes) and classes.offset:
            # Given any initial scores, LightGBM does not find the intercept by itself.
            self._intercept = classes.intercept(train.weight)
            link = Rescaled(self._intercept, 1, probabilities_from)
        elif offset is not None:
            link = identity
        self._train, self._link = train, link
        self._settings = {**FIXED, **params, **objective, "seed": seed.integer()}
        self._data = self._dataset(train, offset)
        self._tuning = [
            (self._data.subset(split.train.tolist()), self._data.subset(split.test.tolist()))
            for split in (tuning_splits(train, seed, ROWS_TO_TUNE_ON) if rounds is None else [])
        ]
        self.rounds, self._used_in_tuning = self._tune({}) if rounds is None else (rounds, set())
        self.native = _advance(lightgbm.Booster(self._settings, self._data), self.rounds)

    @cached_property
    def trees(self) -> TreeModel | None:
        """The booster as our trees, or None if a column has more splits than our bins hold."""
        converted = read_booster(self.native.model_to_string(), self._train.levels)
        outputs = self.native.num_model_per_iteration()
        return converted and TreeModel(*converted, outputs, self._link)

    def predict(self, x: Floats) -> Floats:
        return self.trees.predict(x) if self.trees else self.predict_once(x)

    def predict_once(self, x: Floats) -> Floats:
        return self._link(_scores(self.native, x))

    def uses(self, columns: Columns) -> bool:
        return self.trees.uses(columns) if self.trees else True

    def replacer(self, x: Floats) -> Replacer:
        return self.trees.replacer(x) if self.trees else super().replacer(x)

    def terms(self) -> Terms:
        if self.trees:
            return self.trees.terms()
        count, columns = self.native.num_model_per_iteration(), range(self._train.n_columns)
        term = Term(tuple(columns), partial(_scores, self.native), np.eye(count))
        return Terms.under(self._link, np.zeros(count), [term])

    def refit_without(self, columns: Columns) -> Model | None:
        """Refit on the same bins, with no gain from these columns. The trees before their first
        split would come out the same, so those are kept.
        """
        if self.trees is None or self._train.outcome.offset:
            return None
        is_allowed = [int(at not in columns) for at in range(self._train.n_columns)]
        barred = {"feature_contri": is_allowed}
        rounds = self._tune(barred)[0] if self._used_in_tuning & set(columns) else self.rounds
        kept = min(self.trees.trees_before(columns) // self.trees.outputs, rounds)
        early = replace(self.trees.first(kept * self.trees.outputs), link=identity)
        if kept == rounds:
            return replace(early, link=self._link)
        early_scores = early.predict(self._train.x).ravel("F") if kept else None
        self._data.set_field("init_score", early_scores)
        late = _advance(lightgbm.Booster(self._settings | barred, self._data), rounds - kept)
        return _Continued(early, late, self._link)

    def watch(self, rows: Sample, offset: Floats | None) -> lightgbm.Booster:
        """The native booster, which from now on keeps its loss on these held-out rows."""
        return self.native.add_valid(self._dataset(rows, offset, self._data), "held_out")

    def cut_back(self, rounds: int) -> None:
        self.rounds = rounds
        while self.native.current_iteration() > rounds:
            self.native.rollback_one_iter()

    def _dataset(
        self, rows: Sample, offset: Floats | None, binned_as: lightgbm.Dataset | None = None
    ) -> lightgbm.Dataset:
        if self._intercept is not None:
            offset = np.full((len(rows), 1), self._intercept)
        return _dataset(rows, self._labels(rows.outcome.y), offset, self._settings, binned_as)

    def _tune(self, barred: Settings) -> tuple[int, set[int]]:
        """The best number of rounds, and the columns that the tuning fits split on."""
        boosters = [
            lightgbm.Booster(self._settings | barred, train).add_valid(test, "inner")
            for train, test in self._tuning
        ]
        rounds = _best_rounds(boosters, patience=PATIENCE / self._settings["learning_rate"])
        splits = np.sum([booster.feature_importance() for booster in boosters], axis=0)
        return rounds, set(np.flatnonzero(splits).tolist())


@dataclass(frozen=True)
class _Continued(Model):
    """The trees that a refit kept, and those that it added."""

    early: Model
    late: lightgbm.Booster
    link: Link

    def predict(self, x: Floats) -> Floats:
        return self.link(self.early.predict(x) + _scores(self.late, x))


def grow_together(
    boosters: Sequence[Booster], held_out: Sequence[tuple[Sample, Floats | None]]
) -> None:
    """Grow boosters that have no trees yet, to the number that is best for their held-out rows."""
    watching = [each.watch(*rows) for each, rows in zip(boosters, held_out, strict=True)]
    rounds = _best_rounds(watching, patience=PATIENCE / watching[0].params["learning_rate"])
    for each in boosters:
        each.cut_back(rounds)


def columns_beating_decoys(
    train: Sample, params: Mapping[str, float], seed: Seed, offset: Floats | None
) -> Columns:
    """The columns whose best split in a pilot fit beats those of random columns; at least one."""
    n_real = train.n_columns
    decoys = seed.at("decoys").rng().random((len(train), DECOYS))
    train = replace(train, x=np.hstack([train.x, decoys]), levels=train.levels + (0,) * DECOYS)
    objective, labels, _ = _objective(train)
    settings = {**FIXED, **params, **objective, "seed": seed.integer()}
    data = _dataset(train, labels(train.outcome.y), offset, settings)
    split = tuning_splits(train, seed, 1)[0]
    pilot = lightgbm.Booster(settings, data.subset(split.train.tolist()))
    pilot.add_valid(data.subset(split.test.tolist()), "inner")
    _best_rounds([pilot], patience=3 * PATIENCE / settings["learning_rate"])
    columns, gains = read_gains(pilot.model_to_string())
    best = np.array([gains[columns == at].max(initial=0) for at in range(train.n_columns)])
    threshold = min(DECOY_MARGIN * best[n_real:].max(), best[:n_real].max())
    return tuple(np.flatnonzero(best[:n_real] >= threshold).tolist())


def _dataset(
    train: Sample,
    label: Floats,
    offset: Floats | None,
    settings: Settings,
    binned_as: lightgbm.Dataset | None = None,
) -> lightgbm.Dataset:
    if offset is not None and train.outcome.offset:
        offset = offset + train.outcome.offset.values[:, None]
    return lightgbm.Dataset(
        for_trees(train.x),
        label,
        reference=binned_as,
        weight=None if train.has_equal_weights else train.weight,
        init_score=None if offset is None else offset.ravel("F"),
        categorical_feature=[at for at, levels in enumerate(train.levels) if levels],
        params=settings,
    ).construct()


def _objective(train: Sample) -> tuple[Settings, Link, Link]:
    """LightGBM's objective, the way from outcomes to its labels, and from scores to predictions."""
    match train.outcome:
        case Classes(n_classes=2):
            return {"objective": "binary"}, identity, probabilities_from
        case Classes(n_classes=count):
            return {"objective": "multiclass", "num_class": count}, identity, probabilities_from
        case Positive(power=power):
            level, name = train.constant[0], "poisson" if power == 1 else "gamma"
            return {"objective": name}, lambda y: y / level, Rescaled(np.log(level), 1, exponential)
    objective: Settings = {"objective": "regression"}
    if isinstance(train.outcome, Quantile):
        objective = {"objective": "quantile", "alpha": train.outcome.level}
    # LightGBM keeps labels in single precision, which a large offset would swallow.
    mean, scale = mean_and_scale(train.outcome.y, train.weight)
    return objective, lambda y: (y - mean) / scale, Rescaled(mean, scale, identity)


def _best_rounds(boosters: list[lightgbm.Booster], patience: float) -> int:
    def loss_after(more: int) -> float:
        return sum(_advance(booster, more).eval_valid()[0][2] for booster in boosters)

    rounds = best_rounds = 1
    best = loss_after(1)
    least_gain = LEAST_IMPROVEMENT * abs(best)
    while rounds < min(1.2 * best_rounds + patience, MOST_ROUNDS):
        step = 2 + rounds // 8
        rounds += step
        if (loss := loss_after(step)) < best - least_gain:
            best, best_rounds = loss, rounds
    return best_rounds


def _advance(booster: lightgbm.Booster, rounds: int) -> lightgbm.Booster:
    for _ in range(rounds):
        if booster.update():  # no split is left
            break
    return booster


def _scores(booster: lightgbm.Booster, x: Floats) -> Floats:
    scores = booster.predict(for_trees(x), raw_score=True, num_threads=1)
    return np.asarray(scores).reshape(len(x), -1)
