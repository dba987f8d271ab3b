"""Runs a command in the engine, and shows its result."""

from collections.abc import Sequence
from functools import partial

from wirecode.core.views import Choice, CommandResult
from wirecode.tui import blocks, style
from wirecode.tui.actions.scope import ActionScope
from wirecode.tui.panels import Menu


async def run(scope: ActionScope, text: str) -> bool:
    """False if the engine takes `text` for a prompt."""
    result = await scope.current.session.run_command(text)
    if result is not None:
        await show(scope, result)
    return result is not None


async def result_of(scope: ActionScope, command: str) -> CommandResult:
    """For a dialog that shows the result in its own way."""
    result = await scope.current.session.run_command(command)
    assert result is not None, command
    return result


async def show(scope: ActionScope, result: CommandResult) -> None:
    scrollback = scope.scrollback
    scope.current.chosen |= result.data.get("options", {})
    if result.rows or (result.title and not result.choices):
        scrollback.add(partial(blocks.table, result.title, result.rows))
    if result.text and not result.data.get("is_an_item"):  # which the transcript has shown
        is_remark = "\n" not in result.text
        scrollback.note(result.text, style.dim if is_remark else str)
    if result.diff:
        scrollback.add(lambda width: ["", *blocks.diff(result.diff, True, width)])
    if result.session:
        await scope.current.open(result.session)
    if result.choices and (choice := await pick(scope, result.title, result.choices)):
        await run(scope, choice.command)


def menu_of(title: str, choices: Sequence[Choice]) -> Menu:
    current = next((n for n, choice in enumerate(choices) if choice.current), 0)
    return Menu(title, [(choice.label, choice.detail) for choice in choices], selected=current)


async def pick(scope: ActionScope, title: str, choices: Sequence[Choice]) -> Choice | None:
    chosen = await scope.dialogs.choose(menu_of(title, choices))
    return None if chosen is None else choices[chosen]
