"""A project's own configuration: loaded only when trusted, and loosening only what was shown."""

import os
import posixpath
from contextlib import suppress
from typing import TYPE_CHECKING, Any, get_args

import msgspec
from msgspec.structs import replace

from wirecode.config.checkouts import main_checkout
from wirecode.config.files import FOLDERS, is_personal, line, mistake, read
from wirecode.config.load import check, parse, parse_toml
from wirecode.config.schema import Config, Hook, Rule
from wirecode.core.actions import Mode
from wirecode.core.errors import WirecodeError
from wirecode.core.text import counted
from wirecode.host.base import Host
from wirecode.host.digests import sha256
from wirecode.host.paths import within

if TYPE_CHECKING:
    from wirecode.config.claude_settings import Settings

PROJECT_FILE = ".wirecode/config.toml"
CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
MOST_EXTENSIONS = 100  # in one folder
_TUNING = ("loop_control", "subagent", "background", "mcp", "read", "image", "thinking")


class Project(msgspec.Struct, frozen=True):
    root: str
    digest: str = ""  # of all its configuration; empty when it has none
    trusted: bool = False
    needs_trust: bool = False  # has configuration that the user has not accepted
    commands: list[str] = []  # what trusting it would run or reach, one printable line each
    mcp_files: list[tuple[str, bytes]] = []  # a later one wins; empty unless trusted
    config_file: tuple[str, bytes] | None = None  # None unless trusted
    extension_files: list[tuple[str, bytes]] = []  # empty unless trusted
    warnings: list[str] = []  # which `merge` passes on
    cwd: str = ""
    allowed: dict[str, list[Rule]] = {}  # by file; empty unless trusted
    hooks: list[Hook] = []  # from Claude Code's settings; empty unless trusted
    servers_off: list[str] = []  # those in `.mcp.json` that these files reject
    loaded: list[str] = []  # these two are for the user
    passed_over: list[str] = []
    origin: str | None = None  # of a worktree of ours, which shares that checkout's trust

    @property
    def trusted_as(self) -> str:
        return self.origin or self.root

    def digest_of(self, text: str) -> str:
        """The same for the same configuration in every checkout that shares the trust."""
        return _hash(text.replace(self.root, self.trusted_as))


async def find_root(host: Host, cwd: str) -> str:
    """The nearest folder with a `.git`, else `cwd`."""
    folder = cwd
    while not await host.stat(posixpath.join(folder, ".git")):
        if folder == (folder := posixpath.dirname(folder)):
            return cwd
    return folder


async def load_project(host: Host, cwd: str, home: str) -> Project:
    """Read each file once, so that what is shown, hashed and loaded is the same bytes."""
    root = await find_root(host, cwd)
    paths = [posixpath.join(root, name) for name in (PROJECT_FILE, ".mcp.json")]
    for folder in dict.fromkeys([root, cwd]):
        paths += [posixpath.join(folder, name, "mcp.json") for name in (".kimi-code", ".wirecode")]
    files: dict[str, bytes] = {}
    extensions: list[str] = []
    warnings: list[str] = []
    own = posixpath.join(root, ".wirecode")
    if await host.stat(f"{own}/extensions") and not await is_personal(host, own, home):
        extensions, warnings = await python_files(host, f"{own}/extensions")
    for path in paths + extensions:
        try:
            data = await read(host, path)
            if data and not await is_personal(host, posixpath.dirname(path), home):
                files[path] = data
        except WirecodeError as error:  # must not keep anybody out of a repository
            warnings.append(f"{error}; skipped")
    settings = await _claude_settings(host, [root, cwd])
    if any(each.hooks_off for each in settings.values()):
        settings = {path: replace(each, hooks=[]) for path, each in settings.items()}
    unused = []
    servers_off = []
    for path, each in settings.items():
        warnings += each.warnings
        servers_off += each.servers_off
        if each.hooks_off:
            unused.append(f"the hooks in the project's .claude: {path} sets disableAllHooks")
        if each.servers_off:
            unused.append(f"{', '.join(each.servers_off)} in .mcp.json: disabled in {path}")
        if each.unused:
            unused.append(f"{', '.join(each.unused)} in {path}: only its rules and hooks are read")
    found = Project(root, cwd=cwd, warnings=warnings, passed_over=unused, servers_off=servers_off)
    found = replace(found, origin=await _origin(host, home, root))
    # Its other rules only tighten, so they need no trust and a change to them does not end it.
    loosening = {path: each for path, each in settings.items() if each.allowing or each.hooks}
    if not (files or loosening):
        return found
    shown = [repr((path, each.allowing, each.hooks)) for path, each in loosening.items()]
    commands = [text for path, data in files.items() for text in _commands(path, data)]
    hooks = [hook for each in loosening.values() for hook in each.hooks]
    commands += map(_hook_line, hooks)
    allowed = {path: each.allowing for path, each in loosening.items()}
    if paths[0] in files:
        with suppress(WirecodeError):  # its line among the commands says why
            config, _ = parse(files[paths[0]], paths[0])
            hooks += config.hooks
            allowed[paths[0]] = [
                each for each in config.permission.rules if each.decision == "allow"
            ]
            # Trust that was given before such rules were shown does not cover them.
            shown += map(repr, allowed[paths[0]])
    commands += [f"allow rule {rule.pattern}" for rules in allowed.values() for rule in rules]
    if hooks:
        from wirecode.config.hook_scripts import named_scripts

        scripts = await named_scripts(host, hooks, root=root, cwd=cwd)
        shown += map(repr, scripts.items())
        commands += [f"script {path}, as it is now" for path in scripts]
    digest = found.digest_of(repr(files) + "".join(shown))
    found = replace(found, digest=digest, commands=list(map(line, commands)))
    if not has_mark(home, found, digest):
        why = "they wait for `wirecode trust`"
        waiting = [f"the allow rules and hooks in {path}: {why}" for path in loosening]
        return replace(found, needs_trust=True, passed_over=waiting + unused)
    config_file = (paths[0], files.pop(paths[0])) if paths[0] in files else None
    extension_files = [(path, files.pop(path)) for path in extensions if path in files]
    return replace(
        found,
        trusted=True,
        mcp_files=list(files.items()),
        config_file=config_file,
        extension_files=extension_files,
        allowed=allowed,
        hooks=[hook for each in loosening.values() for hook in each.hooks],
        loaded=[
            f"{counted(len(each.hooks), 'hook')} from {path}"
            for path, each in loosening.items()
            if each.hooks
        ],
    )


async def _origin(host: Host, home: str, root: str) -> str | None:
    """The repository's first checkout, if `root` is a worktree that Wirecode made of it."""
    if not within(root, await host.realpath(f"{home}/worktrees")):
        return None
    return await main_checkout(host, root)


async def _claude_settings(host: Host, folders: list[str]) -> "dict[str, Settings]":
    found = {}
    for folder in dict.fromkeys(folders):
        for name in CLAUDE_SETTINGS if folder != host.home else ():
            path = posixpath.join(folder, name)
            with suppress(WirecodeError):  # the rule book reports a file that it cannot read
                if data := await read(host, path):
                    from wirecode.config import claude_settings

                    found[path] = claude_settings.parse(data, path)
    return found


async def python_files(host: Host, folder: str) -> tuple[list[str], list[str]]:
    """The extensions in a folder, and a warning for what looks like one but is passed over."""
    try:
        entries = await host.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return [], []
    except OSError as error:
        return [], [line(f"{folder}: cannot be read: {error.strerror or error}")]
    paths = []
    warnings = []
    for name in sorted(name for name in entries if not name.startswith(("_", "."))):
        if name.lower().endswith(".py"):
            paths.append(f"{folder}/{name}")
        elif entries[name].kind == "dir" or name.endswith((".js", ".ts")):
            warnings.append(line(f"{folder}/{name}: an extension is one .py file; skipped"))
    if len(paths) > MOST_EXTENSIONS:
        warnings.append(line(f"{folder}: only its first {MOST_EXTENSIONS} files are loaded"))
    return paths[:MOST_EXTENSIONS], warnings


def trust(home: str, project: Project) -> None:
    if project.digest:
        add_mark(home, project, project.digest)


def has_mark(home: str, project: Project, digest: str) -> bool:
    return os.path.exists(f"{_marks(home, project)}/{digest}")


def add_mark(home: str, project: Project, digest: str) -> None:
    marks = _marks(home, project)
    try:
        os.makedirs(home, 0o700, exist_ok=True)
        os.makedirs(marks, 0o700, exist_ok=True)
        os.close(os.open(f"{marks}/{digest}", os.O_CREAT | os.O_WRONLY, 0o600))
    except OSError as error:
        raise mistake(marks, f"cannot be written: {error.strerror}") from None


def revoke(home: str, project: Project) -> None:
    """Forget every version of the project's configuration that was ever trusted."""
    import shutil

    with suppress(FileNotFoundError):
        shutil.rmtree(_marks(home, project))


def frozen_paths(root: str, cwd: str) -> list[str]:
    """The project's paths that configuration, skills or profiles come from, present or not."""
    paths = [posixpath.join(folder, name) for folder in (root, cwd) for name in FOLDERS]
    return list(dict.fromkeys([*paths, posixpath.join(root, ".mcp.json")]))


def merge(config: Config, project: Project) -> tuple[Config, list[str]]:
    """`config` with what a trusted project may add, and a warning for each thing it may not."""
    if project.hooks:
        config = replace(config, hooks=list(config.hooks))
        for hook in project.hooks:
            if hook not in config.hooks:  # one that two files name runs once
                config.hooks.append(hook)
    if not project.trusted or not project.config_file:
        return config, list(project.warnings)
    path, data = project.config_file
    raw = parse_toml(data, path)
    theirs, warnings = check(raw, path)
    merged = msgspec.convert(msgspec.to_builtins(config), Config)  # a deep copy
    merged.providers = config.providers  # with their logins, which a copy would lose
    for key in _given(raw, theirs):
        table, _, name = key.rpartition(".")
        target, source = (getattr(each, table) if table else each for each in (merged, theirs))
        ours = getattr(target, name)
        value = getattr(source, name)
        if key == "permission.rules":
            refused: list[str] = []  # the rule book takes its allow rules from `project.allowed`
            merged.permission.rules = ours + [rule for rule in value if rule.decision != "allow"]
        elif key in ("hooks", "checks", "tools.disabled"):
            refused = []
            setattr(target, name, ours + value)
        elif table in _TUNING or value == ours or _tightens(key, ours, value, config=config):
            refused = []
            setattr(target, name, value)
        else:
            refused = [key]
        why = "is ignored: only your own config.toml can set that"
        warnings += [line(f"{path}: {what} {why}") for what in refused]
    return merged, project.warnings + warnings


def _given(raw: dict[str, Any], config: Config) -> list[str]:
    """The settings that a file spells out, as `key` or `table.key`."""
    keys = []
    for key in filter(Config.__struct_fields__.__contains__, raw):
        fields = getattr(getattr(config, key), "__struct_fields__", None)
        keys += [f"{key}.{name}" for name in raw[key] if name in fields] if fields else [key]
    return keys


def _tightens(key: str, ours: Any, value: Any, config: Config) -> bool:
    match key:
        case "default_plan_mode" | "sandbox.enabled" | "permission.dangerous_command_guard":
            return value is True
        case "sandbox.network":
            return value is False
        case "default_permission_mode":
            modes = get_args(Mode)  # from strict to loose
            return modes.index(value) <= modes.index(ours or "manual")
        case "tools.enabled":
            return ours is None or set(value) <= set(ours)
        case "default_model":
            return value in config.models
    return False


def _commands(path: str, data: bytes) -> list[str]:
    import json  # what the MCP client reads it with: a stricter parser would hide a server

    if path.lower().endswith(".py"):
        return [f"extension {path}: Python that runs with your rights"]
    try:
        if path.endswith(".toml"):
            config, _ = parse(data, path)
            hooks = [_hook_line(hook) for hook in config.hooks]
            return hooks + [f"check {each.glob}: {each.command}" for each in config.checks]
        match json.loads(data.decode("utf-8-sig").strip() or "{}"):
            case {"mcpServers": dict(servers)}:
                return [f"MCP server {name}: {_describe(each)}" for name, each in servers.items()]
    except WirecodeError as error:
        return [f"cannot be shown: {error}"]
    except (ValueError, RecursionError) as error:
        return [f"cannot be shown: {path}: {error}"]
    return []


def _hook_line(hook: Hook) -> str:
    variables = f" (env: {hook.env})" if hook.env else ""  # they can change what runs
    return f"hook {hook.event}: {hook.command}{variables}"


def _describe(server: Any) -> str:
    import shlex

    rest = dict(server) if isinstance(server, dict) else {"entry": server}
    words = [rest.pop(key) for key in ("url", "command") if key in rest]
    words += rest.pop("args") if isinstance(rest.get("args"), list) else []
    # The other fields can change what runs (`env`) or where the user's secrets go (`headers`).
    others = "".join(f" ({key}: {value})" for key, value in rest.items())
    return shlex.join(map(str, words)) + others


def _marks(home: str, project: Project) -> str:
    return f"{home}/trust/{_hash(repr(project.trusted_as))}"


def _hash(text: str) -> str:
    return sha256(text.encode())
