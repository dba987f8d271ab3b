"""The files that rules come from. Another source of rules is one more entry in `rule_files`."""

import posixpath
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import partial

from msgspec import Struct

from wirecode.config.checkouts import git_file
from wirecode.config.files import decode, is_personal
from wirecode.config.load import check, parse_toml
from wirecode.config.project import CLAUDE_SETTINGS, Project
from wirecode.config.schema import Rule
from wirecode.host.base import Host

PROJECT_FILE = ".wirecode/config.toml"
_LOCAL_ORIGIN = r'(?m)^\[remote "origin"\]\n\turl = (?:file://)?(/.+?)(?:/\.git)?/?$'
_ABOUT_RULES = r"(?im)permis|\b(den[yi]\w*|asks?|decision)[ \t]*=|^[ \t]*(deny|ask|\[*rules)\b"

# From a file's bytes and path to its rules and warnings. It raises a `WirecodeError` if it cannot.
Parser = Callable[[bytes, str], tuple[list[Rule], list[str]]]


class RuleFile(Struct, frozen=True, kw_only=True):
    """It need not exist. Its deny and ask rules always bind, since they only tighten."""

    host: Host
    path: str
    parse: Parser
    may_allow: bool = False
    bases: tuple[str, ...] = ()  # where its relative paths start; the workspace if there is none


async def rule_files(local: Host, home: str, host: Host, project: Project) -> list[RuleFile]:
    """The user's files on `local`, and those of the project on `host`."""
    files = [RuleFile(host=local, path=f"{home}/config.toml", parse=toml_rules, may_allow=True)]
    users = partial(_claude_rules, anchor="~/.claude", trusted=())
    for name in CLAUDE_SETTINGS:
        files.append(RuleFile(host=local, path=f"{local.home}/{name}", parse=users))
    cwd = project.cwd or project.root
    projects = await _projects(host, project.root, cwd)
    for folder, bases in projects.items():
        path = posixpath.join(folder, PROJECT_FILE)
        if not await is_personal(host, posixpath.dirname(path), home):
            parse = partial(_project_rules, trusted=project.allowed.get(path, ()))
            files.append(RuleFile(host=host, path=path, parse=parse, may_allow=True, bases=bases))
    # Claude Code keeps its settings in the folder where it is started.
    for folder, bases in ({cwd: (cwd,)} | projects).items():
        for name in CLAUDE_SETTINGS if folder != host.home else ():
            path = posixpath.join(folder, name)
            parse = partial(_claude_rules, anchor=".", trusted=project.allowed.get(path, ()))
            files.append(RuleFile(host=host, path=path, parse=parse, may_allow=True, bases=bases))
    return files


def _project_rules(
    data: bytes, path: str, *, trusted: Collection[Rule]
) -> tuple[list[Rule], list[str]]:
    rules, warnings = toml_rules(data, path)
    return [rule for rule in rules if rule.decision != "allow" or rule in trusted], warnings


def _claude_rules(
    data: bytes, path: str, *, anchor: str, trusted: Collection[Rule]
) -> tuple[list[Rule], list[str]]:
    """Its deny and ask rules, and of its allow rules those that the user has seen and `trusted`."""
    from wirecode.config.claude_settings import parse

    rules = parse(data, path, anchor).rules
    return [rule for rule in rules if rule.decision != "allow" or rule in trusted], []


def toml_rules(data: bytes, path: str) -> tuple[list[Rule], list[str]]:
    """Only `[permission]` is looked at, so a mistake in another setting costs no rule."""
    if not re.search(_ABOUT_RULES, decode(data, path)):
        return [], []
    from wirecode.config.misspelt_rules import refuse_misspelt

    tables = parse_toml(data, path)
    refuse_misspelt(tables, path)
    wanted = {key: tables[key] for key in tables if key.lower().startswith("permission")}
    config, warnings = check(wanted, path)
    return config.permission.rules, warnings


async def _projects(host: Host, root: str, cwd: str) -> dict[str, tuple[str, ...]]:
    """Each folder whose rules bind at `cwd`, with the folders that those rules are about."""
    projects: dict[str, tuple[str, ...]] = {root: (root,)}
    # A worktree or a clone lacks a file that is ignored, or not committed yet.
    if main := await _original(host, root):
        projects = dict.fromkeys([root, main], (root, main))
    folders = [cwd]
    while (parent := posixpath.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    for folder in folders:
        with suppress(OSError):
            if folder not in projects and await host.stat(posixpath.join(folder, PROJECT_FILE)):
                projects[folder] = (folder,)
    return projects


async def _original(host: Host, root: str) -> str | None:
    """The checkout on the same machine that `root` is a worktree or a clone of."""
    link = (await git_file(host, f"{root}/.git")).removeprefix("gitdir: ")
    main, is_worktree, _ = link.rpartition("/.git/worktrees/")
    if is_worktree:
        return await host.realpath(posixpath.join(root, main))
    if origin := re.search(_LOCAL_ORIGIN, await git_file(host, f"{root}/.git/config")):
        with suppress(OSError):  # a remote that is out of reach is no checkout of ours
            if await host.stat(f"{origin[1]}/.git"):
                return await host.realpath(origin[1])
    return None
