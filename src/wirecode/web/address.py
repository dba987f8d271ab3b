"""Where the gateway listens, and the names that it goes by."""

import errno
import ipaddress
import socket
from urllib.parse import urlsplit

from msgspec import Struct

from wirecode.core.errors import WirecodeError

# The same from run to run, since a browser keeps drafts and the installed app by address.
DEFAULT_PORT = 9473
LOOPBACK = ("localhost", "127.0.0.1", "::1")
PLAIN = (
    "so anyone on the way could read the token and run commands as you. Use an SSH tunnel, "
    "a TLS proxy or --cert, or accept that with --insecure-http."
)


class Wanted(Struct, frozen=True, kw_only=True):
    """The flags that say how to listen."""

    host: str | None = None
    port: int | None = None
    public_url: str | None = None
    cert: str | None = None
    key: str | None = None
    insecure_http: bool = False


class Address(Struct, frozen=True, kw_only=True):
    url: str  # for the user, with a closing slash
    scheme: str  # of our own socket, whatever a proxy makes of it
    port: int
    names: frozenset[str]

    def link(self, token: str, session: str = "") -> str:
        """The token is in the fragment, which a browser sends to no server and no proxy."""
        route = f"/session/{session}/chat?" if session else ""
        return f"{self.url}#{route}token={token}"


def listen(wanted: Wanted) -> tuple[socket.socket, Address]:
    host = (wanted.host or "127.0.0.1").strip("[]").lower()
    try:
        family, *_, place = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)[0]
    except (OSError, UnicodeError) as error:
        raise WirecodeError("USAGE", f"--host {host}: {error}") from None
    ip = ipaddress.ip_address(place[0])
    if not (ip.is_loopback or wanted.cert or wanted.insecure_http):
        raise WirecodeError("USAGE", f"Other machines can reach {host} over plain HTTP, {PLAIN}")
    public = _public_url(wanted)
    listener = _bind(str(ip), wanted.port, family)
    # Otherwise each small answer waits for a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    port = listener.getsockname()[1]
    name = socket.gethostname().lower() if ip.is_unspecified else host
    scheme = "https" if wanted.cert else "http"
    url = public or f"{scheme}://{f'[{name}]' if ':' in name else name}:{port}/"
    names = frozenset({*LOOPBACK, name, urlsplit(url).hostname or name})
    return listener, Address(url=url, scheme=scheme, port=port, names=names)


def _public_url(wanted: Wanted) -> str | None:
    if wanted.public_url is None:
        return None
    try:
        url = urlsplit(wanted.public_url)
        usual = {"http": 80, "https": 443}[url.scheme]
        if not url.hostname or url.username or url.query or url.fragment:
            raise ValueError
        netloc = url.netloc.lower().removesuffix(f":{usual}")
    except (KeyError, ValueError):
        message = "--public-url takes an address such as https://box.example.com."
        raise WirecodeError("USAGE", message) from None
    if url.scheme == "http" and url.hostname not in LOOPBACK and not wanted.insecure_http:
        raise WirecodeError("USAGE", f"{wanted.public_url} is plain HTTP, {PLAIN}")
    return f"{url.scheme}://{netloc}{url.path.rstrip('/')}/"


def _bind(ip: str, port: int | None, family: socket.AddressFamily) -> socket.socket:
    number = DEFAULT_PORT if port is None else port
    try:
        return socket.create_server((ip, number), family=family)
    except (OSError, OverflowError) as error:
        if port is None and getattr(error, "errno", None) == errno.EADDRINUSE:
            return _bind(ip, 0, family)
        raise WirecodeError("USAGE", f"Cannot listen on port {number}: {error}") from None
