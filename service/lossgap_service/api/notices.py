"""What a browser gets in place of a report: a page that says what happened and what to do."""

from functools import cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from fastapi import Request
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from lossgap_service.api.links import root_of
from lossgap_worker.store import Job, Problem, RefusedError

WEB = Path(__file__).with_name("web")
SHARED_ROUTE = "/shared/{token:path}"
LOOK_AGAIN = "3"  # seconds


class NoResultError(RefusedError):
    def __init__(self, job: Job) -> None:
        super().__init__(409, "no_result", f"The job is {job.status}, so it has no result.")
        self.job = job


class Notice(NamedTuple):
    title: str
    lines: list[str]
    link: tuple[str, str] | None = None
    """Its words, and its place on the front page."""
    refresh: str | None = None
    """The header Refresh."""
    done: float | None = None
    """The share of the work that is done."""


@cache
def templates() -> Environment:
    return Environment(loader=FileSystemLoader(WEB), autoescape=True, undefined=StrictUndefined)


def wants_notice(request: Request) -> bool:
    """Whether a browser asks for a page. Programs take anything, or list JSON too."""
    route, accept = _route(request), request.headers.get("accept", "")
    is_page = route.endswith("/report") or route == SHARED_ROUTE
    return is_page and "text/html" in accept and "json" not in accept


def notice_page(request: Request, problem: Problem, error: Exception) -> tuple[str, dict[str, str]]:
    """Its HTML and its headers."""
    notice = _notice(request, problem, error)
    headers = {
        "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'",
        "Cache-Control": "no-store",
        "Referrer-Policy": "no-referrer",
    } | ({"Refresh": notice.refresh} if notice.refresh else {})
    page = templates().get_template("notice.html")
    return page.render(notice=notice, root=root_of(request)), headers


def _notice(request: Request, problem: Problem, error: Exception) -> Notice:
    if isinstance(error, NoResultError):
        return _of_job(error.job)
    if problem.status == 503:
        lines = ["Nothing is lost. This page tries again by itself."]
        return Notice("The service is away for a moment", lines, refresh=LOOK_AGAIN)
    if _route(request) == SHARED_ROUTE:
        return Notice(
            "This link opens no report", [problem.detail, "Ask its sender for a new one."]
        )
    if problem.status == 401:
        # A browser sends no key with an address. The front page has it, or asks for it.
        place = _place_on_front_page(request)
        lines = ["Enter your key, or ask the report's owner for a share link."]
        refresh = f"0; url={root_of(request)}/#{place}"
        return Notice("This report needs a key", lines, ("Enter a key", place), refresh)
    earlier = ("See your jobs", "jobs")
    if problem.status == 404:
        kind = "series" if "name" in request.path_params else "job"
        lines = [
            "It was deleted, it has expired, or the address is not whole.",
            "Look for it among your jobs, or run it again.",
        ]
        return Notice(f"There is no such {kind}", lines, earlier)
    return Notice("This report cannot be shown", [problem.detail], earlier)


def _of_job(job: Job) -> Notice:
    place = f"jobs/{job.id}"
    if job.error:
        lines = [job.error.detail, "It has no report. Once the cause is mended, run it again."]
        return Notice("This job failed", lines, ("Open the job", place))
    if job.status == "canceled":
        lines = ["It was stopped before it had a result. Run it again to get a report."]
        return Notice("This job was canceled", lines, ("Open the job", place))
    title = "This job is running" if job.status == "running" else "This job is waiting for a worker"
    lines = ["Its report will appear here by itself. The job goes on if you close this page."]
    done = job.progress.done / max(job.progress.total, 1)
    return Notice(title, lines, ("See the time left, or cancel it", place), LOOK_AGAIN, done)


def _place_on_front_page(request: Request) -> str:
    path, query = request.path_params, request.query_params
    if "id" in path:
        parts = ["jobs", path["id"]]
    elif "name" in path:
        parts = ["series", path["name"]]
    else:
        parts = ["compare", query.get("a", ""), query.get("b", "")]
    return "/".join(quote(part, safe="") for part in parts)


def _route(request: Request) -> str:
    return getattr(request.scope.get("route"), "path", "")
