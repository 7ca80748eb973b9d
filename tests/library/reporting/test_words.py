"""Labels, contrasts, unclear rows and the rest: in sentences and in the tidy table."""

import csv
import io

import numpy as np
import pytest

import lossgap
from lossgap.questions.effects.contrast_words import contrast_sentence
from lossgap.questions.effects.sentences import effect_sentences
from lossgap.questions.importance.result import Rest, ValueContrast
from lossgap.questions.importance.sentences import headline, paragraphs
from lossgap.questions.importance.tidy import tidy_csv
from lossgap.report.page import report_html
from lossgap.report.terminal import print_result
from lossgap.spec import Spec
from tests.helpers import linear_table, quick

FEW = {"subsamples": 6}


@pytest.fixture(scope="module")
def result():
    """y rises with a and with the level "=high". c and d are noise, even by chance."""
    table = linear_table(600)
    error = table["y"] - 2 * table["a"] - table["b"]
    table |= {name: table[name] - error * (error @ table[name]) / (error @ error) for name in "cd"}
    is_high = table["b"] > 0.5
    y = table["y"] - table["b"] + 3 * is_high
    return quick(table | {"b": np.where(is_high, "=high", "-low"), "y": y}, interval=FEW)


def changed(result, rest=None, **rows):
    """The result with other fields in the named rows."""
    block = result.methods[0]
    new = [row.model_copy(update=rows.get(row.feature, {})) for row in block.importances]
    block = block.model_copy(update={"importances": new, "drivers": new, "rest": rest})
    return result.model_copy(update={"methods": [block]})


def said(result):
    return [*headline(result.methods[0], result), *paragraphs(result.methods[0], result)]


def contrast(start, end, estimate, lower, upper, scale="difference"):
    figures = {"estimate": estimate, "lower": lower, "upper": upper}
    return ValueContrast(feature="a", from_=start, to=end, scale=scale, **figures)


@pytest.mark.parametrize(
    ("given", "outcome", "expected"),
    [
        (
            (0.0, 1.0, 3.44, 2.41, 4.38),
            "kg",
            "kg is 3.4 higher (2.4 to 4.4) where a is 1 than where it is 0.",
        ),
        (
            ("x", None, -12345, -12999, -11700),
            None,
            "It is 12,300 lower (11,700 to 13,000) where a is missing than where it is x.",
        ),
        (
            (0.0, 1.0, 782, 781.9999997, 782.0000003),
            "n",
            "n is 782 higher where a is 1 than where it is 0.",
        ),
        (
            ("f", "m", 0.0823, 0.061, 0.112, "odds_ratio"),
            "y = 1",
            "The odds of y = 1 where a is m are 0.082 times those where it is f (0.061 to 0.112).",
        ),
        (
            ("f", "m", 152, 1.23, 18800, "odds_ratio"),
            None,
            "The odds where a is m are 150 times those where it is f (1.2 to 19,000).",
        ),
        (
            (1.001, 1.002, 1.04, 1.01, 1.07, "hazard_ratio"),
            None,
            "The hazard where a is 1.002 is 1.04 times that where it is 1.001 (1.01 to 1.07).",
        ),
    ],
)
def test_a_contrast_in_words(given, outcome, expected):
    assert contrast_sentence(contrast(*given), "a", outcome) == expected


def test_contrasts_reach_the_page_and_the_terminal_with_or_without_curves(result, capsys):
    of_a, of_b, caution = effect_sentences(result)
    assert of_a.startswith("y rises as a rises. It is 2.")
    assert of_b.endswith("where b is =high than where it is -low.")
    assert "hold the other columns fixed" in caution
    without_curves = result.model_copy(update={"effects": []})
    print_result(without_curves)
    assert of_b in capsys.readouterr().out
    assert of_b in without_curves._repr_html_()


@pytest.mark.parametrize(
    "fields",
    [
        {"contrasts": [contrast(-1.0, 1.0, -2, -3, -1)]},
        {"contrasts": [contrast(-1.0, 1.0, -2, -3, -1)], "direction": "mixed"},
        {"contrasts": [contrast(-1.0, 1.0, 2, -1, 5)]},
        {"verdict": "unclear"},
    ],
)
def test_no_contrast_is_spoken_against_its_curve_or_without_evidence(result, fields):
    assert sum("higher (" in each or "lower (" in each for each in effect_sentences(result)) == 2
    spoken = effect_sentences(changed(result, a=fields))
    assert [each.split(" where ")[1][0] for each in spoken if "er (" in each] == ["b"]


def test_unclear_rows_say_what_hides_them_and_what_would_settle_them(result):
    c = {"verdict": "unclear", "masked_by": ["a"], "rows_needed": 9000}
    d = {"verdict": "unclear", "masked_by": [], "rows_needed": 2300, "alone": 0}
    assert said(changed(result, c=c, d=d))[-2:] == [
        "As they overlap, it is unclear whether c adds to a. More rows are needed to tell about d.",
        "About 2,300 rows in all would settle d, and 9,000 would settle c.",
    ]


@pytest.mark.parametrize(
    ("p_value", "ending"),
    [
        (0.4, "add at most 1.2%."),
        (0.01, "do add something (0.20% to 1.2%), but the data do not show which of them."),
    ],
)
def test_the_rest_closes_the_answer(result, p_value, ending):
    rest = Rest(columns=["c", "d"], estimate=0.006, lower=0.002, upper=0.012, p_value=p_value)
    last = said(changed(result, rest))[-1]
    assert last.endswith(f"Together, the 2 columns that are not shown to matter {ending}")


def test_columns_that_were_not_scored_are_not_said_to_have_failed(result):
    rest = Rest(columns=["c", "unscored"], estimate=0.6, lower=0.5, upper=0.7, p_value=0.001)
    last = said(changed(result, rest))[-1]
    assert last.endswith("Together, the other 2 columns, scored or not, add 50% to 70%.")


def test_the_tidy_table_ends_with_the_new_fields_and_runs_no_formula(result):
    a, b, *_ = rows = list(csv.DictReader(io.StringIO(tidy_csv(result))))
    assert len(rows) == 4
    assert list(a)[-15:-9] == [
        "loss",
        "segment",
        "label",
        "masked_by",
        "rows_needed",
        "contrast_feature",
    ]
    assert (b["contrast_from"], b["contrast_to"]) == ("'-low", "'=high")
    assert float(b["contrast_lower"]) < float(b["contrast_estimate"]) == pytest.approx(3, abs=0.3)
    assert float(a["contrast_from"]) == pytest.approx(-0.67, abs=0.15)
    assert result.to_frame()["contrast_to"][1] == "=high"


def test_a_family_is_labelled_by_its_leading_member_and_stored_results_by_their_features(capsys):
    table = linear_table()
    noise = np.random.default_rng(5).normal(0, 0.2, (2, len(table["a"])))
    long = "How satisfied were you with " * 3
    columns = {"e": table["a"] + noise[0], "f": table["a"] + noise[1], long: table.pop("b")}
    result = quick(columns | table, interval=FEW)
    family, second = result.methods[0].drivers[:2]
    assert (family.feature, family.label) == ("e + f + a", "a (+2 more)")
    assert (second.feature, len(second.label)) == (long.strip(), 60)
    print_result(result)
    for shown in (said(result)[0], result.plot().svg, capsys.readouterr().out):
        assert "a (+2 more)" in shown
    stored = result.model_dump_json().replace('"label":', '"unknown":')
    assert said(lossgap.Result.model_validate_json(stored))[0].startswith("e + f + a and How")


def test_a_sample_is_named_on_the_first_screen_and_in_the_terminal(result, capsys):
    sampled = result.model_copy(update={"n_rows": 50_000})
    print_result(sampled)
    assert "linear on a sample of 600 of 50,000 rows" in capsys.readouterr().out
    assert '"facts">a sample of 600 of 50,000 rows' in report_html(sampled, Spec(target="y"))
    assert '"facts">600 rows' in report_html(result, Spec(target="y"))
