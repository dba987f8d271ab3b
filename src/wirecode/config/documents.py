"""Markdown files with YAML front matter, which is how skills and profiles are written."""

import re
from collections import deque
from typing import Any

from msgspec import Struct

from wirecode.config.files import FOLDERS, line, mistake, read_markdown
from wirecode.core.errors import WirecodeError
from wirecode.host.base import Host

MAX_DEPTH = 8
MAX_FOLDERS = 2000
MAX_FRONT_MATTER = 16_384


class Document(Struct, frozen=True):
    path: str
    fields: dict[str, Any]  # by lower-case key without `-` and `_`
    body: str

    def text(self, key: str) -> str:
        value = self.fields.get(key.lower(), "")
        if not isinstance(value, str):
            raise mistake(self.path, f"{key} must be text; put it in quotes")
        return value.strip()

    def flag(self, key: str) -> bool:
        value = self.text(key).lower()
        if value not in ("true", "yes", "on", "1", "false", "no", "off", "0", ""):
            raise mistake(self.path, f"{key} must be true or false")
        return value in ("true", "yes", "on", "1")

    def names(self, key: str) -> tuple[str, ...] | None:
        """A list, or names between commas or spaces; None when the key is absent or blank.

        What a name has in brackets stays with it.
        """
        value = self.fields.get(key.lower(), "")
        if isinstance(value, str):
            return tuple(re.findall(r"[^\s,(]+(?:\([^()]*\))?", value)) or None
        if not isinstance(value, list) or not all(isinstance(name, str) for name in value):
            raise mistake(self.path, f"{key} must be a list of names")
        return tuple(name.strip() for name in value)


async def read_document(host: Host, path: str) -> Document:
    if (text := await read_markdown(host, path)) is None:
        raise mistake(path, "does not exist")
    return parse_document(text, path)


def parse_document(text: str, path: str) -> Document:
    text = text.lstrip()
    if text.partition("\n")[0].rstrip() != "---":
        return Document(path, {}, text.strip())
    if not (end := re.search(r"\n---[ \t]*(\n|$)", text[:MAX_FRONT_MATTER])):
        raise mistake(path, "the front matter has no closing --- within 16,384 characters")
    front = text[: end.start() + 1]
    try:
        fields = _yaml(front, path)
    except WirecodeError:
        if not (fields := _line_by_line(front, path)):
            raise
    if fields and not isinstance(fields, dict):
        raise mistake(path, "the front matter must be lines of `key: value`")
    fields = {_key(key): value for key, value in (fields or {}).items()}
    return Document(path, fields, text[end.end() :].strip())


def _key(written: str) -> str:
    return re.sub("[-_]", "", written.lower())


def _yaml(text: str, path: str) -> Any:
    import yaml

    try:
        # The base loader leaves every value as text, so a skill can be called `no` or `1.10`.
        return yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f"line {mark.line + 1}" if mark else "the front matter"
        problem = f"{getattr(error, 'problem', error)}; quote any value with a : or * in it"
        raise mistake(path, f"{where} is not valid YAML: {problem}") from None


def _line_by_line(front: str, path: str) -> dict[str, Any] | None:
    """Published files often hold prose that is not YAML. Each key then takes its lines as text.

    None if a list of tools is broken: guessing at that could give a profile too much.
    """
    entries = re.split(r"(?m)^([A-Za-z][\w-]*):(?=\s)", front)[1:]
    fields = {}
    for key, rest in zip(entries[::2], entries[1::2], strict=True):
        try:
            fields[key] = _yaml(f"key:{rest}", path)["key"]
        except WirecodeError:
            if _key(key).endswith(("tools", "subagents")) and rest.lstrip().startswith(
                tuple("[\"'-")
            ):
                return None
            fields[key] = rest.strip()
    return fields


def user_folders(local: Host, home: str, kind: str) -> list[str]:
    """Where the user keeps `skills`, `commands` or `agents`. A later folder wins."""
    shared = [f"{local.home}/{name}" for name in FOLDERS if name != ".wirecode"]
    return [f"{folder}/{kind}" for folder in (*shared, home)]


def project_folders(host: Host, home: str, root: str, kind: str) -> list[str]:
    folders = [] if root == host.home else [f"{root.rstrip('/')}/{name}" for name in FOLDERS]
    return [f"{folder}/{kind}" for folder in folders if folder != home]


async def find_markdown(
    host: Host, top: str, warnings: list[str], *, named: bool = False
) -> list[str]:
    """The Markdown files under `top`, nearest first. A folder that the user `named` must exist."""
    found = []
    seen = set()
    too_deep = False
    queue = deque([(top.rstrip("/"), 0)])
    while queue:
        folder, depth = queue.popleft()
        try:
            entries = await host.listdir(folder)
        except OSError as error:
            absent = isinstance(error, FileNotFoundError | NotADirectoryError)
            if not absent or (named and not depth):
                warnings.append(line(f"{folder}: cannot be read: {error.strerror or error}"))
            continue
        if (real := await host.realpath(folder)) in seen:
            continue
        seen.add(real)
        if len(seen) > MAX_FOLDERS:
            warnings.append(line(f"{top}: only its first {MAX_FOLDERS} folders were searched"))
            break
        for name, entry in sorted(entries.items()):
            if name.startswith(".") or name == "node_modules" or name.lower() == "readme.md":
                continue
            if name.lower().endswith(".md") and entry.kind != "dir":
                found.append(f"{folder}/{name}")
            elif entry.kind in ("dir", "link") and depth < MAX_DEPTH:
                queue.append((f"{folder}/{name}", depth + 1))
            elif entry.kind == "dir" and not too_deep:
                too_deep = True
                warnings.append(line(f"{top}: folders below {MAX_DEPTH} levels were not searched"))
    return found
