"""App-level methods, seen from one client's folder and environment. See `rpc.contract`."""

import asyncio
import os
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any

from wirecode.config import load, models, project
from wirecode.core import views
from wirecode.core.errors import WirecodeError
from wirecode.engine import servers
from wirecode.engine.app import App
from wirecode.engine.providers import Providers
from wirecode.engine.session import Session
from wirecode.engine.workspace import Workspace, open_workspace
from wirecode.journal import catalog

if TYPE_CHECKING:
    from wirecode.mcp.settings import Server


class Desk:
    def __init__(self, app: App, cwd: str, env: Mapping[str, str]) -> None:
        self.app = app
        self._home = app.home
        self._cwd = os.path.realpath(cwd)
        self._env = env
        self._held = Counter[str]()
        self._logins: dict[str, tuple[asyncio.Task[None], asyncio.Queue[str]]] = {}

    @asynccontextmanager
    async def _workspace(self, ssh: str = "") -> AsyncIterator[Workspace]:
        workspace = await open_workspace(self._home, self._env, self._cwd, ssh)
        try:
            yield workspace
        finally:
            await workspace.close()

    # ---- Sessions

    async def open_session(self, id: str | None, options: views.Options) -> views.Opened:
        cwd = os.path.realpath(os.path.join(self._cwd, options.cwd))
        if not os.path.isdir(cwd):
            raise WirecodeError("INVALID", f"{cwd} is not a folder.")
        home = self._home
        folder = catalog.new_folder(home, cwd) if id is None else catalog.find(home, cwd, id)
        session, notices = await self.app.open(folder, self._env, cwd, options)
        self._held[session.id] += 1
        return views.Opened(session.id, session.journal.seq, notices)

    def session(self, id: str) -> Session:
        if not (self._held[id] and id in self.app.sessions):
            raise WirecodeError("CLOSED", f"Session {id} is not open.")
        return self.app.sessions[id]

    async def close_session(self, id: str) -> int:
        journal = self.session(id).journal
        self._held[id] -= 1
        await self.app.release(id)
        return journal.seq

    async def list_sessions(
        self, *, everywhere: bool, limit: int | None
    ) -> list[views.SessionInfo]:
        found = catalog.sessions(self._home, None if everywhere else self._cwd)
        return await asyncio.to_thread(lambda: list(islice(found, limit)))

    async def fork_session(self, id: str, *, at: int | None, model: str, worktree: bool) -> str:
        from wirecode.engine.fork import fork

        folder = catalog.find(self._home, self._cwd, id)
        return await fork(self._home, self._env, self._cwd, folder, at, model, worktree)

    async def delete_session(self, id: str) -> str:
        from wirecode.engine.stored import delete

        if not id:
            raise WirecodeError("INVALID", "Name the session to delete.")
        folder = catalog.find(self._home, self._cwd, id)
        return await delete(self._home, self._env, self._cwd, folder)

    async def diff_session(self, id: str, *, turns: int) -> str:
        from wirecode.engine.stored import diff

        folder = catalog.find(self._home, self._cwd, id)
        return await diff(self._home, self._env, self._cwd, folder, turns)

    # ---- Configuration

    async def models(self) -> list[str]:
        config = load.load(self._home, self._env)[0]
        names = models.choices(config, self._env)
        local = models.local_servers(config, self._env)
        if names and not any(name.partition("/")[0] in local for name in names):
            return names
        async with self._workspace() as workspace:
            providers = Providers(workspace)
            try:
                return list(dict.fromkeys([*names, *await providers.running_locally()]))
            finally:
                await providers.close()

    async def save_model(self, provider: str, model: str, *, api_key: str, base_url: str) -> str:
        from wirecode.config.edit import save_model

        config = load.load(self._home, self._env)[0]
        if provider in config.providers and provider in models.local_servers(config, self._env):
            base_url = base_url or config.providers[provider].base_url  # where `models` found it
        return save_model(
            self._home, provider=provider, model=model, api_key=api_key, base_url=base_url
        )

    async def project(self, *, ssh: str) -> views.ProjectTrust:
        async with self._workspace(ssh) as workspace:
            found = workspace.project
        return views.ProjectTrust(
            found.root, found.digest, found.needs_trust, found.trusted, found.commands
        )

    async def trust(self, digest: str | None, *, ssh: str) -> None:
        async with self._workspace(ssh) as workspace:
            if digest is None:
                project.revoke(self._home, workspace.project)
            elif digest == workspace.project.digest:
                project.trust(self._home, workspace.project)
            else:
                raise WirecodeError("TRUST", "The configuration changed after it was shown.")

    async def check_permission(
        self, tool: str, argument: str, *, options: views.Options | None
    ) -> views.Judgement:
        from wirecode.engine.explain import explain

        options = options or views.Options()
        async with self._workspace(options.ssh) as workspace:
            return await explain(workspace, tool, argument, options)

    # ---- MCP

    async def mcp_list(self) -> tuple[list[views.McpServer], list[str]]:
        async with self._workspace() as workspace:
            found, warnings = servers.configured(workspace)
            hub = servers.make_hub(workspace, found, lambda: None, warnings.append)
            try:
                await hub.sync(found)
                await hub.settled()
                states = hub.statuses()
                shown = tuple(f"MCP server {s.name}:" for s in states if s.state != "connected")
                return states, workspace.warnings + [w for w in warnings if not w.startswith(shown)]
            finally:
                await hub.close()

    async def mcp_add(self, name: str, words: list[str], *, fields: dict[str, Any]) -> None:
        import msgspec

        from wirecode.mcp import settings

        try:
            entry = msgspec.to_builtins(settings.parse_server(words)) | fields
            server = msgspec.convert(entry, settings.Server)
        except msgspec.ValidationError as error:
            raise WirecodeError("MCP_CONFIG", f"{name}: {error}") from None
        settings.add(self._home, name, server)

    async def mcp_remove(self, name: str) -> None:
        from wirecode.mcp import settings

        settings.remove(self._home, name)

    async def mcp_login(self, name: str, *, open_browser: bool) -> str:
        from wirecode.mcp import oauth

        url: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        pasted: asyncio.Queue[str] = asyncio.Queue()
        login = oauth.login(
            self._home,
            name,
            await self._server(name),
            self._env,
            show_url=url.set_result,
            pasted=pasted.get,
            open_browser=open_browser,
        )
        if name in self._logins:
            self._logins[name][0].cancel()
        task = asyncio.create_task(login)
        self._logins[name] = task, pasted
        await asyncio.wait([task, url], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        return url.result() if url.done() else task.result() or ""

    async def mcp_login_finish(self, name: str, redirect: str) -> None:
        if name not in self._logins:
            raise WirecodeError("INVALID", f"No login to {name} was begun.")
        task, pasted = self._logins[name]
        if redirect:
            pasted.put_nowait(redirect)
        await asyncio.shield(task)

    async def mcp_logout(self, name: str) -> None:
        from wirecode.mcp import oauth

        await oauth.logout(self._home, name, await self._server(name), self._env)

    async def _server(self, name: str) -> "Server":
        async with self._workspace() as workspace:
            found = servers.configured(workspace)[0]
        if name not in found:
            known = ", ".join(found) or "none"
            raise WirecodeError(
                "MCP_CONFIG", f'There is no MCP server "{name}" (servers: {known}).'
            )
        return found[name]

    async def close(self) -> None:
        for task, _ in self._logins.values():
            task.cancel()
        await asyncio.gather(*map(self.app.release, self._held.elements()))
