"""Remake the README's screenshot of a report. It needs Chromium on PATH.

python -m benchmarks.screenshot
"""

import base64
import shutil
from pathlib import Path

from playwright.sync_api import sync_playwright

import lossgap
from lossgap.examples import diabetes
from lossgap.report.page import report_html
from lossgap.spec import Spec

FIGURE = Path(__file__).parent.parent / "docs" / "figures" / "report.webp"
WIDTH = 820


def main() -> None:
    html = report_html(lossgap.importance(diabetes(), "progression"), Spec(target="progression"))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 1200})
        page.set_content(html)
        bottom = page.evaluate("document.querySelector('figure').getBoundingClientRect().bottom")
        clip = {"x": 0, "y": 12, "width": WIDTH, "height": bottom, "scale": 1.25}
        # Playwright's own screenshots are PNG or JPEG, which take more bytes.
        shot = page.context.new_cdp_session(page).send(
            "Page.captureScreenshot", {"format": "webp", "quality": 70, "clip": clip}
        )
    FIGURE.write_bytes(base64.b64decode(shot["data"]))


if __name__ == "__main__":
    main()
