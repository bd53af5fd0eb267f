"""A server of OpenEnv's protocol, with an environment for each WebSocket and one for HTTP."""

import asyncio
import contextlib
import socket
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from workbench import UserError
from workbench_envs.remote.dialects import Json
from workbench_envs.remote.origins import SameOriginOnly
from workbench_envs.remote.session import (
    EnvMaker,
    RefusedError,
    Session,
    error_message,
    parse_object,
    schemas,
)

Result = TypeVar("Result")

# Long enough for a client that has just closed to give up its place.
_CAPACITY_WAIT_SECONDS = 0.5
_HTTP_STATUSES = {"INVALID_JSON": 400, "TOO_LARGE": 413, "VALIDATION_ERROR": 422}
# Each HTTP path, with its method and its summary in /openapi.json.
_ENDPOINTS = {
    "/health": ("get", "Whether the server is up"),
    "/metadata": ("get", "The environment's name and description"),
    "/schema": ("get", "JSON Schemas of the action, the observation and the state"),
    "/reset": ("post", "Start an episode"),
    "/step": ("post", "Take an action"),
    "/state": ("get", "The episode's id and step count"),
    "/mcp": ("post", "JSON-RPC. There are no tools"),
}


class _SessionThread:
    """A session on a thread of its own.

    So a slow step holds up no other client, and an environment never changes thread.
    """

    def __init__(self, make: EnvMaker) -> None:
        self.session, self._thread = Session(make), ThreadPoolExecutor(1)

    def call(self, method: Callable[..., Result], *arguments: object) -> Awaitable[Result]:
        return asyncio.wrap_future(self._thread.submit(method, *arguments))

    async def close(self) -> None:
        closing = self.call(self.session.close)
        self._thread.shutdown(wait=False)
        await closing


class _Endpoints:
    """The handlers of the server's routes."""

    def __init__(self, name: str, make: EnvMaker, connections: int, message_bytes: int) -> None:
        self._make, self._connections, self._message_bytes = make, connections, message_bytes
        self._places = asyncio.Semaphore(connections)
        self._http = _SessionThread(make)
        with contextlib.closing(make(None)) as env:
            self._pages = {
                "/health": {"status": "healthy"},
                "/metadata": {"name": name, "description": f"{name}, served by rl-workbench."},
                "/schema": schemas(env),
                "/openapi.json": _openapi(name),
            }

    def routes(self) -> list[Route | WebSocketRoute]:
        methods = {"/openapi.json": "get"} | {path: each[0] for path, each in _ENDPOINTS.items()}
        http = [Route(path, self._answer, methods=[method]) for path, method in methods.items()]
        return [*http, WebSocketRoute("/ws", self._converse)]

    async def _answer(self, request: Request) -> Response:
        path = request.scope["path"]
        if path in self._pages:
            return JSONResponse(self._pages[path])
        try:
            data = await self._body(request)
            if path == "/mcp":
                return JSONResponse(_mcp_reply(data))
            # Over HTTP, OpenEnv puts the action's fields inside "action".
            if path == "/step" and isinstance(data.get("action"), dict):
                data = data["action"]
            text = await self._http.call(self._http.session.perform, path[1:], data)
            return Response(text, media_type="application/json")
        except RefusedError as error:
            problem = {"detail": str(error), "code": error.code}
            return JSONResponse(problem, _HTTP_STATUSES.get(error.code, 409))

    async def _body(self, request: Request) -> Json:
        content = bytearray()
        async for chunk in request.stream():
            content += chunk
            if len(content) > self._message_bytes:
                raise RefusedError("TOO_LARGE", f"The limit is {self._message_bytes} bytes.")
        return parse_object(bytes(content) or "{}")

    async def _converse(self, websocket: WebSocket) -> None:
        with contextlib.suppress(WebSocketDisconnect):
            await websocket.accept()
            try:
                await asyncio.wait_for(self._places.acquire(), _CAPACITY_WAIT_SECONDS)
            except TimeoutError:
                full = f"The server is at its limit of {self._connections}."
                await websocket.send_text(error_message("CAPACITY_REACHED", full))
                await websocket.close()
                return
            try:
                await self._serve_session(websocket)
            finally:
                self._places.release()

    async def _serve_session(self, websocket: WebSocket) -> None:
        thread = _SessionThread(self._make)
        try:
            while (message := await websocket.receive())["type"] == "websocket.receive":
                text = message.get("text") or message.get("bytes") or ""
                if (reply := await thread.call(thread.session.answer, text)) is None:
                    await websocket.close()
                    return
                await websocket.send_text(reply)
        finally:
            await thread.close()


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error
    # Or else a reply's body waits for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(
    name: str, make: EnvMaker, listener: socket.socket, connections: int, message_bytes: int
) -> uvicorn.Server:
    """Start it with `run([listener])`."""
    app = Starlette(routes=_Endpoints(name, make, connections, message_bytes).routes())
    config = uvicorn.Config(
        SameOriginOnly(app, *listener.getsockname()[:2]),
        ws="websockets-sansio",
        ws_max_size=message_bytes,
        ws_per_message_deflate=False,
        lifespan="off",
        log_level="critical",
        timeout_graceful_shutdown=1,
    )
    return uvicorn.Server(config)


def _openapi(name: str) -> Json:
    paths = {
        path: {method: {"summary": summary, "responses": {"200": {"description": "Success"}}}}
        for path, (method, summary) in _ENDPOINTS.items()
    }
    # OpenEnv reads this version as that of its protocol.
    return {"openapi": "3.1.0", "info": {"title": name, "version": "1.0.0"}, "paths": paths}


def _mcp_reply(request: Json) -> Json:
    reply = {"jsonrpc": "2.0", "id": request.get("id")}
    if request.get("method") == "tools/list":
        return reply | {"result": {"tools": []}}
    if "method" in request:
        return reply | {"error": {"code": -32601, "message": "Method not found"}}
    return reply | {"error": {"code": -32600, "message": "Invalid Request"}}
