"""What is read off a curve."""

import numpy as np
import pytest

from lossgap.questions.display.svg import Axis
from lossgap.questions.effects import shape
from lossgap.questions.effects.result import Effect, EffectPoint
from lossgap.questions.interactions.result import JointEffect
from lossgap.questions.interactions.sentences import n_on_curve
from lossgap.report.findings import findings
from tests.helpers import linear_table, quick


def curve(heights, values=None, margin=0.1, rows=None):
    points = [
        EffectPoint(value=value, effect=it, lower=it - margin, upper=it + margin, rows=count)
        for it, value, count in zip(
            heights, values or range(len(heights)), rows or [10] * len(heights), strict=True
        )
    ]
    return Effect(feature="a", type="numeric", family=None, points=points)


@pytest.mark.parametrize(("margin", "turns"), [(0.1, (True, False)), (1.5, (False, False))])
def test_a_peak_within_the_band_of_an_end_is_no_turn(margin, turns):
    assert shape.turns(curve([0, 2, 4, 3], margin=margin)) == turns


@pytest.mark.parametrize(
    ("heights", "direction", "values"),
    [
        ([5, 4, 3, 2, 1], None, [1, 3]),
        ([0, 2, 2, 1.9, 5], "increasing", [0, 4]),
        ([1, 3, 5, 2, 0], "mixed", [4, 2]),
    ],
)
def test_quartiles_are_compared_unless_they_hide_the_way(heights, direction, values):
    assert [it.value for it in shape.compared_points(curve(heights), direction)] == values


@pytest.mark.parametrize(
    ("last", "rows", "is_drawn"), [(99, 1, False), (99, 9, True), (5, 1, True)]
)
def test_only_a_far_end_with_few_rows_is_cut_off(last, rows, is_drawn):
    given = curve([0, 1, 2, 3, 4], [0, 1, 2, 3, last], rows=[10, 10, 10, 10, rows])
    assert shape.without_far_ends(given).points == given.points[: 4 + is_drawn]


@pytest.mark.parametrize(("values", "count"), [([1, 2, 3], 3), ([1, 2, None], 2), ([5, 9, 0], 2)])
def test_a_pairs_lines_are_not_drawn_to_a_gap_or_a_heap(values, count):
    fields = {"across": "a", "by": "b", "lines": [], "scale": "difference", "is_ordered": True}
    assert n_on_curve(JointEffect(values=values, **fields)) == count


def test_of_many_classes_a_finding_names_one_and_gives_no_amount_for_a_familys_member():
    table = linear_table(600)
    grade = np.array(["low", "mid", "top"])[np.searchsorted([-1, 1], table["y"])]
    result = quick(table | {"twin": table["a"], "y": grade}, interval={"subsamples": 4})
    family, single = (each.change.amount for each in findings(result.methods[0], result))
    assert family in ("more likely to be top", "less likely to be low")
    assert single.startswith("about ")
    assert single.endswith((" points more likely to be top", " points less likely to be low"))


def test_a_number_of_few_values_is_compared_from_end_to_end():
    effect = curve([0.3, 0.0, -0.2], rows=[24, 22, 54])
    assert shape.compared_points(effect, "decreasing") == (effect.points[0], effect.points[2])


@pytest.mark.parametrize(("low", "high"), [(-45, 38), (-4.6, 4.9), (0.31, 0.69), (-1, 99)])
def test_a_narrow_axis_has_two_ticks_at_least(low, high):
    ticks = Axis(low, high, 0, 180).ticks
    assert 2 <= len(ticks) <= 5
    assert low <= min(ticks) < max(ticks) <= high
