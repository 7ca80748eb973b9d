"""The tests that the power study compares with. Each gives p-values for x1 and for x4."""

from typing import Any

import numpy as np
import statsmodels.api as sm
from hidimstat import CFICV, D0CRT
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures, SplineTransformer

from benchmarks.power_designs import CLASSES, Design
from lossgap.numerics.arrays import Floats

COMPARED = (0, 3)


class Expanded(Pipeline):
    """A ridge regression on a basis, which takes the weights that D0CRT hands it."""

    def fit(self, x: Floats, y: Floats, sample_weight: Floats | None = None) -> "Expanded":
        return super().fit(x, y, ridge__sample_weight=sample_weight)


def regression(design: Design, table: dict[str, Any], term: Floats | None = None) -> list[float]:
    """Wald's tests in the regression that suits the design, with a term in place of x1 if given."""
    blocks = _blocks(design, table)
    if term is not None:
        blocks[0] = term[:, None]
    owner = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    x, y = np.hstack(blocks), table["y"]
    if design.outcome == "survival":
        fit = sm.PHReg(y, x, status=table["status"]).fit()
    else:
        fit, owner = _fit(design, table, sm.add_constant(x)), np.append(-1, owner)
    owner = np.tile(owner, np.size(fit.params) // len(owner))  # one set of slopes for each class
    tested = [np.eye(len(owner))[owner == column] for column in COMPARED]
    return [float(fit.wald_test(each, scalar=True).pvalue) for each in tested]


def _fit(design: Design, table: dict[str, Any], x: Floats) -> Any:
    if design.outcome in CLASSES:
        return sm.MNLogit(table["y"], x).fit(disp=False)
    if design.outcome == "count":
        return sm.Poisson(table["y"], x).fit(disp=False)
    if design.cluster_size > 1:
        return sm.OLS(table["y"], x).fit("pinv", "cluster", {"groups": table["unit"]}, use_t=True)
    if design.is_serial:
        return sm.OLS(table["y"], x).fit("pinv", "HAC", {"maxlags": 15})
    return sm.OLS(table["y"], x).fit()


def distilled(design: Design, table: dict[str, Any]) -> list[float]:
    """hidimstat's distilled randomisation test, without its screening."""
    model = _model(design)
    test = D0CRT(model, model_distillation_x=model, screening_threshold=None, random_state=0)
    test.fit_importance(np.hstack(_blocks(design, table)), table["y"])
    return [float(test.pvalues_[column]) for column in COMPARED]


def conditional(design: Design, table: dict[str, Any]) -> list[float]:
    """hidimstat's cross-fitted conditional permutation test."""
    groups = {column: [column] for column in COMPARED}
    test = CFICV(_model(design), cv=KFold(5), n_permutations=10, features_groups=groups)
    test.fit_importance(np.hstack(_blocks(design, table)), table["y"])
    return [float(p_value) for p_value in test.pvalues_]


def suits_hidimstat(design: Design) -> bool:
    """Whether the columns are numbers, and the outcome is one that a regressor can fit."""
    return not (design.levels or design.outcome in ("survival", "four classes"))


def _model(design: Design) -> Any:
    """The peer is told whether the truth is straight, which lossgap is not."""
    ridge = RidgeCV(np.logspace(-2, 3, 11))
    if "interaction" in design.name:
        return Expanded([("basis", PolynomialFeatures(2)), ("ridge", ridge)])
    is_curved = design.shape or design.followed
    return Expanded([("basis", SplineTransformer()), ("ridge", ridge)]) if is_curved else ridge


def _blocks(design: Design, table: dict[str, Any]) -> list[Floats]:
    """Each column as it is, or as indicators of all its levels but the first."""
    columns = [np.array(table[f"x{at + 1}"])[:, None] for at in range(design.columns)]
    return [1.0 * (c == np.unique(c)[1:]) if c.dtype.kind == "U" else c for c in columns]
