"""Skills: instructions in `SKILL.md` files, listed briefly and loaded on use."""

import posixpath
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from wirecode.config.documents import (
    Document,
    find_markdown,
    project_folders,
    read_document,
    user_folders,
)
from wirecode.config.files import mistake
from wirecode.core.errors import WirecodeError
from wirecode.core.text import one_line
from wirecode.host.base import Host

if TYPE_CHECKING:
    from wirecode.config.templates import InlineCommand

PROJECT_DIR = "${CLAUDE_PROJECT_DIR}"
# Fields of Claude Code's that would change how a skill runs there.
UNHEEDED = (
    "disallowed-tools",
    "context",
    "hooks",
    "agent",
    "paths",
    "user-invocable",
)


class Skill(Struct, frozen=True):
    name: str
    description: str
    when_to_use: str = ""
    model_invocable: bool = True
    path: str = ""
    body: str = ""
    parameters: tuple[str, ...] = ()  # names for the words of its arguments
    first_argument: int = 0  # the number in `$N` that means its first word
    unheeded: tuple[str, ...] = ()  # the fields that it has, and that have no effect here
    allowed: tuple[str, ...] = ()  # allow rules for the turn in which the user types it
    model: str = ""  # for that turn
    in_project: bool = False  # so its allow rules need trust
    untrusted: bool = False  # and they have been taken away for lack of it

    @property
    def allowance(self) -> str:
        """What the user is shown before agreeing to it."""
        return f"allow rules of /{self.name}: {', '.join(self.allowed)}"

    def pieces(self, arguments: str) -> "list[str | InlineCommand]":
        """The body with its variables filled in. Arguments that it does not use are appended."""
        from wirecode.config.templates import fill

        agents = ("WIRECODE", "KIMI", "CLAUDE")
        places = {f"{agent}_SKILL_DIR": posixpath.dirname(self.path) for agent in agents}
        return fill(
            self.body, arguments, names=self.parameters, first=self.first_argument, places=places
        )

    def expand(self, arguments: str) -> str:
        """Its text, in which the model is asked to run the commands."""
        from wirecode.config.templates import left_to_model

        pieces = self.pieces(arguments)
        return "".join(each if isinstance(each, str) else left_to_model(each) for each in pieces)


class _Folder(Struct, frozen=True):
    path: str
    in_project: bool = False
    is_named: bool = False  # by the user, so it must exist
    has_commands: bool = False


async def discover(
    local: Host,
    host: Host,
    home: str,
    root: str,
    extra_dirs: Sequence[str] = (),
    replace_dirs: Sequence[str] = (),
    *,
    only_project: bool = False,
) -> tuple[dict[str, Skill], list[str]]:
    """Skills by lower-case name, and warnings. A project's beat the user's, which beat extras."""
    # A relative folder is in the project, and so on the project's machine.
    folders = [
        _Folder(posixpath.join(root, path), in_project=not path.startswith("/"), is_named=True)
        for path in (*extra_dirs, *replace_dirs)
    ]
    if not replace_dirs:
        folders.append(_Folder(f"{local.home}/.claude/commands", has_commands=True))
        folders.append(_Folder(f"{home}/commands", has_commands=True))
        folders += map(_Folder, user_folders(local, home, "skills"))
        if root != host.home:
            folders.append(_Folder(f"{root}/.claude/commands", in_project=True, has_commands=True))
            folders.append(_Folder(f"{root}/.codex/skills", in_project=True))
        for path in project_folders(host, home, root, kind="skills"):
            folders.append(_Folder(path, in_project=True))
    skills: dict[str, Skill] = {}
    warnings: list[str] = []
    for folder in folders:
        if only_project and not folder.in_project:
            continue
        machine = host if folder.in_project else local
        if folder.has_commands:
            found = await load_commands(machine, folder.path, warnings)
        else:
            paths = await find_markdown(machine, folder.path, warnings, named=folder.is_named)
            found = await _load(machine, folder.path.rstrip("/"), paths, warnings=warnings)
        for name, skill in found.items():
            skills[name] = replace(
                skill,
                body=skill.body.replace(PROJECT_DIR, root),
                allowed=tuple(rule.replace(PROJECT_DIR, root) for rule in skill.allowed),
                in_project=folder.in_project,
            )
    return dict(sorted(skills.items())), warnings


async def load_commands(host: Host, top: str, warnings: list[str]) -> dict[str, Skill]:
    """Each file under `top` is a skill, named by its path: `git/push.md` is `git:push`."""
    skills = {}
    for path in await find_markdown(host, top, warnings):
        name = posixpath.relpath(path, top)[:-3].replace("/", ":")
        try:
            skill = await read_command(host, path, name)
            skills[skill.name.lower()] = skill
        except WirecodeError as error:
            warnings.append(f"{error}; skipped")
    return skills


async def read_skill(host: Host, path: str, default_name: str) -> Skill:
    return _skill(await read_document(host, path), "", default_name)


async def read_command(host: Host, path: str, name: str) -> Skill:
    from wirecode.config.templates import counts_from_one

    document = await read_document(host, path)
    skill = _skill(replace(document, fields=document.fields | {"name": name}), "", name)
    return replace(skill, first_argument=1 if counts_from_one(skill.body) else 0)


async def _load(host: Host, top: str, paths: list[str], warnings: list[str]) -> dict[str, Skill]:
    skills = {}
    prefixes: dict[str, str | None] = {}  # by skill folder; None if it has no sub-skills
    for path in paths:
        folder, file = posixpath.split(path)
        bundle = file.lower() == "skill.md"
        parent = folder
        while parent not in prefixes and len(parent) > len(top):
            parent = posixpath.dirname(parent)
        prefix = prefixes.get(parent, "")
        if prefix is None or not (bundle or folder == top):
            continue  # some skill's reference material
        if bundle:
            prefixes[folder] = None
        try:
            document = await read_document(host, path)
            skill = _skill(document, prefix, posixpath.basename(folder) if bundle else file[:-3])
            if bundle and document.flag("hasSubSkill"):
                prefixes[folder] = f"{skill.name}."
            skills[skill.name.lower()] = skill
        except WirecodeError as error:
            warnings.append(f"{error}; skipped")
    return skills


def _skill(document: Document, prefix: str, default_name: str) -> Skill:
    kind = document.text("type").lower()
    if kind not in ("", "prompt", "inline", "flow"):
        raise mistake(document.path, f'type "{kind}" is not prompt, inline or flow')
    name = "-".join((document.text("name") or default_name).split())
    if not (name.isprintable() and 0 < len(name) <= 128):
        raise mistake(document.path, "name must be 1 to 128 printable characters")
    first_line = one_line(document.body.partition("\n")[0].lstrip("# "), 240)
    if not (description := one_line(document.text("description"), 1024) or first_line):
        raise mistake(document.path, "is empty")
    unheeded = [key for key in UNHEEDED if key.replace("-", "") in document.fields]
    if (allowed := _allowed(document)) is None:
        unheeded.append("an unreadable allowed-tools")
    model = document.fields.get("model", "")
    if not isinstance(model, str):
        unheeded.append("a list of models")
        model = ""
    return Skill(
        name=prefix + name.removeprefix(prefix),
        description=description,
        when_to_use=one_line(document.text("whenToUse"), 1024),
        model_invocable=kind != "flow" and not document.flag("disableModelInvocation"),
        path=document.path,
        body=document.body,
        parameters=_parameters(document),
        unheeded=tuple(unheeded),
        allowed=allowed or (),
        model="" if model.strip().lower() == "inherit" else model.strip(),
    )


def _allowed(document: Document) -> tuple[str, ...] | None:
    """None unless all of it is plainly a list of rules, since half a rule may allow too much."""
    try:
        written = document.names("allowedTools") or ()
    except WirecodeError:
        return None
    whole = document.fields.get("allowedtools", "")
    if isinstance(whole, str) and whole.count("(") != "".join(written).count("("):
        return None
    rules = []
    for text in written:
        if not (shape := re.fullmatch(r"([^\s()]+)(\(.+\))?", text)):
            return None
        from wirecode.config.tool_names import ours

        argument = (shape[2] or "").replace("${CLAUDE_SKILL_DIR}", posixpath.dirname(document.path))
        rules += [tool + argument for tool in ours(shape[1])]
    return tuple(dict.fromkeys(rules))


def _parameters(document: Document) -> tuple[str, ...]:
    """Some files describe each argument in a table of its own."""
    listed = document.fields.get("arguments")
    if isinstance(listed, list) and all(isinstance(each, dict) for each in listed):
        return tuple(str(each.get("name")) for each in listed)
    return document.names("arguments") or ()
