"""What has changed in a session's files, and bringing in a worktree's changes."""

import asyncio

from wirecode.core import agent
from wirecode.core.errors import WirecodeError
from wirecode.core.history import reminder
from wirecode.core.patches import Selection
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
        from wirecode.engine.undo import diffs

        which = Selection(of, ref, turns=turns, turn=turn)
        return await diffs.read(which, self._workspace, self._session.rewinds)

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
        from wirecode.engine.undo.diffs import own_worktree

        name = name or await own_worktree(self._workspace)
        # A client that gives up must not cut it in half.
        return await asyncio.shield(self._merge(name, markers, prompt))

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
