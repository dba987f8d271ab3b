"""The servers named in `mcp.json`."""

import fcntl
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from wirecode.config.files import MAX_BYTES
from wirecode.core.errors import WirecodeError
from wirecode.host import files
from wirecode.host.paths import expand_home

if TYPE_CHECKING:
    from wirecode.plugins.plugin import Active

Milliseconds = Annotated[int, Meta(gt=0, lt=2**31)]

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_URL = re.compile(r"https?://\S", re.IGNORECASE)
_SECRET = re.compile("key|token|secret|pass|auth|credential", re.IGNORECASE)
_IN_URL = re.compile(r"(?<==)[^&]+|(?<=:)[^/@:]+(?=@)")  # query values, and a password


class OAuth(Struct, frozen=True, omit_defaults=True, rename="camel"):
    client_id: str = ""  # for an authorisation server without dynamic registration
    client_secret: str = ""
    issuer: str | None = None
    callback_port: Annotated[int, Meta(ge=0, lt=2**16)] = 0
    scopes: tuple[str, ...] | None = None


class McpServer(Struct, frozen=True, omit_defaults=True, rename="camel", kw_only=True):
    transport: Literal["", "stdio", "http", "sse"] = ""  # see `kind`
    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    bearer_token_env_var: str = ""
    oauth: OAuth | None = None
    enabled: bool = True
    startup_timeout_ms: Milliseconds | None = None
    tool_timeout_ms: Milliseconds | None = None
    enabled_tools: tuple[str, ...] | None = None
    disabled_tools: tuple[str, ...] = ()
    deferred: bool | None = None  # always or never behind the search tool; None goes by size
    roots: bool = True  # whether it may ask for the session's folders

    def __post_init__(self) -> None:
        if not (self.command if self.kind == "stdio" else self.url):
            raise ValueError('it needs "command" for stdio, or "url" for http and sse')

    @property
    def kind(self) -> str:
        return self.transport or ("stdio" if self.command else "http")

    def hide(self, text: str, env: Mapping[str, str]) -> str:
        """`text` without this server's credentials, which it may have echoed."""
        values = [value for name, value in self.env.items() if _SECRET.search(name)]
        values += [*self.headers.values(), env.get(self.bearer_token_env_var, "")]
        values += [*_IN_URL.findall(self.url), self.oauth.client_secret if self.oauth else ""]
        for word in sorted(" ".join(values).split(), key=len, reverse=True):
            if len(word) > len("Bearer"):
                text = text.replace(word, "[hidden]")
        return text


def load(
    home: str,
    project_files: Sequence[tuple[str, bytes]],
    env: Mapping[str, str],
    *,
    rejected: Sequence[str] = (),
    folders: Sequence[str] = (),
) -> tuple[dict[str, McpServer], list[str]]:
    """The user's servers, the project's, then the user's for these `folders`; and warnings.

    A later name wins.
    """
    servers: dict[str, McpServer] = {}
    warnings = []
    tables = []
    for_folders = []
    for path, content in [(os.path.join(home, "mcp.json"), None), *project_files]:
        try:
            document = read_document(path, content)
            tables.append((path, document["mcpServers"]))
            if content is None:
                for_folders = [(path, entries_for(document, each, path)) for each in folders]
        except WirecodeError as error:
            warnings.append(error.message)
    for path, entries in tables + for_folders:
        for name, entry in entries.items():
            if name in rejected and os.path.basename(path) == ".mcp.json":
                continue
            try:
                server = _server(entry, path, env)
                msgspec.json.encode([name, server])  # a lone surrogate would fail in transit
                servers[name] = server
            except (ValueError, RecursionError, msgspec.ValidationError) as error:
                warnings.append(f"{path}: server {name!r} is skipped: {error}")
    return servers, warnings


def of_run(sources: Sequence[str], cwd: str, env: Mapping[str, str]) -> dict[str, McpServer]:
    """The servers of `--mcp-config`. The run was asked to have them, so none is skipped."""
    servers = {}
    for source in sources:
        if source.lstrip().startswith("{"):
            path = "--mcp-config"
            document = read_document(path, source.encode(errors="replace"))
        elif os.path.exists(path := os.path.join(cwd, expand_home(source, env.get("HOME", "~")))):
            if os.path.isfile(path) and not os.path.getsize(path):
                raise WirecodeError("MCP_CONFIG", f"--mcp-config: {path} is empty.")
            document = read_document(path)
        else:
            raise WirecodeError("MCP_CONFIG", f"--mcp-config: {path} does not exist.")
        for name, entry in document["mcpServers"].items():
            try:
                servers[name] = _server(entry, path, env)
                msgspec.json.encode([name, servers[name]])
            except (ValueError, RecursionError, msgspec.ValidationError) as error:
                raise WirecodeError("MCP_CONFIG", f"{path}: server {name!r}: {error}") from None
    return servers


def of_plugin(
    plugin: "Active", env: Mapping[str, str], warnings: list[str]
) -> dict[str, McpServer]:
    from wirecode.plugins import active

    servers = {}
    for each in active.servers(plugin):
        try:
            servers[each.name] = _server(each.entry, "", env if each.expands else None)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            warnings.append(f"server {each.name!r} is skipped: {error}")
    return servers


def parse_server(words: Sequence[str]) -> McpServer:
    """The server meant by `URL` or `COMMAND ARGS...`."""
    first, *rest = (words[1:] if words and words[0] == "--" else words) or [""]
    if not first or first.startswith("-"):
        raise WirecodeError("MCP_CONFIG", "give the server's URL, or its command and arguments")
    if not _URL.match(first):
        return McpServer(command=first, args=tuple(rest))
    if rest:
        raise WirecodeError("MCP_CONFIG", "nothing may follow a server's URL")
    is_sse = first.partition("?")[0].rstrip("/").endswith("/sse")
    return McpServer(url=first, transport="sse" if is_sse else "")


def add(home: str, name: str, server: McpServer) -> None:
    if not name.strip() or not name.isprintable():
        raise WirecodeError("MCP_CONFIG", f"{name!r} cannot be a server's name")
    with editing(home) as entries:
        if name in entries:  # replacing it would lose its headers and environment
            raise WirecodeError("MCP_CONFIG", f"server {name!r} exists already; remove it first")
        entries[name] = msgspec.to_builtins(server)


def remove(home: str, name: str, folders: Sequence[str] = ()) -> None:
    """One that the user keeps for any of these `folders` goes first, as it is the one in use."""
    path = os.path.join(home, "mcp.json")
    document = read_document(path)
    owners = (each for each in reversed(folders) if name in entries_for(document, each, path))
    with editing(home, next(owners, None)) as entries:
        if name not in entries:
            known = ", ".join(entries) or "none"
            raise WirecodeError("MCP_CONFIG", f"{home}/mcp.json has no {name!r} (it has: {known})")
        del entries[name]


def read_document(path: str, content: bytes | None = None) -> dict[str, Any]:
    """An `mcp.json` as it is written. A missing or empty one has no servers."""
    try:
        if content is None:
            with open(path, "rb") as file:
                content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES:,} bytes")
        document = json.loads(content.decode("utf-8-sig").strip() or "{}")
    except FileNotFoundError:
        document = {}
    except (OSError, ValueError, RecursionError) as error:
        raise WirecodeError("MCP_CONFIG", f"{path} cannot be read: {error}") from None
    match document:
        case {"mcpServers": dict()}:
            return dict(document)
        case dict() if not document:
            return {"mcpServers": {}}
    raise WirecodeError("MCP_CONFIG", f'{path} must look like {{"mcpServers": {{"NAME": {{}}}}}}')


def entries_for(document: dict[str, Any], folder: str | None, path: str) -> dict[str, Any]:
    """The table of the user's servers for one folder, or for all. It is added if it is missing."""
    table = document
    for key in ("mcpServers",) if folder is None else ("projects", folder, "mcpServers"):
        table = table.setdefault(key, {})
        if not isinstance(table, dict):
            shape = '{"FOLDER": {"mcpServers": {}}}'
            raise WirecodeError("MCP_CONFIG", f'{path}: "projects" must look like {shape}')
    return table


def _server(entry: object, path: str, env: Mapping[str, str] | None) -> McpServer:
    """Without an `env`, `${NAME}` stays as it is."""
    written = msgspec.convert(entry, dict[str, Any])
    fields = {key: value for key, value in written.items() if value is not None}
    # Other tools write `type`, several spellings of http, and `disabled`.
    kind = str(fields.get("transport") or fields.get("type", "")).lower()
    fields["transport"] = "http" if "http" in kind else kind
    if fields.get("disabled") is True:
        fields["enabled"] = False
    if isinstance(fields.get("env"), dict):
        pairs = fields["env"].items()
        fields["env"] = {k: json.dumps(v) if isinstance(v, int | float) else v for k, v in pairs}
    if env is not None and fields.get("enabled") is not False:
        fields = _expand(fields, env)
    server = msgspec.convert(fields, McpServer, strict=False)
    if server.cwd and server.cwd[0] != "~" and os.path.basename(path) == ".mcp.json":
        return msgspec.structs.replace(server, cwd=os.path.join(os.path.dirname(path), server.cwd))
    return server


def _expand(value: Any, env: Mapping[str, str]) -> Any:
    def lookup(match: re.Match[str]) -> str:
        name, default = match.groups()
        if default is None and name not in env:
            raise ValueError(f"the environment variable {name} is not set")
        return env.get(name) or default or ""

    if isinstance(value, dict):
        return {key: _expand(item, env) for key, item in value.items()}
    if isinstance(value, list):
        return [_expand(item, env) for item in value]
    return _VARIABLE.sub(lookup, value) if isinstance(value, str) else value


@contextmanager
def editing(home: str, folder: str | None = None) -> Iterator[dict[str, Any]]:
    """The user's entries as written, saved again at the end, one process at a time."""
    path = os.path.join(home, "mcp.json")
    try:
        os.makedirs(home, 0o700, exist_ok=True)
        with open(os.path.join(home, "mcp.lock"), "ab") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            document = read_document(path)
            yield entries_for(document, folder, path)
            text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
            files.write(path, text.encode(errors="backslashreplace"), 0o600, backups=None)
    except OSError as error:
        raise WirecodeError("MCP_CONFIG", f"{path} cannot be saved: {error.strerror}") from None
