"""A server of OpenEnv's protocol, with an environment for each connection."""

import contextlib
import json
import logging
import socket
import threading
from collections.abc import Callable
from urllib.parse import urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.sync.server import Server, ServerConnection, serve

from workbench import Env, UserError
from workbench_envs.remote.session import Session, error_reply, schemas

# Long enough for a client that has just closed to give up its place.
_WAIT_FOR_A_PLACE = 0.5


def open_server(
    make: Callable[[str | None], Env], host: str, port: int, connections: int, message_bytes: int
) -> Server:
    with contextlib.closing(make(None)) as env:
        pages = {"/health": {"status": "healthy"}, "/schema": schemas(env)}
    places = threading.Semaphore(connections)

    def answer_http(connection: ServerConnection, request: Request) -> Response | None:
        path = urlsplit(request.path).path
        if path == "/ws":
            return None
        page = pages.get(path, {"detail": "Not Found"})
        response = connection.respond(200 if path in pages else 404, json.dumps(page))
        del response.headers["Content-Type"]
        response.headers["Content-Type"] = "application/json"
        return response

    def converse(connection: ServerConnection) -> None:
        with contextlib.suppress(ConnectionClosed), contextlib.ExitStack() as cleanup:
            if not places.acquire(timeout=_WAIT_FOR_A_PLACE):
                connection.send(
                    error_reply("CAPACITY_REACHED", f"The server is at its limit of {connections}.")
                )
                return
            cleanup.callback(places.release)
            session = cleanup.enter_context(contextlib.closing(Session(make)))
            while (reply := session.answer(connection.recv())) is not None:
                connection.send(reply)

    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from error
    return serve(
        converse,
        sock=listener,
        process_request=answer_http,
        # Only browsers send an origin, and no web page should reach a server on this machine.
        origins=[None],
        compression=None,
        max_size=message_bytes,
        logger=logging.Logger("websockets", logging.CRITICAL),
    )
