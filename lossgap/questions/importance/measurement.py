"""The measurement of one method's importances: which gaps to take, and their totals."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from lossgap.engine.folds.fold import Fold
from lossgap.engine.folds.schemes import AllFolds, NoFit
from lossgap.engine.measurement import Fits, Key, Measurement, Work
from lossgap.numerics.arrays import Floats
from lossgap.numerics.timings import rough_seconds
from lossgap.questions.importance.features import Feature
from lossgap.questions.importance.loss_gap import loss_gaps
from lossgap.questions.importance.methods.base import Method, Term
from lossgap.tables.design.screening import design_cells

ROUNDING = 1e-11  # of the baseline's loss
MANY_DRAWS, FEWEST_DRAWS = 100, 10
LONGEST_TERM = 5.0  # seconds


class Gaps(NamedTuple):
    """Some terms of the contrast. Without any, it stands for the model's own losses."""

    terms: Sequence[Term] = ()
    draws: range | None = None
    """Its share of their draws, unless it makes them all."""


class GapTotals(NamedTuple):
    """Weighted sums in one view, over each random group of the table or else each subsample.

    Arrays have shape (n_sums,) unless noted.
    """

    weight: Floats
    baseline_loss: Floats
    null_gap: Floats
    """The gap when nothing is removed."""
    gap: Floats
    """Shape (n_sums, n_features)."""
    scaled_by_fold: Floats
    """The same with each fold's gap over its own baseline, where the method scales them so."""
    pairing: Floats
    """Shape (n_features,): the part of the groups' squares that comes from the chance of who gave
    to whom. It is in the recipients' totals and again in the donors', but counts once."""
    model_loss: float


class Importances(Measurement[Gaps]):
    """One method's importances of some features."""

    def __init__(self, fits: Fits, method: Method, features: Sequence[Feature]) -> None:
        crossfit, self.method, self._n_features = fits.crossfit, method, len(features)
        subsample_size = crossfit.options.interval.subsample_size or len(crossfit.sample) // 2
        self._contrast = method.contrast(
            {each.name: each.columns for each in features},
            crossfit.sample.n_columns,
            size_ratio=fits.n_rows / subsample_size,
        )
        is_fitted, n_terms = isinstance(fits.scheme, NoFit), self._contrast.most_terms()
        draws, per_term = crossfit.options.draws, _term_seconds(fits, method)
        self._shares = 1
        if method.averages == "losses" and draws > MANY_DRAWS and not is_fitted:
            wanted = math.ceil(per_term / max(LONGEST_TERM, fits.seconds))
            self._shares = min(wanted, draws // FEWEST_DRAWS)
        # `GapTotals.pairing` is a sum of squares, so it must be taken after the terms are mixed.
        self._is_one_item = is_fitted and not self._contrast.is_identity
        n_refits = 0 if is_fitted else method.refits * n_terms + method.regresses_fitted_values
        work = Work(
            n_items=1 if self._is_one_item else n_terms * self._shares,
            seconds=n_terms * per_term + n_refits * fits.seconds,
            refits=n_refits,
            draws=n_terms * max(draws, 2 if method.averages == "predictions" else 1),
        )
        super().__init__(fits, work)

    def items(self, fold: Fold) -> Sequence[Gaps]:
        terms = self._contrast.terms(fold.seed)
        if self._is_one_item:
            return [Gaps(terms), Gaps()]
        edges = [fold.settings.draws * at // self._shares for at in range(self._shares + 1)]
        shares = [range(*pair) for pair in pairwise(edges)] if self._shares > 1 else [None]
        return [*(Gaps([term], share) for term in terms for share in shares), Gaps()]

    def measure(self, fold: Fold, item: Gaps) -> Iterator[tuple[Key, Floats]]:
        if not fold.views:
            return
        if not item.terms:
            yield from self._losses(fold)
            return
        part = len(item.draws) / fold.settings.draws if item.draws else 1
        drawing = fold.with_settings(share=item.draws) if item.draws else fold
        mixed: dict[tuple[int, int], Any] = defaultdict(float)
        for term in item.terms:
            for view, totals in loss_gaps(drawing, self.method, term.removed).items():
                for feature, weight in term.weights:
                    mixed[view, feature] += part * weight * totals
        for (view, feature), totals in mixed.items():
            yield ("gap", view, feature), totals.sum(axis=0)
            if fold.is_fitted:
                yield ("pairing", view, feature), np.sum(totals[1:] ** 2)
            if self.method.regresses_fitted_values:
                yield ("scaled", view, feature), totals.sum(axis=0) / _overall_loss(fold, view)

    def totals_in(self, view: int) -> GapTotals | None:
        """None if the view's loss was undefined on every fold."""
        if (weight := self.totals.get(("weight", view))) is None:
            return None

        def total(*key: str | int) -> Floats:
            return self.totals.get(key, 0 * weight).ravel()

        def by_feature(name: str) -> Floats:
            return np.column_stack([total(name, view, at) for at in range(self._n_features)])

        baseline, null, gap = total("baseline", view), total("null", view), by_feature("gap")
        # Rounding error has a tiny spread too, and so would pass for significant.
        rounding = ROUNDING * weight.ravel() * baseline.sum() / weight.sum()
        gap = np.where(np.abs(gap - null[:, None]) <= rounding[:, None], null[:, None], gap)
        return GapTotals(
            weight=weight.ravel(),
            baseline_loss=baseline,
            null_gap=null,
            gap=gap,
            scaled_by_fold=by_feature("scaled"),
            pairing=np.array([total("pairing", view, at)[0] for at in range(self._n_features)]),
            model_loss=float(total("model", view).sum() / weight.sum()),
        )

    def _losses(self, fold: Fold) -> Iterator[tuple[Key, Floats]]:
        for at, view in fold.views.items():
            yield ("weight", at), (weight := view.totals(np.ones(len(view.full))))
            yield ("baseline", at), view.totals(view.baseline)
            if fold.model_loss and not self.fits.on_subsamples:
                yield ("model", at), weight * fold.model_loss(view.loss, view.segment)
            else:
                yield ("model", at), view.totals(view.full)
        if self.method.regresses_fitted_values:
            for at, totals in loss_gaps(fold, self.method, ()).items():
                yield ("null", at), totals.sum(axis=0)


def _overall_loss(fold: Fold, at: int) -> float:
    """The fold's mean loss of the best constant of all rows; NaN in place of zero."""
    view = fold.views[at]
    constant = view.loss.constant(fold.rows.outcome, fold.rows.weight)
    losses = view.losses(np.tile(constant, (1, len(fold.test), 1)))[0]
    return float(np.average(losses, weights=view.units.weight)) or np.nan


def _term_seconds(fits: Fits, method: Method) -> float:
    """A rough time to take one loss gap on one fit, apart from any refit."""
    crossfit, rows = fits.crossfit, fits.n_rows
    drawn = fits.scheme.drawn_rows(rows, crossfit.options.draws)
    predicting = fits.drawing_seconds(crossfit.options.draws)
    if method.refits and not isinstance(fits.scheme, NoFit):
        predicting = 0
    cells = design_cells(crossfit.sample, fitted := min(rows, 50_000))
    sampling = rough_seconds("own draws", fitted, drawn, cells)
    if isinstance(fits.scheme, AllFolds):  # whose regressions are shared
        sampling = rough_seconds("shared draws", drawn, cells)
    # Columns that a model never uses get no draws.
    used = (20 + rows**0.5 / 4) / crossfit.sample.n_columns
    used = min(used, 1) if fits.learner.learner.selects_columns else 1
    scoring = 2e-4 + 3e-5 * (len(crossfit.views) - 1)
    return float(scoring + used * (predicting + method.uses_sampler * sampling))
