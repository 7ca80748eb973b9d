import pandas as pd
import pytest

from lossgap import InputError
from tests.helpers import (
    linear_table,
    messy_table,
    quick,
    rows_of,
    study_of,
)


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
    spec = study_of(messy_table(), "Y", methods=["loco", "breiman_cutler"]).spec
    assert study_of(messy_table(), **spec.model_dump(mode="json")).spec == spec
