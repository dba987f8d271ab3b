"""A session's models: their credentials, which no record holds, and the connections to them."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from wirecode.config import keys, load, models, project
from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line
from wirecode.core.views import ModelList
from wirecode.engine.services.workspace import Workspace
from wirecode.llm import prices
from wirecode.llm.client import ModelClient
from wirecode.llm.credentials import Credential
from wirecode.llm.errors import ProviderError
from wirecode.llm.messages import Body, Reply, Usage
from wirecode.llm.model import Access, LoginRef, Model

if TYPE_CHECKING:
    from wirecode.engine.services.pace import Pace

KEY_COMMAND_TIMEOUT_S = 60


class Models:
    """Finds the credentials of any model that a log names, and hides them from all output."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._config = workspace.config
        self._env = workspace.env
        self._local = workspace.local
        self._hide = workspace.hide
        self._access: dict[tuple[str, str], Access] = {}
        self._client = ModelClient(
            self._env, self._key_from, look_up=self._look_up_login, hide=self._hide
        )
        self.paces: dict[str, Pace] = {}  # of subagents' requests, by alias
        self._expected = Counter[str]()  # requests that are being prepared, by base URL
        self._asked: set[str] = set()  # key commands that have run
        self._early: dict[str, str | ProviderError] = {}  # their answers, until a request takes one
        self._prices: asyncio.Future[None] | None = None

    def reload(self) -> None:
        """Follow config.toml as it is now."""
        own, _ = load.load(self._workspace.home, self._env)
        self._config, _ = project.merge(self._workspace.with_added(own), self._workspace.project)
        self._hide(keys.secrets(self._config, self._env))

    def _access_to(self, model: Model) -> Access:
        if (model.alias, model.base_url) not in self._access:
            self._keep(model, models.restore(self._config, self._env, model)[1])
        return self._access[model.alias, model.base_url]

    def _keep(self, model: Model, access: Access) -> None:
        self._access[model.alias, model.base_url] = access
        self._hide([access.api_key])

    async def resolve(self, name: str = "", base_url: str = "", effort: str = "") -> Model:
        find = partial(
            models.resolve,
            self._config,
            self._env,
            name or None,
            base_url=base_url or None,
            effort=models.check_effort(effort) or None,
        )
        try:
            return await self._take(find)
        except WirecodeError as error:
            if error.code == "NO_MODEL" and (names := await self.running_locally()):
                offer = f"pass -m with one that runs on this machine: {', '.join(names)}"
                raise WirecodeError("NO_MODEL", f"no model is set up; {offer}") from None
            raise

    async def resolve_foreign(self, name: str) -> Model:
        """A model as another agent's file names it, such as "haiku"."""
        from wirecode.config.profile_checks import usable_model

        if (usable := usable_model(name, self._config, self._env)) is None:
            raise WirecodeError("UNKNOWN_MODEL", f"no model is defined for {name}.")
        return await self.resolve(usable)

    async def restore(self, logged: Model, effort: str = "") -> Model:
        logged = replace(logged, effort=models.check_effort(effort) or logged.effort)
        return await self._take(partial(models.restore, self._config, self._env, logged))

    async def fallback(self, name: str, chosen: Model, effort: str) -> Model:
        """A `--base-url` also serves fallbacks of the same provider, and those that name none."""
        provider, slash, _ = name.partition("/")
        base_url = chosen.base_url if chosen.options.get("pinned_url") else ""
        if slash and chosen.alias.startswith(f"{provider}/"):
            return await self.resolve(name, base_url, effort)
        try:
            return await self.resolve(name, effort=effort)
        except WirecodeError as error:
            if error.code != "UNKNOWN_MODEL" or not base_url:
                raise
        return await self.resolve(name, base_url, effort)

    async def running_locally(self) -> list[str]:
        from wirecode.llm import local

        return await local.running(self._client, models.local_servers(self._config, self._env))

    async def search(self, text: str) -> ModelList:
        from wirecode.config import offers

        return await offers.search(self._config, self._env, self._client, text)

    async def _take(self, find: Callable[..., tuple[Model, Access]]) -> Model:
        """What `find` gives, or gives on hearing how a local server runs that model."""
        model, access = find()
        self._keep(model, access)
        if not model.server:
            return model
        from wirecode.llm import local

        try:
            served = await local.probe(self._client, model, access)
        except ProviderError as error:
            raise WirecodeError(
                f"PROVIDER_{error.kind.upper()}", f"{model.alias}: {error}"
            ) from None
        return find(served=served)[0]

    @contextmanager
    def expecting(self, model: Model) -> Iterator[None]:
        """While a request to `model` is being prepared, a connection is opened for it."""
        self._expected[model.base_url] += 1
        try:
            self._client.connect_ahead(model, self._expected[model.base_url])
            yield
        finally:
            self._expected[model.base_url] -= 1

    async def generate(
        self,
        model: Model,
        body: Body,
        on_delta: Callable[[str, str], None],
        *,
        on_usage: Callable[[Usage], None],
        on_progress: Callable[[], None],
        answer_within_s: float | None,
        on_bytes: Callable[[bytes], None] | None = None,
    ) -> Reply:
        access = self._access_to(model)
        try:
            return await self._client.generate(
                model,
                access,
                body,
                on_delta,
                on_usage=on_usage,
                on_progress=on_progress,
                answer_within_s=answer_within_s,
                on_bytes=on_bytes,
            )
        except ProviderError as error:
            if error.kind == "auth" and model.options.get("pinned_url") and not access.api_key:
                error.args = (f"{error} (The key for --base-url goes in WIRECODE_API_KEY.)",)
            elif error.kind == "auth" and access.key_hint:
                error.args = (f"{error} ({access.key_hint})",)
            raise

    async def upload_video(self, model: Model, data: bytes, mime: str) -> str:
        access = self._access_to(model)
        try:
            return await self._client.upload_video(model, access, data, mime)
        except ProviderError as error:
            raise WirecodeError(f"PROVIDER_{error.kind.upper()}", str(error)) from None

    def load_prices(self, model: Model) -> asyncio.Future[None] | None:
        """The price table is slow to load, so that happens while the first reply is awaited."""
        if self._prices is None and prices.might_have_price(model):
            self._prices = asyncio.ensure_future(asyncio.to_thread(prices.load))
        return self._prices

    async def learn_key(self, model: Model) -> None:
        """Run a key command before the first request does, so that a prompt can lose its key."""
        access = self._access.get((model.alias, model.base_url))
        if access and (command := access.api_key_command) and command not in self._asked:
            try:
                self._early[command] = await self._run_key_command(command)
            except ProviderError as error:
                self._early[command] = error

    async def _key_from(self, command: str) -> str:
        early = self._early.pop(command, None)
        if isinstance(early, ProviderError):
            raise early
        return await self._run_key_command(command) if early is None else early

    async def _look_up_login(self, which: LoginRef, refused: str | None) -> Credential:
        from wirecode.login.renewal import current

        login = await current(self._workspace.home, self._env, which, refused)
        self._hide(login.secrets)
        return Credential(login.key, renewable=login.grant is not None)

    async def _run_key_command(self, command: str) -> str:
        self._asked.add(command)
        local = self._local
        try:
            done = await local.run(
                [local.shell, "-c", command], local.home, timeout=KEY_COMMAND_TIMEOUT_S
            )
        except TimeoutError:
            raise ProviderError("auth", "api_key_command timed out.") from None
        if done.code:
            said = one_line(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
            raise ProviderError(
                "auth", f"api_key_command exited with status {done.code}. {said}".strip()
            )
        key = done.stdout.decode(errors="replace").strip()
        self._hide([key])
        return key

    async def close(self) -> None:
        await self._client.close()
