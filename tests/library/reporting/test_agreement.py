"""A report's sentences, pictures and tables tell the same story, and the terminal tells it too."""

import re

import numpy as np
import pytest
from bs4 import BeautifulSoup
from pytest import approx

from lossgap.report.page import report_html
from lossgap.report.terminal import print_result
from lossgap.spec import Spec
from tests.helpers import quick

ROWS = 900
UP, DOWN, TWIN, NOISE, ERROR = np.random.default_rng(0).standard_normal((5, ROWS))
PLAN = np.resize(["basic", "basic", "gold"], ROWS)
X = {"up": UP, "twin": UP + 0.05 * TWIN, "down": DOWN, "plan": PLAN, "noise": NOISE}
SCORE = 2 * UP - DOWN + 1.5 * (PLAN == "gold")
IQR = 1.349  # of the standard normal


def true_model(frame):
    return (2 * frame["up"] - frame["down"] + 1.5 * (frame["plan"] == "gold")).to_numpy()


JOBS = {
    "number": (X | {"y": SCORE + ERROR}, {}),
    "classes": (X | {"y": np.where(SCORE + 1.7 * ERROR > 0, "yes", "no")}, {}),
    "survival": (X | {"y": np.exp(ERROR - SCORE / 2), "died": TWIN > -1}, {"event": "died"}),
    "fitted": (X | {"y": SCORE + ERROR}, {"model": true_model, "learner": "auto", "interval": {}}),
}


@pytest.fixture(scope="module", params=JOBS)
def job(request):
    table, options = JOBS[request.param]
    result = quick(table, **{"interval": {"subsamples": 6}, "interactions": 0} | options)
    page = report_html(result, Spec(target="y", event=options.get("event")))
    return request.param, result, BeautifulSoup(page, "html.parser")


def text(tag):
    return " ".join(tag.get_text().split())


def numbers(words):
    return [float(each) for each in re.findall(r"-?\d+\.?\d*", words)]


def table_of(page):
    """By driver: its verdict, and its importance with any limits."""
    rows = (body.tr.find_all(["th", "td"]) for body in page.select_one(".drivers")("tbody"))
    return {text(name): (text(verdict), text(size)) for name, verdict, size, *_ in rows}


def findings_of(page):
    return {text(row.summary or row.th): row("td") for row in page.select(".findings tbody tr")}


def test_what_matters_is_the_same_in_the_headline_the_findings_and_the_table(job):
    table, found = table_of(job[2]), findings_of(job[2])
    names = [name for name, (verdict, _) in table.items() if verdict == "matters"]
    assert len(names) == 3
    assert re.fullmatch(
        "{}, {} and {} (clearly )?matter.".format(*map(re.escape, names)),
        text(job[2].select_one(".lead")),
    )
    assert [(name, text(cells[-1])) for name, cells in found.items()] == [
        (name, table[name][1]) for name in names
    ]


@pytest.mark.parametrize("size", ["wide", "narrow"])
def test_the_picture_has_the_tables_order_verdicts_and_figures(job, size):
    table, picture = table_of(job[2]), job[2].select_one(f"figure.{size} svg")
    ticks = picture.select("g > text[text-anchor=middle]")
    places, values = zip(*((float(it["x"]), float(it.text)) for it in ticks), strict=True)
    rows = [group for group in picture.select("g > g") if group.title]
    assert [(row("text")[0].contents[-1], row("text")[1].text) for row in rows] == [
        (name, verdict) for name, (verdict, _) in table.items()
    ]
    for row, (_, figures) in zip(rows, table.values(), strict=True):
        line, mark = row("path")[:2]
        (lower, _, upper), (estimate, _) = numbers(line["d"]), numbers(mark["transform"])
        drawn = np.polyval(np.polyfit(places, values, 1), [estimate, lower, upper])
        written = [0, 0, 0] if "no gain" in figures else numbers(figures)
        assert drawn == approx(written, rel=0.05, abs=0.1)


def test_directions_are_the_true_ones_in_the_findings_the_sentences_and_the_curves(job):
    found = {name.split()[0].replace("twin", "up"): it for name, it in findings_of(job[2]).items()}
    assert {name: cells[0]["class"] for name, cells in found.items()} == {
        "up": ["up"],
        "down": ["down"],
        "plan": ["up"],
    }
    assert text(found["plan"][1]) == "where plan is gold rather than basic"
    for name in ("up", "down"):
        end, start = numbers(text(found[name][1]))
        assert end - start == approx(IQR, abs=0.3)
    assert "falls as down rises" in text(job[2].select_one("#effects + ul"))
    curves = [svg for svg in job[2].select(".panels svg") if svg.title.text == "down"]
    assert len(curves) == 2  # its contributions, and its effect
    for curve in curves:
        heights = numbers(curve.polyline["points"])[1::2]
        assert heights[-1] > heights[0]  # downwards, in a picture


def test_amounts_are_the_true_ones_or_those_of_the_sentences(job):
    kind, _, page = job
    said = text(page.select_one("#effects + ul"))
    for name, (amount, where, _) in findings_of(page).items():
        if kind in ("number", "fitted"):
            end, start = numbers(text(where)) or (1, 0)
            slope = {"plan": 1.5, "down": 1}.get(name, 2)
            assert numbers(text(amount))[0] == approx(slope * (end - start), rel=0.15)
        if amount.small.text:
            size, interval = numbers(amount.b.text.replace(",", ""))[0], amount.small.text
            assert re.search(rf"{size:,g}\.?0* [^(]*\({interval}\)", said)


def test_the_terminal_says_what_the_page_says(job, capsys):
    print_result(job[1])
    printed = " ".join(capsys.readouterr().out.split())
    said = job[2].select(".lead, .said li, .findings b, .findings .where")
    assert len(said) > 10
    assert [text(each) for each in said if text(each) not in printed] == []


def test_the_answer_comes_first_and_the_method_last(job):
    headings = [each.get("id") for each in job[2]("h2") if each.get("id")]
    assert job[2].select_one(".findings").find_next("h2")["id"] == headings[0] == "sizes"
    assert headings[-1] == "method"
