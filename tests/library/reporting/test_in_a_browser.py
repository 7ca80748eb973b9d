"""A wide table's report, with awkward names, opened from a file."""

import numpy as np
import pytest
from playwright.sync_api import expect

from lossgap.report.page import report_html
from lossgap.spec import Spec
from tests.helpers import quick

MARKED = "</title><script>document.title='run'</script>"
LONG, HEBREW, ARABIC = "W" * 200, "גיל", "المدينة"
TARGET = "<i>y</i> & co"


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    *x, error = np.random.default_rng(0).standard_normal((27, 400))
    names = [MARKED, HEBREW, ARABIC, LONG, *(f"noise {at}" for at in range(22))]
    table = dict(zip(names, x, strict=True)) | {"twin": x[3] + 0.01 * x[4] * x[5]}
    table[TARGET] = 4 * x[0] + 3 * x[1] + 2 * x[2] + x[3] + error
    result = quick(table, TARGET, interval={"subsamples": 4}, interactions=0, explain=True)
    path = tmp_path_factory.mktemp("report") / "report.html"
    path.write_text(report_html(result, Spec(target=TARGET), job_url="."), encoding="utf-8")
    return path.as_uri()


def test_it_fits_a_desktop_and_a_phone_and_names_stay_text(page, saved):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(saved)
    assert (page.title(), asked) == (f"What matters for {TARGET}", [saved])
    expect(page.locator(".findings tbody th").first).to_have_text(MARKED)
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        expect(page.locator(".findings b").first).to_be_in_viewport()
        cut_off = page.evaluate("""[...document.querySelectorAll("svg text")].filter((text) => {
            const [own, all] = [text, text.closest("svg")].map((it) => it.getBoundingClientRect());
            return own.width && (own.left < all.left - 1 || own.right > all.right + 1);
        }).map((text) => text.textContent)""")
        assert cut_off == []


def test_right_to_left_names_keep_their_order_in_a_sentence(page, saved):
    page.set_viewport_size({"width": 1200, "height": 800})
    page.goto(saved)
    page.add_style_tag(content=".lead { white-space: nowrap }")
    names = page.locator(".lead bdi")
    expect(names).to_have_text([HEBREW, ARABIC])
    assert names.first.bounding_box()["x"] < names.last.bounding_box()["x"]


def test_the_keyboard_opens_a_family_and_finds_any_column_and_paper_has_all(page, saved):
    page.goto(saved)
    shown = page.locator(".drivers tbody tr:visible")
    expect(shown).to_have_count(15)
    page.get_by_role("searchbox").focus()
    page.keyboard.type("NOISE 21")
    expect(shown.locator("th")).to_have_text(["noise 21"])
    page.keyboard.press("Escape")
    for count in (26, 28):  # all drivers, and then the family's two members
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(shown).to_have_count(count)
    page.reload()
    expect(shown).to_have_count(15)
    page.emulate_media(media="print")
    expect(shown).to_have_count(28)
    expect(page.get_by_role("searchbox")).to_be_hidden()


def test_without_scripts_all_is_shown(browser, saved):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(saved)
        expect(page.locator(".drivers tbody tr:visible")).to_have_count(28)
        expect(page.locator("input:visible")).to_have_count(0)


def test_a_saved_report_says_where_its_rows_are(page, saved):
    page.goto(saved)
    page.get_by_label("Row number").fill("3")
    page.keyboard.press("Enter")
    expect(page.locator("#reasons")).to_contain_text("kept by the service")
