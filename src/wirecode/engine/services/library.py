"""What the user and the project have written for agents: instructions, skills and profiles."""

import os
from collections.abc import Sequence

from msgspec import Struct

from wirecode.config import profiles, skills
from wirecode.config.instructions import Instructions
from wirecode.config.profiles import Profile
from wirecode.config.skills import Skill
from wirecode.core.errors import WirecodeError
from wirecode.engine.services.guides import load_instructions
from wirecode.engine.services.workspace import Workspace
from wirecode.permissions.book import RuleBook


class Library(Struct, kw_only=True):
    """A session has one for its whole life. It changes only by `become`."""

    instructions: Instructions
    skills: dict[str, Skill]
    profiles: dict[str, Profile]
    sections: list[str] = []  # that plugins add to the system prompt
    warnings: list[str]

    def become(self, other: "Library") -> None:
        for name in self.__struct_fields__:
            setattr(self, name, getattr(other, name))

    def delegates(self, of: Profile) -> dict[str, Profile]:
        """The profiles that an agent with this one may start."""
        if of.subagents is None:
            return {n: each for n, each in self.profiles.items() if n not in ("agent", "lean")}
        return {n: each for n, each in self.profiles.items() if n in of.subagents}


async def load_library(
    workspace: Workspace, rules: RuleBook, skills_dirs: Sequence[str]
) -> Library:
    config = workspace.config
    where = (workspace.local, workspace.host, workspace.home, workspace.project.root)
    own_dirs = [os.path.join(workspace.local_cwd, path) for path in skills_dirs]
    for path in own_dirs:
        if not os.path.isdir(path):
            raise WirecodeError("INVALID", f"--skills-dir: {path} is not a folder.")
    instructions = await load_instructions(workspace, rules)
    about_text = instructions.take_warnings()
    found_skills, about_skills = await skills.discover(*where, config.extra_skill_dirs, own_dirs)
    for name, skill in found_skills.items():
        if skill.in_project and skill.allowed:
            from wirecode.config.skill_trust import as_trusted

            found_skills[name] = as_trusted(skill, workspace.home, workspace.project)
    found_profiles, about_profiles = await profiles.discover(*where, config.extra_agent_dirs)
    sections = []
    about_plugins = []
    for plugin in workspace.plugins:
        from wirecode.plugins.contents import load_contents

        contents = await load_contents(workspace.local, plugin)
        found_skills |= {n: each for n, each in contents.skills.items() if n not in found_skills}
        found_profiles |= contents.profiles
        sections += contents.sections
        about_plugins += contents.warnings
    found_profiles, gaps = check_profiles(found_profiles, workspace, rules, found_skills)
    return Library(
        instructions=instructions,
        skills=found_skills,
        profiles=found_profiles,
        sections=sections,
        warnings=[*about_text, *about_skills, *about_profiles, *about_plugins, *gaps],
    )


def check_profiles(
    found: dict[str, Profile], workspace: Workspace, rules: RuleBook, known: dict[str, Skill]
) -> tuple[dict[str, Profile], list[str]]:
    if not any(profile.path for profile in found.values()):
        return found, []
    from wirecode.config.profile_checks import checked

    return checked(found, workspace.config, workspace.env, rules.tool_names, known)
