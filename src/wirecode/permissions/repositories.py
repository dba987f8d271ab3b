"""What git says about a repository, asked before a command runs there."""

import os
import re

from wirecode.host.base import Host
from wirecode.permissions.programs import GIT_PROGRAMS

TIMEOUT_S = 5


class Repositories:
    """Lives for one verdict, in which git is asked each question once."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._answers: dict[tuple[str, ...], str | None] = {}

    async def runs_programs(self, folder: str) -> bool:
        """Whether the repository's own config names a program that reading it may start."""
        listed = await self._ask(folder, "config", "--show-scope", "--name-only", "--list")
        own = rf"^(local|worktree)\t({GIT_PROGRAMS})$"
        return listed is None or bool(re.search(own, listed, re.M))

    async def aliases(self, folder: str) -> dict[str, str]:
        listed = await self._ask(folder, "config", "-z", "--get-regexp", r"^alias\.") or ""
        entries = (entry.partition("\n") for entry in listed.split("\0") if entry)
        return {key.removeprefix("alias."): value for key, _, value in entries}

    async def files(self, folder: str, query: list[str]) -> list[str] | None:
        """The paths that a query lists; None if it fails, or could start a program."""
        if query[0] != "ls-files" and await self.runs_programs(folder):
            return None
        top = await self._ask(folder, "rev-parse", "--show-toplevel")
        listed = await self._ask(folder, "-c", "core.fsmonitor=", "--no-optional-locks", *query)
        if top is None or listed is None:
            return None
        names = dict.fromkeys(name.strip("\n") for name in listed.split("\0"))
        return [os.path.join(top.removesuffix("\n"), name) for name in names if name]

    async def _ask(self, folder: str, *arguments: str) -> str | None:
        key = (folder, *arguments)
        if key not in self._answers:
            try:
                done = await self._host.run(["git", *arguments], folder, timeout=TIMEOUT_S)
                self._answers[key] = None if done.code else os.fsdecode(done.stdout)
            except OSError:  # TimeoutError is one
                self._answers[key] = None
        return self._answers[key]
