import pandas as pd
import polars as pl
import pytest

from lossgap import InputError, schedule
from lossgap.plan import plan_for
from lossgap.spec import Spec
from tests.helpers import csv_of, linear_table, messy_table, quick, rows_of


@pytest.mark.parametrize(
    ("spec", "code", "message"),
    [
        (
            {"target": "sise"},
            "unknown_column",
            "target: there is no column 'sise'. Did you mean 'size'?",
        ),
        ({"method": "loco"}, "unknown_field", "Did you mean 'methods'?"),
        ({"methods": ["locco"]}, "unknown_value", "Did you mean 'loco'?"),
        ({"adjust": "holms"}, "unknown_value", "Did you mean 'holm'?"),
        ({"learner": "forest"}, "unknown_value", "Did you mean 'random_forest'?"),
        ({"learner": {"name": "linear", "params": {"alfa": 1}}}, "unknown_field", "'alpha'"),
        ({"learner": {"params": {"n_estimators": 0}}}, "invalid_value", "params.n_estimators"),
        ({"interval": {"level": 95}}, "invalid_value", "interval.level"),
        ({"interval": {"subsamples": 5}}, "invalid_value", "make it even"),
        ({"interval": {"subsample_size": 101}}, "invalid_value", "at most 100"),
        ({"loss": "auc"}, "conflicting_fields", "does not suit regression"),
        ({"folds": 101}, "too_few_rows", "at most 100 folds"),
        ({"features": ["size"], "exclude": ["size"]}, "conflicting_fields", "it is in exclude"),
        ({"features": []}, "no_features", "nothing to score"),
        ({"groups": {"g": []}}, "invalid_value", "at least one column"),
        ({"exclude": ["size", "town", "noise"]}, "no_features", "No column is left"),
        ({"target": "town", "task": "regression"}, "invalid_value", "must hold numbers"),
        ({"task": "classification"}, "invalid_target", "too many"),
        (
            {"methods": "shapley", "groups": {"g": ["size", "town"], "h": ["size"]}},
            "conflicting_fields",
            "disjoint",
        ),
    ],
)
def test_bad_specs_are_refused_with_the_cause(spec, code, message):
    with pytest.raises(InputError) as refusal:
        quick(messy_table(), **spec)
    assert refusal.value.code == code
    assert message in refusal.value.detail


def test_a_loss_that_no_fold_defines_is_refused():
    table = linear_table(40) | {"y": [0] * 4 + [1] * 36, "time": range(40)}
    with pytest.raises(InputError, match="undefined on every fold"):
        quick(table, loss="auc", time_order="time")


def test_names_resolve_in_spite_of_case_and_spaces():
    table = {"Floor Area" if name == "a" else name: v for name, v in linear_table().items()}
    assert list(rows_of(quick(table, " Y", features=["floorarea"]))) == ["Floor Area"]
    with pytest.raises(InputError, match="could be any of"):
        quick(table | {"FloorArea": table["b"]}, features=["floor area"])


def test_columns_may_be_named_by_numbers():
    frame = pd.DataFrame(dict(enumerate(linear_table().values())))
    assert list(rows_of(quick(frame, 4, features=[0]))) == ["0"]


def test_an_unreadable_column_matters_only_if_it_is_used():
    table = linear_table() | {"tags": [["a"]] * 300}
    assert quick(table, exclude=["tags"]).methods == quick(linear_table()).methods
    with pytest.raises(InputError, match="'tags' holds nested"):
        quick(table)


def test_features_groups_and_exclude():
    table, groups = linear_table(), {"g": ["b", "a"], "h": ["a", "c"]}
    assert {
        name: row.columns for name, row in rows_of(quick(table, groups=groups)).items()
    } == groups
    assert set(rows_of(quick(table, groups=groups, features=["d"]))) == {"g", "h", "d"}
    without = {name: values for name, values in table.items() if name != "a"}
    assert quick(table, exclude=["a"]).methods == quick(without).methods


def test_the_resolved_spec_resolves_to_itself():
    spec = plan_for(messy_table(), Spec(target="Y", methods=["loco", "breiman_cutler"])).study.spec
    assert (
        plan_for(messy_table(), Spec.model_validate_json(spec.model_dump_json())).study.spec == spec
    )


def test_every_kind_of_source_gives_the_same_numbers(tmp_path):
    table = messy_table(classes=2)
    (tmp_path / "t.csv").write_bytes(csv_of(table))
    frame = pd.DataFrame(table)
    sources = [
        tmp_path / "t.csv",
        str(tmp_path / "t.csv"),
        pl.DataFrame(table),
        frame,
        frame.astype({"town": "category"}),
    ]
    assert [quick(source).methods for source in sources] == [quick(table).methods] * 5


def test_the_cut_into_units_changes_no_number(monkeypatch):
    spec = {"methods": ["conditional", "williamson"], "interval": {"subsamples": 2}}
    expected = quick(messy_table(), **spec)
    before = plan_for(messy_table(), Spec(target="y", learner="linear", **spec)).units
    monkeypatch.setattr(schedule, "SHORTEST_UNIT", 1e-9)
    monkeypatch.setattr(schedule, "LONGEST_UNIT", 1e-9)
    assert plan_for(messy_table(), Spec(target="y", learner="linear", **spec)).units > 5 * before
    assert quick(messy_table(), **spec) == expected


def test_the_seed_matters():
    assert quick(linear_table(), seed=1).methods != quick(linear_table()).methods
