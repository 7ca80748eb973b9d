import numpy as np
import pytest
from pytest import approx

from benchmarks.shared import friedman
from lossgap import InputError
from lossgap.analysis.workflow import Analysis
from lossgap.engine.plan import Plan
from lossgap.questions.selection import stages as selection
from lossgap.questions.selection.sentences import selection_sentences
from tests.helpers import censored_table, linear_table, messy_table, quick, study_of
from tests.models import score


def select(table, learner="linear", select=True, **spec):
    return quick(
        table, learner=learner, select=select, methods="permutation", draws=1, **spec
    ).selection


def test_skills_are_the_closed_forms():
    """a explains 4 of a variance of 6, and b 1."""
    result = quick(linear_table(3000), select=True, interval={"subsamples": 2})
    found = result.selection
    assert (found.columns, [step.feature for step in found.path[:2]]) == (["a", "b"],) * 2
    assert [step.skill for step in found.path[:2]] == approx([4 / 6, 5 / 6], abs=0.02)
    assert found.path[0].lower < found.path[0].skill < found.path[0].upper < found.path[1].lower
    assert found.full_skill == approx(result.methods[0].model.skill)
    assert selection_sentences(result)[0] == "2 columns are enough: a and b."
    assert select(linear_table(3000), select={"tolerance": 0.2}).columns == ["a"]


def test_one_of_each_pair_and_nothing_else():
    table, rng = friedman(1000, 10), np.random.default_rng(1)
    table |= {f"x{at} copy": table[f"x{at}"] + rng.normal(0, 0.02, 1000) for at in range(1, 6)}
    found = select(table, learner="auto")
    assert sorted(name[:2] for name in found.columns) == ["x1", "x2", "x3", "x4", "x5"]
    assert found.skill > found.full_skill - 0.01


@pytest.mark.parametrize("seed", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_noise_shows_no_skill(seed):
    x = np.random.default_rng(seed).standard_normal((501, 100))
    table = {f"x{at}": values for at, values in enumerate(x[1:])} | {"y": x[0]}
    found = select(table, features="x0")
    assert max(found.skill, *(step.skill for step in found.path)) < 0.05


def test_no_search_sees_the_rows_that_judge_it(monkeypatch):
    seen, judged, table = [], [], linear_table()
    real_surrogate, real_score = selection.Surrogate, selection.Folds.score

    def surrogate(sample, keep):
        seen.append(set(sample.outcome.y))
        return real_surrogate(sample, keep)

    def scoring(self, model, train, test):
        judged.append((set(train.outcome.y), set(test.outcome.y)))
        return real_score(self, model, train, test)

    monkeypatch.setattr(selection, "Surrogate", surrogate)
    monkeypatch.setattr(selection.Folds, "score", scoring)
    select(table)
    assert [len(rows) for rows in seen] == [300, *[240] * 5]
    assert all(train in seen[1:] and not train & test for train, test in judged)


def test_costs_and_columns_to_keep():
    table = linear_table(2000, rho=0.999)
    assert set(select(table, select={"costs": {"a": 50}}).columns) == {"b", "c"}
    found = select(table, select={"costs": {"c": 50, "b": 0}, "keep": "d"})
    assert (found.columns, found.cost) == (["d", "b", "a"], approx(2))


def test_a_sum_of_the_causes_is_dropped_again():
    table = linear_table(3000, noise=0.3)
    table["c"] = 2 * table["a"] + table["b"] + table["c"]
    assert select(table).columns == ["a", "b"]


def test_columns_that_matter_only_together():
    table = linear_table(1500)
    table["y"] = np.sign(table["b"]) * np.sign(table["d"]) + table["y"] / 100
    learner = {"name": "gradient_boosting", "params": {"n_estimators": 60}}
    assert set(select(table, learner=learner).columns) == {"b", "d"}


def test_other_outcomes_and_splits():
    assert set(select(messy_table(600, classes=3)).columns) == {"size", "town"}
    assert select(messy_table(600, classes=2), loss="auc").columns[0] == "size"
    assert select(censored_table(), event="status").columns == ["a"]
    table = linear_table(1000) | {"later": np.arange(1000) % 3 == 0, "t": np.arange(1000)}
    for spec in ({"holdout": "later"}, {"time_order": "t"}, {"cluster": "t"}):
        result = quick(table, select=True, **spec)
        assert result.selection.columns == ["a", "b"]
        assert result.selection.full_skill == approx(result.methods[0].model.skill)


def test_rounds_are_forecast_and_spread_over_tasks():
    table = friedman(20_000, 6)
    plan = Plan(
        Analysis(study_of(table, select=True, learner="gradient_boosting", interval="none"))
    )
    tasks = {stage.name: stage.cost.n_tasks for stage in plan.stages}
    assert (tasks["searches"], tasks["trials"] > 10) == (6, True)


def test_what_is_refused():
    for select_, reason in [
        ({"keep": "y"}, "select.keep: 'y' is not in the model"),
        ({"costs": {"e": 1}}, "no column 'e'"),
        ({"costs": {"a": -1}}, "greater than or equal to 0"),
        ({"tolerence": 1}, "Did you mean 'tolerance'"),
    ]:
        with pytest.raises(InputError, match=reason):
            select(linear_table(), select=select_)
    with pytest.raises(InputError, match="never refitted"):
        score(linear_table(), lambda x: x.a, select=True)
