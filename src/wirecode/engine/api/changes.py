"""What has changed in a session's files, and bringing in a worktree's changes."""

import asyncio

from wirecode.core import agent
from wirecode.core.errors import WirecodeError
from wirecode.core.history import reminder
from wirecode.core.views import Diff, DiffKind, Merged, Worktree
from wirecode.engine.api.served import served
from wirecode.engine.session.session import Session

MOST_TOLD = 100  # files that the model hears of


class ChangesApi:
    """No input is accepted during a merge, and no turn runs."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._workspace = session.around.workspace

    @served
    async def changes(
        self, of: DiffKind, *, turns: int = 0, turn: int | None = None, ref: str | None = None
    ) -> Diff:
        from wirecode.checkpoints.git import readable
        from wirecode.core import patches
        from wirecode.worktrees import diffs

        rewinds = self._session.rewinds
        if of == "worktree":
            return await self._workspace.worktrees().diff(ref or (await self._own()).name)
        if of != "session":
            return await diffs.of_git(self._workspace.host, self._workspace.cwd, of, ref)
        if turn is not None:
            return patches.read(readable(await rewinds.diff_of(turn)), f"turn {turn}")
        about = {0: "this session", 1: "the last turn"}.get(turns, f"the last {turns} turns")
        return patches.read(readable(await rewinds.diff(turns)), about)

    @served
    async def worktree(self) -> Worktree | None:
        try:
            return await self._workspace.worktrees().current()
        except WirecodeError as error:
            if error.code not in ("NO_REPOSITORY", "GIT_MISSING"):
                raise
            return None

    @served
    async def merge_worktree(self, name: str | None, *, markers: bool, prompt: str) -> Merged:
        # A client that gives up must not cut it in half.
        return await asyncio.shield(self._merge(name or (await self._own()).name, markers, prompt))

    async def _merge(self, name: str, markers: bool, prompt: str) -> Merged:
        from wirecode.engine.undo.own_turn import as_turn

        session = self._session
        state = session.log.main
        async with session.queue.order:
            self._need_rest()
            merge = await self._workspace.worktrees().plan_merge(name, markers=markers)
            outcome = merge.outcome
            if outcome.conflicts or not outcome.files:
                return await merge.apply()
            self._need_rest()
            files = ", ".join(outcome.files[:MOST_TOLD])
            told = (
                f"This is done: the changes of the worktree {name} are in {outcome.into}: {files}"
            )
            records = await as_turn(
                merge.apply,
                paths=merge.paths,
                words=[prompt or f"/merge {name}", reminder(told).text],
                session_id=session.id,
                state=state,
                workspace=self._workspace,
            )
            await session.main.driver.log(*records)
            await session.log.sync()
        outcome.applied = True
        return outcome

    def _need_rest(self) -> None:
        log = self._session.log
        if agent.unfinished(log.main, log.features):
            problem = (
                "A turn or a background task has not ended. Wait for it or stop it, then merge."
            )
            raise WirecodeError("BUSY", problem)

    async def _own(self) -> Worktree:
        if tree := await self.worktree():
            return tree
        names = ", ".join(each.name for each in await self._workspace.worktrees().every())
        advice = f"Name one of these: {names}." if names else "`wirecode --worktree` starts in one."
        raise WirecodeError("NO_WORKTREE", f"This session is not in a worktree. {advice}")
