"""Trust in the allow rules of a project's skills. Each skill has a mark of its own.

They are kept apart from the project's other configuration, so that editing a skill does not
switch off the project's hooks and servers.
"""

import hashlib

from msgspec.structs import replace

from wirecode.config import project
from wirecode.config.skills import Skill


def mark(skill: Skill) -> str:
    """It covers the text too, whose commands those rules let run."""
    return hashlib.sha256(repr((skill.path, skill.allowed, skill.body)).encode()).hexdigest()


def as_trusted(skill: Skill, home: str, root: str) -> Skill:
    if project.has_mark(home, root, mark(skill)):
        return skill
    return replace(skill, allowed=(), untrusted=True)
