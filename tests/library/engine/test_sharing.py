"""What the default job shares among folds, subsamples and stages, beside the plain way."""

import numpy as np
import pytest
from pytest import approx

import lossgap
from lossgap.analysis.summary import summarise
from lossgap.analysis.workflow import Analysis
from lossgap.engine.folds import schemes, whole
from lossgap.engine.folds.schemes import HeldOut
from lossgap.engine.measurement import Fits
from lossgap.engine.plan import Plan
from lossgap.engine.runner import run_locally
from lossgap.models.learners import additive
from lossgap.questions.importance import scope
from tests.helpers import differences, linear_table, messy_table, rows_of, study_of

FEW = {"interval": {"subsamples": 4}}


def answer(table, **spec):
    return lossgap.importance(table, "y", **FEW | spec).model_dump()


@pytest.mark.parametrize("spec", [{}, {"methods": ["sobol", "loco"]}])
def test_measurements_that_share_fits_give_what_each_would_on_fits_of_its_own(spec, monkeypatch):
    def fits():
        return Plan(Analysis(study_of(messy_table(), **FEW | spec))).forecast.fits

    expected, before = answer(messy_table(), **spec), fits()
    monkeypatch.setattr(Fits, "identity", property(lambda _: object()))
    assert fits() > before
    assert list(differences(answer(messy_table(), **spec), expected)) == []


def test_a_column_that_the_model_never_uses_scores_as_if_it_had_been_drawn(monkeypatch):
    rng = np.random.default_rng(0)
    table = linear_table() | {f"n{at}": rng.normal(size=300) for at in range(8)}
    expected = answer(table, learner="additive")
    assert any(row["estimate"] == 0 for row in expected["methods"][0]["importances"])
    monkeypatch.setattr(additive.AdditiveModel, "uses", lambda *_: True)
    assert list(differences(answer(table, learner="additive"), expected)) == []


def test_no_number_depends_on_which_worker_has_kept_what():
    study = study_of(messy_table(3000) | linear_table(3000), **FEW)
    plan = Plan(Analysis(study))
    while plan.ended is None:
        tasks = range(plan.forecast.stage_tasks)
        plan = plan.advance(Plan(Analysis(study), plan.outputs).run(task) for task in tasks)
    assert summarise(plan.ended) == summarise(run_locally(Analysis(study)))


def gaps_on_subsamples(roles):
    """Of a and b, a row for each subsample. Errors would not do, since they have a floor."""
    spec = {"learner": "additive", "features": ["a", "b"], "effects": 0, "families": False}
    table = linear_table(600, rho=0.7)
    if roles:
        table = {name: np.repeat(values[:300], 2) for name, values in table.items()}
        table |= {"unit": np.arange(600) // 2, "w": 1 + np.arange(600) % 3}
    study = study_of(table, interval={"subsamples": 60}, **spec, **roles)
    (measurement,) = run_locally(Analysis(study)).importance.later_measurements()
    totals = measurement.totals_in(0)
    return totals.gap / totals.weight[:, None]


@pytest.mark.parametrize(
    "roles", [pytest.param({}, marks=pytest.mark.slow), {"cluster": "unit", "weight": "w"}]
)
def test_subsamples_that_share_work_vary_as_those_that_do_not(roles, monkeypatch):
    sharing_all = gaps_on_subsamples(roles)
    monkeypatch.setattr(whole, "MOST_ROWS", 0)
    sharing_folds = gaps_on_subsamples(roles)
    monkeypatch.setattr(scope, "AllFolds", HeldOut)
    plain = gaps_on_subsamples(roles)
    for shared in (sharing_all, sharing_folds):
        assert (shared != plain).all()
        assert shared.std(axis=0) == approx(plain.std(axis=0), rel=0.25)


@pytest.mark.parametrize("method", ["conditional", "permutation"])
def test_huge_folds_score_in_parts_as_they_do_whole_even_if_rows_are_sorted(method, monkeypatch):
    def scored():
        return lossgap.importance(table, "y", methods=method, learner="additive", interval="none")

    table = linear_table(6000, rho=0.7)
    table = {name: values[np.argsort(table["a"])] for name, values in table.items()}
    expected = scored()
    monkeypatch.setattr(schemes, "PART_ROWS", 350)
    monkeypatch.setattr(additive, "MOST_CELLS", 5000 * (len(table) - 1))  # so no basis is shared
    found = scored()
    assert found.methods[0].model.loss == approx(expected.methods[0].model.loss)
    assert found.methods[0].model.baseline_loss == approx(expected.methods[0].model.baseline_loss)
    for name in "ab":
        assert rows_of(found)[name].estimate != rows_of(expected)[name].estimate
        assert rows_of(found)[name].estimate == approx(rows_of(expected)[name].estimate, rel=0.03)
