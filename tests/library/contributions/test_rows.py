import csv
import io

import lightgbm
import numpy as np
import polars as pl
import pytest
from pytest import approx
from scipy import special
from sklearn.linear_model import LinearRegression, LogisticRegression

import lossgap
from lossgap import InputError
from lossgap.analysis.workflow import Analysis
from lossgap.engine import runner
from lossgap.engine.plan import Plan
from lossgap.questions.contributions import stage
from lossgap.questions.contributions.files import RowFiles
from lossgap.questions.contributions.new_rows import NewRows
from lossgap.report.page import report_html
from lossgap.spec import Spec
from tests.helpers import censored_table, linear_table, messy_table, quick, study_of
from tests.models import pipeline, shops

FEW_TREES = {"n_estimators": 10}
LEARNERS = [
    "linear",
    "additive",
    {"name": "additive_boosting", "params": FEW_TREES},
    {"name": "random_forest", "params": FEW_TREES},
]


def parts(frame):
    return frame.select("^contribution:.*$").to_numpy()


def totals(frame):
    return frame["base"].to_numpy() + parts(frame).sum(axis=1)


def test_a_learners_rows_are_explained_by_the_fold_that_held_them_out():
    table = linear_table(100)
    result = quick(table, explain=True, learner={"name": "linear", "params": {"alpha": 0}})
    frame, x = result.contributions, np.column_stack([table[name] for name in "abcd"])
    assert frame.columns[:6] == ["row", "id", "class", "base", "score", "prediction"]
    assert np.mean((frame["prediction"].to_numpy() - table["y"]) ** 2) == approx(
        result.methods[0].model.loss
    )
    assert frame["base"].n_unique() == 5
    is_held_out = (frame["base"] == frame["base"][0]).to_numpy()
    design = np.column_stack([np.ones(100), x])[~is_held_out]
    slopes = np.linalg.lstsq(design, table["y"][~is_held_out])[0][1:]
    assert parts(frame)[is_held_out] == approx((slopes * (x - x.mean(axis=0)))[is_held_out])
    assert (result.explanation.method, result.explanation.scale) == ("exact", "target")


@pytest.mark.parametrize("learner", LEARNERS[2:], ids=["boosting", "forest"])
@pytest.mark.parametrize(("classes", "positive"), [(0, None), (2, "low"), (2, "mid"), (3, None)])
def test_they_add_up_on_both_scales_for_the_class_that_is_shown(learner, classes, positive):
    table, spec = messy_table(120, classes=classes), {"learner": learner, "positive": positive}
    result = quick(table, explain=True, **spec)
    scores = result.contributions
    predictions = quick(table, explain={"scale": "prediction"}, **spec).contributions
    assert totals(scores) == approx(scores["score"].to_numpy())
    assert totals(predictions) == approx(scores["prediction"].to_numpy())
    assert len(scores) == 120 * (3 if classes == 3 else 1)
    if classes == 2:
        link = special.expit if result.explanation.scale == "log_odds" else np.asarray
        chances = scores["prediction"].to_numpy()
        assert link(scores["score"].to_numpy()) == approx(chances)
        own = np.where(np.array(table["y"]) == positive, chances, 1 - chances)
        assert -np.log(own).mean() == approx(result.methods[0].model.loss)
        assert set(scores["class"]) == {positive}


def test_rows_keep_the_tables_order_and_those_without_a_target_are_explained_too():
    table = linear_table(120) | {
        "time": np.arange(120.0)[::-1],
        "kind": ["u", "v"] * 59 + ["w"] * 2,
    }
    truth = 2 * table["a"] + table["b"]
    table["y"][-2:] = np.nan
    for learner in LEARNERS:
        frame = quick(table, explain=True, time_order="time", learner=learner).contributions
        assert frame["row"].to_list() == list(range(120))
        assert totals(frame) == approx(frame["score"].to_numpy())
        assert np.corrcoef(frame["score"], truth)[0, 1] > 0.7


def test_extreme_units_offsets_and_survival_are_on_the_users_scale():
    table = linear_table(100)
    huge = quick(table | {"y": 1e15 * table["y"]}, explain=True).contributions
    assert parts(huge) == approx(1e15 * parts(quick(table, explain=True).contributions))

    counts = np.random.default_rng(0).poisson(np.exp(1 + table["a"] / 2 + table["d"]))
    table = {"a": table["a"], "b": table["b"], "log_years": table["d"], "y": counts}
    spec = {"explain": True, "loss": "poisson", "offset": "log_years"}
    frame = quick(table, **spec).contributions
    assert np.exp(totals(frame)) == approx(frame["prediction"].to_numpy())
    assert np.ptp(frame["base"].to_numpy() - table["log_years"]) < 0.2
    frame = quick(table, learner=LEARNERS[3], **spec).contributions
    assert totals(frame) == approx(frame["prediction"].to_numpy())

    table = censored_table(150)
    frame = quick(table, event="status", explain=True).contributions
    assert np.corrcoef(frame["contribution:a"], table["a"])[0, 1] > 0.95
    with pytest.raises(InputError, match="competing risks"):
        quick(censored_table(150, causes=2), event="status", event_values=[1, 2], explain=True)


def test_a_family_is_one_player_unless_families_is_false():
    table = linear_table(200, rho=0.999)
    result = quick(table, explain=True, families=True)
    assert result.contributions.columns[6:] == [f"contribution:{n}" for n in ("a + c", "b", "d")]
    family = next(each for each in result.reasons(0).reasons if each.feature == "a + c")
    assert family.value == {"a": table["a"][0], "c": table["c"][0]}
    assert len(quick(table, explain=True, families=False).contributions.columns) == 10
    some = quick(table, explain=True, features=["a"], groups={"b": ["c", "d"], "ac": ["a", "c"]})
    assert [name[13:] for name in some.contributions.columns[6:]] == ["a", "b (column)", "b"]


def test_a_fitted_model_needs_no_target():
    x, y = shops(200, classes=2)
    model = lightgbm.LGBMClassifier(n_estimators=10, verbosity=-1).fit(x, y)
    result = lossgap.importance(x, model=model, explain=True, positive="high")
    assert result.contributions["prediction"].to_numpy() == approx(model.predict_proba(x)[:, 0])
    assert result.contributions["score"].to_numpy() == approx(-model.predict(x, raw_score=True))
    labelled = lossgap.importance(x.assign(y=y), "y", model=model, explain=True, positive="high")
    assert parts(labelled.contributions) == approx(parts(result.contributions))
    assert result.methods == []
    assert result.profiles[0].feature == result.explanation.drivers[0].feature == "floor size"
    assert "floor size" in report_html(result, Spec(explain=True))
    assert "floor size" in result._repr_html_()
    with pytest.raises(InputError, match="no target"):
        result.to_frame()
    with pytest.raises(InputError, match=r"'target' is required.*explain"):
        lossgap.importance(x, model=model)
    with pytest.raises(InputError, match="it has 1"):
        lossgap.importance(x[:1], model=model, explain=True)


def test_a_baseline_is_the_background():
    (x, y), (before, y_before) = shops(200), shops(200, seed=1, towns=["Cork", "Ayr", "Ely"])
    before["rent"] += 1
    table, spec = x.assign(y=y), {"baseline": before.assign(y=y_before), "explain": True}
    model = pipeline(LinearRegression()).fit(before, y_before)
    frame = lossgap.importance(table, "y", model=model, interval="none", **spec).contributions
    assert frame["base"].to_numpy() == approx(model.predict(before).mean())
    assert frame["prediction"].to_numpy() == approx(model.predict(x))
    rent = quick(table, **spec).contributions["contribution:rent"]
    assert rent.mean() == approx(-rent.std() / x.rent.std(), rel=0.2)


def test_any_other_model_is_sampled_and_says_so():
    table = pl.DataFrame(linear_table(100)).to_pandas()
    x = table.drop(columns="y")
    model = LogisticRegression().fit(x, table.y > 0)
    result = lossgap.importance(x, model=model, explain=True)
    assert (result.explanation.method, result.explanation.scale) == ("sampled", "log_odds")
    assert [each.handled for each in result.warnings if each.code == "sampled_contributions"] == [
        True
    ]
    assert parts(result.contributions) == approx(model.coef_ * (x - x.mean()).to_numpy())


def test_the_pieces_change_nothing_whichever_process_writes_them(monkeypatch):
    table = messy_table(120, classes=3) | {"name": [f"n{at}" for at in range(120)]}
    spec = {"explain": {"id": "name"}, "learner": LEARNERS[2]}
    whole = quick(table, **spec)
    monkeypatch.setattr(stage, "CELLS_IN_A_PIECE", 200)
    parted = quick(table, **spec)
    assert len(parted.row_files().layout.edges) > 3
    assert parts(parted.contributions) == approx(parts(whole.contributions), abs=1e-12)
    assert parted.reasons(id="n119").row == 119
    assert parted.reasons(119).class_ == table["y"][119]
    assert parted.reasons(119, class_="low").score == approx(whole.reasons(119, class_="low").score)
    plan, pieces = Plan(Analysis(study_of(table, interval="none", **spec))), []
    while plan.stages[0].name != "contributions":
        plan = plan.advance(map(plan.run, range(plan.forecast.stage_tasks)))
    plan.run(2, pieces.append)  # with none of the fits that earlier tasks leave behind
    assert pl.read_parquet(pieces[-1].content).equals(list(parted.row_files().pieces())[2])
    parted.row_files().write_parquet(file := io.BytesIO())
    assert pl.read_parquet(file.getvalue()).equals(parted.contributions)


def test_ids_and_names_stay_text_and_an_id_is_no_feature():
    table = linear_table(40)
    ids = ["=1+1", "007", "-5", "@x\x1b", "twin", "twin", *(f"c{at}" for at in range(34))]
    result = quick({"=a": table["a"], "y": table["y"], "key": ids}, explain={"id": "KEY"})
    result.row_files().write_csv(file := io.BytesIO())
    header, *lines = csv.reader(io.StringIO(file.getvalue().decode()))
    assert header[6:] == ["contribution:=a"]
    assert [line[1] for line in lines[:4]] == ["'=1+1", "007", "-5", "'@x\\x1b"]
    assert result.contributions["id"].to_list() == ids
    for wanted, message in [("7", "no row has"), ("twin", "2 rows have .* '4', '5'")]:
        with pytest.raises(InputError, match=message):
            result.reasons(id=wanted)

    numbers = 1234567890123456 + np.random.default_rng(0).integers(10**9, size=40)
    result = quick(table | {"key": numbers}, explain={"id": "key"})
    assert result.contributions["id"].to_list() == list(map(str, numbers))
    assert "contribution:key" not in result.contributions.columns


def test_shaps_object_holds_the_same_figures():
    table = messy_table(60, classes=3)
    result = quick(table, explain=True)
    found, frame = result.to_shap(), result.contributions
    assert found.shape == (60, len(frame.columns) - 6, 3)
    assert (found.base_values + found.values.sum(axis=1)).ravel() == approx(
        frame["score"].to_numpy()
    )
    assert found[:, "size"].data == approx(np.array(table["size"], float), nan_ok=True)
    assert quick(linear_table(40), explain=True).to_shap().shape == (40, 4)
    assert quick(table).contributions is None


@pytest.mark.parametrize(
    ("learner", "classes"), list(zip(LEARNERS * 2, [0, 2, 3, 2, 3, 0, 0, 3], strict=True)), ids=str
)
def test_a_stored_learner_explains_new_rows_as_the_job_does_those_without_a_target(
    learner, classes
):
    frame = pl.DataFrame(messy_table(150, classes=classes))
    frame = frame.with_columns(y=pl.when(pl.int_range(150) >= 20).then("y"))
    study, pieces = study_of(frame, explain=True, learner=learner, interval="none"), {}
    runner.run_locally(Analysis(study), write=lambda it: pieces.update({it[:2]: it.content}))
    files = RowFiles(lambda *key: pieces[key])
    found = NewRows(files.layout, pieces["explainer", 0], None).explain(frame[:20].to_dicts())
    for at, item in enumerate(found.items):
        expected = files.reasons(at, None, None)
        assert item.prediction == approx(expected.prediction, abs=1e-3)
        assert [(it.value, approx(it.contribution, abs=1e-3)) for it in item.reasons[:2]] == [
            (it.value, it.contribution) for it in expected.reasons[:2]
        ]
