"""Give each request an id, a log line and a count, and catch what no handler expected."""

import logging
import re
import secrets
import time
from http import HTTPMethod

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lossgap_service.api.metrics import Metrics
from lossgap_service.api.problems import problem_for, reply_with
from lossgap_worker.logs import fields

QUIET_ROUTES = ("/livez", "/readyz", "/metrics")

log = logging.getLogger(__name__)


class Observer:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if re.fullmatch(r"[\w.-]{1,64}", given, re.A) else secrets.token_hex(8)
        started, status, location = time.monotonic(), 0, ""

        async def send_with_id(message: Message) -> None:
            nonlocal status, location
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["x-request-id"] = request_id
                headers["x-content-type-options"] = "nosniff"
                status, location = message["status"], headers.get("location", "")
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception as error:
            log.error("A request raised", extra=fields(request_id=request_id), exc_info=error)
            if not status:
                await reply_with(problem_for(error))(scope, receive, send_with_id)
        job = re.search(r"job_[0-9a-f]{32}", location + scope["path"])
        self._note(scope, status, time.monotonic() - started, request_id, job[0] if job else None)
        return None

    def _note(
        self, scope: Scope, status: int, seconds: float, request_id: str, job_id: str | None
    ) -> None:
        # The route's pattern and never the path, which is the caller's text.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
        self._metrics.note_request(method, route, status, seconds)
        details = fields(
            request_id=request_id, job_id=job_id, status=status, seconds=round(seconds, 4)
        )
        level = logging.DEBUG if route in QUIET_ROUTES else logging.INFO
        log.log(level, "%s %s", method, route, extra=details)
