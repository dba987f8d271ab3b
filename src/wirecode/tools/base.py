"""What a tool is, and what it is handed.

A built-in tool is a module with `DESCRIPTION`, a struct `Args` (its schema derives from it),
`async resolve(args, context) -> Action` and `async run(args, context) -> Output`. It may
also have a `DIALECT`, `REJOINS` and `example`. Its line in a table is a `ToolEntry`.
"""

from __future__ import annotations

import posixpath
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from wirecode.core.actions import ToolTraits
from wirecode.host.base import at_once
from wirecode.host.paths import expand_home, within

if TYPE_CHECKING:
    from wirecode.config.schema import Config
    from wirecode.core.actions import Action, Display, Use
    from wirecode.core.records import Question, Record
    from wirecode.core.state import StateView
    from wirecode.host.base import Host
    from wirecode.llm.messages import Json, Media, ToolSpec
    from wirecode.tools.job import Job
    from wirecode.tools.ports import Services

SMALLEST_ROOM = 1500


class ToolError(Exception):
    """A failure that the model should read. An `OSError` reaches it the same way."""

    def __init__(self, *args: object, display: Display | None = None) -> None:
        super().__init__(*args)
        self.display = display


class Output(Struct, frozen=True):
    text: str
    display: Display | None = None
    media: tuple[Media, ...] = ()
    records: tuple[Record, ...] = ()  # logged together with the result
    paged: bool = False  # the tool has its own size limit, and a way to ask for more
    partial: bool = False  # it shows only a part of the file that was asked for
    noisy: bool = False  # text from outside, whose encoded data and long lines are to be cut


class Dialect(Struct, frozen=True, kw_only=True):
    """Other ways in which models call a tool. None of it is sent to a model.

    Names are compared without case and separators, so `file_path` also covers `filePath`.
    """

    names: tuple[str, ...] = ()
    fields: Mapping[str, tuple[str, ...]] = {}  # other names of each parameter, at any depth
    values: Mapping[str, tuple[str, ...]] = {}  # other names of each choice of an enum
    ignored: tuple[str, ...] = ()  # foreign parameters that would change nothing
    foreign: Mapping[str, str] = {}  # the JSON types of those that `adapt` translates
    # Given the folded name that the model wrote. It may name another tool, or raise ValueError.
    adapt: Callable[[Use, str], Use] = lambda use, written: use
    freeform: bool = False  # text that is not JSON is its one required argument
    unlisted: Callable[[], Iterable[Tool]] = tuple  # whoever has this tool may call those too


class Tool(Struct, frozen=True):
    spec: ToolSpec
    parse: Callable[[Json], Any]  # checks the arguments; raises ToolError
    resolve: Callable[[Any, Context], Awaitable[Action]]
    run: Callable[[Any, Context], Awaitable[Output]]
    rejoins: bool = False  # running it again after a crash continues it and repeats nothing
    awaits_sync: bool = False  # it calls `Context.synced` itself, before its first effect
    dialect: Callable[[], Dialect] = Dialect  # a function, so that it loads with the first call
    traits: ToolTraits = ToolTraits()
    # The arguments of a call that rules see as `Tool(subject)`, if its headline is not that.
    example: Callable[[str], Json] | None = None


class Context(Struct, kw_only=True):
    """One call's view of the world."""

    call_id: str
    cwd: str
    host: Host  # the workspace, inside the sandbox if there is one
    bare_host: Host  # the workspace without the sandbox
    local: Host  # this machine
    spool: str  # a folder on this machine for output too long to send
    config: Config
    state: StateView  # the calling agent's
    env: dict[str, str]  # the user's environment without keys: proxies and CAs
    progress: Callable[[str], None]  # live output; what was reported is kept on a cancel
    hidden: Callable[[str], bool]  # whether a search must leave out this real path
    redact: Callable[[str], str]  # removes the keys that we know
    store: Callable[[bytes, str], Awaitable[Media]]  # keeps media; scales it if the MIME is ""
    # One answer per question, or None when nobody answered.
    ask: Callable[[Sequence[Question]], Awaitable[Sequence[str] | None]]
    # Hands a running command over to the session and returns its task id.
    background: Callable[[Job, str, float | None], str]
    # Returns when the user sends the call to the background.
    detach: Callable[[], Awaitable[object]]
    services: Services
    # Returns once the log on disk says that the call has begun, if the call needs that.
    synced: Callable[[], Awaitable[None]] = at_once

    @property
    def small_model(self) -> bool:
        model = self.state.model
        return model is not None and model.small

    def room(self, most: int) -> int:
        """How many characters a result may take: `most`, or less if the model's window is small."""
        # At four characters to a token, this is an eighth of the window.
        window = self.state.window
        return min(most, max(window // 2, SMALLEST_ROOM)) if window else most

    def host_of(self, path: str) -> Host:
        """Spooled output is on this machine even when the workspace is not."""
        return self.local if within(path, self.spool) else self.host

    async def locate(self, path: str) -> str:
        """The real, absolute form of a path that the model wrote."""
        path = posixpath.join(self.cwd, expand_home(path, self.host.home))
        return await self.host_of(path).realpath(path)
