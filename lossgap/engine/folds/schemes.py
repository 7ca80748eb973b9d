"""The evaluation schemes: on held-out rows, in sample, out of bag, and with no fit at all."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np

from lossgap.engine.folds.fold import FitSettings, Fold, Probe
from lossgap.engine.folds.whole import Whole
from lossgap.engine.options import CrossFitOptions
from lossgap.models.learners import Learner
from lossgap.models.learners.forest import RandomForest
from lossgap.models.learners.model import FoldByFold
from lossgap.models.losses import Loss
from lossgap.models.samplers.pool import MOST_DONORS, DonorPool, MutualPool, PartPool, Pool
from lossgap.numerics.arrays import Columns, Floats, Ints
from lossgap.numerics.seeds import Seed
from lossgap.tables.design.basis import Basis
from lossgap.tables.sample import Sample
from lossgap.tables.splits import Split, bootstrap, main_splits, some_of

if TYPE_CHECKING:
    from lossgap.models.learners.fitted_forest import FittedForest

GROUPS, FEWEST_GROUPS, MOST_GROUP_TOTALS = 100, 20, 100_000
# Out-of-bag rows of many trees are scored together, up to this many cells at a time.
CELLS_PER_BATCH = 30_000_000
PART_ROWS = 50_000
PROBE_STRIDE = 17  # every so many pairs of a tree and a row show how predictions move


@dataclass(frozen=True)
class Scheme(ABC):
    """A way to fit models and to choose the rows that they are scored on."""

    n_folds: int
    repeats: int = 1
    is_bootstrap: bool = False
    has_holdout: bool = False

    has_many_folds: ClassVar[bool] = False
    """One fit has more folds than memory holds at once."""

    @classmethod
    def of(cls, options: CrossFitOptions, sample: Sample) -> Self:
        is_bootstrap = options.resampling == "bootstrap"
        return cls(options.folds, options.repeats, is_bootstrap, sample.holdout is not None)

    @abstractmethod
    def folds(self, rows: Sample, settings: FitSettings, seed: Seed, fit: int) -> Iterator[Fold]:
        """Make the fit with this number, and yield its folds."""

    @property
    def n_fits(self) -> int:
        """Of one run of the estimator."""
        return self.repeats

    @property
    def n_models(self) -> int:
        """Of one fit."""
        return 1

    def n_groups(self, rows: Sample) -> int:
        """The random groups of rows that totals are kept by. A wide table affords fewer."""
        return max(min(GROUPS, MOST_GROUP_TOTALS // rows.n_columns), FEWEST_GROUPS)

    def drawn_rows(self, n_rows: int, n_draws: int) -> float:
        """Roughly how many predictions one fit makes for one set of columns."""
        return n_rows * n_draws

    def seconds_per_draw(self, learner: Learner) -> float:
        return learner.seconds_per_draw


class HeldOut(Scheme):
    """Each model is scored on rows that it has not seen: a fold, a holdout, or those out of bag."""

    @property
    def n_fits(self) -> int:
        return 1 if self.has_holdout else self.n_folds * self.repeats

    def drawn_rows(self, n_rows: int, n_draws: int) -> float:
        return n_rows * n_draws / self.n_folds

    def split(self, rows: Sample, seed: Seed, fit: int) -> Split | None:
        """The split with this number, or None if the rows are too few to have so many."""
        if self.is_bootstrap:
            return bootstrap(rows, seed.at("bootstrap", fit))
        repeat, fold = divmod(fit, self.n_folds)
        splits = main_splits(rows, self.n_folds, seed.at("folds", repeat))
        return splits[fold] if fold < len(splits) else None

    def folds(self, rows: Sample, settings: FitSettings, seed: Seed, fit: int) -> Iterator[Fold]:
        if split := self.split(rows, seed, fit):
            train, test, seed = rows.take(split.train), rows.take(split.test), seed.at(fit)
            model, mass = settings.learner.fit(train, seed), float(rows.weight[split.test].sum())
            # A short stretch of time holds too little of a column's range to shuffle within.
            is_serial = rows.period is not None
            yield Fold(
                settings,
                seed,
                rows,
                train,
                test,
                model,
                mass,
                fit,
                borrows_from_all=is_serial,
                make_pool=self._shared_pool(rows, settings, split),
            )

    def _shared_pool(
        self, rows: Sample, settings: FitSettings, split: Split
    ) -> Callable[[], Pool] | None:
        """The table's regressions leave out single rows, so they serve only independent ones."""
        are_independent = rows.n_clusters == len(rows) and rows.period is None
        is_plain = are_independent and not (self.is_bootstrap or self.has_holdout)
        if not (settings.part and is_plain and len(split.train) <= MOST_DONORS):
            return None
        whole, places = settings.part
        return partial(PartPool, whole.pool, places[split.train], places[split.test])


class InParts(HeldOut):
    """A huge fold a part at a time, and with no copy of its training rows' columns."""

    has_many_folds = True

    def folds(self, rows: Sample, settings: FitSettings, seed: Seed, fit: int) -> Iterator[Fold]:
        if split := self.split(rows, seed, fit):
            seed, count = seed.at(fit), math.ceil(len(split.test) / PART_ROWS)
            (model,) = settings.learner.fit_folds(Basis(rows), [split.train], seed)
            train = rows.only(()).take(split.train)
            donors = some_of(rows, split.train, MOST_DONORS, seed.at("donors"))
            for part in range(count):
                test = rows.take(split.test[part::count])  # from all over, as rows may be sorted
                pool = partial(DonorPool, donors, test.x, seed)
                yield Fold(
                    settings, seed.at(part), rows, train, test, model, len(test), make_pool=pool
                )


class AllFolds(Scheme):
    """The folds of one cross-validation as one, whose rows lend their values to each other.

    On small samples most of a fold's cost is the same at any size, and so is paid once.
    """

    @property
    def n_models(self) -> int:
        return self.n_folds

    def folds(self, rows: Sample, settings: FitSettings, seed: Seed, fit: int) -> Iterator[Fold]:
        whole, places = settings.part or (Whole(rows, seed), np.arange(len(rows)))
        splits, seed = main_splits(rows, self.n_folds, seed.at("folds", fit)), seed.at(fit)
        ends = np.cumsum([len(split.test) for split in splits])
        blocks = [slice(*pair) for pair in pairwise([0, *ends])]

        def fit_all(basis: Basis) -> FoldByFold:
            trains = [places[split.train] for split in splits]
            return FoldByFold(settings.learner.fit_folds(basis, trains, seed), blocks)

        pool = MutualPool(whole.pool, places[np.concatenate([it.test for it in splits])], blocks)
        yield Fold(
            settings,
            seed,
            rows,
            pool.donors,
            pool.donors,
            fit_all(whole.basis),
            mass=len(rows),
            ends=ends,
            make_pool=lambda: pool,
            refit_blocks=lambda columns: fit_all(Basis(whole.basis.sample.without(columns))),
        )


class InSample(Scheme):
    """One model, which is scored on its own training rows."""

    @property
    def n_fits(self) -> int:
        return 1

    def folds(self, rows: Sample, settings: FitSettings, seed: Seed, fit: int) -> Iterator[Fold]:
        seed = seed.at("in_sample")
        yield Fold(settings, seed, rows, rows, rows, settings.learner.fit(rows, seed), len(rows))


class OutOfBag(Scheme):
    """Each tree of a forest is a model, and the rows outside its bag are its test rows."""

    has_many_folds = True

    def drawn_rows(self, n_rows: int, n_draws: int) -> float:
        return 5 * n_rows

    def folds(self, rows: Sample, settings: FitSettings, seed: Seed, fit: int) -> Iterator[Fold]:
        assert isinstance(settings.learner, RandomForest)
        seed = seed.at("out_of_bag", fit)
        forest = settings.learner.grow(rows.net_of_offset(), seed)
        predict_out_of_bag = cache(forest.predict_out_of_bag)

        def model_loss(loss: Loss[Any], segment: int | None) -> float:
            own = rows.rows_in(segment)
            predictions = rows.outcome.plus_offset(predict_out_of_bag())[None, own]
            return float(loss.mean(rows.outcome.take(own), rows.weight[own], predictions)[0])

        out_of_bag = forest.bags == 0
        usable = np.flatnonzero(out_of_bag.sum(axis=1) > 1)
        per_batch = max(3 * CELLS_PER_BATCH // (len(rows) * (rows.n_columns + 50)), 1)
        binned = replace(rows, x=cast(Floats, forest.bins))  # bins shuffle as well as values
        for start in range(0, len(usable), per_batch):
            trees = usable[start : start + per_batch]
            tree = np.repeat(np.arange(len(trees)), out_of_bag[trees].sum(axis=1))
            test = np.flatnonzero(out_of_bag[trees]) - tree * len(rows)
            probed = (trees[tree[::PROBE_STRIDE]], test[::PROBE_STRIDE])
            model = forest.tree_by_tree(trees[tree])
            yield Fold(
                replace(settings, draws=1),  # a row is shuffled anew for each tree
                seed.at(start),
                rows,
                rows,
                binned.take(test),
                model,
                mass=len(trees),
                ends=np.cumsum(np.bincount(tree)),
                model_loss=model_loss,
                unbinned=partial(_probe_of_trees, forest, rows, *probed),
                shuffle=model.shuffled,
            )


def _probe_of_trees(forest: "FittedForest", rows: Sample, trees: Ints, test: Ints) -> Probe:
    """Each of the test rows with the mean of its own trees, which take real values for bins."""
    model, bins = forest.tree_by_tree(trees), cast(Floats, forest.bins[test])
    own, place, counts = np.unique(test, return_inverse=True, return_counts=True)
    order, starts = np.argsort(place, kind="stable"), np.cumsum(counts) - counts
    replacer, plus_offset = model.replacer(bins), rows.outcome.take(test).plus_offset

    def by_row(predictions: Floats) -> Floats:
        sums = np.add.reduceat(plus_offset(predictions).take(order, axis=-2), starts, axis=-2)
        return np.asarray(sums / counts[:, None])

    def predict_with(columns: Columns, draws: Floats) -> Floats:
        drawn = forest.binning.transform(draws, columns).take(place, axis=1)
        return by_row(replacer(columns, cast(Floats, drawn)))

    return Probe(rows.x[own], rows.weight[own] * counts, by_row(model.predict(bins)), predict_with)


@dataclass(frozen=True)
class NoFit(Scheme):
    """The caller's fitted model, which is scored on all rows, some whole groups at a time.

    The rows outside a fold serve only to fit its samplers.
    """

    most_groups: int = GROUPS
    seconds_per_row: float = 0
    """A rough time for the model to predict one row with a replaced column."""

    @property
    def n_fits(self) -> int:
        return self.n_folds

    @property
    def n_models(self) -> int:
        return 0

    def n_groups(self, rows: Sample) -> int:
        return min(self.most_groups, super().n_groups(rows))

    def drawn_rows(self, n_rows: int, n_draws: int) -> float:
        return n_rows * n_draws / self.n_folds

    def seconds_per_draw(self, learner: Learner) -> float:
        return self.seconds_per_row

    def folds(self, rows: Sample, settings: FitSettings, seed: Seed, fit: int) -> Iterator[Fold]:
        assert settings.groups is not None
        is_test = settings.groups[rows.cluster] % self.n_folds == fit
        if not is_test.any():
            return
        seed, test = seed.at("fitted", fit), rows.take(np.flatnonzero(is_test))

        def make_pool() -> DonorPool:
            donors = some_of(rows, np.flatnonzero(~is_test), MOST_DONORS, seed.at("donors"))
            return DonorPool(donors, test.x, seed)

        yield Fold(
            settings,
            seed,
            rows,
            rows.only(()),  # for the best constant
            test,
            settings.learner.fit(rows, seed),
            mass=float(rows.weight[is_test].sum()),
            is_fitted=True,
            borrows_from_all=True,
            make_pool=make_pool,
        )
