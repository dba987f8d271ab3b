"""The commands around a task that nobody watches. None is given our keys, or may show one."""

import os
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager

from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line
from wirecode.core.views import CheckOutcome
from wirecode.engine.api.served import served
from wirecode.engine.services.workspace import Workspace
from wirecode.journal.files import make_folder

CLONE_TIMEOUT_S = 3600
# A ref that a clone does not bring along, such as a pull request's, is fetched by name.
CHECK_OUT = """
set -e; rm -rf "$3"
git clone -q --no-hardlinks -- "$1" "$3"; cd "$3"
[ -z "$2" ] || git checkout -q "$2" -- 2>/dev/null ||
  { git fetch -q origin "$2"; git checkout -q FETCH_HEAD; }
git rev-parse -q --verify HEAD || git mktree </dev/null
"""


class CloneApi:
    def __init__(self, workspace: Callable[[], AbstractAsyncContextManager[Workspace]]) -> None:
        self._workspace = workspace

    @served
    async def check_out(self, name: str, *, repo: str, ref: str) -> str:
        if not name.isalnum():  # whatever has this name is replaced
            raise WirecodeError("INVALID", "A checkout's name has only letters and digits.")
        async with self._workspace() as workspace:
            folder = f"{workspace.home}/batches/checkouts/{name}"
            make_folder(os.path.dirname(folder))
            argv = ["/bin/sh", "-c", CHECK_OUT, "sh", repo, ref, folder]
            try:
                done = await workspace.local.run(argv, "/", timeout=CLONE_TIMEOUT_S)
            except TimeoutError:
                raise WirecodeError("CHECKOUT_FAILED", "git clone timed out.") from None
        if done.code:
            said = workspace.redact(done.stderr.decode(errors="replace"))
            raise WirecodeError("CHECKOUT_FAILED", one_line(said))
        return done.stdout.decode().split()[-1]


class OutcomeApi:
    """What a session's work amounts to. The model learns of none of this."""

    def __init__(
        self,
        *,
        workspace: Workspace,
        check: Callable[..., Awaitable[CheckOutcome]],
        diff: Callable[[int], Awaitable[str]],
    ) -> None:
        self._workspace = workspace
        self._check = check
        self._diff = diff

    @served
    async def patch(self, base: str | None) -> str:
        return self._workspace.redact(await (self._since(base) if base else self._diff(0)))

    async def _since(self, base: str) -> str:
        from wirecode.checkpoints import git

        try:
            return await git.working_diff(self._workspace.host, self._workspace.cwd, base)
        except (WirecodeError, OSError) as error:  # as when the task deleted its repository
            raise WirecodeError("PATCH_FAILED", f"No patch can be made: {error}") from None

    @served
    async def run_check(self, command: str, timeout: float, *, tidy: bool) -> CheckOutcome:
        return await self._check(command, timeout, tidy=tidy)
