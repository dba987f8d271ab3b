"""Trust in the allow rules of a project's skills. Each skill has a mark of its own.

They are kept apart from the project's other configuration, so that editing a skill does not
switch off the project's hooks and servers.
"""

from msgspec.structs import replace

from wirecode.config.project import Project, has_mark
from wirecode.config.skills import Skill


def mark(skill: Skill, project: Project) -> str:
    """It covers the text too, whose commands those rules let run."""
    return project.digest_of(repr((skill.path, skill.allowed, skill.body)))


def as_trusted(skill: Skill, home: str, project: Project) -> Skill:
    if has_mark(home, project, mark(skill, project)):
        return skill
    return replace(skill, allowed=(), untrusted=True)
