"""`Unattended`, for features that work with no client. They use the contract like anyone."""

import asyncio
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar, cast

import msgspec
from msgspec.structs import replace

from wirecode import __version__
from wirecode.core import records as r
from wirecode.core import views
from wirecode.core.errors import WirecodeError
from wirecode.core.text import to_json
from wirecode.core.views import Opened, Result
from wirecode.engine.agent.gate import NOBODY_APPROVES
from wirecode.engine.app.app import App
from wirecode.engine.unattended import Rehearsal, RunOutcome, Service
from wirecode.journal import reader
from wirecode.llm.messages import Text
from wirecode.rpc import starting, unix
from wirecode.rpc.channel import Channel
from wirecode.rpc.contract import AppMethods, SessionMethods
from wirecode.rpc.dispatcher import Dispatcher
from wirecode.rpc.frames import MemoryEnd
from wirecode.rpc.views import Options

S = TypeVar("S", bound=Service)
Env = Mapping[str, str]


class _Client(AppMethods):
    def __init__(self, channel: Channel) -> None:
        self.channel = channel

    async def _send(self, name: str, params: bytes) -> msgspec.Raw:
        return await self.channel.call(name, "", params)


class _HeldSession(SessionMethods):
    def __init__(self, channel: Channel, opened: Opened, folder: str) -> None:
        self.id = opened.id
        self.seq = opened.seq
        self._channel = channel
        self._folder = folder

    async def _send(self, name: str, params: bytes) -> msgspec.Raw:
        return await self._channel.call(name, self.id, params)

    async def obstacle(self) -> str | None:
        status = await self.status()
        if status.pending:
            return "was interrupted, and waits for `wirecode recover`"
        return "is busy" if status.busy or status.queue else None

    async def worktree_name(self) -> str | None:
        found = await self.worktree()
        return found.name if found else None

    async def run(self, text: str, *, id: str, files: list[str], since: int) -> RunOutcome:
        if (await self.status()).pending:
            await self.recover()
        result = await self._as_command(text, id, since) if text.startswith("/") else None
        if result is None:
            await self.prompt(text, id=id, files=files)
            result = await self._result(id)
        return await asyncio.to_thread(_outcome, result, self._folder, since)

    async def _as_command(self, text: str, id: str, since: int) -> Result | None:
        """None if it is a prompt. A command has no id, so its turns tell whether it was run."""
        later = await self._records_since(since)
        if any(isinstance(each, r.TurnPrompt) and each.id == id for each in later):
            return None
        said = None
        if not _has_turn(later) and (said := await self.run_command(text)) is None:
            return None
        result = await self._idle()
        if said and not _has_turn(await self._records_since(since)):
            rows = [" ".join(row) for row in said.rows]
            return Result(result.seq, "\n".join([*rows, said.text, said.diff]).strip(), "completed")
        with suppress(WirecodeError):  # the session has been closed
            if unmet := [each.text for each in await self.summaries() if each.exit_code]:
                return replace(result, status="failed", reason=" ".join(unmet))
        return result

    async def _records_since(self, since: int) -> list[r.Record]:
        log = reader.Log(self._folder)
        return await asyncio.to_thread(lambda: [each for each in log if each.seq > since])


def _has_turn(records: list[r.Record]) -> bool:
    return any(isinstance(record, r.TurnStarted) for record in records)


def _outcome(result: Result, folder: str, since: int) -> RunOutcome:
    """What was spent comes from the logs, so it includes what a crashed process spent."""
    why = result.error.message if result.error else result.reason
    status = result.status or "cancelled"
    outcome = RunOutcome(status, result.text if status == "completed" else why or result.text)
    for record in reader.merged(folder):
        match record if since < record.seq <= result.seq else None:
            case r.UsageRecord(usage=usage, cost=cost):
                outcome.tokens += usage.input + usage.output
                if cost is not None:
                    outcome.cost = (outcome.cost or 0) + cost
            case r.LoopEvent(r.CallResult(is_error=True, content=(Text(text), *_))):
                if NOBODY_APPROVES in text:
                    outcome.unapproved += 1
    return outcome


class AppUnattended:
    """One app's. It keeps the features' services until the app closes."""

    def __init__(self, app: App) -> None:
        self.home = app.home
        self.clock = app.clock
        self.hosted = app.hosted
        self._app = app
        self._services: dict[object, Service] = {}

    def own(self, kind: Callable[["AppUnattended"], S]) -> S:
        if kind not in self._services:
            self._services[kind] = kind(self)
        return cast(S, self._services[kind])

    async def close(self) -> None:
        await asyncio.gather(*(service.close() for service in self._services.values()))

    def has_open(self, id: str | None) -> bool:
        session = self._app.sessions.get(id or "")
        return session is not None and session.around.options.needs_model

    @asynccontextmanager
    async def hold(
        self, id: str | None, options: Mapping[str, Any], *, cwd: str, env: Env
    ) -> AsyncIterator[_HeldSession]:
        given: views.Options = _checked(options)
        if joined := self._app.sessions.get(id or ""):
            if not self.has_open(id):
                raise WirecodeError("BUSY", f"Session {id} is open for other work.")
            # Should it close before we have joined, it opens again as it was.
            given = replace(joined.around.options, approvals=False, questions=False, keep_mode=True)
            env = joined.around.workspace.env
        async with self._client(cwd, env) as client:
            opened = await client._open_session(id, cast(Options, given))
            if (session := self._app.sessions.get(opened.id)) is None:
                raise WirecodeError("CLOSED", "The engine is stopping.")
            had_work = bool(joined and session.log.main.ledger.open_work)
            yield _HeldSession(client.channel, opened, session.log.folder)
            is_left_over = session.lifecycle.working and not session.main.driver.busy
            if is_left_over and len(session.audience) == 1 and not had_work:
                await session.lifecycle.stop_everything("its run has ended")

    async def rehearse(self, options: Mapping[str, Any], *, cwd: str, env: Env) -> Rehearsal:
        checked = _checked(options)
        opener = self._app.opener(env, cwd, replace(checked, worktree=False))
        opener.starts = False
        with tempfile.TemporaryDirectory() as scratch:
            session = await opener.open(f"{scratch}/session")
            try:
                workspace = session.around.workspace
                if checked.worktree:
                    await workspace.worktrees().every()  # which needs a repository
                assert session.log.main.setup.model
                return Rehearsal(session.log.main.setup.model, opener.notices, workspace.redact)
            finally:
                await session.lifecycle.close()

    async def drop_unchanged_worktree(self, name: str, *, cwd: str, env: Env) -> bool:
        with suppress(WirecodeError):
            async with self._client(cwd, env) as client:
                if not (await client.worktree_diff(name)).files:
                    await client.remove_worktree(name)
                    return True
        return False

    async def server_runs(self) -> bool:
        return self.hosted or await starting.server_runs(self.home)

    async def call_server(self, method: str, params: Mapping[str, object], *, env: Env) -> Any:
        if not self.hosted:
            await starting.ensure_server(self.home, env)
        async with self._client("/", env, remote=not self.hosted) as client:
            return msgspec.json.decode(await client._send(method, to_json(params)))

    @asynccontextmanager
    async def _client(self, cwd: str, env: Env, *, remote: bool = False) -> AsyncIterator[_Client]:
        up, down = asyncio.Queue[bytes](), asyncio.Queue[bytes]()
        ours, theirs = MemoryEnd(down, up), MemoryEnd(up, down)
        serving = None if remote else asyncio.create_task(Dispatcher(self._app, theirs).serve())
        client = _Client(Channel(await unix.connect(self.home) if remote else ours))
        try:
            if (version := await client._hello(cwd, dict(env))) != __version__:
                stale = f"The server is Wirecode {version}, not {__version__}."
                raise WirecodeError("VERSION", f"{stale} End it with `wirecode serve --stop`.")
            yield client
        finally:
            await client.channel.close()
            if serving:
                await serving


def _checked(options: Mapping[str, Any]) -> Options:
    try:
        return msgspec.convert(options, Options)
    except msgspec.ValidationError as error:
        raise WirecodeError("INVALID", f"Session options: {error}") from None
