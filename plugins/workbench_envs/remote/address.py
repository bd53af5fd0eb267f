"""Where a server is, with its credentials kept apart from all that is shown or saved."""

import base64
import contextlib
import http.client
import socket
import threading
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

from workbench_envs.remote.errors import BadReplyError, DisconnectedError

MAX_REPLY_BYTES = 64 << 20
_SCHEMES = {"http": False, "https": True, "ws": False, "wss": True}
_SHORTEST_SECRET = 4


def without_credentials(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


@dataclass(frozen=True)
class Address:
    shown: str
    secure: bool
    host: str  # with its port
    root: str
    query: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(cls, url: str, headers: dict[str, str]) -> "Address":
        try:
            parts = urlsplit(url)
            valid = parts.scheme in _SCHEMES and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or any(each.isspace() for each in url) or "@" in parts.path + parts.fragment:
            raise ValueError("give one like http://HOST:PORT, with any password percent-encoded")
        login = [unquote(each or "") for each in (parts.username, parts.password)]
        if any(login):
            token = base64.b64encode(":".join(login).encode()).decode()
            headers = {"Authorization": f"Basic {token}"} | headers
        words = [word for value in headers.values() for word in value.split()[-1:]]
        secrets = [parts.query, *dict(parse_qsl(parts.query)).values(), *login, *words]
        return cls(
            shown=without_credentials(url),
            secure=_SCHEMES[parts.scheme],
            host=parts.netloc.rpartition("@")[2],
            root=quote(parts.path.rstrip("/").removesuffix("/ws"), "/%"),
            query=f"?{quote(parts.query, '=&%+')}" if parts.query else "",
            headers=headers,
            secrets=tuple(each for each in secrets if len(each) >= _SHORTEST_SECRET),
        )

    @property
    def websocket(self) -> str:
        return f"{'wss' if self.secure else 'ws'}://{self.host}{self.root}/ws{self.query}"

    def scrubbed(self, text: object) -> str:
        """For a message: a server may repeat what it was sent."""
        line = " ".join(str(text).split())
        for secret in self.secrets:
            line = line.replace(secret, "***")
        return "".join(filter(str.isprintable, line[:400]))

    def request(self, path: str, body: str | None, timeout: float) -> tuple[int, bytes]:
        """A GET, or with a body a POST. It has its own connection, so nothing is sent twice."""
        kind = http.client.HTTPSConnection if self.secure else http.client.HTTPConnection
        headers = {"Content-Type": "application/json"} | self.headers
        try:
            with contextlib.closing(kind(self.host, timeout=timeout)) as connection:
                connection.connect()
                # A socket's own limit starts again with each byte.
                watchdog = threading.Timer(timeout, _hang_up, [connection.sock])
                watchdog.start()
                try:
                    target = self.root + path + self.query
                    connection.request("POST" if body else "GET", target, body, headers)
                    with connection.getresponse() as response:
                        content = response.read(MAX_REPLY_BYTES + 1)
                        cut_short = bool(response.length) or watchdog.finished.is_set()
                finally:
                    watchdog.cancel()
        except (OSError, http.client.HTTPException) as error:
            raise DisconnectedError(error) from None
        if len(content) > MAX_REPLY_BYTES:
            raise BadReplyError(f"a reply of over {MAX_REPLY_BYTES >> 20} MB")
        if cut_short:
            raise DisconnectedError("its reply was cut short")
        return response.status, content


def _hang_up(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
