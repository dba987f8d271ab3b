"""`/plugins`: the words of `wirecode plugin`, with a menu in place of its question."""

import asyncio
import shlex

from wirecode.core.errors import WirecodeError
from wirecode.core.views import Choice, CommandResult
from wirecode.engine.api.commands.scope import CommandScope
from wirecode.plugins.actions import Actions
from wirecode.plugins.install import Staged

AGREE = "--agree="  # to the commands with this digest, so that a later change is not covered
USAGE = (
    "Use /plugins list, info NAME, install SOURCE, update [NAME], enable NAME, disable NAME, "
    "remove NAME, or marketplace add SOURCE, list [NAME] or remove NAME."
)


async def manage(scope: CommandScope, text: str) -> CommandResult:
    workspace = scope.workspace
    try:
        given = shlex.split(text)
    except ValueError as error:
        raise WirecodeError("USAGE", f"{error}. {USAGE}") from None
    answers = [word for word in given if word in ("--yes", "-y") or word.startswith(AGREE)]
    words = [word for word in given if word not in answers]
    lines: list[str] = []
    choices = []

    def agree(staged: Staged) -> bool:
        answer = AGREE + staged.digest
        if {"--yes", "-y", answer} & set(answers):
            return True
        name = staged.plugin.name
        again = ["update", name] if words[0] == "update" else words
        choices.append(Choice(f"Let {name} do that", f"/plugins {shlex.join(again)} {answer}"))
        return False

    actions = Actions(
        home=workspace.home,
        env=workspace.env,
        cwd=scope.cwd,
        show=lines.append,
        agree=agree,
    )
    try:
        await asyncio.to_thread(_perform, actions, words)
    except OSError as error:
        raise WirecodeError("PLUGIN", str(error)) from None
    if words in ([], ["list"]):
        in_use = ", ".join(active.plugin.name for active in workspace.plugins)
        lines.append(f"This session uses: {in_use or 'none'}.")
    if choices:  # the first is the one that Enter picks
        choices.insert(0, Choice("Change nothing", "/plugins list"))
    return CommandResult(title="Plugins", text="\n".join(lines), choices=choices)


def _perform(actions: Actions, words: list[str]) -> None:
    match words:
        case [] | ["list"]:
            actions.list_installed()
        case ["info", name]:
            actions.info(name)
        case ["install", source]:
            actions.install(source)
        case ["update"]:
            actions.update(None)
        case ["update", name]:
            actions.update(name)
        case ["enable" | "disable" as action, name]:
            actions.switch(name, action == "enable")
        case ["remove", name]:
            actions.remove(name)
        case ["marketplace", "add", source]:
            actions.add_market(source)
        case ["marketplace"] | ["marketplace", "list"]:
            actions.list_markets(None)
        case ["marketplace", "list", name]:
            actions.list_markets(name)
        case ["marketplace", "remove", name]:
            actions.remove_market(name)
        case _:
            raise WirecodeError("USAGE", USAGE)
