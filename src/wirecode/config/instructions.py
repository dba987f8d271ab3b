"""Files of instructions: those for every request, and those for one part of the project."""

import posixpath
import re
from collections.abc import Awaitable, Callable

from msgspec import Struct

from wirecode.config.documents import find_markdown, parse_document
from wirecode.config.files import decode, line, mistake, read, read_markdown
from wirecode.core.errors import WirecodeError
from wirecode.core.text import mentions
from wirecode.host.base import Host
from wirecode.host.paths import expand_home, within

ADVISED_BYTES = 32 * 1024
MOST_HOPS = 5
MOST_IMPORTS = 100  # of one file and all that it imports
_OTHERS_CODE = {"node_modules", "site-packages", ".git"}


class Layer(Struct, frozen=True):
    path: str
    text: str

    def headed(self) -> str:
        return f"<!-- From: {line(self.path)} -->\n{self.text}"


class _File(Struct, frozen=True):
    host: Host
    path: str
    text: str
    own: bool  # the user's, and so free to import anything


class Instructions:
    """`layers` are fixed once `load` returns, and `near` never repeats one of them.

    A project's file needs no trust, so it can import only what `may_read` lets the model read.
    """

    def __init__(
        self,
        local: Host,
        host: Host,
        root: str,
        *,
        may_read: Callable[[str], Awaitable[bool]],
        covers: Callable[[str, str], bool],
    ) -> None:
        """`covers` says whether a glob, which starts at `root`, fits a path."""
        self.layers: list[Layer] = []
        self.scoped: list[tuple[tuple[str, ...], list[Layer]]] = []  # each with its globs
        self.passed_over: list[str] = []
        self._local = local
        self._host = host
        self._root = root
        self._may_read = may_read
        self._covers = covers
        self._warnings: list[str] = []
        self._by_folder: dict[str, list[Layer]] = {}

    @property
    def text(self) -> str:
        return "\n\n".join(layer.headed() for layer in self.layers)

    def take_warnings(self) -> list[str]:
        warnings = self._warnings
        self._warnings = []
        return warnings

    async def load(self, home: str, cwd: str) -> None:
        """From the user's own down to the current folder's, the most specific last."""
        local = self._local
        found = []
        for path in (f"{home}/AGENTS.md", f"{local.home}/.agents/AGENTS.md"):
            found += await self._with_imports(await self._read(local, path, own=True))
        path = f"{local.home}/.claude/CLAUDE.md"
        found += await self._with_imports(await self._read(local, path, own=True))
        found += await self._rules(local, local.home, own=True)
        for folder in self._down_to(cwd):
            found += await self._in_folder(folder)
        by_text: dict[str, Layer] = {}  # one file may be reached in two ways
        for layer in found:
            by_text.setdefault(layer.text, layer)
        self.layers = list(by_text.values())
        if (size := len(self.text.encode())) > ADVISED_BYTES:
            advice = f"add {size // 1024} KiB to every request; keep them under 32"
            self._warnings.append(f"AGENTS.md and the other instruction files {advice}")

    async def near(self, path: str) -> list[Layer]:
        """What else applies to work on a real path."""
        if not within(path, self._root) or _OTHERS_CODE & {*path[len(self._root) :].split("/")}:
            return []
        stat = await self._host.stat(path)
        if stat is None:
            return []
        found = []
        for folder in self._down_to(path if stat.kind == "dir" else posixpath.dirname(path)):
            layers = await self._in_folder(folder)
            found += [layer for layer in layers if await self._is_news(layer)]
        for globs, layers in self.scoped:
            if any(self._covers(glob, path) for glob in globs):
                found += layers
        return found

    async def _is_news(self, layer: Layer) -> bool:
        known = any(each.text == layer.text for each in self.layers)
        return not known and await self._may_read(await self._host.realpath(layer.path))

    def _down_to(self, folder: str) -> list[str]:
        folders = [folder]
        while within(folders[0], self._root) and folders[0] != self._root:
            folders.insert(0, posixpath.dirname(folders[0]))
        return folders

    async def _in_folder(self, folder: str) -> list[Layer]:
        if folder in self._by_folder:
            return self._by_folder[folder]

        async def named(name: str) -> _File | None:
            return await self._read(self._host, posixpath.join(folder, name), own=False)

        files = [await named(".kimi-code/AGENTS.md"), await named(".wirecode/AGENTS.md")]
        agents = await named("AGENTS.md") or await named("agents.md")
        claude = [await named(".claude/CLAUDE.md"), await named("CLAUDE.md")]
        if agents and not any(each and each.text == agents.text for each in claude):
            files.append(agents)
        else:
            files += claude
        layers = [layer for file in files for layer in await self._with_imports(file)]
        for file in filter(None, claude):
            if file.text not in ("", "@AGENTS.md", *(layer.text for layer in layers)):
                self.passed_over.append(f"{file.path}: the AGENTS.md beside it is used instead")
        layers += await self._rules(self._host, folder, own=False)
        layers += await self._with_imports(await named("CLAUDE.local.md"))
        self._by_folder[folder] = layers
        return layers

    async def _rules(self, host: Host, folder: str, *, own: bool) -> list[Layer]:
        """The files in `.claude/rules`. Those that name `paths` are kept for later."""
        layers = []
        top = posixpath.join(folder, ".claude/rules")
        for path in await find_markdown(host, top, self._warnings):
            if (file := await self._read(host, path, own=own)) is None:
                continue
            try:
                document = parse_document(file.text, path)
                globs = _globs(document.fields.get("paths", []), path)
            except WirecodeError as error:
                self._warnings.append(f"{error}; skipped")
                continue
            found = await self._with_imports(_File(host, path, document.body, own=own))
            if not globs:
                layers += found
            elif own or folder == self._root:
                self.scoped.append((globs, found))
            else:
                below = posixpath.relpath(folder, self._root)
                self.scoped.append((tuple(f"{below}/{glob}" for glob in globs), found))
        return layers

    async def _read(self, host: Host, path: str, *, own: bool) -> _File | None:
        try:
            text = await read_markdown(host, path)
        except WirecodeError as error:
            self._warnings.append(f"{error}; skipped")
            return None
        return None if text is None else _File(host, path, text.strip(), own=own)

    async def _with_imports(self, first: _File | None) -> list[Layer]:
        if first is None or not first.text:
            return []
        # In AGENTS.md, `@name` is no convention, and is more often a pointer than an import.
        markdown_only = first.path.lower().endswith("/agents.md")
        layers = []
        seen = {first.path}
        waiting = [(first, 0)]
        for file, hops in waiting:
            layers.append(Layer(file.path, file.text))
            for name in _imports(file.text) if file.path.lower().endswith(".md") else ():
                folder = posixpath.dirname(file.path)
                path = posixpath.normpath(posixpath.join(folder, expand_home(name, file.host.home)))
                if path in seen or (markdown_only and not name.lower().endswith(".md")):
                    continue
                seen.add(path)
                try:
                    if imported := await self._imported(file, path):
                        if hops >= MOST_HOPS or len(waiting) > MOST_IMPORTS:
                            limits = f"{MOST_HOPS} levels or {MOST_IMPORTS} files"
                            raise mistake(path, f"is past the limit of {limits}")
                        waiting.append((imported, hops + 1))
                except WirecodeError as error:
                    self._warnings.append(line(f"{file.path}: an import is skipped: {error}"))
        return layers

    async def _imported(self, by: _File, path: str) -> _File | None:
        """None if it is no file, since `@name` is ordinary text too."""
        try:
            stat = await by.host.stat(path)
        except (OSError, ValueError):
            stat = None
        if stat is None and path.lower().endswith(".md"):
            raise mistake(path, "does not exist")
        if stat is None or stat.kind != "file":
            return None
        if not (by.own or await self._may_read(await by.host.realpath(path))):
            raise mistake(path, "may not be read without approval; a Read rule can allow it")
        text = decode(await read(by.host, path) or b"", path).strip()
        return _File(by.host, path, text, own=by.own) if text else None


def _imports(text: str) -> list[str]:
    """Each `@path` outside code."""
    if "@" not in text:
        return []
    prose = re.split(r"(?m)^[ \t]*(?:```|~~~).*", text)[::2]
    return mentions(re.sub(r"`[^`\n]*`", "``", "\n".join(prose)))


def _globs(paths: object, source: str) -> tuple[str, ...]:
    """A list, or globs between those commas that are outside braces."""
    if isinstance(paths, str):
        paths = re.findall(r"(?:\{[^{}]*\}|[^,])+", paths)
    if not isinstance(paths, list) or not all(isinstance(glob, str) for glob in paths):
        raise mistake(source, "paths must be a list of globs")
    return tuple(filter(None, (glob.strip(" \"'").lstrip("/") for glob in paths)))
