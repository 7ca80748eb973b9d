import numpy as np
import pytest

from tests.helpers import (
    FEW_TREES,
    estimates,
    linear_table,
    messy_table,
    quick,
    rows_of,
)

TABLE = linear_table()


LEARNERS = ["linear", "gradient_boosting", {"name": "random_forest", "params": FEW_TREES}]


@pytest.mark.parametrize("learner", LEARNERS)
class TestEdges:
    def test_more_columns_than_rows(self, learner):
        x = np.random.default_rng(0).standard_normal((100, 80))
        table = {f"x{at}": values for at, values in enumerate(x)} | {"y": 3 * x[0] + x[-1]}
        found = estimates(quick(table, learner=learner, features=["x0", "x1", "x2"]))
        assert found["x0"] > 3 * max(found["x1"], found["x2"], 0)

    def test_thousands_of_levels_and_some_only_held_out(self, learner):
        codes = np.random.default_rng(0).integers(2500, size=4000)
        table = linear_table(4000) | {"code": [f"c{code}" for code in codes]}
        result = quick(table, learner=learner, features=["a", "code"], folds=2)
        assert result.methods[0].model.skill > 0.75
        assert abs(estimates(result)["code"]) < 0.01 * estimates(result)["a"]

    @pytest.mark.parametrize("loss", ["log_loss", "auc"])
    def test_three_percent_positives(self, learner, loss):
        table = linear_table(700)
        table["y"] = table["y"] > np.quantile(table["y"], 0.97)
        result = quick(table, learner=learner, loss=loss, interval={"subsamples": 2})
        assert result.methods[0].importances[0].feature == "a"
        assert rows_of(result)["a"].lower is not None

    def test_a_class_rarer_than_the_folds(self, learner):
        table = messy_table(classes=2)
        table["y"][:3] = ["twice", "twice", "once"]
        result = quick(table, learner=learner, interval={"subsamples": 2})
        assert result.methods[0].model.skill > 0.2

    def test_exact_copies_score_nothing_apart_and_much_together(self, learner):
        spec = {"features": ["a", "twin"], "groups": {"both": ["a", "twin"]}}
        result = quick(
            TABLE | {"twin": TABLE["a"]}, learner=learner, methods=["conditional", "loco"], **spec
        )
        for found in (estimates(result, 0), estimates(result, 1)):
            assert max(abs(found["a"]), abs(found["twin"])) < 0.06 * found["both"]

    def test_the_smallest_table(self, learner):
        table = {name: values[:10] for name, values in TABLE.items()}
        result = quick(
            table,
            learner=learner,
            methods=["conditional", "conditional_relearn"],
            features=["a"],
            interval={"subsamples": 2},
        )
        assert rows_of(result)["a"].lower <= rows_of(result)["a"].upper


def test_a_rare_noise_flag_is_not_significant():
    table = linear_table(400) | {"flag": np.arange(400) < 28}
    result = quick(table, learner="auto", features=["flag"], interval="half_sampling")
    assert rows_of(result)["flag"].p_value > 0.05
