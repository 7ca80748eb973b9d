"""The rest: all the columns that are in no driver that matters, removed together."""

import math
from dataclasses import replace

from lossgap.engine.folds.schemes import AllFolds, HeldOut, Scheme
from lossgap.engine.folds.whole import Whole
from lossgap.engine.measurement import Fits
from lossgap.inference.mixed import TestOutcome
from lossgap.numerics.arrays import Columns
from lossgap.questions.importance.agreement import Agreement, Size
from lossgap.questions.importance.features import Feature
from lossgap.questions.importance.measurement import Importances
from lossgap.questions.importance.methods import METHODS
from lossgap.questions.importance.result import Rest
from lossgap.questions.importance.scope import Scope
from lossgap.questions.importance.sizes import VARIANCE_RATIOS, over_rows


def has_rest(scope: Scope, method: str) -> bool:
    """It takes verdicts. Shapley's shares add up, so theirs is the sum of the others."""
    has_verdicts = scope.crossfit.has_interval and scope.test(method) != "none"
    return has_verdicts and METHODS[method].contrast.is_identity


def _scheme_for_refits(scope: Scope) -> Scheme:
    """Folds that share their tuning, where they can. Both sides of the gap gain alike from that."""
    options, sample = scope.crossfit.options, scope.crossfit.sample
    is_shared = scope.has_plain_folds and Whole.is_affordable(sample)
    return (AllFolds if is_shared else HeldOut).of(options, sample)


class RestMeasurement(Importances):
    """It is known only once the verdicts are, so it is taken on the whole table alone.

    A learner is refitted without the columns if its method would draw them given the others, since
    no sampler follows many columns at once.
    """

    def __init__(self, scope: Scope, fits: Fits, method: str, columns: Columns) -> None:
        self.columns, self._is_fitted = columns, bool(scope.model)
        if METHODS[method].is_conditional and not scope.model:
            method, fits = "loco", replace(fits, scheme=_scheme_for_refits(scope))
        super().__init__(fits, METHODS[method], [Feature("rest", [], columns, is_group=True)])

    def rest(self, agreement: Agreement, test: TestOutcome | None, names: list[str]) -> Rest | None:
        if (totals := self.totals_in(0)) is None or not totals.baseline_loss.sum():
            return None
        estimates, ratio = over_rows(totals, totals.baseline_loss), self.method.ratio_to_loco
        if not self._is_fitted:  # whose fits vary too
            deviations = estimates.deviations * math.sqrt(VARIANCE_RATIOS[ratio])
            estimates = estimates.replaced(deviations=deviations)
        if not estimates.has_interval:
            return None
        size = Size(
            *(float(each[0]) for each in (estimates.value, *estimates.limits(agreement.level)))
        )
        p_value = test.p_value() if test else float(estimates.p_values()[0])
        size = replace(agreement, ratio_to_loco=ratio).agreed(size, p_value, p_value, test)
        columns = [names[at] for at in self.columns]
        return Rest(columns=columns, **size._asdict(), p_value=p_value)
