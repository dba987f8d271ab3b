"""`Harness`: an engine, and the sessions that a program opens on it."""

import asyncio
import os
from collections.abc import Callable, Iterable, Mapping
from types import ModuleType
from typing import Any, Self

import msgspec

from wirecode import __version__
from wirecode.config.load import home_of
from wirecode.core.errors import WirecodeError
from wirecode.rpc.channel import Channel
from wirecode.rpc.contract import AppMethods
from wirecode.rpc.frames import Transport
from wirecode.rpc.views import Options
from wirecode.sdk.session import ApprovalHandler, ItemListener, Listener, QuestionHandler, Session

Path = str | os.PathLike[str]
Extension = Callable[[Any], object] | ModuleType | Path  # `setup`, or a module or file that has it


class Harness(AppMethods):
    """Use it as `async with Harness() as harness`. Leaving the block lets go of its sessions."""

    connected = False  # to a server, where sessions go on without this program

    def __init__(
        self,
        *,
        home: Path | None = None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        extensions: Iterable[Extension] = (),
    ) -> None:
        if isinstance(extensions, str) or not isinstance(extensions, Iterable):
            raise WirecodeError("INVALID", "`extensions` takes a list, as in extensions=[setup].")
        self._extensions = tuple(extensions)
        self._env = dict(os.environ if env is None else env)
        self.cwd = os.path.realpath(cwd or os.getcwd())
        self.home = os.path.abspath(home) if home else home_of(self._env)
        self._channel: Channel | None = None
        self._version = __version__  # the engine's
        self._sessions: list[Session] = []

    @classmethod
    def connect(
        cls,
        *,
        home: Path | None = None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        extensions: Iterable[Extension] = (),
    ) -> Self:
        """The same harness, on the `wirecode serve` of that home. Enter it with `async with`."""
        harness = cls(home=home, cwd=cwd, env=env, extensions=extensions)
        if harness._extensions:
            advice = f"Put them in {harness.home}/extensions, or use session.register_tool."
            raise WirecodeError(
                "INVALID", f"A server cannot run this program's extensions. {advice}"
            )
        harness.connected = True
        return harness

    async def _transport(self) -> Transport:
        if self.connected:
            from wirecode.rpc.unix import connect

            return await connect(self.home)
        from wirecode.rpc.memory import MemoryTransport

        return MemoryTransport(self.home, self._extensions)

    async def __aenter__(self) -> Self:
        self._channel = Channel(await self._transport())
        try:
            self._version = await self._hello(self.cwd, self._env)
        except BaseException:
            await self._channel.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        assert self._channel
        try:
            await asyncio.gather(*(session.close() for session in self._sessions))
        finally:
            await self._channel.close()

    async def _send(self, name: str, params: bytes) -> msgspec.Raw:
        if self._channel is None:
            raise WirecodeError("INVALID", "Enter the harness first: `async with Harness() as h`.")
        return await self._channel.call(name, "", params)

    async def create_session(
        self,
        *,
        on_event: Listener | None = None,
        on_approval: ApprovalHandler | None = None,
        on_question: QuestionHandler | None = None,
        **options: Any,
    ) -> Session:
        """Start a session. docs/reference/sdk.md lists the `options`."""
        return await self._open(None, None, on_event, on_approval, on_question, options)

    async def resume_session(
        self,
        id: str = "",
        *,
        after: int | None = None,
        on_event: Listener | None = None,
        on_approval: ApprovalHandler | None = None,
        on_question: QuestionHandler | None = None,
        **options: Any,
    ) -> Session:
        """Open a stored session, by default this folder's latest.

        With `after`, `on_event` first gets every logged record past that `seq`.
        """
        return await self._open(id, after, on_event, on_approval, on_question, options)

    def need_same_version(self) -> None:
        """Internal. The events of another release's server might not be ours."""
        if self._version != __version__:
            stale = f"The server is Wirecode {self._version}, not {__version__}."
            raise WirecodeError("VERSION", f"{stale} End it with `wirecode serve --stop`.")

    async def _open(
        self,
        id: str | None,
        after: int | None,
        on_event: Listener | None,
        on_approval: ApprovalHandler | None,
        on_question: QuestionHandler | None,
        options: dict[str, Any],
    ) -> Session:
        self.need_same_version()
        # Wirecode's own front ends also follow items, beginning with the latest `past_items`.
        on_item: ItemListener | None = options.pop("on_item", None)
        past_items: int = options.pop("past_items", 0)
        # One that only prints outcomes can do without these. A server may be too old to know that.
        unwanted = [name for name in ("records", "progress") if not options.pop(name, True)]
        given = {"approvals": bool(on_approval), "questions": bool(on_question)}
        given |= {name: value for name, value in options.items() if value is not None}
        try:
            text = msgspec.json.encode(given, enc_hook=os.fspath)
            checked = msgspec.json.decode(text, type=Options)
        except (ValueError, TypeError) as error:
            raise WirecodeError("INVALID", f"Session options: {error}") from None
        opened = await self._open_session(id, checked)
        assert self._channel

        async def release() -> int:
            self._sessions.remove(session)
            return await self._close_session(opened.id, opened.hold)

        session = Session(
            self._channel, opened, release, on_approval=on_approval, on_question=on_question
        )
        self._sessions.append(session)
        if on_event:
            session.on_event(on_event)
        after = opened.seq if after is None else after
        await session._follow(
            after, on_item, past_items, without=() if self.connected else unwanted
        )
        return session
