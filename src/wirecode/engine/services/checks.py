"""A command that tells whether some work has succeeded."""

import asyncio
import os
from contextlib import nullcontext, suppress

from wirecode.core.views import CheckOutcome
from wirecode.engine.services.targets import ToolTarget
from wirecode.engine.services.workspace import Workspace
from wirecode.tools.job import Job


async def run_check(
    command: str,
    timeout: float,
    *,
    target: ToolTarget,
    workspace: Workspace,
    spool: str,
    tidy: bool,
) -> CheckOutcome:
    """With `tidy`, the target is in a worktree, and what it changes there is taken back."""
    async with workspace.worktrees(target.cwd).unchanged() if tidy else nullcontext():
        job = Job(
            await target.host.spawn(command, target.cwd),
            path=f"{spool}/check-{os.urandom(4).hex()}.log",
            progress=lambda text: None,
            redact=workspace.redact,
        )
        code = None
        try:
            with suppress(TimeoutError):
                code = await asyncio.wait_for(job.wait(), timeout)
        finally:
            if code is None:
                await job.stop()
    return CheckOutcome(code, job.text())
