"""Keys that expire: those that a command prints, and those of Google Cloud and AWS."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from wirecode.llm.errors import ProviderError
from wirecode.llm.messages import Body
from wirecode.llm.model import Access, LoginRef, Model

if TYPE_CHECKING:
    from wirecode.llm.aws import AwsSigner

Source = tuple[str, str, str]  # the provider's type, its address and the command


class Credential(Struct, eq=False):
    key: str = ""
    headers: dict[str, str] = {}
    renewable: bool = False
    on_trial: bool = False  # it replaces a refused one, and has not been accepted yet
    signer: AwsSigner | None = None

    @property
    def secrets(self) -> list[str]:
        signing = self.signer.secrets if self.signer else ()
        token = self.headers.get("authorization", "").removeprefix("Bearer ")
        return [self.key, token, *signing]

    async def headers_for(self, model: Model, url: str, body: Body) -> dict[str, str]:
        if self.signer:
            return await asyncio.to_thread(self.signer.headers, model, url, bytes(body))
        return self.headers

    def __repr__(self) -> str:
        return "Credential(...)"


# Gives a stored login's credential, and renews one that has the key that was just refused.
LookUp = Callable[[LoginRef, str | None], Awaitable[Credential]]


class Credentials:
    """Keeps each fetched credential until it is refused. All who held it share one renewal."""

    def __init__(
        self,
        env: Mapping[str, str],
        run_command: Callable[[str], Awaitable[str]],
        look_up: LookUp | None = None,
    ) -> None:
        self._look_up = look_up
        self._refused: dict[LoginRef, str] = {}
        self._env = env
        self._run_command = run_command
        self._current: dict[Source, Credential] = {}
        self._expired: set[Source] = set()
        self._lock = asyncio.Lock()

    async def get(self, model: Model, access: Access) -> Credential:
        if access.login and self._look_up:
            refused = self._refused.get(access.login)
            credential = await self._look_up(access.login, refused)
            credential.on_trial = refused is not None
            self._refused.pop(access.login, None)
            return credential
        key = access.api_key.strip()
        given = key or {"authorization", "x-api-key"} & set(map(str.lower, access.headers))
        if not access.api_key_command and (given or not model.signs_in):
            return _holding(key, is_token=access.is_token)
        source = _source(model, access)
        async with self._lock:
            if source not in self._current:
                fetched = await self._fetch(model, access)
                fetched.on_trial = source in self._expired
                self._expired.discard(source)
                self._current[source] = fetched
            return self._current[source]

    def discard(self, model: Model, access: Access, refused: Credential) -> bool:
        """Forget a credential that was refused, and say whether a new one is worth a try."""
        has_expired = refused.renewable and not refused.on_trial
        if access.login and has_expired:
            self._refused[access.login] = refused.key
        source = _source(model, access)
        if self._current.get(source) is refused:
            del self._current[source]
            if has_expired:
                self._expired.add(source)
        return has_expired

    async def _fetch(self, model: Model, access: Access) -> Credential:
        command = access.api_key_command
        if not command and model.cloud == "bedrock":
            from wirecode.llm.aws import AwsSigner

            return Credential(signer=await asyncio.to_thread(AwsSigner, self._env), renewable=True)
        if not command:
            return await asyncio.to_thread(_google_token, self._env)
        try:
            key = (await self._run_command(command)).strip()
        except ProviderError:
            raise
        except Exception as error:
            raise ProviderError("auth", f"api_key_command failed: {error}") from None
        if not key or "\n" in key:
            raise ProviderError("auth", "api_key_command must print the key and nothing else")
        # Vertex's is a token, as from `gcloud auth print-access-token`.
        credential = _holding(key, is_token=access.is_token or model.on_vertex)
        credential.renewable = True
        return credential


def _holding(key: str, *, is_token: bool) -> Credential:
    if key and is_token:
        return Credential(headers={"authorization": f"Bearer {key}"})
    return Credential(key)


def _source(model: Model, access: Access) -> Source:
    return model.type, model.base_url, access.api_key_command


def _google_token(env: Mapping[str, str]) -> Credential:
    import google.auth
    from google.auth.exceptions import GoogleAuthError, TransportError
    from google.auth.transport.requests import Request

    scopes = ["https://www.googleapis.com/auth/cloud-platform"]
    headers: dict[str, str] = {}
    try:
        if path := env.get("GOOGLE_APPLICATION_CREDENTIALS"):
            account, _ = google.auth.load_credentials_from_file(path, scopes)  # type: ignore[no-untyped-call]
        else:
            account, _ = google.auth.default(scopes)
        account.refresh(Request())
        account.apply(headers)
    except TransportError as error:
        raise ProviderError("transient", f"Cannot reach Google to sign in: {error}") from None
    except (GoogleAuthError, OSError, ValueError) as error:
        raise ProviderError("auth", f"Cannot sign in to Google Cloud: {error}") from None
    return Credential(headers=headers, renewable=True)
