"""What comes before a first prompt: a model, and trust in the project."""

from msgspec import Struct

from wirecode.core.views import ProjectTrust
from wirecode.web.backend import Backend


class Provider(Struct, kw_only=True):
    """What the form shows of a provider. Nothing in it comes from the environment."""

    name: str
    base_url: str
    asks_url: bool
    asks_key: bool
    key_variable: str | None
    default_model: str


class Setup:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    async def providers(self) -> list[Provider]:
        async with self._backend.harness() as harness:
            known = await harness.providers()
        return [
            Provider(
                name=each.name,
                base_url=each.base_url,
                asks_url=each.local or each.needs_url,
                asks_key=not each.local,
                key_variable=each.key_variable,
                default_model=each.default_model,
            )
            for each in known
        ]

    async def save_model(self, provider: str, model: str, key: str = "", url: str = "") -> str:
        async with self._backend.harness() as harness:
            own = {each.name: each.own_base_url for each in await harness.providers()}
            url = url or own.get(provider, "")
            return await harness.save_model(provider, model, api_key=key, base_url=url)

    async def project(self, cwd: str) -> ProjectTrust:
        async with self._backend.harness(cwd) as harness:
            return await harness.project()

    async def trust(self, cwd: str, digest: str) -> None:
        async with self._backend.harness(cwd) as harness:
            await harness.trust(digest)
