"""Commands about the files that set a session up."""

from wirecode.config.project import PROJECT_FILE
from wirecode.core.text import one_line
from wirecode.core.views import CommandResult
from wirecode.engine.api.commands.scope import CommandScope


async def reload(scope: CommandScope, _: str) -> CommandResult:
    warnings = await scope.reload()
    inventory = await scope.reports.inventory()
    rows = [("Loaded", ", ".join(["config.toml", *inventory.loaded]))]
    rows += [("Passed over", text) for text in inventory.passed_over]
    rows += [("Warning", text) for text in warnings]
    return CommandResult(title="Reloaded", rows=rows)


async def config(scope: CommandScope, _: str) -> CommandResult:
    workspace = scope.workspace
    rows = [
        ("Yours", f"{workspace.home}/config.toml"),
        ("This project's", f"{workspace.project.root}/{PROJECT_FILE}"),
    ]
    advice = "Edit one, then run /reload. /model, /effort and /permission change this session."
    return CommandResult(title="Configuration", rows=rows, text=advice)


async def agents(scope: CommandScope, _: str) -> CommandResult:
    rows = [(name, one_line(each.description)) for name, each in scope.library.profiles.items()]
    advice = f"Add one as a Markdown file in {scope.workspace.home}/agents, then run /reload."
    return CommandResult(title="Agent profiles", rows=rows, text=advice)


async def skills(scope: CommandScope, _: str) -> CommandResult:
    rows = [(each.name, one_line(each.description)) for each in scope.library.skills.values()]
    advice = f"Add one as {scope.workspace.home}/skills/NAME/SKILL.md, then run /reload."
    return CommandResult(title="Skills" if rows else "", rows=rows, text=advice)
