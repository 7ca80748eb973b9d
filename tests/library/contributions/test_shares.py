import lightgbm
import numpy as np
import pytest
from pytest import approx

import lossgap
from lossgap.report.page import report_html
from lossgap.spec import Spec
from tests.helpers import censored_table, linear_table, messy_table, quick
from tests.models import shops

BRIEF = {"interval": {"subsamples": 4}, "effects": 0, "interactions": 0}


def shares(block):
    return {row.feature: row.share for row in block.drivers}


def assert_adds_up(block):
    assert sum(each.estimate for each in shares(block).values()) == approx(block.model.skill)
    assert all(each.lower <= each.estimate <= each.upper for each in shares(block).values())


def test_a_linear_models_shares_are_pratts_though_a_stand_in_shrinks_the_size():
    # With y = 2a + b + c + noise, a's share is its slope times cov(a, y) / var(y).
    table = linear_table(4000, rho=0.8)
    table["y"] += table["c"]
    result = quick(table, families=False, **BRIEF | {"interval": {}})
    (block,) = result.methods
    assert_adds_up(block)
    for name, truth in {"a": 5.6 / 10.2, "b": 1 / 10.2, "c": 2.6 / 10.2, "d": 0}.items():
        share = shares(block)[name]
        assert share.estimate == approx(truth, abs=3 * share.std_error)
        assert share.std_error < 0.025
    assert block.drivers[0].scaled.estimate < 0.2
    row = result.to_frame("drivers").row(0, named=True)
    assert row["share_upper"] == block.drivers[0].share.upper
    page, points = report_html(result, Spec(target="y")), 100 * row["share_estimate"]
    assert "the shares add up to it" in page
    assert f"points, it gets {points:.0f} from a, " in page


@pytest.mark.parametrize(
    "spec",
    [
        {"learner": {"name": "gradient_boosting", "params": {"n_estimators": 20}}},
        {"learner": {"name": "random_forest", "params": {"n_estimators": 20}}},
        {"loss": "auc"},
        {"loss": "error_rate"},
        {"methods": ["permutation", "loco"], "repeats": 2},
    ],
    ids=str,
)
def test_they_add_up_to_the_skill_and_find_what_drives_it(spec):
    result = quick(messy_table(200, classes=2), **BRIEF | spec)
    for block in result.methods:
        assert_adds_up(block)
        by_size = sorted(shares(block), key=lambda name: -shares(block)[name].estimate)
        assert by_size[:2] == ["size", "town"]


def test_a_driver_that_only_corrects_another_has_a_negative_share_and_the_report_says_why():
    table = linear_table(500, rho=0.8)
    result = quick(table | {"y": table["y"] - table["c"]}, families=False, **BRIEF)
    assert shares(result.methods[0])["c"].upper < 0
    assert "can be negative, as for c," in report_html(result, Spec(target="y"))


def test_each_cause_has_its_own():
    table = censored_table(300, causes=2)
    result = quick(table, event="status", event_values=[1, 2], **BRIEF)
    for block, name in zip(result.methods, "ab", strict=True):
        assert_adds_up(block)
        assert shares(block)[name].estimate > 0.6 * block.model.skill


def test_a_family_that_the_search_finds_has_a_share():
    rng = np.random.default_rng(0)
    common = rng.normal(size=150)
    table = {f"x{at}": common + 0.75 * rng.normal(size=150) for at in range(8)}
    table |= {"other": rng.normal(size=150), "y": common + 1.5 * rng.normal(size=150)}
    (block,) = quick(table, **BRIEF).methods
    assert len(block.drivers[0].columns) > 2
    assert_adds_up(block)
    assert [row.share for row in block.importances if row.family] == [None] * len(
        block.drivers[0].columns
    )


def test_a_fitted_models_methods_have_the_same_shares():
    model = lightgbm.LGBMRegressor(n_estimators=20, verbosity=-1).fit(*shops(seed=1))
    x, y = shops(300)
    first, second = lossgap.importance(x.assign(y=y), "y", model=model, **BRIEF).methods
    assert_adds_up(first)
    assert shares(first) == shares(second)


def test_a_profile_follows_the_contributions_and_shows_no_few_rows():
    table = linear_table(400, noise=0.1)
    table["who"] = ["Ann"] * 4 + ["left"] * 196 + ["right"] * 200
    table["y"] += 3.0 * (np.array(table["who"]) != "left")
    table["a"][-10:] = np.nan
    profiles = {each.feature: each for each in quick(table, **BRIEF).profiles}
    assert list(profiles)[:3] == ["a", "who", "b"]
    assert [point.value for point in profiles["who"].points] == ["right", "left"]
    *curve, gap = profiles["a"].points
    assert (gap.value, gap.rows, gap.apart) == (None, 10, True)
    assert [it.mean for it in curve] == approx([2 * it.value for it in curve], abs=0.2)
    assert min(point.rows for each in profiles.values() for point in each.points) >= 5
