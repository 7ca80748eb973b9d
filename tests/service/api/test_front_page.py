"""The front page and /docs, in a real browser."""

import json
import os
import re
import subprocess

import pytest
from playwright.sync_api import expect

from tests.harness import until
from tests.helpers import ENDLESS, SMALL, TINY_JOB, csv_of, linear_table

PHONE = {"width": 375, "height": 700}
MARKED_UP = "<img src=x onerror=alert(1)> it's $HOME"


def a_file(content, name="table.csv"):
    return {"name": name, "mimeType": "text/csv", "buffer": content}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).press("Enter")


def refusal_at(page, field):
    return page.locator(f"[data-field='{field}'] .error")


def type_spec(page, spec):
    page.get_by_text("More options").click()
    page.get_by_label("Any other field").fill(json.dumps(spec))


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_from_a_file_to_a_shared_report_with_keys_on(service, page, tmp_path):
    table = linear_table(60)
    table = {"id": [f"row {at}" for at in range(60)], MARKED_UP: table.pop("a")} | table
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    with service.another_api(tmp_path, api_keys="open-sesame") as api:
        page.goto(api.url)
        for key in ("wrong", "open-sesame"):
            page.get_by_label("API key").fill(key)
            page.keyboard.press("Enter")
            if key == "wrong":
                expect(page.get_by_text("does not know this key")).to_be_visible()

        page.get_by_label("Choose a table").set_input_files(a_file(csv_of(table)))
        expect(page.locator("th", has_text="Left out: an id")).to_contain_text("id")
        expect(page.locator("tbody td").first).to_have_text("row 0")
        expect(page.get_by_label(f"Type of {MARKED_UP}")).to_have_value("numeric")
        page.get_by_label("Use d").uncheck()
        page.get_by_label("Target", exact=True).select_option("y")
        page.get_by_label("Also explain each row").check()
        page.get_by_label("Column that names the rows").select_option("id")
        type_spec(page, TINY_JOB | {"seed": 2**60 + 1})
        page.reload()
        expect(page.locator("th", has_text="Left out by you")).to_contain_text("d")
        press(page, "Run")
        report = page.frame_locator("iframe").locator("body")
        expect(report).to_contain_text(MARKED_UP)
        report.get_by_label("Row to look up").fill("row 7")
        page.keyboard.press("Enter")
        expect(report.locator("#reasons svg")).to_contain_text("row 7")

        curl = until(page.locator("#curl").text_content)
        environment = os.environ | {"KEY": "open-sesame", "no_proxy": "*"}
        again = json.loads(subprocess.check_output(["sh", "-c", curl], env=environment))
        api.http.headers["Authorization"] = "Bearer open-sesame"
        first = api.job(page.url.rpartition("/")[2])
        assert (first["spec"]["exclude"], first["spec"]["seed"]) == (["d"], 2**60 + 1)
        assert api.result(again["id"]) == first["result"]

        page.goto(api.url + first["links"]["report"])  # which sends no key
        press(page, "Share")
        press(page, "Make a link")
        link = until(page.locator("#link").text_content)
        press(page, "Forget key")
        expect(page.get_by_label("API key")).to_be_visible()
        page.goto(link)
        expect(page.locator("body")).to_contain_text(MARKED_UP)
        expect(page.get_by_label("Row to look up")).to_have_count(0)

        assert page.context.cookies() == []
        assert all(url.startswith(api.url) and "sesame" not in url for url in urls)
        until(lambda: "/shared/" in api.log("api"))
        assert not re.search(f"sesame|{link[-32:]}", api.log("api"))


def test_refusals_progress_and_a_lost_connection_on_a_phone(service, page):
    page.set_viewport_size(PHONE)
    page.goto(service.url)
    files = page.evaluate_handle(
        """text => { const dropped = new DataTransfer();
        dropped.items.add(new File([text], "dropped.csv")); return dropped }""",
        SMALL.decode(),
    )
    page.dispatch_event("main", "drop", {"dataTransfer": files})
    press(page, "Run")
    expect(refusal_at(page, "target")).to_contain_text("required")
    page.get_by_label("Target", exact=True).select_option("y")
    page.get_by_label("A fitted model").set_input_files(a_file(b"no model", "model.txt"))
    expect(refusal_at(page, "model")).to_be_visible()
    page.locator("[data-field=model]").get_by_role("button", name="Remove").click()
    type_spec(page, ENDLESS)
    page.get_by_label("Row weights").select_option("a")
    expect(refusal_at(page, "weight")).to_contain_text("cannot be negative")
    expect(page.get_by_text("dropped.csv")).to_be_visible()
    assert fits(page)
    page.get_by_label("Row weights").select_option("")

    def lose_the_reply(route):
        route.fetch()
        route.abort()

    page.route("**/v1/jobs", lose_the_reply)
    page.route("**/livez", lambda route: route.abort())
    try:
        press(page, "Run")
        expect(page.get_by_text("cannot be reached")).to_be_visible()
        page.unroute_all(behavior="wait")
        expect(page.get_by_text("0% done")).to_be_visible()
        page.reload()
        press(page, "Cancel")
        expect(page.get_by_text("was canceled")).to_be_visible()
    finally:
        jobs = service.http.get("/v1/jobs?metadata.file=dropped.csv").json()["items"]
        for job in jobs:
            service.http.delete(job["links"]["self"])
    assert [job["status"] for job in jobs] == ["canceled"]
    assert fits(page)
    page.reload()
    expect(page.get_by_text("There is no such job")).to_be_visible()


def copies_in(page):
    return page.evaluate(
        """async () => {
        const done = (request) => new Promise((end) => (request.onsuccess = end));
        const opening = indexedDB.open((await indexedDB.databases())[0].name);
        await done(opening);
        const counting = opening.result.transaction("files").objectStore("files").count();
        await done(counting);
        return counting.result }"""
    )


def test_the_browser_keeps_a_file_through_reloads_until_it_is_sent(service, page):
    def choose_while_uploads_hang():
        page.route("**/v1/datasets?*", lambda route: route.fulfill(status=503))
        page.get_by_label("Choose a table").set_input_files(a_file(SMALL, "slow.csv"))
        until(lambda: copies_in(page) == 1)

    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(service.url)
    choose_while_uploads_hang()
    page.reload()
    expect(page.get_by_text("slow.csv")).to_be_visible()
    page.unroute_all(behavior="wait")
    page.reload()
    expect(page.get_by_label("Type of y")).to_be_visible()
    assert copies_in(page) == 0

    choose_while_uploads_hang()
    page.evaluate("sessionStorage.clear()")  # as closing the tab does
    page.reload()
    until(lambda: copies_in(page) == 0)
    expect(page.get_by_text("slow.csv")).to_be_hidden()


def test_a_code_for_a_gap_can_be_kept_as_written(service, page):
    table = linear_table(60) | {"age": [999] * 6 + [20 + at % 40 for at in range(54)]}
    page.goto(service.url)
    page.get_by_label("Choose a table").set_input_files(a_file(csv_of(table)))
    page.get_by_label("Target", exact=True).select_option("y")
    note = page.locator("#notes li", has_text="999")
    expect(note).to_contain_text("choose “As written”")
    page.get_by_label("Type of age").select_option(label="As written")
    expect(page.locator("#forecast")).to_contain_text("It will take")
    expect(note).to_be_hidden()
    page.get_by_label("Type of age").select_option(label="Automatic")
    expect(note).to_be_visible()


def test_earlier_jobs_and_series_are_found_compared_and_deleted(service, page):
    tables = [csv_of(linear_table(60, seed)) for seed in range(2)]
    jobs = [service.run(table, series="Ayr weekly", **TINY_JOB)["id"] for table in tables]
    page.on("dialog", lambda dialog: dialog.accept())
    report, ticks = page.frame_locator("iframe"), page.locator("#jobs").get_by_role("checkbox")
    page.goto(f"{service.url}/#jobs")
    page.get_by_label("Search").fill("ayr WEEK")
    page.get_by_role("link", name="Ayr weekly").click()
    report.locator(f"a[href*={jobs[0]}]").first.click()
    expect(page).to_have_url(re.compile(f"#jobs/{jobs[0]}$"))

    for action in ("Compare two", "Delete 2"):
        page.get_by_role("link", name="Jobs").click()
        expect(ticks).to_have_count(2)
        for tick in ticks.all():
            tick.check()
        press(page, action)
        if action == "Compare two":
            expect(report.locator("body")).to_contain_text(jobs[1])
            newer = page.locator("#compared p", has_text="a: y").get_by_role("link")
            expect(newer).to_have_attribute("href", f"#jobs/{jobs[1]}")
    expect(page.get_by_text("No job matches")).to_be_visible()
    press(page, "Delete the series Ayr weekly")
    expect(page.get_by_role("link", name="Ayr weekly")).to_be_hidden()
    assert service.http.get(f"/v1/jobs/{jobs[0]}").status_code == 404


@pytest.mark.slow
def test_a_job_is_submitted_followed_and_read_in_the_docs(service, page):
    def execute(operation, **fields):
        part = page.locator(f"#operations-{operation}")
        part.locator(".opblock-summary-control").click()
        for name, value in fields.items():
            row = part.locator(f"tr[data-property-name={name}], tr[data-param-name={name}]")
            if name == "data":
                row.locator("[type=file]").set_input_files(value)
            else:
                row.locator("[type=text]").fill(value)
        # The page takes in what is typed only after a pause.
        page.clock.run_for(1000)
        part.get_by_role("button", name="Execute").click()
        return part.locator(".live-responses-table .highlight-code pre").text_content()

    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.clock.install()
    page.goto(f"{service.url}/docs")
    reply = execute("jobs-submit_job", data=a_file(SMALL), target="y", spec=json.dumps(TINY_JOB))
    job = json.loads(reply)["id"]
    assert json.loads(execute("jobs-get_job", id=job, wait="100"))["status"] == "succeeded"
    assert "permutation,,a," in execute("results-get_table", id=job)
    assert all(url.startswith(service.url) for url in urls)
