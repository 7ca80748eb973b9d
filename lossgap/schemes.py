"""Ways to pair fitted models with rows to judge them on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import cast

import numpy as np

from lossgap.arrays import Floats
from lossgap.fold import Fold, Recipe
from lossgap.learners.forest import RandomForest
from lossgap.sample import Sample
from lossgap.seeds import Seed
from lossgap.spec import Spec
from lossgap.splits import Split, bootstrap, cross_validation

# Out-of-bag rows of many trees are scored together, up to this many cells at a time.
CELLS_PER_BATCH = 30_000_000


@dataclass(frozen=True)
class Scheme:
    fits: Callable[[Spec], int]
    """How many full models one run of the estimator fits."""
    folds: Callable[[Sample, Spec, Recipe, Seed, int], Iterator[Fold]]
    """Fit the model with this number."""


def held_out_split(sample: Sample, spec: Spec, seed: Seed, index: int) -> Split | None:
    """None where a small subsample has fewer folds than the spec asks for."""
    if spec.resampling == "bootstrap":
        return bootstrap(sample, seed.at("bootstrap", index))
    repeat, fold = divmod(index, spec.folds)
    splits = cross_validation(sample, spec.folds, seed.at("folds", repeat))
    return splits[fold] if fold < len(splits) else None


def _held_out(sample: Sample, spec: Spec, recipe: Recipe, seed: Seed, index: int) -> Iterator[Fold]:
    if split := held_out_split(sample, spec, seed, index):
        train, test, seed = sample.take(split.train), sample.take(split.test), seed.at(index)
        mass = float(sample.weight[split.test].sum())
        yield Fold(recipe, seed, train, test, recipe.learner.fit(train, seed), mass)


def _in_sample(
    sample: Sample, spec: Spec, recipe: Recipe, seed: Seed, index: int
) -> Iterator[Fold]:
    seed = seed.at("in_sample")
    yield Fold(recipe, seed, sample, sample, recipe.learner.fit(sample, seed), len(sample))


def _out_of_bag(
    sample: Sample, spec: Spec, recipe: Recipe, seed: Seed, index: int
) -> Iterator[Fold]:
    """Each tree is a model, and the rows outside its bag are its test rows."""
    assert isinstance(recipe.learner, RandomForest)
    seed = seed.at("out_of_bag", index)
    forest = recipe.learner.grow(sample, seed)

    @cache
    def model_loss() -> float:
        losses = recipe.loss.score(sample, forest.predict_out_of_bag()[None])[0]
        return float(np.average(losses, weights=sample.weight if recipe.loss.is_mean else None))

    out_of_bag = forest.bags == 0
    usable = np.flatnonzero(out_of_bag.sum(axis=1) > 1)
    per_batch = max(3 * CELLS_PER_BATCH // (len(sample) * (sample.n_columns + 50)), 1)
    binned = replace(sample, x=cast(Floats, forest.bins))  # shuffling moves bins as well as values
    for start in range(0, len(usable), per_batch):
        trees = usable[start : start + per_batch]
        tree, rows = np.nonzero(out_of_bag[trees])
        yield Fold(
            replace(recipe, draws=1),  # a row is shuffled anew for each tree
            seed.at(start),
            sample,
            binned.take(rows),
            forest.tree_by_tree(trees[tree]),
            mass=len(trees),
            ends=np.cumsum(np.bincount(tree)),
            model_loss=model_loss,
        )


HELD_OUT = Scheme(lambda spec: spec.folds * spec.repeats, _held_out)
IN_SAMPLE = Scheme(lambda spec: 1, _in_sample)
OUT_OF_BAG = Scheme(lambda spec: spec.repeats, _out_of_bag)
