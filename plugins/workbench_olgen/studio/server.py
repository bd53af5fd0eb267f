"""Serving the studio on loopback."""

import contextlib
import os
import socket

import uvicorn
from starlette.types import ASGIApp

from workbench import UserError

HOST = "127.0.0.1"
USUAL_PORT = 8650
_MAX_SOCKET_MESSAGE_BYTES = 1024


def listen(port: int | None) -> socket.socket:
    """With no port, the usual one, at which an open page finds a restarted server, or else any."""
    if port is None:
        with contextlib.suppress(OSError):
            return socket.create_server((HOST, USUAL_PORT))
    try:
        return socket.create_server((HOST, port or 0))
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise UserError(
            f"Cannot listen on port {port}: {reason}. Choose another --port."
        ) from error


def address(listener: socket.socket) -> str:
    return f"http://{HOST}:{listener.getsockname()[1]}/"


def create_server(app: ASGIApp) -> uvicorn.Server:
    """Its `run` takes a list of listening sockets."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        log_level="warning",
        proxy_headers=False,
        ws_max_size=_MAX_SOCKET_MESSAGE_BYTES,
        ws_per_message_deflate=False,
    )
    return uvicorn.Server(config)
