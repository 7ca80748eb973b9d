"""What holds for every route: the hosts that it answers to, HEAD, and the methods in `Allow`."""

from collections.abc import Iterable, Mapping
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.routing import compile_path
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lossgap.errors import quote
from lossgap_service.api.problems import reply_with
from lossgap_service.settings import Settings
from lossgap_worker.store import Problem


class HostCheck:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope) if scope["type"] == "http" else Headers()
        for name, start in (("Host", "//"), ("Origin", "")):
            if name in headers and not self._settings.answers_to(_host(start + headers[name])):
                detail = (
                    f"The {name} {quote(headers[name])} is not this machine. List its name in "
                    "LOSSGAP_ALLOWED_HOSTS, or set LOSSGAP_API_KEYS."
                )
                refusal = reply_with(Problem.of(403, "host_not_allowed", detail))
                return await refusal(scope, receive, send)
        return await self._app(scope, receive, send)


def _host(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


class Methods:
    """HEAD is GET, of whose reply the server sends only the head. Starlette's own `Allow` would
    name the methods of just one of the routes that share a path.
    """

    def __init__(self, app: ASGIApp, paths: Mapping[str, Iterable[str]]) -> None:
        self._app = app
        self._methods = {compile_path(path)[0]: set(map(str.upper, paths[path])) for path in paths}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_allow(message: Message) -> None:
            if message.get("status") == 405:
                MutableHeaders(scope=message)["allow"] = self._allowed(scope)
            await send(message)

        routed = {**scope, "method": "GET"} if scope.get("method") == "HEAD" else scope
        try:
            await self._app(routed, receive, send_with_allow)
        finally:
            scope["route"] = routed.get("route")  # for the log

    def _allowed(self, scope: Scope) -> str:
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        methods = next((each for rule, each in self._methods.items() if rule.match(path)), {"GET"})
        return ", ".join(sorted(methods | ({"HEAD"} if "GET" in methods else set())))
