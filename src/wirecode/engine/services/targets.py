"""Where an agent's tools act, and the rules that bind them there."""

import asyncio
from collections.abc import Sequence

from msgspec import Struct

from wirecode.config import project
from wirecode.core.errors import WirecodeError
from wirecode.engine.services.workspace import Workspace
from wirecode.host.base import Host
from wirecode.permissions import scratch
from wirecode.permissions.book import RuleBook
from wirecode.permissions.policy import Policy


class ToolTarget(Struct, frozen=True, kw_only=True):
    cwd: str
    host: Host  # inside the sandbox, if there is one
    policy: Policy
    scratch: str


class ToolTargets:
    """A cache of targets, each derived from folders that the log names.

    The first sandbox lasts as long as the session, and the later ones share its /tmp.
    """

    def __init__(
        self, workspace: Workspace, rules: RuleBook, *, spool: str, sandbox: bool, family: str
    ) -> None:
        """`family` is the same for a session and its forks, which share a scratch folder."""
        self._family = family
        self.spool = spool
        self._workspace = workspace
        self.rules = rules
        self._sandbox = sandbox
        self._made: dict[tuple[str, ...], ToolTarget] = {}
        self._sandboxes: list[Host] = []
        self._making = asyncio.Lock()

    async def get(self, cwd: str, add_dirs: Sequence[str], tree: str | None = None) -> ToolTarget:
        """`tree` is the worktree that holds `cwd`, for an agent that has one."""
        key = (tree or "", cwd, *add_dirs)
        if key not in self._made:
            async with self._making:
                if key not in self._made:
                    self._made[key] = await self._make(cwd, [tree or cwd, *add_dirs], tree)
        return self._made[key]

    async def release(self, tree: str) -> None:
        """End the sandboxes of a worktree that no agent works in any more."""
        for key in [key for key in self._made if key[0] == tree]:
            host = self._made.pop(key).host
            if host in self._sandboxes[1:]:
                self._sandboxes.remove(host)
                await host.close()

    async def close(self) -> None:
        for host in reversed(self._sandboxes):
            await host.close()

    async def _make(self, cwd: str, roots: list[str], tree: str | None) -> ToolTarget:
        workspace = self._workspace
        root = workspace.project.root
        network = workspace.config.sandbox.network or not self._sandbox
        folder = await scratch.locate(workspace.host, f"{workspace.home}/{self._family}")
        policy = Policy(
            self.rules,
            workspace.host,
            cwd,
            roots=roots,
            home=workspace.host_home,
            spool=self.spool,
            scratch=folder,
            projects=[workspace.project.trusted_as, root, tree or root],
            guard=workspace.config.permission.dangerous_command_guard,
            sandboxed=self._sandbox,
            network=network,
        )
        host = workspace.host
        if self._sandbox:
            frozen = project.frozen_paths(tree or root, cwd)
            host = await self._confine(roots, frozen, network, policy)
            policy.use_scratch_of(host)
        return ToolTarget(cwd=cwd, host=host, policy=policy, scratch=folder)

    async def _confine(
        self, roots: list[str], frozen: Sequence[str], network: bool, policy: Policy
    ) -> Host:
        from wirecode.host.sandbox import sandboxed

        try:
            host = await sandboxed(
                self._workspace.host,
                writable=roots,
                frozen=frozen,
                hidden=[self._workspace.host_home],
                network=network,
                tmp_of=next(iter(self._sandboxes), None),
                masks=policy.masks,
            )
        except OSError as error:
            is_default = self._workspace.config.sandbox.enabled
            why = " (it is turned on under [sandbox] in config.toml)" if is_default else ""
            raise WirecodeError("NO_SANDBOX", f"{error}{why}") from None
        self._sandboxes.append(host)
        return host
