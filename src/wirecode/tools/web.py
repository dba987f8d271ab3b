"""For the web tools: where an address leads, and one bounded HTTP exchange."""

from __future__ import annotations

import asyncio
import ipaddress
import socket
from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from wirecode import __version__
from wirecode.llm.errors import ProviderError
from wirecode.tools.base import ToolError

if TYPE_CHECKING:
    import httpx2

MAX_BYTES = 10 * 2**20
TIMEOUT_S = 60


def hostname(url: str) -> str:
    """The name that a request for `url` looks up."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.hostname
    except ValueError:
        pass
    raise ToolError(f"{url!r} is not an http or https URL.")


async def addresses(host: str) -> list[str]:
    """What `host` resolves to. Behind a proxy, this machine may well not know."""
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return []
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


def is_private(address: str) -> bool:
    """Whether an IP address is anything but one of the public internet's."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        nat64 = ip in ipaddress.ip_network("64:ff9b::/96")
        inner = ipaddress.IPv4Address(ip.packed[-4:]) if nat64 else ip.ipv4_mapped or ip.sixtofour
        if inner:
            return is_private(str(inner))
    return not ip.is_global or ip.is_multicast or ip.is_reserved


async def request(
    method: str, url: str, env: Mapping[str, str], pinned: list[str] | None = None, **options: Any
) -> tuple[httpx2.Response, bytes]:
    """A response and its body. Unless a proxy connects, only a `pinned` address is contacted."""
    await asyncio.to_thread(import_module, "wirecode.tools.transport")
    import httpx2

    from wirecode.tools.transport import http_client

    agent = f"wirecode/{__version__}"
    timeout = httpx2.Timeout(TIMEOUT_S, connect=10)
    body = bytearray()
    try:
        async with (
            asyncio.timeout(TIMEOUT_S),
            http_client(env, pinned, timeout=timeout, headers={"User-Agent": agent}) as client,
            client.stream(method, url, **options) as response,
        ):
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_BYTES:
                    raise ToolError(f"The response is over {MAX_BYTES >> 20} MiB.")
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, ProviderError) as error:
        reason = str(error) or type(error).__name__
        raise ToolError(f"The request to {hostname(url)} failed: {reason}") from None
    return response, bytes(body)
