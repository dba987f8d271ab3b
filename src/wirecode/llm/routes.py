"""How a host is reached: directly or through a proxy, and which certificates are trusted."""

import os
import socket
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import SplitResult, unquote, urlsplit

from wirecode.llm.errors import ProviderError

if TYPE_CHECKING:
    import ssl

_SCHEMES = {
    "http": "http",
    "socks": "socks5",
    "socks5": "socks5",
    "socks5h": "socks5",
    "socks4": "socks4",
    "socks4a": "socks4",
}


def proxy_login(proxy: SplitResult) -> dict[str, str]:
    import binascii

    login = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
    encoded = binascii.b2a_base64(login, newline=False).decode()
    return {"proxy-authorization": f"Basic {encoded}"} if proxy.username else {}


async def tunnel(proxy: SplitResult, host: str, port: int) -> socket.socket:
    from python_socks import ProxyError
    from python_socks.async_.asyncio import Proxy

    try:
        return await Proxy.from_url(proxy.geturl(), rdns=True).connect(host, port)
    except ProxyError as error:
        raise ConnectionError(f"the proxy at {proxy.hostname} refused: {error}") from None


@lru_cache
def host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


def _within(host: str, *networks: str) -> bool:
    if not (":" in host or host[-1:].isdigit()):
        return False  # a name
    import ipaddress

    try:
        address = ipaddress.ip_address(host)
        return any(address in ipaddress.ip_network(each, strict=False) for each in networks)
    except ValueError:
        return False


@lru_cache
def is_loopback(host: str) -> bool:
    if host == "127.0.0.1" or f".{host}".endswith(".localhost"):
        return True
    return _within(host, "127.0.0.0/8", "::1", "0.0.0.0")


def proxy_for(
    env: Mapping[str, str], scheme: str, host: str, port: int | None
) -> SplitResult | None:
    """The proxy's address, with a scheme and a port that every client understands."""
    names = (f"{scheme}_proxy", f"{scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
    name = next((name for name in names if env.get(name, "").strip()), None)
    if name is None or is_loopback(host):
        return None
    port = port or (443 if scheme == "https" else 80)
    for entry in (env.get("no_proxy") or env.get("NO_PROXY", "")).lower().replace(",", " ").split():
        domain = "." + entry.removesuffix(f":{port}").lstrip("*.")
        if entry == "*" or f".{host}".endswith(domain) or _within(host, entry.strip("[]")):
            return None
    value = env[name].strip()
    try:
        url = urlsplit(value if "://" in value else f"http://{value}")
        kind = _SCHEMES[url.scheme]
        port = url.port or (80 if kind == "http" else 1080)
        if url.hostname:
            return urlsplit(f"{kind}://{url.netloc.removesuffix(f':{port}')}:{port}")
    except (ValueError, KeyError):
        pass
    raise ProviderError("invalid", f"{name} must look like http://host:port or socks5://host:port")


def quick_tls_context(env: Mapping[str, str]) -> "ssl.SSLContext | None":
    """Trusts the system's folder of authorities, if it has one, and reads each when it is needed.

    `tls_context` reads the system's file of them too, which takes 50 ms for each connection. The
    two hold the same authorities, unless somebody has added one to the file alone.
    """
    import ssl

    if sys.platform != "linux" or env.get("SSL_CERT_FILE") or env.get("SSL_CERT_DIR"):
        return None
    folder = ssl.get_default_verify_paths().capath
    with suppress(OSError):
        if folder and any(name.endswith(".0") for name in os.listdir(folder)):
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.load_verify_locations(capath=folder)
            return context
    return None


def tls_context(env: Mapping[str, str]) -> "ssl.SSLContext":
    """Trusts the authorities that the variables name, or else those of the system."""
    import ssl

    file = env.get("SSL_CERT_FILE") or None
    folder = env.get("SSL_CERT_DIR") or None
    if not (file or folder):
        import truststore

        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context = ssl.create_default_context(cafile=file, capath=folder)
    except OSError as error:
        problem = f"SSL_CERT_FILE names {file}, which is not a readable PEM file"
        raise ProviderError("invalid", f"{problem} ({error.strerror})") from None
    # Python 3.13 turned this on, which refuses many a company's CA that curl and browsers accept.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context
