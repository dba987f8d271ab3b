"""Takes the checkpoints that open and close each span of changes."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from wirecode.core import records as r
from wirecode.core import undo
from wirecode.core.errors import WirecodeError
from wirecode.core.state import Span, State
from wirecode.engine.services.clock import Clock
from wirecode.engine.services.driver import Drivers
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.undo.head_start import HeadStart
from wirecode.engine.undo.stores import TURNED_OFF, Ends, ends_now, open_store, surely_silent

if TYPE_CHECKING:
    from wirecode.checkpoints.store import Pair, Store


class Changer(Struct, frozen=True):
    """A call or a background command that may be changing files."""

    cause: int
    paths: tuple[str, ...]  # empty if it does not name them
    mentioned: frozenset[str] = frozenset()  # what a command's text says that it may change
    targets: frozenset[str] = frozenset()  # those of them that it is seen to write
    only_targets: bool = False  # it can be seen to do nothing else


class Checkpoints:
    """Whenever anything that a turn caused may be changing files, a span is open.

    Each path in it has one owner: the turn whose call named it, else the span's own turn. The span
    is cut whenever that would change. Whoever works with the store or logs a checkpoint holds
    `lock`. With checkpoints turned off, spans are logged all the same, without snapshots.
    """

    def __init__(
        self,
        session_id: str,
        state: State,
        *,
        workspace: Workspace,
        clock: Clock,
        drivers: Drivers,
        notice: Callable[[str], None],
        unnamed_changes: Callable[[], bool],
    ) -> None:
        """`unnamed_changes` says whether a feature may change files that no call has named."""
        self.lock = asyncio.Lock()
        self.head_start = HeadStart(self._prepare)
        self._id = session_id
        self._state = state
        self._workspace = workspace
        self._clock = clock
        self._drivers = drivers
        self._notice = notice
        self._unnamed_changes = unnamed_changes
        self._calls: dict[tuple[str, str], Changer] = {}  # running now, by agent and id
        self._said = {"", TURNED_OFF}
        self._opened: Store | None = None
        self._folders = state.setup.add_dirs  # that the open span covers

    async def before_change(self, agent: str, call_id: str, changer: Changer) -> None:
        async with self.lock:
            span = self._state.past.open_span
            defers = await self._can_defer(changer, span)
            if defers:
                changer = replace(changer, paths=changer.paths or tuple(sorted(changer.targets)))
            self._calls[agent, call_id] = changer
            turn = self._holder(changer.cause)
            if span is None:
                records = [await self._opening(turn, None, defers=defers)]
            elif self._still_fits(span, turn):
                records = await self._widening(span, agent, defers=defers)
            else:
                records = await self._handing_over(span, turn)
            await self._record(records)

    def after_change(self, agent: str, call_id: str) -> None:
        self._calls.pop((agent, call_id), None)

    async def close_span(self) -> None:
        async with self.lock:
            span = self._state.past.open_span
            if span and undo.closing(self._state):
                causes = (each.cause for each in self._changers())
                others = [turn for turn in causes if undo.may_change(self._state, turn)]
                heir = self._holder(max(others)) if others else None
                await self._record(await self._handing_over(span, heir))

    async def _prepare(self) -> None:
        from wirecode.checkpoints.large import is_large_repository

        workspace = self._workspace
        setup = self._state.setup
        # A session that has moved finds its checkpoints by where it last took a snapshot.
        is_at_home = not setup.ssh and len(setup.cwds) <= 1
        if self.lock.locked() or not (is_at_home and workspace.config.checkpoints.enabled):
            return
        if await is_large_repository(workspace.host, workspace.project.root):
            # A store of its own, since it works beside the calls that need no scan.
            await (await self._store()).for_session(self._id).prepare()

    async def _can_defer(self, changer: Changer, span: Span | None) -> bool:
        """Whether the call can run once its own files are stored, without a scan of the others."""
        paths = changer.paths or (changer.targets if changer.only_targets else ())
        config = self._workspace.config
        if not (paths and self._named_only() and (span is None or span.named_only)):
            return False
        if changer.paths and config.checks:  # which are commands, and may change other files
            return False
        spans = self._state.past.spans
        if spans and spans[-1].before and spans[-1].after == "":  # ours has to stand in for that
            return False
        if self._state.setup.add_dirs or not config.checkpoints.enabled:
            return False
        try:
            return await (await self._store()).can_defer(paths)
        except (WirecodeError, OSError):  # the checkpoint will say why
            return False

    def _changers(self) -> list[Changer]:
        commands = [Changer(cause, ()) for cause in undo.changing_commands(self._state)]
        return [*self._calls.values(), *commands]

    def _holder(self, latest: int) -> int:
        """Whose the changes are that no call names, once the turn `latest` has begun one.

        Among commands of several turns it is the newest, since that turn is undone first.
        """
        hooked = self._unnamed_changes()
        causes = (each.cause for each in self._changers() if hooked or not each.paths)
        return max((turn for turn in causes if undo.may_change(self._state, turn)), default=latest)

    def _guests(self, holder: int) -> dict[str, int]:
        calls = (each for each in self._calls.values() if each.cause != holder)
        live = (each for each in calls if undo.may_change(self._state, each.cause))
        return {path: each.cause for each in live for path in each.paths}

    def _still_fits(self, span: Span, holder: int) -> bool:
        same_owners = span.turn == holder and span.guests == self._guests(holder)
        return same_owners and self._folders == self._state.setup.add_dirs

    def _mentioned(self) -> tuple[str, ...]:
        return tuple(sorted({path for each in self._calls.values() for path in each.mentioned}))

    def _targets(self) -> tuple[str, ...]:
        return tuple(sorted({path for each in self._calls.values() for path in each.targets}))

    def _paths(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(path for each in self._calls.values() for path in each.paths))

    def _named_only(self) -> bool:
        return not self._unnamed_changes() and all(each.paths for each in self._changers())

    async def _store(self) -> Store:
        """Where new checkpoints go."""
        if self._opened is None:
            cwds = [self._workspace.cwd] if self._state.past.spans else []
            self._opened = await open_store(self._workspace, self._id, cwds)
        return self._opened

    async def _opening(
        self, turn: int, just_taken: Ends | None, *, defers: bool = False
    ) -> r.Checkpoint:
        opening = r.Checkpoint(
            turn,
            "before",
            "",
            paths=self._paths(),
            mentioned=self._mentioned(),
            targets=self._targets(),
            guests=self._guests(turn),
            named_only=self._named_only(),
        )
        folders = self._state.setup.add_dirs
        if not self._workspace.config.checkpoints.enabled:
            opening.note = TURNED_OFF
            self._folders = folders
            return opening
        try:
            store = await self._store()
            if just_taken and just_taken.after and folders == self._folders:
                opening.snapshot = just_taken.after
                opening.clock = just_taken.clock
            else:
                if defers:
                    taken = await store.snapshot_of(opening.paths, to_outline=self._is_hurried())
                else:
                    await self.head_start.finish()
                    taken = await store.snapshot(opening.paths, folders=folders)
                opening.snapshot = taken.id
                opening.clock = taken.began
                opening.note = taken.note
            opening.snapshot = await store.extend(
                opening.snapshot, opening.paths, opening.mentioned
            )
        except (WirecodeError, OSError) as error:
            opening.note = f"A checkpoint failed: {error}"
        self._folders = folders
        return opening

    async def _widening(self, span: Span, agent: str, *, defers: bool) -> list[r.Checkpoint]:
        """The span's opening checkpoint again, if it has to say more than it does.

        It also shows other sessions what a command is about to change, and shows after a crash how
        long a subagent was at work.
        """
        wider = r.Checkpoint(
            span.turn,
            "before",
            span.before,
            paths=tuple(path for path in self._paths() if path not in span.covered),
            mentioned=self._mentioned(),
            targets=self._targets(),
            named_only=span.named_only and self._named_only(),
        )
        names_more = wider.paths or wider.mentioned or wider.named_only != span.named_only
        if not (names_more or span.silent_since or agent != r.MAIN):
            return []
        if not span.before:
            return [wider]
        try:
            store = await self._store()
            if span.named_only and not defers and await store.is_partial(span.before):
                ends = await self._ends_now(span)
                wider.snapshot = ends.before
                wider.note = ends.note
            elif surely_silent(span.silent_since, self._clock.now()):
                wider.snapshot = (await self._ends_now(span)).before
            wider.snapshot = await store.extend(wider.snapshot, wider.paths, wider.mentioned)
        except (WirecodeError, OSError) as error:
            wider.note = f"A checkpoint failed: {error}"
        return [wider]

    async def _handing_over(self, span: Span, heir: int | None) -> list[r.Checkpoint]:
        """Close a span and, if work goes on changing files, open one for that."""
        outlines = await self._outlines(span) if heir is None else None
        ends = Ends(*outlines, note="") if outlines else await self._ends_now(span)
        records = []
        if ends.before != span.before:
            records.append(
                r.Checkpoint(span.turn, "before", ends.before, named_only=span.named_only)
            )
        records.append(r.Checkpoint(span.turn, "after", ends.after, note=ends.note))
        if heir is not None:
            records.append(await self._opening(heir, ends))
        return records

    async def _ends_now(self, span: Span) -> Ends:
        if not span.before:
            return Ends("", "", span.note)
        await self.head_start.finish()
        now = self._clock.now
        since = surely_silent(span.silent_since, now())
        store = await self._store()
        return await ends_now(store, span, now, others_since=since, crashed=span.crashed)

    def _is_hurried(self) -> bool:
        """Whether the model has always answered at once. Beside a slower one, scans are cheap."""
        return not self.head_start.has_begun

    async def _outlines(self, span: Span) -> Pair | None:
        """The ends of a span that has had no scan, unless it needs one after all."""
        if not (span.before and span.named_only and self._is_hurried()):
            return None
        try:
            store = await self._store()
            if not (store.may_outline() and await store.is_partial(span.before)):
                return None
            # The model was told the status as its first turn began, and we have changed no more.
            is_first = span.turn == 1 and span is self._state.past.spans[0]
            status = await self._workspace.git_status(store.root, may_repeat=is_first)
            if status is None:
                return None
            return await store.outlines(span.before, sorted(span.covered), status)
        except (WirecodeError, OSError):  # the scan may do better, or else will say why
            return None

    async def _record(self, checkpoints: Sequence[r.Checkpoint]) -> None:
        for note in dict.fromkeys(each.note for each in checkpoints):
            if note not in self._said:
                self._said.add(note)
                self._notice(note)
        if checkpoints:
            await self._drivers.main.log(*checkpoints)
