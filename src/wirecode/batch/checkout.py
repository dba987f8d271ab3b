"""One task's folder, from its clone to its patch and check."""

import os
from typing import Any

import msgspec

from wirecode.batch.results import Check
from wirecode.batch.tasks import Task
from wirecode.core.text import to_json
from wirecode.sdk.harness import Harness
from wirecode.sdk.session import Session
from wirecode.sdk.storage import PrivateFolder


class _Progress(msgspec.Struct):
    session: str
    base: str  # the commit that the patch starts from, in a clone
    patch: str | None = None  # kept because a check may change files


class TaskCheckout:
    """Where a task works, and its session there.

    Each stage is noted under the ticket's name once it is done, so a later run never repeats one.
    """

    _progress: _Progress  # known once `open` has returned

    def __init__(self, harness: Harness, task: Task, ticket: str) -> None:
        self.cwd = task.cwd or f"{harness.home}/batches/checkouts/{ticket}"
        self._harness = harness
        self._task = task
        self._ticket = ticket
        self._notes = PrivateFolder(f"{harness.home}/batches/progress")

    async def open(self, options: dict[str, Any]) -> Session:
        task = self._task
        options = options | {"cwd": self.cwd}
        if task.model:
            options["model"] = task.model
        noted = self._notes.read(self._ticket)
        if noted and os.path.exists(self.cwd):  # a clone may have been cleared away since
            self._progress = msgspec.json.decode(noted, type=_Progress)
            return await self._harness.resume_session(self._progress.session, **options)
        base = ""
        if task.repo:
            base = await self._harness.check_out(self._ticket, repo=task.repo, ref=task.ref or "")
        session = await self._harness.create_session(**options)
        await session.set_title(f"Batch task {task.id}")
        self._progress = _Progress(session.id, base)
        self._notes.write(self._ticket, to_json(self._progress))
        return session

    async def patch(self, session: Session) -> str:
        progress = self._progress
        if progress.patch is None:
            progress.patch = await session.patch(progress.base or None)
            self._notes.write(self._ticket, to_json(progress))
        return progress.patch

    async def check(self, session: Session, timeout: float) -> Check | None:
        if not self._task.check:
            return None
        done = await session.run_check(self._task.check, timeout)
        if done.exit_code is None:
            return Check(False, None, f"{done.output}\n[Stopped after {timeout:g} s.]")
        return Check(done.exit_code == 0, done.exit_code, done.output)
