"""The part of a login that happens in a browser: OAuth's redirect to a loopback port, with PKCE."""

import asyncio
import base64
import hashlib
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from urllib.parse import parse_qsl, urlencode, urlsplit

from msgspec import Struct

from wirecode.login.web import LoginFailure

TIMEOUT_S = 600
_DONE = b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nYou can return to Wirecode now."
_NOT_FOUND = b"HTTP/1.0 404 Not Found\r\n\r\n"


class Person(Struct, frozen=True):
    """Whoever is logging in."""

    visit: Callable[[str], None]  # sends them to an address
    pasted: Callable[[], Awaitable[str]]  # where their browser ended, if it is on another machine


class Redirect:
    """One attempt's secrets. Only an address that carries its `state` can end it."""

    def __init__(self) -> None:
        self.port = 0
        self.state = secrets.token_urlsafe(24)
        self.verifier = secrets.token_urlsafe(48)
        self._arrived: asyncio.Queue[str] = asyncio.Queue()

    async def follow(self, person: Person, page: str, fields: dict[str, str]) -> dict[str, str]:
        """Send `person` to the page, and return the fields that they come back with."""
        digest = hashlib.sha256(self.verifier.encode()).digest()
        challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        proof = {"code_challenge": challenge, "code_challenge_method": "S256"}
        person.visit(f"{page}?{urlencode(fields | proof)}")
        pasting = asyncio.create_task(self._take_paste(person))
        try:
            address = await asyncio.wait_for(self._arrived.get(), TIMEOUT_S)
        except TimeoutError:
            minutes = TIMEOUT_S // 60
            raise LoginFailure(f"The login was not finished in {minutes} minutes.") from None
        finally:
            pasting.cancel()
        answer = self._fields(address)
        if answer is None:
            raise LoginFailure("That is not the whole address that this login's browser ended at.")
        if error := answer.get("error"):
            raise LoginFailure(f"The login was refused: {answer.get('error_description') or error}")
        if not answer.get("code"):
            raise LoginFailure("The browser came back without a code.")
        return answer

    async def _take_paste(self, person: Person) -> None:
        self._arrived.put_nowait((await person.pasted()).strip())

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, IndexError, asyncio.LimitOverrunError):
            target = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split(" ")[1]
            if self._fields(target) is None:
                writer.write(_NOT_FOUND)
            else:
                writer.write(_DONE)
                self._arrived.put_nowait(target)
        writer.close()

    def _fields(self, address: str) -> dict[str, str] | None:
        """None unless it belongs to this attempt. A vendor that has no `state` keeps the path."""
        try:
            parts = urlsplit(address)
            fields = dict(parse_qsl(parts.query))
        except ValueError:
            return None
        ours = self.state in (fields.get("state"), parts.path.rpartition("/")[2])
        return fields if ours else None


@asynccontextmanager
async def listening() -> AsyncIterator[Redirect]:
    redirect = Redirect()
    try:
        listener = await asyncio.start_server(redirect.serve, "127.0.0.1", 0)
    except OSError as error:
        raise LoginFailure(f"Cannot listen for the browser: {error}") from None
    try:
        redirect.port = listener.sockets[0].getsockname()[1]
        yield redirect
    finally:
        listener.close()
