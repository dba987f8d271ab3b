"""Web Push, which reaches a phone whose page is closed. A push is empty, and so tells no secret."""

import asyncio
import hashlib
import logging
import time
from base64 import urlsafe_b64encode
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from wirecode.core.errors import WirecodeError
from wirecode.web.address import LOOPBACK
from wirecode.web.backend import Backend
from wirecode.web.folder import Folder

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey

MOST_DEVICES = 20
LONGEST_ENDPOINT = 2000
LOOK_EVERY_S = 2
KEPT_S = 3600  # by the push service, for a phone that is off
SENDER = "mailto:wirecode@example.com"  # services demand a contact, and the user's is not theirs


class Push:
    def __init__(self, backend: Backend) -> None:
        self._folder = backend.folder

    async def push_key(self) -> str:
        return _public(_key(self._folder))

    async def subscribe(self, endpoint: str) -> None:
        url = urlsplit(endpoint)
        secure = url.scheme == "https" or (url.scheme == "http" and url.hostname in LOOPBACK)
        if not secure or len(endpoint) > LONGEST_ENDPOINT or endpoint.split() != [endpoint]:
            raise WirecodeError("INVALID", "That is not the address of a push service.")
        others = [each for each in _devices(self._folder) if each != endpoint]
        self._folder.write("devices", "\n".join([*others, endpoint][-MOST_DEVICES:]))

    async def unsubscribe(self, endpoint: str) -> None:
        _forget(self._folder, endpoint)


async def push_while_waiting(backend: Backend) -> None:
    """Once for each wait that outlasts a look, since one that is answered at once needs none."""
    seen: set[tuple[str, int]] = set()
    pushed: set[tuple[str, int]] = set()
    while True:
        await asyncio.sleep(LOOK_EVERY_S)
        if not (devices := _devices(backend.folder)):
            continue
        with suppress(WirecodeError, OSError):  # the server is away
            async with backend.harness() as harness:
                live = await harness.live_sessions()
            waiting = {(each.id, each.since) for each in live if each.state == "waiting"}
            lasting = waiting & seen
            if lasting - pushed:
                await asyncio.gather(*(_push(backend.folder, each) for each in devices))
            seen, pushed = waiting, lasting


async def _push(folder: Folder, endpoint: str) -> None:
    import httpx2
    import jwt

    url = urlsplit(endpoint)
    key = _key(folder)
    claims = {
        "aud": f"{url.scheme}://{url.netloc}",
        "exp": int(time.time()) + KEPT_S,
        "sub": SENDER,
    }
    headers = {
        "Authorization": f"vapid t={jwt.encode(claims, key, 'ES256')}, k={_public(key)}",
        "TTL": str(KEPT_S),
        "Urgency": "high",
    }
    try:
        async with httpx2.AsyncClient() as client:
            answer = await client.post(endpoint, headers=headers)
        if answer.status_code in (404, 410):  # the browser has dropped its subscription
            _forget(folder, endpoint)
        elif answer.is_error:
            logging.warning("%s refused a notification: %s", url.netloc, answer.status_code)
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        logging.warning("A notification did not reach %s: %s", url.netloc, error)


def _devices(folder: Folder) -> list[str]:
    return folder.read("devices").split()


def _forget(folder: Folder, endpoint: str) -> None:
    folder.write("devices", "\n".join(each for each in _devices(folder) if each != endpoint))


def _key(folder: Folder) -> "EllipticCurvePrivateKey":
    """It derives from the token, so that a rotation also ends every subscription."""
    from cryptography.hazmat.primitives.asymmetric import ec

    secret = hashlib.sha256(f"push {folder.token()}".encode()).digest()
    return ec.derive_private_key(int.from_bytes(secret[:31]), ec.SECP256R1())


def _public(key: "EllipticCurvePrivateKey") -> str:
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    point = key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
    return urlsafe_b64encode(point).decode().rstrip("=")
