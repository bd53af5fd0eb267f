"""Keeping other sites out. Any page in the user's browser can send requests to loopback."""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

# With any port, since a tunnel may forward another to ours.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class OwnPageOnly:
    """Middleware that refuses foreign hosts and origins, and lets the page load only our files."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] == "websocket" and not _is_own(scope):
            app = WebSocketClose()
        elif scope["type"] == "http" and not _is_own(scope):
            app = JSONResponse({"error": "The studio answers only its own page."}, 403)
        await app(scope, receive, send_with_headers)


def _is_own(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    host = headers.get("host", "")
    # A picture or a script on another site sends no origin. A link to the page itself is harmless.
    is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return (
        _OWN_HOST.fullmatch(host) is not None
        and headers.get("origin", f"http://{host}") == f"http://{host}"
        and not (is_foreign and scope["path"] != "/")
    )
