import numpy as np
import pytest

import lossgap
from tests.helpers import (
    FEW_TREES,
    linear_table,
    messy_table,
    quick,
    rows_of,
    warned,
)

TABLE = linear_table()


BOOSTER = {"name": "gradient_boosting", "params": FEW_TREES}


@pytest.mark.parametrize("table", [TABLE, messy_table(), messy_table(classes=3)])
def test_a_clean_table_draws_no_warning(table):
    assert quick(table, learner="auto").warnings == []


def test_discrete_columns_repeat_by_chance():
    a, b, error = np.random.default_rng(0).integers(3, size=(3, 500))
    assert quick({"a": a, "b": b, "y": a + b + error}).warnings == []


@pytest.mark.parametrize(
    ("change", "code", "columns"),
    [
        ({"z": np.exp(TABLE["y"])}, "leakage", ["z"]),
        ({"z": TABLE["y"] - TABLE["c"]}, "leakage", ["c", "z"]),
        (
            {"y": TABLE["y"] > 0, "z": np.where(TABLE["y"] > 0, TABLE["d"], np.nan)},
            "leakage",
            ["z"],
        ),
        ({"y": TABLE["y"] > 0, "z": np.where(TABLE["y"] > 0, "won", "lost")}, "leakage", ["z"]),
        ({"z": TABLE["a"] + 0.2 * TABLE["d"]}, "correlated", ["a", "z"]),
        ({"z": [f"row {at}" for at in range(300)]}, "identifier", ["z"]),
        ({"z": 3 * np.arange(300)}, "identifier", ["z"]),
        ({"patient_id": np.arange(300) % 60}, "identifier", ["patient_id"]),
        ({"z": ["Paris", "paris.", "Rome"] * 100}, "similar_levels", ["z"]),
        ({"z": ["same"] * 300}, "constant", ["z"]),
        ({"z": [None] * 300}, "constant", ["z"]),
        ({"y": linear_table(seed=1)["y"]}, "weak_model", ["y"]),
        ({"y": ["rare"] * 3 + ["u", "v", "w"] * 99}, "rare_class", ["y"]),
        ({name: values[:30] for name, values in TABLE.items()}, "few_rows", ["y"]),
        ({"y": np.where(TABLE["d"] > 1, np.nan, TABLE["y"])}, "rows_dropped", ["y"]),
    ],
)
def test_each_trap_draws_its_warning(change, code, columns):
    assert warned(quick(TABLE | change), code) == [columns]


@pytest.mark.parametrize(
    ("target", "other", "spec", "is_warned"),
    [
        ("futime", "status", {}, True),
        ("OS Months", "DEATH_EVENT", {}, True),
        ("futime", "status", {"event": "status", "learner": "linear"}, False),
        ("price", "status", {}, False),
        ("days", "marital status", {}, False),
    ],
)
def test_a_time_beside_its_status_may_be_censored(target, other, spec, is_warned):
    table = {"a": TABLE["a"], target: np.exp(TABLE["y"] / 4), other: 1 * (TABLE["d"] > 0)}
    assert warned(quick(table, target, **spec), "censored_target") == [[target, other]] * is_warned


def with_a_stand_in(**spec):
    """`curve` adds nothing to `a`, but lets a straight learner fit the square of `a`."""
    table = linear_table(2000, noise=0.1)
    table |= {"curve": table["a"] ** 2 + 0.2 * table["d"], "y": table["y"] + 0.3 * table["a"] ** 2}
    return quick(table, methods="loco", interval="influence", exclude=["d"], **spec)


def test_a_column_that_only_helps_the_learner_is_called_a_stand_in():
    assert warned(with_a_stand_in(test="interval"), "stand_in") == [["curve", "a"]]


def test_the_residual_test_sees_through_a_stand_in():
    curve = rows_of(with_a_stand_in())["curve"]
    assert curve.verdict != "matters"
    assert curve.scaled.estimate < 0.01


def test_a_driver_that_others_merely_predict_is_no_stand_in():
    table = linear_table(2000, rho=0.75)
    table["y"] = table["y"] + 0.5 * table["c"]
    result = quick(table, methods="loco", interval="influence", test="interval")
    assert rows_of(result)["c"].p_value < 0.05
    assert warned(result, "stand_in") == []


def test_the_correlation_warning_says_what_it_does_to_each_method():
    table = linear_table(rho=0.95)
    (warning,) = quick(table, methods=["permutation", "loco"], learner=BOOSTER).warnings
    assert "loco their scores split or vanish" in warning.message
    assert "permutation their scores are inflated" in warning.message
    assert 'groups={"a + c": ["a", "c"]}' in warning.message
    linear = quick(table, methods="permutation", interval={"subsamples": 2})
    assert warned(linear, "rough_interval") == [["a", "c"]]
    assert quick(table, groups={"a + c": ["a", "c"]}).warnings == []


@pytest.mark.parametrize(("methods", "is_handled"), [(["sobol"], True), (["permutation"], False)])
def test_correlation_is_only_a_note_where_the_job_searches_for_hidden_columns(methods, is_handled):
    table = linear_table(rho=0.88)
    table["y"] += 2 * table["c"]  # so that neither is hidden
    result = lossgap.importance(table, "y", methods=methods, learner="additive")
    (warning,) = (each for each in result.warnings if each.code == "correlated")
    assert (warning.columns, warning.handled) == (["a", "c"], is_handled)
    assert not any(row.family for row in result.methods[0].importances)
