"""Keeping web pages away from `workbench serve`, which has no authentication."""

import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose


class SameOriginOnly:
    """Middleware that refuses a request whose `Origin` is not the server's own."""

    def __init__(self, app: ASGIApp, host: str, port: int) -> None:
        self._app, self._host, self._port = app, host, port

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        app = self._app
        if "origin" in headers and not self._is_own(headers["origin"], headers.get("host", "")):
            refusal = JSONResponse({"detail": "Requests from web pages are refused."}, 403)
            app = refusal if scope["type"] == "http" else WebSocketClose()
        await app(scope, receive, send)

    def _is_own(self, origin: str, requested_host: str) -> bool:
        try:
            parts = urlsplit(origin)
            is_requested = parts.netloc.lower() == requested_host.lower()
            if _is_loopback(parts.hostname or ""):
                return is_requested or parts.port == self._port
        except ValueError:
            return False
        # A page can point its own name at the loopback address (DNS rebinding).
        return is_requested and not _is_loopback(self._host)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
