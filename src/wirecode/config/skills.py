"""Skills: instructions in `SKILL.md` files, listed briefly and loaded on use."""

import posixpath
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
    from wirecode.config.templates import Command

# Fields of Claude Code's that would change how a skill runs there.
UNHEEDED = (
    "allowed-tools",
    "disallowed-tools",
    "model",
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

    def pieces(self, arguments: str) -> "list[str | Command]":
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


async def discover(
    local: Host,
    host: Host,
    home: str,
    root: str,
    extra_dirs: Sequence[str] = (),
    replace_dirs: Sequence[str] = (),
) -> tuple[dict[str, Skill], list[str]]:
    """Skills by lower-case name, and warnings. A project's beat the user's, which beat extras."""
    # A relative folder is in the project, and so on the project's machine.
    named = [
        (local, folder) if folder.startswith("/") else (host, posixpath.join(root, folder))
        for folder in (*extra_dirs, *replace_dirs)
    ]
    skills: dict[str, Skill] = {}
    warnings: list[str] = []

    async def add(machine: Host, folder: str, *, is_named: bool = False) -> None:
        paths = await find_markdown(machine, folder, warnings, named=is_named)
        skills.update(await _load(machine, folder.rstrip("/"), paths, warnings=warnings))

    for machine, folder in named:
        await add(machine, folder, is_named=True)
    if not replace_dirs:
        skills |= await load_commands(local, f"{local.home}/.claude/commands", warnings)
        skills |= await load_commands(local, f"{home}/commands", warnings)
        for folder in user_folders(local, home, "skills"):
            await add(local, folder)
        if root != host.home:
            skills |= await load_commands(host, f"{root}/.claude/commands", warnings)
            await add(host, f"{root}/.codex/skills")
        for folder in project_folders(host, home, root, kind="skills"):
            await add(host, folder)
    for name, skill in skills.items():
        skills[name] = replace(skill, body=skill.body.replace("${CLAUDE_PROJECT_DIR}", root))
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
    return Skill(
        name=prefix + name.removeprefix(prefix),
        description=description,
        when_to_use=one_line(document.text("whenToUse"), 1024),
        model_invocable=kind != "flow" and not document.flag("disableModelInvocation"),
        path=document.path,
        body=document.body,
        parameters=_parameters(document),
        unheeded=tuple(key for key in UNHEEDED if key.replace("-", "") in document.fields),
    )


def _parameters(document: Document) -> tuple[str, ...]:
    """Some files describe each argument in a table of its own."""
    listed = document.fields.get("arguments")
    if isinstance(listed, list) and all(isinstance(each, dict) for each in listed):
        return tuple(str(each.get("name")) for each in listed)
    return document.names("arguments") or ()
