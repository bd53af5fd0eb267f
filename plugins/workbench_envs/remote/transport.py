"""HTTP requests to a server, on a connection that is kept alive."""

import contextlib
import email.utils
import functools
import ssl
import time

import httpx

from workbench_envs.remote.address import Address
from workbench_envs.remote.errors import BadReplyError, BusyError, DisconnectedError

MAX_REPLY_BYTES = 64 << 20
# Too many requests, and what a proxy answers while its server is away.
BUSY_STATUSES = (429, 502, 503, 504)
_REFUSED_STATUSES = (401, 403)
# Less than servers allow, so that none closes the connection just as a step is sent on it.
_IDLE_SECONDS = 1.5


class HttpTransport:
    """Sends each request once, with no proxy and no redirect."""

    def __init__(self, address: Address, timeout: float) -> None:
        self._address, self._timeout = address, timeout
        # Not httpx's Client, which logs every URL with the key in its query.
        self._pool = httpx.HTTPTransport(
            verify=address.secure and _tls_context(),
            limits=httpx.Limits(keepalive_expiry=_IDLE_SECONDS),
        )

    def request(self, path: str, body: object = None) -> tuple[int, bytes]:
        """The status and content of a GET, or with a JSON body of a POST."""
        deadline, content = time.monotonic() + self._timeout, bytearray()
        try:
            request = httpx.Request(
                "GET" if body is None else "POST",
                self._address.http(path),
                headers=self._address.headers,
                json=body,
                extensions={"timeout": httpx.Timeout(self._timeout).as_dict()},
            )
            with contextlib.closing(self._pool.handle_request(request)) as response:
                for chunk in response.iter_raw():
                    content += chunk
                    if len(content) > MAX_REPLY_BYTES:
                        raise BadReplyError(f"a reply of over {MAX_REPLY_BYTES >> 20} MB")
                    # httpx's own limit starts again with each chunk.
                    if time.monotonic() > deadline:
                        raise DisconnectedError("its reply took too long")
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise DisconnectedError(error) from None
        check_status(response.status_code, response.headers.get("Retry-After"))
        return response.status_code, bytes(content)

    def close(self) -> None:
        """A later request opens a new connection."""
        self._pool.close()


def check_status(status: int, retry_after: str | None) -> None:
    """Raise if the server is busy, or refuses our credentials."""
    if status in BUSY_STATUSES:
        raise BusyError(status, _seconds(retry_after or "0"))
    if status in _REFUSED_STATUSES:
        raise BadReplyError(
            f"HTTP status {status}. Credentials are never saved, so give them in env.url or "
            "env.headers each time"
        )


def _seconds(retry_after: str) -> float:
    """The header is a number of seconds or a date."""
    with contextlib.suppress(ValueError):
        return float(retry_after)
    with contextlib.suppress(ValueError):
        return email.utils.parsedate_to_datetime(retry_after).timestamp() - time.time()
    return 0


@functools.cache
def _tls_context() -> ssl.SSLContext:
    """With the system's certificates, as the WebSocket has."""
    return ssl.create_default_context()
