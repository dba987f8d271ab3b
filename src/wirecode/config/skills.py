"""Skills: instructions in `SKILL.md` files, listed briefly and loaded on use."""

import posixpath
import re
from collections.abc import Sequence

from msgspec import Struct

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


class Skill(Struct, frozen=True):
    name: str
    description: str
    when_to_use: str = ""
    model_invocable: bool = True
    path: str = ""
    body: str = ""
    parameters: tuple[str, ...] = ()  # names for the words of its arguments

    def expand(self, arguments: str) -> str:
        """The body with its variables filled in. Arguments that it does not use are appended."""
        arguments = arguments.strip()
        # Not a shell's splitting: an apostrophe or a backslash in a sentence is just text.
        quoted = re.findall(r""""([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""", arguments)
        words = dict(enumerate("".join(groups) for groups in quoted))
        used = False

        def fill(match: re.Match[str]) -> str:
            nonlocal used
            index = match["index"] or match["number"]
            name = match["name"]
            if match["folder"]:
                return posixpath.dirname(self.path)
            if not index and name != "ARGUMENTS" and name not in self.parameters:
                return match[0]
            used = True
            if name == "ARGUMENTS":
                return arguments
            return words.get(int(index) if index else self.parameters.index(name), "")

        variable = (
            r"\$(?:(?P<folder>\{(?:KIMI|WIRECODE)_SKILL_DIR\})|ARGUMENTS\[(?P<index>\d{1,4})\]"
            r"|(?P<number>\d{1,4})\b|(?P<name>\w+))"
        )
        text = re.sub(variable, fill, self.body)
        return text if used or not arguments else f"{text}\n\nARGUMENTS: {arguments}"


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
    usual = [(local, folder) for folder in user_folders(local, home, "skills")]
    usual += [(host, folder) for folder in project_folders(host, home, root, kind="skills")]
    skills: dict[str, Skill] = {}
    warnings: list[str] = []
    for machine, folder in named if replace_dirs else named + usual:
        paths = await find_markdown(machine, folder, warnings, named=(machine, folder) in named)
        skills |= await _load(machine, folder.rstrip("/"), paths, warnings=warnings)
    return dict(sorted(skills.items())), warnings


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
        parameters=document.names("arguments") or (),
    )
