"""App-level methods, seen from one client's folder and environment."""

import asyncio
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from itertools import islice

from wirecode.config import load, model_names, models
from wirecode.core import views
from wirecode.core.errors import WirecodeError
from wirecode.engine.api.served import served
from wirecode.engine.app.app import App
from wirecode.engine.app.preparing import prepared
from wirecode.engine.app.stored import Stored
from wirecode.engine.services.models import Models
from wirecode.engine.services.workspace import Workspace
from wirecode.journal import catalog
from wirecode.llm.presets import PRESETS, SECOND_NAMES


class AppApi:
    """Keeps nothing between calls: each reads the configuration and the stored sessions afresh."""

    def __init__(
        self,
        app: App,
        cwd: str,
        env: Mapping[str, str],
        workspace: Callable[[str], AbstractAsyncContextManager[Workspace]],
    ) -> None:
        self.features = app.features
        self._app = app
        self._home = app.home
        self._cwd = cwd
        self._env = env
        self._workspace = workspace

    # ---- Stored sessions

    def _stored(self, id: str) -> Stored:
        return Stored(
            folder=catalog.find(self._home, self._cwd, id, self._app.logic),
            home=self._home,
            env=self._env,
            cwd=self._cwd,
            features=self._app.logic,
        )

    @served
    async def list_sessions(
        self, *, everywhere: bool, limit: int | None
    ) -> list[views.SessionInfo]:
        found = catalog.sessions(self._home, None if everywhere else self._cwd, self._app.logic)
        return await asyncio.to_thread(lambda: list(islice(found, limit)))

    @served
    async def live_sessions(self) -> list[views.LiveSession]:
        from wirecode.journal.live import live_sessions

        return await asyncio.to_thread(live_sessions, self._home, self._app.logic)

    @served
    async def fork_session(
        self, id: str, *, at: int | None, model: str, worktree: bool | str
    ) -> str:
        from wirecode.engine.app.fork import fork

        chosen = None
        if model:
            async with self._prepared() as workspace:
                chosen, _ = models.resolve(workspace.config, self._env, model)
        now = self._app.clock.now()
        return await fork(self._stored(id), at=at, model=chosen, worktree=worktree, time=now)

    @served
    async def delete_session(self, id: str) -> str:
        if not id:
            raise WirecodeError("INVALID", "Name the session to delete.")
        return await self._stored(id).delete()

    @served
    async def diff_session(self, id: str, *, turns: int, turn: int | None) -> str:
        return await self._stored(id).diff(turns, turn, self._app.clock.now)

    @served
    async def session_versions(self, id: str) -> list[views.Version]:
        from wirecode.engine.app import trials

        return trials.versions(self._stored(id))

    @served
    async def try_version(
        self, id: str, snapshot: str, command: str, timeout: float
    ) -> views.Trial:
        from wirecode.engine.app import trials

        return await trials.try_version(self._stored(id), snapshot, command, timeout)

    # ---- Configuration

    @asynccontextmanager
    async def _prepared(self) -> AsyncIterator[Workspace]:
        """This folder's workspace, with the providers that features bring."""
        async with self._workspace("") as workspace:
            await prepared(self._app.features, workspace)
            yield workspace

    @served
    async def models(self) -> list[str]:
        async with self._prepared() as workspace:
            names = model_names.choices(workspace.config, self._env)
            local = models.local_servers(workspace.config, self._env)
            if names and not any(name.partition("/")[0] in local for name in names):
                return names
            known = Models(workspace)
            try:
                return list(dict.fromkeys([*names, *await known.running_locally()]))
            finally:
                await known.close()

    @served
    async def find_models(self, text: str) -> views.ModelList:
        async with self._prepared() as workspace:
            known = Models(workspace)
            try:
                return await known.search(text)
            finally:
                await known.close()

    @served
    async def added_models(self) -> tuple[list[str], list[str]]:
        async with self._prepared() as workspace:
            return list(workspace.added.providers), list(workspace.added.models)

    @served
    async def providers(self) -> list[views.KnownProvider]:
        return [
            views.KnownProvider(
                name=name,
                base_url=preset.base_url,
                own_base_url=self._env.get(preset.base_url_var, ""),
                key_variable=preset.key_var,
                default_model=preset.default_model,
                local=preset.local,
                needs_url=preset.needs_url,
            )
            for name, preset in PRESETS.items()
            if name not in SECOND_NAMES
        ]

    @served
    async def save_model(self, provider: str, model: str, *, api_key: str, base_url: str) -> str:
        from wirecode.config.edit import save_model

        config, _ = load.load(self._home, self._env)
        if provider in config.providers and provider in models.local_servers(config, self._env):
            base_url = base_url or config.providers[provider].base_url  # where `models` found it
        return save_model(
            self._home, provider=provider, model=model, api_key=api_key, base_url=base_url
        )

    @served
    async def sandbox_works(self) -> bool:
        from wirecode.host.sandbox import works

        async with self._workspace("") as workspace:
            return await works(workspace.host)

    @served
    async def enable_sandbox(self) -> None:
        from wirecode.config.edit import add, edit

        with edit(self._home) as document:
            add(document, "sandbox", "enabled", value=True)

    @served
    async def check_permission(
        self, tool: str, argument: str, *, options: views.Options | None
    ) -> views.Judgement:
        from wirecode.engine.app.explain import explain

        opener = self._app.opener(self._env, self._cwd, options or views.Options())
        return await explain(opener, tool, argument)
