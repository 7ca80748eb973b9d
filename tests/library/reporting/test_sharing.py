"""A report for readers who may not see single rows."""

import re

import numpy as np

from lossgap.report.page import report_html
from lossgap.spec import Spec
from tests.helpers import linear_table, quick


def panel_of_effects(page, column):
    """Its own picture, which follows the one with all panels."""
    pictures = re.findall(r"<svg.*?</svg>", page, re.DOTALL)
    return [each for each in pictures if f">{column}" in each and "Change in y" in each][-1]


def test_it_has_no_look_up_no_cell_no_lone_point_and_no_spec():
    table = linear_table()
    table["town"] = np.array(["Wick", *np.resize(["Ayr", "Bath"], 299)])
    table["twins"] = np.where(np.arange(300) == 7, 271.0, np.arange(300) % 2)
    table["y"] = table["y"] + 3 * (table["twins"] > 0)
    options = {
        "explain": True,
        "effects": 9,
        "by": "town",
        "interval": {"subsamples": 2},
        "read": {"types": {"twins": "numeric"}},
    }
    result, spec = quick(table, **options), Spec(target="y", **options)
    own, shared = (report_html(result, spec, single_rows=it, job_url=".") for it in (True, False))
    for private in ("<form", "Wick", "<pre>"):
        assert (private in own, private in shared) == (True, False), private
    drawn = [panel_of_effects(page, "twins") for page in (own, shared)]
    assert ["<polyline" in each for each in drawn] == [True, False]  # three points, and then two
    assert "Some levels of town have too few rows" in shared
