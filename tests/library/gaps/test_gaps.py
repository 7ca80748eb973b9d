"""Gaps and their parts, against closed forms."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from sklearn.linear_model import LinearRegression, LogisticRegression

import lossgap
from tests.helpers import linear_table, quick, warned
from tests.models import pipeline, score, shops

MAY = pd.DataFrame(linear_table(600, seed=1))


def june(rows=500, a=0.0, step=0.0, seed=2):
    table = pd.DataFrame(linear_table(rows, seed))
    return table.assign(a=table.a + a, y=table.y + 2 * a + step)


def formula(x):
    return 2 * x.a + x.b


def against(table, baseline=MAY, model=formula, **spec):
    return score(table, model, baseline=baseline, interval="none", draws=1, **spec)


def gaps(result):
    return {gap.of: gap for gap in result.gaps}


def parts(gap):
    return {part.feature: part for part in gap.parts}


def causes(result):
    return [(alert.code, alert.feature) for alert in result.alerts]


def test_a_models_gaps_are_differences_of_means_that_its_terms_split():
    table = june(a=0.6)
    found = gaps(result := against(table))
    for of, figure in {
        "outcome": lambda x: x.y,
        "prediction": formula,
        "loss": lambda x: (formula(x) - x.y) ** 2,
    }.items():
        gap, welch = found[of], stats.ttest_ind(figure(table), figure(MAY), equal_var=False)
        assert (gap.segment, gap.versus) == ("current", "baseline")
        assert gap.estimate == approx(figure(table).mean() - figure(MAY).mean())
        assert gap.upper - gap.lower == approx(np.ptp(welch.confidence_interval()), rel=0.2)
        total = sum(part.estimate for part in gap.parts) + gap.unexplained.estimate
        assert total == approx(gap.estimate)
    split = parts(found["prediction"])
    assert split["a"].estimate == approx(2 * (table.a.mean() - MAY.a.mean()), rel=0.05)
    assert (split["a"].verdict, split["c"].verdict, split["c"].upper) == (
        "matters",
        "negligible",
        0,
    )
    assert causes(result) == [("prediction_moved", "a"), ("outcome_moved", "a")]
    assert against(table, tolerances={"prediction": 2, "outcome": 1}).alerts == []


def test_a_learners_split_is_that_of_oaxaca_and_blinder():
    table, names = june(a=0.5, step=0.4), list("abcd")
    slopes = np.linalg.lstsq(MAY[names].assign(one=1), MAY.y)[0][:4]
    expected = slopes * (table[names].mean() - MAY[names].mean())
    both = pd.concat([table.assign(month="June"), MAY.assign(month="May")])
    by_level = quick(both, between="month")
    assert "month" not in {row.feature for row in by_level.methods[0].importances}
    for gap in (quick(table, baseline=MAY).gaps[0], by_level.gaps[0]):
        assert {it.feature: it.estimate for it in gap.parts} == approx(dict(expected), abs=0.03)
        assert gap.unexplained.estimate == approx(gap.estimate - expected.sum(), abs=0.03)
        assert gap.unexplained.lower > 0
    assert (gap.segment, gap.versus, gap.between) == ("June", "May", "month")


def test_a_wrong_model_is_corrected_in_the_outcomes_split():
    table = june(a=0.8)
    gap = against(table, model=lambda x: x.a + x.b).gaps[0]
    assert parts(gap)["a"].estimate == approx(2 * (table.a.mean() - MAY.a.mean()), abs=0.12)
    assert gap.unexplained.lower < 0 < gap.unexplained.upper


def test_a_changed_relation_is_located_and_its_correlate_is_not():
    may, table = (pd.DataFrame(linear_table(600, seed, rho=0.7)) for seed in (1, 2))
    gap = against(table.assign(y=table.y + 0.7 * table.c + 0.5), may).gaps[0]
    assert [(it.feature, it.change) for it in gap.unexplained.located] == [
        ("c", "higher where c is high")
    ]
    assert gap.unexplained.estimate == approx(0.5, abs=0.15)
    assert against(table, may).gaps[0].unexplained.located == []


def test_a_column_that_predicts_nothing_may_shift():
    table = june()
    for moved in (table.assign(d=table.d + 1), table.assign(d=table.d + 30)):
        assert against(moved).alerts == quick(moved, baseline=MAY).alerts == []
    assert against(moved).gaps[0].parts


def test_sets_that_hardly_overlap_get_no_split():
    result = quick(june(a=5), baseline=MAY)
    assert warned(result, "poor_overlap") == [["a"]]
    assert [(gap.of, gap.parts, gap.unexplained) for gap in result.gaps] == [("outcome", [], None)]
    assert causes(result)[0] == ("prediction_moved", "a")
    # Each column overlaps here, but not the two together.
    may, table = (pd.DataFrame(linear_table(600, seed, rho=0.98)) for seed in (1, 2))
    apart = quick(table.assign(c=table.c + 0.9), baseline=may)
    assert "c" in warned(apart, "poor_overlap")[0]


def test_copies_and_weights_count_as_what_they_are():
    table, may = june(200, a=0.3), MAY[:200]
    plain = against(table, may).gaps[0]
    copied = [
        it.assign(id=at * 200 + it.index).loc[it.index.repeat(4)]
        for at, it in enumerate((table, may))
    ]
    for gap in (
        against(*copied, cluster="id").gaps[0],
        against(*(it.drop(columns="id") for it in copied)).gaps[0],
    ):
        assert gap.upper - gap.lower == approx(plain.upper - plain.lower, rel=0.2)
    weighted = [it.assign(w=1 + 3 * (it.b > 0)) for it in (table, may)]
    means = [np.average(it.y, weights=it.w) for it in weighted]
    assert against(*weighted, weight="w").gaps[0].estimate == approx(means[0] - means[1])


def test_the_same_units_in_both_sets_are_paired():
    may = MAY.assign(id=MAY.index)
    later = may.assign(y=may.y + 0.05 + np.random.default_rng(0).normal(0, 0.1, len(may)))
    gap = against(later, may, cluster="id").gaps[0]
    assert 0.03 < gap.lower < gap.upper < 0.07
    assert {(it.estimate, it.p_value) for it in against(MAY).gaps} == {(0, 1)}


def test_a_wave_in_time_widens_the_interval():
    waves = [it.assign(t=it.index, y=it.y + 3 * np.sin(it.index / 40)) for it in (june(600), MAY)]
    serial, plain = (
        against(*waves, **it).gaps[0] for it in ({"time_order": "t"}, {"dependence": "none"})
    )
    assert serial.upper - serial.lower > 3 * (plain.upper - plain.lower)


def test_an_offset_is_a_part_of_its_own():
    table, may = june().assign(base=1.0), MAY.assign(base=0.0)
    table = table.assign(y=table.y + 1)
    found = gaps(against(table, may, offset="base", loss="squared_error"))
    assert parts(found["prediction"])["base"].estimate == approx(1)
    assert parts(found["outcome"])["base"].estimate == approx(1)


def month(seed, classes=2):
    x, y = shops(700, seed, classes)
    return x.assign(y=y)


@pytest.fixture(scope="module")
def booster():
    return lightgbm.LGBMClassifier(n_estimators=30, num_leaves=6, verbose=-1).fit(*shops(900, 0, 2))


@pytest.mark.parametrize(
    ("name", "fault", "words"),
    [
        ("floor size", lambda cells: cells + np.nan, "empty in 100% of rows"),
        ("floor size", lambda cells: np.roll(cells, 1), "much the same"),
        ("floor size", lambda cells: 0 * cells.fillna(0), "always 0"),
        ("town", lambda cells: cells.cat.rename_categories({"Ayr": "Air"}), "a new level, 'Air'"),
        ("town", lambda cells: cells.str.upper() + "!", "a new level"),
        ("town", lambda cells: None, "empty in 100% of rows"),
    ],
)
def test_a_fault_is_named(booster, name, fault, words):
    table = month(2)
    table[name] = fault(table[name])
    result = against(table.to_csv(index=False).encode(), month(1), booster)
    assert result.alerts[0].feature == name
    assert words in result.alerts[0].message


def test_a_broken_member_leaves_its_family_and_a_precise_model_is_held_to_its_errors():
    may, table = (pd.DataFrame(linear_table(600, seed, rho=0.98, noise=0.1)) for seed in (1, 2))
    result = against(
        table.assign(c=table.c / 12), may, lambda x: 1.8 * x.a + x.b + x.c / 5, families=True
    )
    assert result.methods[0].drivers[0].columns == ["a", "c"]
    assert {alert.feature for alert in result.alerts} == {"c"}
    assert {it.feature for it in gaps(result)["loss"].parts if it.verdict == "matters"} == {"c"}


def test_flags_and_rows_whose_outcome_is_not_yet_known(booster):
    table, may = month(2), month(1)
    table["floor size"] += 0.7
    own, other = (booster.predict_proba(it.drop(columns="y"))[:, 0] for it in (table, may))
    late = table.assign(y=table.y.mask(table.index >= 300))
    found = gaps(against(late, may, booster, threshold=0.7, positive="high"))
    assert found["prediction"].estimate == approx(own.mean() - other.mean())
    assert found["flagged"].estimate == approx(np.mean(own >= 0.7) - np.mean(other >= 0.7))
    assert found["flagged"].parts[0].feature == "floor size"
    assert found["flagged"].unexplained.estimate == approx(0, abs=0.04)
    assert found["outcome"].segment_mean == approx(np.mean(table.y[:300] == "high"))
    unlabelled = against(table, may.drop(columns="y"), booster)
    assert list(gaps(unlabelled)) == ["prediction"]
    assert warned(unlabelled, "unlabelled_baseline")


def test_without_a_target_the_predictions_still_raise_an_alert(booster):
    table, may = (month(seed).drop(columns="y") for seed in (2, 1))
    result = lossgap.importance(table.assign(town=None), model=booster, baseline=may, threshold=0.5)
    assert list(gaps(result)) == ["prediction", "flagged"]
    assert causes(result) == [("prediction_moved", "town")]
    assert "empty in 100% of rows" in result._repr_html_()
    by_floor = lossgap.importance(table, model=booster, between="floor")
    assert {gap.of for gap in by_floor.gaps} == {"prediction"}


def test_a_pipeline_gets_both_frames_as_they_are_and_each_class_a_gap():
    table, may = month(2, 3), month(1, 3)
    table["town"] = table.town.cat.rename_categories({"Ayr": "Air"})
    model = pipeline(LogisticRegression()).fit(*shops(300, 0, 3))
    own, other = (model.predict_proba(it).mean(axis=0) for it in (table, may))
    found = [gap for gap in against(table, may, model).gaps if gap.of == "prediction"]
    assert {gap.class_: gap.estimate for gap in found} == approx(
        dict(zip(model.classes_, own - other, strict=True))
    )
    assert "town" in {
        it.feature for it in found[0].parts + found[1].parts if it.verdict == "matters"
    }


def test_what_a_model_makes_of_the_level_itself_explains_no_outcome():
    both = pd.concat([june(400, step=1).assign(g=1), MAY.assign(g=0), june(5).assign(g=2)])
    result = score(both, lambda x: formula(x) + x.g, between="g", interval="none")
    found = gaps(result)
    assert parts(found["prediction"])["g"].estimate == approx(1)
    assert "g" not in parts(found["outcome"])
    assert found["outcome"].unexplained.estimate == approx(1, abs=0.15)
    assert {gap.segment for gap in result.gaps} == {"1"}
    assert warned(result, "small_levels") == [["g"]]


def test_any_number_of_tasks_gives_the_same_gaps(monkeypatch):
    before = quick(june(), baseline=MAY)
    monkeypatch.setattr("lossgap.questions.gaps.sums.LONGEST_TASK", 1e-9)
    monkeypatch.setattr("lossgap.models.learners.linear.Linear.seconds", lambda *_: 1e-9)
    for one, other in zip(before.gaps, quick(june(), baseline=MAY).gaps, strict=True):
        assert (one.upper, one.parts[0].upper) == approx((other.upper, other.parts[0].upper))


@pytest.mark.parametrize(
    ("spec", "code", "words"),
    [
        ({"baseline": MAY.drop(columns="b")}, "columns_differ", "lacks the column 'b'"),
        ({"baseline": MAY.assign(b="x")}, "columns_differ", "'b' holds text such as 'x' there"),
        ({"baseline": MAY.drop(columns="y")}, "columns_differ", "lacks the column 'y'"),
        ({"baseline": MAY[:12]}, "too_few_rows", "it has 12 usable rows"),
        ({"baseline": "absent.csv"}, "unreadable_data", "baseline: cannot read"),
        ({"baseline": MAY, "between": "a"}, "conflicting_fields", "not both"),
        ({"baseline": MAY, "threshold": 0.5}, "conflicting_fields", "two classes"),
        ({"threshold": 0.5}, "conflicting_fields", "it is for gaps"),
        ({"between": "a"}, "invalid_value", "between: 'a' has 500 different values"),
    ],
)
def test_refusals(spec, code, words):
    with pytest.raises(lossgap.InputError, match=words) as raised:
        quick(june(), **spec)
    assert raised.value.code == code


def test_other_classes_and_another_order_of_unnamed_inputs_are_refused():
    with pytest.raises(lossgap.InputError, match=r"tables have .*'mid'"):
        quick(month(1), baseline=month(2, 3))
    unnamed = LinearRegression().fit(MAY[list("abcd")].to_numpy(), MAY.y)
    with pytest.raises(lossgap.InputError, match="another order"):
        against(june(), MAY[list("bacdy")], unnamed)
    assert against(
        june(), MAY[list("bacdy")], unnamed, model_options={"columns": list("abcd")}
    ).gaps


def test_a_learner_leaves_out_what_only_names_the_table():
    may, read = MAY.assign(month="May", old=1, note=1), {"types": {"note": "categorical"}}
    result = quick(june().assign(month="June", note=2), baseline=may, exclude="note", read=read)
    assert warned(result, "columns_differ") == [["month"], ["old"]]
    assert set(parts(result.gaps[0])) == set("abcd")
