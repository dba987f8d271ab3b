"""The session that the UI is showing, and the change to another."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from wirecode.core import items as i
from wirecode.core.errors import WirecodeError
from wirecode.core.events import Notice
from wirecode.core.records import MAIN, Event
from wirecode.core.views import CommandInfo, TaskInfo
from wirecode.rpc.views import SessionStatus
from wirecode.sdk.harness import Harness
from wirecode.sdk.session import Session
from wirecode.tui.dialogs import Dialogs
from wirecode.tui.jobs import Refresh, UiJobs
from wirecode.tui.panels import Menu
from wirecode.tui.scrollback import Scrollback
from wirecode.tui.transcript import Transcript

PAST_ITEMS = 600  # many items print nothing
PAST_BLOCKS = 80
COUNTED_ITEMS = 2000  # of a subagent that was at work before we came
YIELD_S = 0.2  # for which slow work lets a prompt that was typed ahead go first

Update = i.AnyItem | Event


class CurrentSession:
    """Its status, commands and transcript change over together, and only it reaches the screen."""

    def __init__(
        self,
        harness: Harness,
        options: dict[str, Any],
        *,
        scrollback: Scrollback,
        dialogs: Dialogs,
        jobs: UiJobs,
        refresh: Refresh,
        notify: Callable[[str], None],
    ) -> None:
        self.options = options
        self.chosen: dict[str, Any] = {}  # options that a new session takes over from this one
        self.status: SessionStatus | None = None  # None until a session is open
        self.started = asyncio.Event()  # a first session is open, or the user has put that off
        self.is_awaited = False  # by a line that was sent before the start
        self.commands: list[CommandInfo] = []  # empty until they have been fetched
        self.transcript = Transcript(scrollback, harness.cwd)
        self.branch = ""
        self.has_branch = asyncio.Event()  # one has been found, so this is a repository
        self._harness = harness
        self._scrollback = scrollback
        self._dialogs = dialogs
        self._jobs = jobs
        self._refresh = refresh
        self._notify = notify
        self._session: Session | None = None
        self._unexplained: set[int] = set()  # records that may have changed the status

    @property
    def session(self) -> Session:
        if self._session is None:
            raise WirecodeError("NO_MODEL", "No model is set up yet. /model does that.")
        return self._session

    @property
    def busy(self) -> bool:
        return bool(self.status and self.status.busy and not self.status.pending)

    @property
    def working(self) -> bool:
        """There is something for Esc to stop."""
        return self.busy or self.transcript.cards.users_work_runs

    @property
    def tasks_ending_with_us(self) -> list[TaskInfo]:
        """Those that run, unless a server has the session."""
        tasks = self.status.tasks if self.status and not self._harness.connected else []
        return [task for task in tasks if task.status == "running"]

    @property
    def place(self) -> str:
        path = (self.status.ssh or self.status.cwd) if self.status else self._harness.cwd
        return path.rstrip("/").rpartition("/")[2]

    @asynccontextmanager
    async def any_session(self) -> AsyncIterator[Session]:
        """This one or, until a model is set up, one that is thrown away afterwards."""
        if self._session:
            yield self._session
            return
        options: dict[str, Any] = self.options | {"needs_model": False}
        spare = await self._harness.create_session(**options)
        try:
            yield spare
        finally:
            await spare.close()
            await self._harness.delete_session(spare.id)

    async def next_mode(self) -> None:
        if mode := await self.session.next_mode():
            self.chosen["mode"] = mode

    async def fetch_commands(self) -> None:
        if self.commands and not self._session:
            return  # only an open session gains any
        async with self.any_session() as session:
            self.commands = await session.commands()

    async def fetch_status(self) -> bool:
        """Only if something has happened that the items do not tell in full. Returns if so."""
        session = self._session
        if session is None or not (self._refresh.stale or self._unexplained):
            return False
        self._refresh.stale = False
        self._unexplained.clear()
        with suppress(WirecodeError):
            status = await session.status()
            if session is self._session:
                self.status = status
        return True

    async def open(self, id: str | None) -> None:
        """Show another session: a stored one, or a new one for None."""
        early: list[Update] = []
        transcript: Transcript | None = None

        def follow(update: Update) -> None:
            if transcript is None:
                early.append(update)
            elif transcript is self.transcript:
                self._follow(update)

        session = await self._connect(id, follow)
        is_hurried = self.is_awaited and not self._session
        commands = [] if is_hurried else await session.commands()
        status = await session.status()
        inventory = None if self._session else await session.inventory()
        if earlier := self._session:
            self._scrollback.announce(f"Session {session.id}" if id else "A new session.")
        if inventory and inventory.loaded:
            self._scrollback.note(f"Loaded {', '.join(inventory.loaded)}.")
        for text in inventory.passed_over if inventory else ():
            self._scrollback.note(f"Passed over {text}.")
        self._session = session
        self.status = status
        self.commands = commands
        self.transcript = transcript = Transcript(self._scrollback, status.cwd)
        self._show_past(early)
        for notice in session.notices:
            self._scrollback.warn(notice)
        self._refresh.status()
        self._jobs.spawn(self._find_branch())
        if is_hurried:
            self._jobs.spawn(self._fetch_commands_later())
        for subagent in transcript.cards.subagents.values():
            self._jobs.spawn(_count_earlier_work(session, subagent, transcript))
        if earlier:
            await earlier.close()
        if status.pending:
            await self._offer_recovery(session)

    async def _connect(self, id: str | None, follow: Callable[[Update], None]) -> Session:
        attended: dict[str, Any] = {"approvals": True, "questions": True, "on_item": follow}
        options = self.options | attended
        if id is None:
            return await self._harness.create_session(on_event=follow, **options | self.chosen)
        if self._session:  # one that is picked later has a folder of its own
            options.pop("worktree", None)
        if "mode" in self.chosen:  # the flag has been overruled, so a stored mode holds
            options.pop("mode", None)
        with self._dialogs.waiting("Reading the session"):
            return await self._harness.resume_session(
                id, on_event=follow, past_items=PAST_ITEMS, **options
            )

    def _show_past(self, updates: list[Update]) -> None:
        scrollback = self._scrollback
        scrollback.folded.clear()
        before = scrollback.take()
        for update in _as_they_happened(updates):
            if isinstance(update, Event):
                self.transcript.hear(update)
            elif not isinstance(update, i.Rewound) or update.files_only:  # its turns are left out
                self.transcript.show(update)
        past = scrollback.take()
        scrollback.waiting = before
        if len(past) > PAST_BLOCKS or len(updates) >= PAST_ITEMS:
            scrollback.note("… Earlier turns are not shown. /export writes all of them.")
        scrollback.waiting += past[-PAST_BLOCKS:]

    def _follow(self, update: Update) -> None:
        self._refresh.screen()
        if isinstance(update, Event):
            self.transcript.hear(update)
            if update.seq:
                self._unexplained.add(update.seq)
            if isinstance(update, Notice) and update.code == "DISCONNECTED":
                self._jobs.quit(1)
            return
        self.transcript.show(update)
        if _says_enough(update):
            self._unexplained.discard(update.updated)
        if isinstance(update, i.TurnEnd) and update.agent == MAIN and not update.stopping:
            self._jobs.spawn(self._find_branch())
            self._notify(update.error.message if update.error else f"the turn is {update.status}")

    async def _offer_recovery(self, session: Session) -> None:
        choices = [("Go on with it", "nothing that may have run is repeated"), ("Not now", "")]
        menu = Menu("This session has an unfinished turn.", choices, unbidden=True)
        if await self._dialogs.choose(menu) == 0:
            await session.recover()

    async def _fetch_commands_later(self) -> None:
        await asyncio.sleep(YIELD_S)
        with suppress(WirecodeError):
            await self.fetch_commands()

    async def _find_branch(self) -> None:
        await asyncio.sleep(YIELD_S)
        with suppress(WirecodeError):
            self.branch = await self.session.branch()
        if self.branch:
            self.has_branch.set()


def _says_enough(item: i.AnyItem) -> bool:
    """Whether the record behind `item` leaves the status as it was."""
    match item:
        case i.Reply(state="streaming" | "discarded") | i.Call(state="running"):
            return True
        case i.Reply() | i.Aside() | i.Prompt() | i.TurnStart():
            return item.agent != MAIN  # only the main agent's tokens and queue are shown
    return False


def _as_they_happened(updates: list[Update]) -> list[Update]:
    """Past items come in the order in which they began, but are printed as they finished."""
    latest = 0
    timed = []
    for update in updates:
        seq = latest if isinstance(update, Event) else update.updated
        latest = max(latest, seq)
        timed.append((seq, update))
    return [update for _, update in sorted(timed, key=lambda pair: pair[0])]


async def _count_earlier_work(
    session: Session, subagent: i.Subagent, transcript: Transcript
) -> None:
    activity = transcript.cards.activity[subagent.agent_id]
    with suppress(WirecodeError):  # it has not begun yet
        page = await session.items(agent=subagent.agent_id, limit=COUNTED_ITEMS)
        for item in page.items:
            if item.seq > subagent.seq:
                activity.count(item)
