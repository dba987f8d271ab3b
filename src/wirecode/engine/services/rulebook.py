"""The rule book of a workspace."""

from collections.abc import Iterable

from wirecode.config.rule_files import rule_files
from wirecode.engine.services.workspace import Workspace
from wirecode.permissions.book import RuleBook, ToolNames
from wirecode.tools.builtin import BY_NAME
from wirecode.tools.entry import ToolEntry


async def open_rules(
    workspace: Workspace, feature_tools: Iterable[ToolEntry]
) -> tuple[RuleBook, list[str]]:
    """The rules, and the warnings about them that the workspace does not have already."""
    entries = [*BY_NAME.values(), *feature_tools]

    def meant(written: str) -> tuple[str, ...]:
        from wirecode.tools import aliases  # which loads every tool

        return aliases.meant(entries, written)

    files = await rule_files(workspace.local, workspace.home, workspace.host, workspace.project)
    own = {entry.name: entry.headline is not None for entry in entries}
    own |= dict.fromkeys(workspace.added_tools, False)
    book = RuleBook(files, ToolNames(own, meant))
    return book, [each for each in await book.refresh() if each not in workspace.warnings]
