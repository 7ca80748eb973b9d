"""Segments and further losses, which are scored on the same fits."""

import numpy as np
import pytest
from pytest import approx

from lossgap import InputError
from lossgap.report.page import report_html
from tests.helpers import (
    FEW_TREES,
    estimates,
    linear_table,
    messy_table,
    quick,
    rows_of,
    study_of,
    warned,
)
from tests.models import score

HALVES = {"interval": {"subsamples": 10}}


def regions(rows=1200):
    """b is measured in the north and the south, and is always zero in the west."""
    table, region = linear_table(rows), np.array(["south", "north", "west"])[np.arange(rows) % 3]
    spread = np.select([region == "north", region == "south"], [2, 1], 0)
    return table | {
        "b": table["b"] * spread,
        "y": table["y"] + table["b"] * (spread - 1),
        "region": region,
    }


@pytest.mark.parametrize(
    "spec",
    [
        {"methods": ["conditional", "loco", "shapley", "williamson"]},
        {"methods": "permutation", "weight": "w", "repeats": 2},
        {
            "methods": ["permutation", "sobol", "shapley"],
            "learner": "auto",
            "model": lambda x: x.a + x.b,
        },
    ],
)
def test_segments_add_up_to_the_whole(spec):
    table = regions(300) | {"w": 1 + np.arange(300) % 7}
    result, plain = (
        quick(table, losses="absolute_error", **spec | by) for by in ({"by": "region"}, {})
    )
    weight = table["w"] if "weight" in spec else np.ones(300)
    assert result.methods[: len(plain.methods)] == plain.methods
    for whole in plain.methods:
        parts = [b for b in result.methods if (b.method, b.loss) == (whole.method, whole.loss)][1:]
        assert [(b.segment, b.n_rows) for b in parts] == [
            (s, 100) for s in ("north", "south", "west")
        ]
        shares = [weight[table["region"] == b.segment].sum() / weight.sum() for b in parts]
        for row in whole.importances:
            own = [
                next(r.estimate for r in b.importances if r.feature == row.feature) for b in parts
            ]
            assert np.dot(shares, own) == approx(row.estimate, abs=1e-9)


@pytest.mark.parametrize(
    "spec", [HALVES, {"interval": "influence", "learner": "auto", "model": lambda x: 2 * x.a + x.b}]
)
def test_closed_forms_and_the_comparison_of_two_segments(spec):
    """Donors come from all segments, so b's gap is its own variance plus the overall 5 / 3."""
    result = quick(regions(3000), by="region", methods="permutation", **spec)
    for at, own in enumerate([4, 1, 0], 1):
        assert estimates(result, at)["b"] == approx(own + 5 / 3, rel=0.15)
        assert (result.methods[at].test, rows_of(result, at)["b"].verdict) == (
            "interval",
            "matters",
        )
    differs, alike = (result.compare(name, segment="north", versus="west") for name in "ba")
    assert differs.estimate == approx(estimates(result, 1)["b"] - estimates(result, 3)["b"])
    assert 3 < differs.lower < 4 < differs.upper < 5.5
    assert alike.lower < 0 < alike.upper
    within = estimates(result, 3)
    assert result.compare("a", "b", segment="west").estimate == approx(within["a"] - within["b"])
    for wrong, reason in [
        ({"versus": "east", "segment": "west"}, "no such segment"),
        ({}, "'b' is required"),
    ]:
        with pytest.raises(InputError, match=reason):
            result.compare("a", **wrong)


def test_the_target_gives_results_for_each_class():
    table = messy_table(300, classes=3)
    result = quick(table, by="y")
    assert [block.segment for block in result.methods] == [None, "high", "low", "mid"]
    assert result.methods[1].model.baseline_loss == approx(np.log(3), abs=0.01)
    assert result.to_frame().columns[-15:-13] == ["loss", "segment"]
    with pytest.raises(InputError, match="auc compares rows with different outcomes"):
        quick(table, by="y", losses="auc")


def test_small_segments_get_nulls_and_a_warning():
    table = messy_table(300, classes=2)
    table["shop"] = ["<b>"] * 6 + [None] * 94 + ["big"] * 200
    table["y"][:6] = ["low"] * 6
    spec = {"by": "shop", "losses": "auc", **HALVES}
    result = quick(table, **spec)
    blocks = {(block.loss, block.segment): block.importances[0] for block in result.methods}
    tiny = blocks["log_loss", "<b>"]
    assert (tiny.lower, tiny.p_value, tiny.verdict, tiny.rank_lower) == (None,) * 4
    assert blocks["auc", "(missing)"].lower is not None
    assert ("auc", "<b>") not in blocks
    assert warned(result, "small_segment") == [["shop"]]
    assert "&lt;b&gt;" in report_html(result, study_of(table, **spec).spec)


def test_out_of_bag_segments():
    forest = {"name": "random_forest", "params": FEW_TREES}
    result = quick(regions(), by="region", methods="breiman_cutler", learner=forest)
    assert estimates(result, 1)["b"] > estimates(result)["b"] > estimates(result, 3)["b"]
    losses = [block.model.loss for block in result.methods]
    assert np.mean(losses[1:]) == approx(losses[0])


def test_too_many_levels_or_a_continuous_column():
    for values, advice in [
        (np.arange(300) % 51, "bands"),
        ([f"s{at % 51}" for at in range(300)], "Merge"),
    ]:
        with pytest.raises(InputError, match=f"51 different values.*{advice}"):
            quick(linear_table() | {"s": values}, by="s")
    with pytest.raises(InputError, match="bands"):
        quick(linear_table(40), by="a")


def test_a_further_loss_equals_a_job_of_its_own():
    table, losses = messy_table(300, classes=2), ["brier", "auc", "average_precision"]
    together = quick(table, losses=["log_loss", *losses], **HALVES)
    assert [block.loss for block in together.methods] == ["log_loss", *losses]
    for at, name in enumerate(losses, 1):
        apart = quick(table, loss=name, **HALVES)
        assert rows_of(together, at)["size"].scaled == rows_of(apart)["size"].scaled
        assert together.compare("size", "town", loss=name) == apart.compare("size", "town")
    fitted = score(linear_table(), lambda x: 2 * x.a, losses="absolute_error")
    assert estimates(fitted, 1) == estimates(
        score(linear_table(), lambda x: 2 * x.a, loss="absolute_error")
    )


def test_the_effective_number_of_rows():
    table = linear_table() | {"w": [1, 3] * 150}
    assert quick(table).effective_rows is None
    assert quick(table, weight="w").effective_rows == approx(600**2 / 1500)
    copied = {name: np.repeat(values, 4) for name, values in linear_table(100).items()}
    assert quick(copied | {"id": np.arange(400) // 4}, cluster="id").effective_rows == approx(100)
