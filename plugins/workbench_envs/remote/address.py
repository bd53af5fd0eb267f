"""Where a server is, with its credentials kept apart from all that is shown or saved."""

import base64
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, quote, unquote, urlsplit

_SCHEMES = {"http": False, "https": True, "ws": False, "wss": True}
_SHORTEST_SECRET = 4


def without_credentials(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query="", fragment="").geturl()


@dataclass(frozen=True)
class Address:
    """A server's URL in parts, and the headers to send. Only `shown` may go into a message."""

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

    def http(self, path: str) -> str:
        return f"{'https' if self.secure else 'http'}://{self.host}{self.root}{path}{self.query}"

    @property
    def websocket(self) -> str:
        return f"{'wss' if self.secure else 'ws'}://{self.host}{self.root}/ws{self.query}"

    def scrubbed(self, text: object) -> str:
        """For a message: a server may repeat what it was sent."""
        line = " ".join(str(text).split())
        for secret in self.secrets:
            line = line.replace(secret, "***")
        return "".join(filter(str.isprintable, line[:400]))
