"""Requests to a login's server, whose answers are small JSON objects."""

import asyncio
from collections.abc import Mapping
from typing import TypeVar
from urllib.parse import urlencode, urlsplit

import msgspec

from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line, printable
from wirecode.llm.errors import ProviderError
from wirecode.llm.http import Http

T = TypeVar("T")
TIMEOUT_S = 30
MAX_ANSWER = 4 << 20
_SECRET_FIELDS = ("code", "code_verifier", "refresh_token", "token")


class LoginFailure(WirecodeError):
    def __init__(self, message: str, *, status: int | None = None, reason: str = "") -> None:
        super().__init__("LOGIN", printable(one_line(message, 500)))
        self.status = status  # of a server's refusal
        self.reason = reason  # its word for it, such as "invalid_grant"


class Web:
    """Uses the proxies and CAs of `env`. No failure quotes a secret that was sent."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env

    async def get(self, url: str, shape: type[T], *, bearer: str = "") -> T:
        headers = {"authorization": f"Bearer {bearer}"} if bearer else {}
        return _decode(await self._send(url, headers, None, secrets=[bearer]), shape, url)

    async def post_json(self, url: str, fields: dict[str, str], shape: type[T]) -> T:
        headers = {"content-type": "application/json"}
        answer = await self._send(url, headers, msgspec.json.encode(fields), _secrets(fields))
        return _decode(answer, shape, url)

    async def post_form(self, url: str, fields: dict[str, str], shape: type[T]) -> T:
        return _decode(await self.submit(url, fields), shape, url)

    async def submit(self, url: str, fields: dict[str, str]) -> bytes:
        headers = {"content-type": "application/x-www-form-urlencoded"}
        return await self._send(url, headers, urlencode(fields).encode(), _secrets(fields))

    async def _send(
        self, url: str, headers: dict[str, str], body: bytes | None, secrets: list[str]
    ) -> bytes:
        host = urlsplit(url).netloc
        headers = {"user-agent": "wirecode", "accept": "application/json"} | headers
        http = Http(self._env)
        answer = bytearray()
        try:
            async with asyncio.timeout(TIMEOUT_S), http.post(url, headers, body) as response:
                while data := await response.read():
                    answer += data
                    if len(answer) > MAX_ANSWER:
                        raise LoginFailure(f"{host} sent more than {MAX_ANSWER >> 20} MiB.")
        except TimeoutError:
            raise LoginFailure(f"{host} did not answer within {TIMEOUT_S} s.") from None
        except (OSError, UnicodeError, ProviderError) as error:
            raise LoginFailure(f"Cannot reach {host}: {error}") from None
        finally:
            http.close()
        if response.status < 300:
            return bytes(answer)
        reason, words = _complaint(bytes(answer))
        for secret in filter(None, secrets):
            words = words.replace(secret, "[key]")
        message = f"{host} answered HTTP {response.status}: {words or 'no reason given'}"
        raise LoginFailure(message, status=response.status, reason=reason)


class _Detail(msgspec.Struct):
    code: str | int | None = None
    message: str | None = None


class _Refusal(msgspec.Struct):
    error: str | _Detail = ""
    error_description: str = ""
    detail: str = ""


def _complaint(answer: bytes) -> tuple[str, str]:
    """A refusal's code and its words, in OAuth's form or in that of the vendors' APIs."""
    try:
        refusal = msgspec.json.decode(answer, type=_Refusal)
    except (ValueError, RecursionError):
        return "", ""
    if isinstance(refusal.error, _Detail):
        code = str(refusal.error.code or "")
        return code, refusal.error.message or code
    return refusal.error, refusal.error_description or refusal.detail or refusal.error


def _secrets(fields: dict[str, str]) -> list[str]:
    return [fields[name] for name in _SECRET_FIELDS if name in fields]


def _decode(answer: bytes, shape: type[T], url: str) -> T:
    try:
        return msgspec.json.decode(answer, type=shape, strict=False)
    except (ValueError, RecursionError) as error:
        raise LoginFailure(f"The answer of {url} cannot be used: {error}") from None
