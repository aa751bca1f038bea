"""Who may ask the server, and for how much. Any page in the user's browser can send requests to loopback."""

import ipaddress
import secrets
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from qglight.errors import require

MEGABYTE = 2**20
MAX_UPLOAD, MAX_JSON = 50 * MEGABYTE, 4 * MEGABYTE

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_MIN_TOKEN = 16
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Access:
    """`host` is the address to listen on, and `names` are further names by which clients know the server."""

    host: str = "127.0.0.1"
    token: str | None = None
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        require(
            self.token or not (self.is_open or self.names),
            f"others could reach the server, so it needs a secret of {_MIN_TOKEN} characters or more in QGLIGHT_TOKEN",
        )
        require(
            not self.token
            or (len(self.token) >= _MIN_TOKEN and all("!" <= char <= "~" for char in self.token)),
            f"the token must be {_MIN_TOKEN} ASCII characters or more, without spaces",
        )

    @property
    def is_open(self) -> bool:
        address = _address(self.host)
        return not (address.is_loopback if address else self.host == "localhost")

    def knows(self, name: str) -> bool:
        """A stranger's name could be made to point here, and the browser would then let their page read on."""
        own = [*_LOOPBACK, self.host, *self.names, *[socket.gethostname()] * self.is_open]
        return name in map(str.lower, own) or bool(self.is_open and _address(name))


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        limit, received = MAX_UPLOAD if scope["path"] == "/api/quizzes" else MAX_JSON, 0
        too_large = HTTPException(
            413, f"that is over the limit of {limit // MEGABYTE} MB. Split it into parts."
        )

        async def counting() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        headers = Headers(scope=scope)
        refusal = self._refusal(scope["path"], headers)
        if refusal := refusal or (too_large if int(headers.get("content-length", 0)) > limit else None):
            answer = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            return await answer(scope, receive, with_headers)
        await self.app(scope, counting, with_headers)

    def _refusal(self, path: str, headers: Headers) -> HTTPException | None:
        host, token = headers.get("host", "").lower(), self.access.token
        if not self.access.knows(_name_in(host)):
            return HTTPException(
                403, "this server does not go by that Host. To add a name, pass --allow-host"
            )
        if headers.get("origin", f"http://{host}").lower() not in (f"http://{host}", f"https://{host}"):
            return HTTPException(403, "this server answers no page of another Origin")
        given = headers.get("authorization", "").encode()
        if (
            token
            and path.startswith("/api")
            and not secrets.compare_digest(given, f"Bearer {token}".encode())
        ):
            cause = "this server needs its token, as `Authorization: Bearer TOKEN`"
            return HTTPException(401, cause, {"WWW-Authenticate": "Bearer"})
        return None


def _name_in(host: str) -> str:
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        return ""
    return (parts.hostname or "") if parts.netloc == host and "@" not in host else ""


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None
