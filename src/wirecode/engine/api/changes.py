"""What has changed in a session's files, and reverting, committing and merging that."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from wirecode.core import agent
from wirecode.core.errors import WirecodeError
from wirecode.core.history import reminder
from wirecode.core.patches import Selection
from wirecode.core.records import TurnSteer
from wirecode.core.text import one_line
from wirecode.core.views import Diff, DiffKind, FileDiff, Merged, Worktree
from wirecode.engine.api.served import served
from wirecode.engine.services.driver import Driver
from wirecode.engine.services.log import SessionLog
from wirecode.engine.services.workspace import Workspace
from wirecode.engine.undo.rewinds import Rewinds

MOST_TOLD = 100  # files that the model hears of


class ChangesApi:
    """No input is accepted during a revert or a merge, and no turn runs."""

    def __init__(
        self,
        session_id: str,
        *,
        driver: Driver,
        log: SessionLog,
        rewinds: Rewinds,
        workspace: Workspace,
        order: asyncio.Lock,
    ) -> None:
        self._session_id = session_id
        self._driver = driver
        self._log = log
        self._rewinds = rewinds
        self._workspace = workspace
        self._order = order

    @served
    async def changes(
        self, of: DiffKind, *, turns: int = 0, turn: int | None = None, ref: str | None = None
    ) -> Diff:
        from wirecode.engine.undo import diffs

        which = Selection(of, ref, turns=turns, turn=turn)
        return await diffs.read(which, self._workspace, self._rewinds)

    @served
    async def revert_file(
        self, path: str, of: DiffKind, *, turn: int | None, ref: str | None
    ) -> None:
        from wirecode.engine.undo import reverts
        from wirecode.worktrees.commits import paths_of

        async with self._order:
            self._need_rest("revert")
            diff = await self.changes(of, turn=turn, ref=ref)
            (file,) = _files_of(diff, [path])
            which = Selection(of, ref, turn=turn)
            revert = await reverts.plan(which, file, self._workspace, self._rewinds)
            self._need_rest("revert")
            paths = [f"{self._workspace.project.root}/{each}" for each in paths_of(file)]
            told = f"This is done: the changes to {path} in {diff.about} are taken back."
            await self._as_turn(revert, paths, f"Revert {path}", told)

    @served
    async def commit(self, message: str, paths: list[str]) -> str:
        from wirecode.worktrees import commits

        if not (message.strip() and paths) or "\0" in message:
            raise WirecodeError("INVALID", "A commit needs a message and at least one file.")
        workspace = self._workspace
        files = _files_of(await self.changes("working"), paths)
        try:
            name = await commits.commit(workspace.host, workspace.project.root, message, files)
        except WirecodeError as error:  # it holds what the hooks printed
            raise WirecodeError(error.code, workspace.redact(error.message)) from None
        told = reminder(f"The user committed {', '.join(paths[:MOST_TOLD])} as {name}.")
        steer = TurnSteer(f"commit/{name}", told.content, origin="reminder", wakes=False)
        await self._driver.log(steer)
        return name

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
        async with self._order:
            self._need_rest("merge")
            merge = await self._workspace.worktrees().plan_merge(name, markers=markers)
            outcome = merge.outcome
            if outcome.conflicts or not outcome.files:
                return await merge.apply()
            self._need_rest("merge")
            files = ", ".join(outcome.files[:MOST_TOLD])
            told = (
                f"This is done: the changes of the worktree {name} are in {outcome.into}: {files}"
            )
            await self._as_turn(merge.apply, merge.paths, prompt or f"/merge {name}", told)
        outcome.applied = True
        return outcome

    async def _as_turn(
        self, change: Callable[[], Awaitable[object]], paths: Sequence[str], prompt: str, told: str
    ) -> None:
        from wirecode.engine.undo.own_turn import as_turn

        records = await as_turn(
            change,
            paths=paths,
            words=[prompt, reminder(told).text],
            session_id=self._session_id,
            state=self._log.main,
            workspace=self._workspace,
        )
        await self._driver.log(*records)
        await self._log.sync()

    def _need_rest(self, verb: str) -> None:
        if agent.unfinished(self._log.main, self._log.features):
            problem = "A turn or a background task has not ended."
            raise WirecodeError("BUSY", f"{problem} Wait for it or stop it, then {verb}.")


def _files_of(diff: Diff, paths: Sequence[str]) -> list[FileDiff]:
    files = {file.path: file for file in diff.files}
    for path in paths:
        if path not in files:
            raise WirecodeError("INVALID", f"{one_line(path)} has not changed in {diff.about}.")
    return [files[path] for path in paths]
