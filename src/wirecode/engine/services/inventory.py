"""What a session has taken from the user's and the project's files, and what it has not."""

from wirecode.config.files import line
from wirecode.config.skills import Skill
from wirecode.config.unused import unused_files
from wirecode.core.text import counted
from wirecode.core.views import Inventory
from wirecode.engine.services.library import Library
from wirecode.engine.services.rulebook import edits_mark
from wirecode.engine.services.workspace import Workspace
from wirecode.permissions.book import RuleBook

MOST_NAMED = 8


async def take_inventory(workspace: Workspace, library: Library, rules: RuleBook) -> Inventory:
    paths = [layer.path for layer in library.instructions.layers]
    loaded = paths[:MOST_NAMED]
    amounts = {
        "more instruction file": len(paths[MOST_NAMED:]),
        "path-scoped instruction file": len(library.instructions.scoped),
        "plugin": len(workspace.plugins),
        "skill": len(library.skills),
        "agent profile": sum(bool(profile.path) for profile in library.profiles.values()),
    }
    loaded += [counted(amount, kind) for kind, amount in amounts.items() if amount]
    loaded += workspace.project.loaded
    for path, amount in rules.amounts().items():
        loaded.append(f"{counted(amount, 'rule')} from {path}")
    if mark := await edits_mark(workspace):
        loaded.append(f"edits mode from {mark}")
    passed_over = [*library.instructions.passed_over, *workspace.project.passed_over]
    passed_over += _unheeded(library)
    passed_over += await unused_files(
        workspace.local, workspace.host, workspace.home, workspace.project.root, workspace.config
    )
    root = f"{workspace.project.root.rstrip('/')}/"
    home = f"{workspace.local.home.rstrip('/')}/"

    def short(text: str) -> str:
        for folder, written in ((root, ""), (home, "~/")):
            text = text.replace(folder, written, 1) if folder != "/" else text
        return line(text)

    return Inventory(list(map(short, loaded)), list(map(short, passed_over)))


def _unheeded(library: Library) -> list[str]:
    lines = []
    if skills := [skill for skill in library.skills.values() if skill.untrusted]:
        lines.append(f"allowed-tools in {_which(skills)}: they wait for `wirecode trust`")
    if skills := [skill for skill in library.skills.values() if skill.unheeded]:
        fields = ", ".join(dict.fromkeys(field for skill in skills for field in skill.unheeded))
        lines.append(f"{fields} in {_which(skills)}: Wirecode has no equal")
    return lines


def _which(skills: list[Skill]) -> str:
    return f"/{skills[0].name}" if len(skills) == 1 else counted(len(skills), "skill")
