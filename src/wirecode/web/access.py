"""Who gets in. Every request passes here first.

The token opens the socket, and through it everything else. A browser cannot add a header to the
page's own files, so it trades the token for a cookie. Cookies also go to every other port of a
host, so that one opens nothing but those files, and does not reveal the token.
"""

import asyncio
import hashlib
import hmac
import re
from base64 import b64encode
from importlib.resources import files
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wirecode.web.address import Address
from wirecode.web.folder import Folder

TOKEN_PROTOCOL = "token."  # a browser's socket can carry nothing but subprotocols
COOKIE_AGE_S = 365 * 24 * 3600
FIRST_DELAY_S = 0.1
LONGEST_DELAY_S = 2
FORGOTTEN_AFTER_S = 60
MOST_DELAYED = 32

POLICY = (
    "default-src 'none'; script-src {script}; style-src {style}; img-src 'self' data:; "
    "media-src data:; connect-src 'self'; manifest-src 'self'; worker-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types worker"
)
HEADERS = {
    b"content-security-policy": POLICY.format(script="'self'", style="'self'").encode(),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cross-origin-opener-policy": b"same-origin",
    b"cross-origin-resource-policy": b"same-origin",
    b"cache-control": b"private, no-cache",
}


class Brake:
    """Answers wrong tokens one at a time, each later than the last, until a quiet minute."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._waiting = 0
        self._delay = FIRST_DELAY_S
        self._last = 0.0

    async def wait(self) -> bool:
        """False, at once, if too many are waiting already."""
        if self._waiting >= MOST_DELAYED:
            return False
        self._waiting += 1
        try:
            async with self._turn:
                now = asyncio.get_running_loop().time()
                recent = now - self._last < FORGOTTEN_AFTER_S
                self._delay = min(2 * self._delay, LONGEST_DELAY_S) if recent else FIRST_DELAY_S
                self._last = now
                await asyncio.sleep(self._delay)
        finally:
            self._waiting -= 1
        return True


class Guard:
    def __init__(self, app: ASGIApp, folder: Folder, address: Address) -> None:
        self._app = app
        self._folder = folder
        self._address = address
        self._cookie = f"wirecode-{address.port}"
        self._brake = Brake()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*(HEADERS | dict(message["headers"])).items()]
            await send(message)

        answer = await self._own_answer(HTTPConnection(scope))
        if answer and scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await (answer or self._app)(scope, receive, with_headers)

    async def _own_answer(self, request: HTTPConnection) -> Response | None:
        """None lets the request through."""
        if not self._is_our_host(request):
            advice = "If a proxy of yours uses that name, start with --public-url."
            return PlainTextResponse(f"This server does not go by that name. {advice}", 403)
        if not self._is_our_origin(request):
            return PlainTextResponse("Pages of other sites may not use this server.", 403)
        token = self._folder.token()
        cookie = hmac.new(token.encode(), b"files", "sha256").hexdigest()
        entering = request.scope["path"] == "/enter"
        given, wanted = token_of(request), token
        if not given and request.scope["type"] == "http" and not entering:
            given, wanted = request.cookies.get(self._cookie, ""), cookie
        if not hmac.compare_digest(given.encode(), wanted.encode()):
            if given and not await self._brake.wait():
                return PlainTextResponse("Too many wrong tokens. Try again later.", 429)
            return _door()
        if not entering:
            return None
        welcome = Response(status_code=204)
        secure = request.headers.get("origin", "").startswith("https:")
        welcome.set_cookie(self._cookie, cookie, COOKIE_AGE_S, secure=secure, httponly=True)
        return welcome

    def _is_our_host(self, request: HTTPConnection) -> bool:
        """The port is not compared, since a tunnel may change it."""
        host = re.fullmatch(r"\[(.+)\](?::\d+)?|([^:]+)(?::\d+)?", request.headers.get("host", ""))
        reached, _ = request.scope["server"]
        return bool(host and (host[1] or host[2]).lower() in {reached, *self._address.names})

    def _is_our_origin(self, request: HTTPConnection) -> bool:
        """A browser names the origin of each socket, and of each request that could do harm."""
        own = f"{self._address.scheme}://{request.headers['host']}"
        public = urlsplit(self._address.url)
        return request.headers.get("origin") in (None, own, f"{public.scheme}://{public.netloc}")


def token_of(request: HTTPConnection) -> str:
    for protocol in request.scope.get("subprotocols", ()):
        if protocol.startswith(TOKEN_PROTOCOL):
            return str(protocol.removeprefix(TOKEN_PROTOCOL))
    kind, _, token = request.headers.get("authorization", "").partition(" ")
    return token if kind.lower() == "bearer" else ""


def _door() -> Response:
    """The refusal is a page that takes the token from the address, or else asks for it."""
    page = files(__package__).joinpath("door.html").read_text()
    hashes = {
        tag: f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
        for tag, text in re.findall(r"(?s)<(script|style)\b[^>]*>(.*?)</\1>", page)
    }
    headers = {"Content-Security-Policy": POLICY.format(**hashes), "WWW-Authenticate": "Bearer"}
    return HTMLResponse(page, 401, headers)
