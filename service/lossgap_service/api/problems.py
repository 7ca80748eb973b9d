"""Every error as application/problem+json."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from lossgap.errors import InputError
from lossgap.validation import explain
from lossgap_service.api.notices import notice_page, wants_notice
from lossgap_worker.store import DiskFullError, Problem, RefusedError, UnavailableError

MEDIA_TYPE = "application/problem+json"
STATUSES = {"too_large": 413, "unknown_row": 404}
"""Of bad input, by its code, where that is not 422."""
HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    408: {"Connection": "close"},
    429: {"Retry-After": "10"},
    503: {"Retry-After": "2"},
    507: {"Retry-After": "60"},
}


def problem_for(error: Exception) -> Problem:
    match error:
        case RefusedError():
            return error.problem
        case InputError():
            return Problem.of(STATUSES.get(error.code, 422), error.code, error.detail)
        case RequestValidationError():
            first = error.errors()[0]
            return problem_for(explain(first, ".".join(map(str, first["loc"][1:]))))
        case HTTPException():
            status = HTTPStatus(error.status_code)
            advice = "" if status == 400 else " The routes are listed at /docs."
            return Problem.of(status, status.name.lower(), f"{error.detail.rstrip('.')}.{advice}")
        case DiskFullError():
            return Problem.of(507, "disk_full", str(error))
        case UnavailableError():
            return Problem.of(503, "unavailable", str(error))
        case ClientDisconnect():
            return Problem.of(400, "bad_request", "The request's body was cut short.")
    return Problem.of(500, "internal_error", "The log has the place, under the X-Request-Id.")


def reply_with(problem: Problem, headers: Mapping[str, str] | None = None) -> Response:
    headers = {**HEADERS.get(problem.status, {}), **(headers or {})}
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def add_handlers(app: FastAPI) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        problem = problem_for(error)
        if wants_notice(request):
            page, headers = notice_page(request, problem, error)
            return HTMLResponse(page, problem.status, HEADERS.get(problem.status, {}) | headers)
        return reply_with(problem, getattr(error, "headers", None))

    expected = (RefusedError, InputError, RequestValidationError, HTTPException, UnavailableError)
    for kind in (*expected, ClientDisconnect):
        app.add_exception_handler(kind, handle)


def problems(*statuses: int) -> dict[int | str, dict[str, Any]]:
    """For a route's description."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {code: {"description": HTTPStatus(code).phrase, "content": content} for code in statuses}
