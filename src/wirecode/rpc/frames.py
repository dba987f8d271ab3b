"""What travels: one JSON object a line, the same on every transport."""

import asyncio
from typing import Literal, Protocol

from msgspec import UNSET, DecodeError, Raw, Struct, UnsetType, field

from wirecode.core.errors import WirecodeError
from wirecode.core.records import Failure

LONGEST_REQUEST = 64 * 2**20
TOO_LARGE = Failure("TOO_LARGE", f"A request may have {LONGEST_REQUEST >> 20} MiB.")


class Request(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A method of the contract, or `$cancel` to take back the request with this `id`."""

    id: int
    method: str
    session: str = ""
    params: Raw = field(default_factory=lambda: Raw(b"{}"))


class Response(Struct, omit_defaults=True):
    """`listen` gets any number with `events`, then one without when the session has closed."""

    id: int
    result: Raw | UnsetType = UNSET
    error: Failure | None = None
    events: list[Raw] | None = None


def failure_of(error: Exception) -> Failure:
    match error:
        case WirecodeError(code=code, message=message):
            return Failure(code, message)
        case DecodeError():
            return Failure("INVALID", str(error))
        case OSError():
            return Failure("IO", str(error))
    return Failure("INTERNAL", f"Wirecode hit a bug: {error!r}")


class Hosted(Struct):
    id: str
    state: Literal["running", "asking", "idle", "interrupted", "closed"]
    clients: int
    cwd: str
    title: str


class ServerStatus(Struct):
    pid: int
    sessions: list[Hosted]  # open ones first, and the latest first among equals


class Transport(Protocol):
    """One end of a connection."""

    async def send(self, frame: bytes) -> None: ...

    async def receive(self) -> bytes:
        """The next frame; empty once the other end has closed. ValueError if it is too long."""

    async def close(self) -> None: ...


class MemoryEnd:
    """A transport within one process."""

    def __init__(self, incoming: asyncio.Queue[bytes], outgoing: asyncio.Queue[bytes]) -> None:
        self._incoming = incoming
        self._outgoing = outgoing

    async def send(self, frame: bytes) -> None:
        self._outgoing.put_nowait(frame)

    async def receive(self) -> bytes:
        return await self._incoming.get()

    async def close(self) -> None:
        self._outgoing.put_nowait(b"")
