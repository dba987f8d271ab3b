"""A folder to work in, on this machine or another, and the configuration that applies there."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct, field
from msgspec.structs import replace

from wirecode.config import keys, load, project
from wirecode.config.schema import Config
from wirecode.core.errors import WirecodeError
from wirecode.host.base import Host
from wirecode.host.early_status import FRESH_SECONDS
from wirecode.host.local import LocalHost
from wirecode.host.paths import expand_home
from wirecode.llm.keys import is_secret
from wirecode.permissions.patterns import read_pattern

if TYPE_CHECKING:
    from wirecode.checkpoints.git import Status
    from wirecode.plugins.plugin import Active
    from wirecode.worktrees.trees import Worktrees


class Workspace(Struct, kw_only=True):
    """It grows by what features add, and by each key before that is first used."""

    home: str
    env: Mapping[str, str]
    child_env: dict[str, str]
    local_cwd: str  # where hooks and MCP servers run
    local: LocalHost
    host: Host
    machine: str = ""  # as `--ssh` names it, if the host is not this one
    cwd: str
    project: project.Project
    config: Config
    warnings: list[str]
    secrets: list[str] = []
    plugins: Sequence[Active] = ()  # their hooks are in `config`
    added: Config = field(default_factory=Config)  # the providers and models that features bring
    added_tools: list[str] = []  # which rules may name, though no table has them
    last_status: tuple[float, Status] | None = None  # with the time at which git was asked

    @property
    def host_home(self) -> str:
        """Our folder on the workspace's machine."""
        return self.home if self.host is self.local else f"{self.host.home}/.wirecode"

    def worktrees(self, cwd: str | None = None) -> Worktrees:
        """Those of the repository around `cwd`, by default the workspace's own folder."""
        from wirecode.worktrees.trees import Worktrees

        return Worktrees(host=self.host, home=self.host_home, cwd=cwd or self.cwd)

    async def git_status(self, folder: str, *, may_repeat: bool = False) -> Status | None:
        """It `may_repeat` a fresh one of the repository whose top is `folder`."""
        from wirecode.checkpoints import git

        now = time.monotonic()
        if may_repeat and self.last_status:
            asked, last = self.last_status
            if last.top == folder and now - asked < FRESH_SECONDS:
                return last
        status = await git.status(self.host, folder)
        self.last_status = (now, status) if status else None
        return status

    def extend(self, settings: Config, tools: Iterable[str]) -> None:
        self.added_tools += tools
        self.added = _over(self.added, settings)
        self.config = self.with_added(self.config)
        self.hide(keys.secrets(settings, self.env))
        for variable in self.child_env.keys() - keys.child_env(settings, self.child_env).keys():
            self.withhold(variable)

    def take_settings(self, other: Workspace) -> None:
        """Follow another reading of the same folder. A key that was hidden stays so."""
        self.project = other.project
        self.config = other.config
        self.warnings = other.warnings
        self.plugins = other.plugins
        self.added = other.added
        self.added_tools = other.added_tools
        self.hide(other.secrets)
        for variable in self.child_env.keys() - other.child_env.keys():
            self.withhold(variable)

    def with_added(self, config: Config) -> Config:
        return _over(config, self.added)

    def hide(self, values: Iterable[str]) -> None:
        known = {*self.secrets, *filter(is_secret, values)}
        self.secrets = sorted(known, key=len, reverse=True)

    def withhold(self, variable: str) -> None:
        """Keep a variable that holds a key from all output, and from commands started later."""
        self.hide([self.env.get(variable, "").strip()])
        self.child_env.pop(variable, None)
        self.local.unset(variable)

    def redact(self, text: str) -> str:
        for secret in self.secrets:
            text = text.replace(secret, "[key removed]")
        return text

    async def real_folder(self, path: str) -> str:
        path = expand_home(path, self.host.home)
        real = await self.host.realpath(os.path.join(self.cwd, path))
        stat = await self.host.stat(real)
        if stat is None or stat.kind != "dir":
            raise WirecodeError("INVALID", f"{path} is not a folder.")
        return real

    async def close(self) -> None:
        for host in dict.fromkeys([self.host, self.local]):
            await host.close()


async def open_workspace(
    home: str, env: Mapping[str, str], cwd: str, ssh: str = "", *, plugin_dirs: Sequence[str] = ()
) -> Workspace:
    config, warnings = load.load(home, env)
    child_env = keys.child_env(config, env)
    local = LocalHost(child_env, backups=f"{home}/backups")
    host: Host = local
    remote_cwd = cwd
    if ssh:
        from wirecode.host.ssh import connect

        try:
            host, remote_cwd = await connect(ssh, child_env)
        except OSError as error:
            raise WirecodeError("SSH", str(error)) from None
    try:
        found = await project.load_project(host, remote_cwd, home)
        config, ignored = project.merge(config, found)
        _check_rules(config)
        local_root = cwd if ssh else found.root
        folders = [os.path.join(cwd, expand_home(path, local.home)) for path in plugin_dirs]
        plugins = _load_plugins(home, folders, local_root, config=config, warnings=warnings)
    except BaseException:
        await host.close()
        raise
    if found.needs_trust:
        ignored.append(
            f"The project configuration in {found.root} is not trusted, so only its deny and "
            "ask rules apply. Run `wirecode trust` to review it."
        )
    workspace = Workspace(
        home=home,
        env=env,
        child_env=child_env,
        local_cwd=cwd,
        local=local,
        host=host,
        machine=ssh.partition("/")[0],
        cwd=remote_cwd,
        project=found,
        config=config,
        warnings=warnings + ignored,
        plugins=plugins,
    )
    workspace.hide(keys.secrets(config, env))
    return workspace


def _load_plugins(
    home: str, folders: Sequence[str], root: str, *, config: Config, warnings: list[str]
) -> list[Active]:
    if not (folders or os.path.exists(f"{home}/plugins/installed.json")):
        return []
    from wirecode.plugins import active

    plugins, problems = active.load(home, folders, root)
    warnings += problems
    active.add_to(config, plugins)
    return plugins


def _over(own: Config, other: Config) -> Config:
    """`own`, with those of the other's providers and models that it does not define itself."""
    return replace(own, providers=other.providers | own.providers, models=other.models | own.models)


def _check_rules(config: Config) -> None:
    for rule in config.permission.rules:
        try:
            read_pattern(rule.pattern)
        except ValueError as error:
            raise WirecodeError("CONFIG", f"config.toml: rule {rule.pattern}: {error}") from None
