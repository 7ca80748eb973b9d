import re
from xml.etree import ElementTree

import numpy as np
import pytest

from lossgap.questions.display import words
from tests.helpers import linear_table, quick

SVG = "{http://www.w3.org/2000/svg}"


def test_a_result_in_python(tmp_path):
    result = quick(linear_table(), interval="half_sampling")
    assert result.to_frame()["feature"].to_list()[:2] == ["a", "b"]
    assert "a and b clearly matter." in result._repr_html_()
    result.plot().save(tmp_path / "plot.svg")
    assert ElementTree.parse(tmp_path / "plot.svg").getroot().tag == SVG + "svg"


def test_the_answer_comes_before_the_chart_and_that_before_the_warnings():
    table = linear_table()
    result = quick(table | {"copy": table["a"]}, learner="additive", interval="half_sampling")
    page = result._repr_html_()
    places = [
        page.index(text)
        for text in ("clearly matter", "<svg", "a and copy stand in for each", "follows exactly")
    ]
    assert places == sorted(places)
    assert not re.search(r"\b0(\.0+)?%? to 0(\.0+)?%?[ <)]", page)
    assert result.to_frame("drivers")["feature"].to_list()[:2] == ["a + copy", "b"]


def test_a_negative_skill_reads_as_worse_than_guessing():
    *x, y = np.random.default_rng(0).standard_normal((41, 60))
    table = {f"x{at}": values for at, values in enumerate(x)} | {"y": y}
    result = quick(table, learner={"name": "linear", "params": {"alpha": 0}}, methods="permutation")
    assert result.methods[0].model.skill < -1
    assert "predicts worse than guessing" in result._repr_html_()


def test_the_plot_shows_all_features_and_a_page_the_top_forty():
    *x, y = np.random.default_rng(0).standard_normal((51, 60))
    result = quick({f"x{at}": v for at, v in enumerate(x)} | {"y": y}, methods="permutation")
    assert result.plot().svg.count("<title>x") == 50
    assert result._repr_html_().count("<title>x") == 40
    assert "The top 40 of 50 drivers." in result._repr_html_()


@pytest.mark.parametrize(
    ("value", "figure", "on_an_axis"),
    [
        (0, "0", "0"),
        (0.05, "0.0500", "0.05"),
        (0.009999, "0.0100", "0.01"),
        (100, "100", "100"),
        (20_000, "20,000", "20,000"),
        (-2.5e6, "-2.50M", "-2.5M"),
        (1e10, "10.0B", "10B"),
        (1.5e-10, "1.5e-10", "1.5e-10"),
    ],
)
def test_figures(value, figure, on_an_axis):
    assert (words.figure(value), words.round_figure(value)) == (figure, on_an_axis)
