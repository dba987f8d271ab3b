"""The rule book of a workspace."""

import os
from collections.abc import Iterable

from wirecode.config.checkouts import main_checkout
from wirecode.config.files import mistake
from wirecode.config.rule_files import RuleFile, rule_files, toml_rules
from wirecode.engine.services.workspace import Workspace
from wirecode.journal.catalog import workdir_key
from wirecode.permissions.book import RuleBook, ToolNames
from wirecode.tools.builtin import BY_NAME
from wirecode.tools.entry import ToolEntry

EDITS_MARK = "edits-mode"


async def approvals_folder(workspace: Workspace) -> str:
    """For a project's lasting approvals. It is in our home, so no repository can bring its own."""
    root = await main_checkout(workspace.host, workspace.project.root)
    return f"{workspace.home}/approvals/{workdir_key(workspace.machine + root)}"


async def edits_mark(workspace: Workspace) -> str | None:
    """The file that says that this project's sessions start in edits mode, if there is one."""
    if not os.path.isdir(f"{workspace.home}/approvals"):
        return None
    path = f"{await approvals_folder(workspace)}/{EDITS_MARK}"
    return path if os.path.exists(path) else None


async def keep_edits_mode(workspace: Workspace) -> None:
    folder = await approvals_folder(workspace)
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        with open(f"{folder}/{EDITS_MARK}", "w") as mark:
            mark.write("Sessions of this project start in edits mode while this file is here.\n")
    except OSError as error:
        raise mistake(folder, f"cannot be saved: {error.strerror}") from None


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
