"""A plugin's skills, commands and profiles, under names that begin with its own."""

import asyncio
import os

from msgspec import Struct
from msgspec.structs import replace

from wirecode.config import profiles, skills
from wirecode.config.documents import find_markdown
from wirecode.config.files import line, mistake
from wirecode.config.profiles import Profile
from wirecode.config.skills import Skill
from wirecode.core.errors import WirecodeError
from wirecode.host.base import Host
from wirecode.host.local import LocalHost
from wirecode.plugins.files import is_inside
from wirecode.plugins.manifest import MAX_PROMPT
from wirecode.plugins.plugin import Active, Plugin


class Contents(Struct):
    skills: dict[str, Skill] = {}  # a command is a skill in one file
    profiles: dict[str, Profile] = {}
    sections: list[str] = []  # of the system prompt
    warnings: list[str] = []


def contents_of(plugin: Plugin) -> Contents:
    """To show them, outside any event loop."""

    async def load() -> Contents:
        local = LocalHost({})
        try:
            return await load_contents(local, Active(plugin, {}))
        finally:
            await local.close()

    return asyncio.run(load())


async def load_contents(local: Host, active: Active) -> Contents:
    plugin = active.plugin
    found = Contents()

    async def files(places: list[str]) -> dict[str, str]:
        """Each Markdown file, with the place that it was found under."""
        paths: dict[str, str] = {}
        for place in places:
            if os.path.isdir(place):
                paths |= dict.fromkeys(await find_markdown(local, place, found.warnings), place)
            else:
                paths[place] = os.path.dirname(place)
        return paths

    names = _skill_names(await files(plugin.skills))
    commands = {
        path: os.path.relpath(path, place)[:-3].replace("/", ":")
        for path, place in (await files(plugin.commands)).items()
        if path not in names
    }
    for path, name in (names | commands).items():
        read = skills.read_command if path in commands else skills.read_skill
        try:
            _check_inside(plugin.root, path)
            _add_skill(found, active, await read(local, path, name))
        except WirecodeError as error:
            found.warnings.append(f"{error}; skipped")
    for path in await files(plugin.agents):
        try:
            _check_inside(plugin.root, path)
            _add_profile(found, active, await profiles.load_file(local, path), path)
        except WirecodeError as error:
            found.warnings.append(f"{error}; skipped")
    if plugin.prompt:
        found.sections.append(active.fill(plugin.prompt))
    if plugin.opening_skill:
        _add_opening(found, f"{plugin.name}:{plugin.opening_skill}")
    return found


def _add_opening(found: Contents, name: str) -> None:
    skill = found.skills.get(name)
    if skill and len(skill.body) <= MAX_PROMPT:
        tag = f'<skill name="{skill.name}" path="{skill.path}">'
        found.sections.append(f"{tag}\n{skill.expand('')}\n</skill>")
    else:
        problem = f"is over {MAX_PROMPT:,} characters" if skill else "does not exist"
        found.warnings.append(line(f'"sessionStart" names the skill {name}, which {problem}'))


def _skill_names(paths: dict[str, str]) -> dict[str, str]:
    """The default name of each file that is a skill, and not some skill's reference material."""
    bundles = {
        os.path.dirname(path): path
        for path in paths
        if os.path.basename(path).lower() == "skill.md"
    }
    names = {path: os.path.basename(folder) for folder, path in bundles.items()}
    for path, place in paths.items():
        if os.path.dirname(path) == place and place not in bundles:
            names[path] = os.path.basename(path)[:-3]
    return names


def _check_inside(root: str, path: str) -> None:
    if not is_inside(root, path):
        raise mistake(path, "is a link that leads outside the plugin")


def _add_skill(found: Contents, active: Active, skill: Skill) -> None:
    prefix = f"{active.plugin.name}:"
    name = prefix + skill.name.removeprefix(prefix)
    if earlier := found.skills.get(name.lower()):
        raise mistake(skill.path, f"has the same name as {earlier.path}")
    body = f"{active.fill(skill.body)}\n\n{active.plugin.skill_note}".rstrip()
    allowed = tuple(map(active.fill, skill.allowed))
    found.skills[name.lower()] = replace(skill, name=name, body=body, allowed=allowed)


def _add_profile(found: Contents, active: Active, profile: Profile, path: str) -> None:
    prefix = f"{active.plugin.name}:"
    name = prefix + profile.name
    if name in found.profiles:
        raise mistake(path, f"is the second profile called {profile.name}")
    subagents = profile.subagents
    if subagents:  # it may mean its plugin's own, or the user's
        subagents = (*subagents, *(prefix + each for each in subagents))
    prompt = active.fill(profiles.with_context(profile).prompt)
    own = tuple(prefix + each if prefix + each in found.skills else each for each in profile.skills)
    found.profiles[name] = replace(
        profile, name=name, prompt=prompt, subagents=subagents, skills=own
    )
