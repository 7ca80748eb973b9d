import pytest
from pytest import approx
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from lossgap import InputError
from tests.helpers import (
    estimates,
    linear_table,
    messy_table,
    quick,
)


def test_any_estimator_works_through_the_library():
    table, spec = messy_table(), {"methods": ["loco", "conditional"]}
    ours = quick(table, learner={"name": "linear", "params": {"alpha": 0}}, **spec)
    theirs = quick(table, learner=make_pipeline(StandardScaler(), LinearRegression()), **spec)
    assert estimates(theirs, 0) == approx(estimates(ours, 0))
    assert estimates(theirs, 1) == approx(estimates(ours, 1))
    assert theirs.methods[0].model.learner.name == "Pipeline"
    with pytest.raises(InputError, match="needs a regressor"):
        quick(table, learner=LogisticRegression())


def test_an_unseeded_estimator_gives_the_same_numbers_twice():
    forest = RandomForestRegressor(3)
    assert quick(linear_table(), learner=forest) == quick(linear_table(), learner=forest)
