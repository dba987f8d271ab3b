"""The rule book of a workspace."""

import os
from collections.abc import Iterable

from wirecode.config.checkouts import main_checkout
from wirecode.config.rule_files import RuleFile, rule_files, toml_rules
from wirecode.engine.services.workspace import Workspace
from wirecode.journal.catalog import workdir_key
from wirecode.permissions.book import RuleBook, ToolNames
from wirecode.tools.builtin import BY_NAME
from wirecode.tools.entry import ToolEntry


async def approvals_folder(workspace: Workspace) -> str:
    """For a project's lasting approvals. It is in our home, so no repository can bring its own."""
    root = await main_checkout(workspace.host, workspace.project.root)
    return f"{workspace.home}/approvals/{workdir_key(workspace.machine + root)}"


async def open_rules(
    workspace: Workspace, feature_tools: Iterable[ToolEntry]
) -> tuple[RuleBook, list[str]]:
    """The rules, and the warnings about them that the workspace does not have already."""
    entries = [*BY_NAME.values(), *feature_tools]

    def meant(written: str) -> tuple[str, ...]:
        from wirecode.tools import aliases  # which loads every tool

        return aliases.meant(entries, written)

    files = await rule_files(workspace.local, workspace.home, workspace.host, workspace.project)
    if os.path.isdir(f"{workspace.home}/approvals"):
        path = f"{await approvals_folder(workspace)}/config.toml"
        files.append(RuleFile(host=workspace.local, path=path, parse=toml_rules, may_allow=True))
    own = {entry.name: entry.headline is not None for entry in entries}
    own |= dict.fromkeys(workspace.added_tools, False)
    book = RuleBook(files, ToolNames(own, meant))
    return book, [each for each in await book.refresh() if each not in workspace.warnings]
