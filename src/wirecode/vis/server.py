"""The debugger by itself, read-only. The routes are internal, and may change in any release."""

import secrets

from msgspec import convert
from starlette.applications import Starlette
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from wirecode.core.errors import WirecodeError
from wirecode.core.text import to_json
from wirecode.sdk.recording import Recordings
from wirecode.vis.views import Debugger, Query

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'"
)
HEADERS = [
    ("Content-Security-Policy", POLICY),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "no-referrer"),
    ("Cache-Control", "no-store"),
]


def create_app(recordings: Recordings, token: str) -> ASGIApp:
    """Everything is served under `/token/`, so the page's relative links carry the token."""

    debugger = Debugger(recordings)

    def sessions(request: Request) -> Response:
        return Response(to_json(recordings.sessions()), media_type="application/json")

    async def view(request: Request) -> Response:
        query = convert(dict(request.query_params), Query, strict=False)
        found = debugger.answer(request.path_params["id"], request.path_params["view"], query)
        return Response(found, media_type="application/json")

    def blob(request: Request) -> Response:
        data = recordings.blob(request.path_params["id"], request.path_params["name"])
        return Response(data, media_type="application/octet-stream")  # never a page, whatever it is

    # The web client's files, behind another first page.
    files = StaticFiles(packages=[("wirecode.vis", "page"), ("wirecode.web", "page")], html=True)
    routes = [
        Route("/{token}/sessions", sessions),
        Route("/{token}/sessions/{id}/blobs/{name}", blob),
        Route("/{token}/sessions/{id}/{view}", view),
        Mount("/{token}", files),
    ]
    app = Starlette(routes=routes)
    for kind in (WirecodeError, OSError, LookupError, ValueError):
        app.add_exception_handler(kind, lambda _, error: PlainTextResponse(str(error), 400))

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        given = scope["path"].removeprefix("/").partition("/")[0]
        refusal = PlainTextResponse("Open the address that `wirecode vis` printed.", 403)
        allowed = secrets.compare_digest(given.encode(), token.encode())
        await (app if allowed else refusal)(scope, receive, send)

    return TrustedHostMiddleware(guarded, ["127.0.0.1", "localhost"])
